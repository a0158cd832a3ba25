/*
 * Tells the next tool in a pipe which causes the user has already seen, so that it need not repeat
 * them. The note is the mtime of the pipe's inode, which outlives the writer and leaves the stream
 * as it is. It counts only for a tool with the same stderr. Without it, a message is repeated.
 */
#pragma once

#include "base/types.h"

/* Tells whether a tool before this one has shown the cause with this hash. */
bool pipe_note_has(u32 cause);

/* Notes that this tool has shown a cause. There is room for only the first three. */
void pipe_note_add(u32 cause);

/* Leaves the causes of this tool and of those before it on stdout. Call it after the last write. */
void pipe_note_send(void);

/* Stand-ins for text. Each keeps as much of a name's form as perf goes by, and no more. */
#pragma once

#include "base/text.h"
#include "format/layout/fields.h"
#include "stand_ins.h"

/* No known name is this long, and matching a pattern with a long text takes quadratic time. */
#define MAX_KNOWN_NAME 64

static inline bool name_matches(const char *pattern, const char *name)
{
	return strlen(name) < MAX_KNOWN_NAME && glob_matches(pattern, name);
}

/* Returns what replaces text of this kind, which the caller frees. Notes it in the map. */
char *name_replace(struct stand_ins *stand_ins, enum field_kind kind, const char *name);

/* Appends an event's or a group's name, with a stand-in for each word that may be private. */
void event_name_put(const struct stand_ins *stand_ins, const char *name, struct buffer *out);

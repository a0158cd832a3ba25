/* Source lines, from DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "format/build_id.h"

/* All zero knows none. */
struct source_lines {
	Dwarf *dwarf, *shared;
	struct unit_range *ranges;
	size_t count;
};

/*
 * dwz moves what binaries share into a file of its own. Returns that file's path, or
 * NULL, and hides it from libdw, which would open whatever is there.
 */
const char *source_lines_take_link(Elf *elf, struct build_id *id);

/* Both must outlive them; `shared` may be NULL. False if `elf` has no DWARF. */
bool source_lines_open(struct source_lines *lines, Elf *elf, Elf *shared);
void source_lines_release(struct source_lines *lines);

/* "FILE:LINE", or NULL. The caller frees it. */
char *source_lines_find(const struct source_lines *lines, u64 address);

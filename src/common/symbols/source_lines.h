/* Finds source lines in DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "format/build_id.h"

/* A zeroed structure has no lines. */
struct source_lines {
	Dwarf *dwarf, *shared;
	struct unit_range *ranges;
	size_t count;
};

/*
 * dwz moves the DWARF that binaries share into a file of its own. Returns that file's path,
 * or NULL. Hides the link from libdw, which would open the untrusted path without any check.
 */
const char *source_lines_take_link(Elf *elf, struct build_id *id);

/* Returns false if `elf` has no DWARF. It must outlive `lines`, as must `shared` if given. */
bool source_lines_open(struct source_lines *lines, Elf *elf, Elf *shared);
void source_lines_release(struct source_lines *lines);

/* Returns "FILE:LINE", or NULL. The caller frees the text. */
char *source_lines_find(const struct source_lines *lines, u64 address);

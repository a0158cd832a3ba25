/* Finds source lines and inlined calls in DWARF. Only one thread at a time may use a table. */
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "format/build_id.h"
#include "symbols/dwarf/debug_sections.h"
#include "symbols/source_frame.h"

/* A zeroed structure has no lines. */
struct source_lines {
	Dwarf *dwarf, *shared;
	struct unpacked_sections unpacked;
	const char *problem; /* Why DWARF that is there could not be read, or NULL. */
	struct source_unit *units;
	struct unit_range *ranges;
	size_t nr_units, nr_ranges;
	struct function_name *names; /* The names that have been demangled. */
};

/*
 * dwz moves the DWARF that binaries share into a file of its own. Returns that file's path,
 * or NULL. Hides the link from libdw, which would open the untrusted path without any check.
 */
const char *source_lines_take_link(Elf *elf, struct build_id *id);

/* Returns false if `elf` has no DWARF. It must outlive `lines`, as must `shared` if given. */
bool source_lines_open(struct source_lines *lines, Elf *elf, Elf *shared);
void source_lines_release(struct source_lines *lines);

/* Appends the address's source frames to `frames`: one at most, unless `wants_inlined` is set. */
void source_lines_find(struct source_lines *lines, u64 address, bool wants_inlined,
		       struct string_pool *strings, struct buffer *frames);

/* A binary, opened for its symbols: from the cache first, and only with its own build id. */
#pragma once

#include "buildid/identify.h"
#include "machine/maps.h"
#include "symbols/elf_symbols.h"
#include "symbols/source_lines.h"

struct library {
	struct identifier identifier;
	struct finder finder;
	bool wants_lines;
};

/* A binary's state. */
struct image {
	struct symtab symtab, stubs;
	struct code_layout layout;
	struct source_lines lines;
	Elf *elves[3]; /* open for the lines */

	/* A kernel's: */
	u64 shift;	       /* from a recorded address to the symbols' */
	struct symtab modules; /* its modules' symbols, if those are from the recorded boot */

	bool is_found;
};

/*
 * Turns an address in a mapping of `binary` into one in `*symtab` and in the image's
 * lines. Returns NULL if it cannot, leaving a binary that is not found unresolved.
 * `kernel`, which may be NULL, can stand in for its modules.
 */
const struct image *library_translate(struct library *library, struct binary *binary,
				      struct binary *kernel, const struct mapping *mapping,
				      u64 *address, const struct symtab **symtab);

void library_release(struct library *library);

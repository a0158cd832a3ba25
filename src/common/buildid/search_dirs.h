/* --search: directories in which a binary may lie anywhere, under any name. */
#pragma once

#include "buildid/elf_file.h"

/* All zero is none. They are walked once, when first asked. */
struct search_dirs {
	char **directories; /* ends with NULL */
	size_t count;
	bool were_walked;
	struct shelved *by_id;
};

/* An option setter, whose target is a struct shelves. */
must_check struct error *search_dirs_add(void *target, const char *directory);
void search_dirs_release(struct search_dirs *search_dirs);

/* The most telling file with this id, of those with code or of all; or NULL. */
const char *search_dirs_find(struct search_dirs *search_dirs, const struct build_id *id,
			     bool needs_code);

/* Opens the kallsyms that a cache among them has for this kernel, or returns -1. */
int search_dirs_open_kallsyms(struct search_dirs *search_dirs, const struct build_id *id);

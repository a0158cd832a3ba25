/* --search: directories in which a binary may lie anywhere, under any name. */
#pragma once

#include "base/os/lock.h"
#include "buildid/cache/cache.h"
#include "buildid/elf_file.h"

/* All zero is an empty list. The directories are walked once, at the first look-up. */
struct search_dirs {
	char **directories; /* The array ends with NULL. */
	size_t count;
	struct cache bundles; /* The tar files that were given in place of directories. */
	bool were_walked;
	struct id_paths *by_id;
	char **without_id; /* The paths of the ELF files that have no build id. */
	size_t nr_without_id;
	bool were_hashed;     /* `by_id` also has those files, under their content ids. */
	pthread_mutex_t lock; /* Threads that share the list wait for the one that walks it. */
};

/* Sets the option: adds a directory or a tar file to the struct search_dirs at `target`. */
must_check struct error *search_dirs_add(void *target, const char *directory);
void search_dirs_add_tar(struct search_dirs *dirs, const char *path);
void search_dirs_release(struct search_dirs *dirs);

/* Returns the path of the file with this id that has the most debug information, or NULL. */
const char *search_dirs_find(struct search_dirs *dirs, const struct build_id *id, bool needs_code);

/* Opens the file without an id that the debug link in `code` refers to, or returns -1. */
int search_dirs_open_debug_link(struct search_dirs *dirs, const struct elf_facts *code);

/* Opens the kallsyms that a cache in the directories has for this kernel, or returns -1. */
int search_dirs_open_kallsyms(struct search_dirs *dirs, const struct build_id *id);

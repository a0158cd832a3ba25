/*
 * Finds the files of a binary whose build id is known. The search tries the tool's own cache,
 * the recorded path, perf's cache, the --search directories and debuginfod, in that order.
 * It goes on past a copy that has only symbols, in case a later place has the whole binary.
 * A function that returns an int returns an open file with the right id, or -1.
 */
#pragma once

#include "buildid/binary.h"
#include "buildid/debuginfod.h"
#include "buildid/search_dirs.h"
#include "host/locate.h"

/* A finder starts as all zero, and FINDER_OPTIONS() fill it in. */
struct finder {
	struct roots roots, guest_roots;
	struct search_dirs search_dirs;
	struct debuginfod debuginfod;
	struct cache cache, perf_cache;
	struct cache *more_caches; /* These caches are only read, right after `cache`. */
	size_t nr_more_caches;
};

/* Locates both caches. `directory` is the tool's own cache, as for cache_init(). */
must_check struct error *finder_set_cache(struct finder *finder, const char *directory);

/* These two take a directory or a tar file, as cache_init_to_read() does. */
must_check struct error *finder_set_cache_to_read(struct finder *finder, const char *path);
must_check struct error *finder_add_cache(struct finder *finder, const char *directory);
void finder_release(struct finder *finder);

/* Begins a search for `path` as the process `pid` saw it. A `pid` of 0 means any process. */
struct file_search finder_search(const struct finder *finder, pid_t machine, pid_t pid,
				 const char *path);

/* Looks for a debug file only where gdb would, which is quick enough for the stream's thread. */
int finder_open_installed_debug(const struct finder *finder, const struct binary_name *name,
				pid_t pid, const struct elf_facts *code);

/*
 * These two open the binary's code, and a debug file that adds to `code`. They ask debuginfod
 * only if given a `download_problem`, where they keep the reason for the first failed download.
 */
int finder_open_code(struct finder *finder, const struct binary *binary,
		     const char **download_problem);
int finder_open_debug(struct finder *finder, const struct binary *binary,
		      const struct elf_facts *code, const char **download_problem);

/*
 * Returns the best files to read symbols from, which the caller closes. Takes over `held`, from
 * binary_take_files(). Unless `wants_dwarf` is set, a debug file is searched for only if the
 * code has no symbol table.
 */
struct binary_files finder_open_files(struct finder *finder, const struct binary *binary,
				      struct binary_files held, bool wants_dwarf);

struct kallsyms_file {
	int fd;			/* The caller closes this file. It is -1 if none was found. */
	bool has_ref_reloc_sym; /* Without that symbol, no address can be looked up. */
	bool is_from_proc;	/* The file is a /proc/kallsyms, not a cache's copy. */
	bool is_recorded_boot;	/* The addresses of modules are right only if this is set. */
};

/* Opens the kernel's symbols from /proc (in a --root, or ours), a cache, or --search. */
struct kallsyms_file finder_open_newest_kallsyms(struct finder *finder,
						 const struct binary *kernel);

/* Opens a cached copy from the recorded boot, which reads faster than /proc, or else the newest. */
struct kallsyms_file finder_open_kallsyms(struct finder *finder, const struct binary *kernel);

/* Returns why a binary with an id was not found, and what to do. The caller frees the text. */
char *finder_explain(const struct binary *binary);

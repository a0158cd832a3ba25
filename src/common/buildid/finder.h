/*
 * Finding a binary by its build id, wherever it is on this machine. Each function
 * returns an open file that has that id, or -1.
 */
#pragma once

#include "buildid/binary.h"
#include "buildid/search_dirs.h"
#include "host/locate.h"

/* What the command line names. Only `shelves` changes afterwards. */
struct finder {
	struct roots roots, guest_roots;
	struct search_dirs search_dirs;
	struct cache perf_cache; /* a source, whichever cache is being filled */
};

void finder_release(struct finder *finder);

/* A search for a path of this machine and process, which may be 0. */
struct file_search finder_search(const struct finder *finder, pid_t machine, pid_t pid,
				 const char *path);

/* Looks in the roots and where distributions install debug files. Quick. */
int finder_open_installed_debug(const struct finder *finder, const struct binary_name *name,
				pid_t pid, const struct elf_facts *code);

/* These may walk the shelves. A debug file must tell more than `code` does. */
int finder_open_code(struct finder *finder, const struct binary *binary);
int finder_open_debug(struct finder *finder, const struct binary *binary,
		      const struct elf_facts *code);

/*
 * Opens the kallsyms of a running or vouched-for kernel; these hold no id. Unless
 * they are from the recorded boot, they say nothing of where its modules were.
 */
int finder_open_kallsyms(const struct finder *finder, const struct binary *kernel,
			 bool *is_recorded_boot);

/* Why a binary that has an id was not found, and the cure. The caller frees it. */
char *finder_explain(const struct binary *binary);

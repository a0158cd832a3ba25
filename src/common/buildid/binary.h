/* The binaries that a capture maps. */
#pragma once

#include "buildid/cache.h"
#include "format/header/path_ids.h"

enum binary_kind {
	BINARY_PROGRAM, /* or a library */
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE,
};

/* What tells one binary from another. */
struct binary_name {
	pid_t machine;
	enum binary_kind kind;
	const char *path;
	struct build_id id; /* its size is 0 if none is known */
	u64 file;	    /* tells files apart that were found to have no id */
};

/* A symbol whose address says where a kernel lay in the recorded boot. */
struct kernel_anchor {
	char symbol[16];
	u64 address;	 /* 0 if it was hidden from perf */
	bool is_running; /* that boot is ours */
};

/* Opened while their process is there, as they may be deleted or unmounted later. Or -1. */
struct binary_files {
	int code, debug;
};

struct binary {
	struct binary_name name;
	struct kernel_anchor anchor;
	struct binary_files files;
	bool was_found;	    /* it has had files */
	pid_t searched_for; /* the last process whose root was searched for them */
	char *problem;	    /* why there is no id, or no such file */
	bool was_mapped;    /* unlike a file that has taken the place of the one that was */
	bool hit;
	void *state; /* the tool's */
	UT_hash_handle hh;
};

/* All zero is empty, and holds no files. */
struct binaries {
	struct binary *table, *recent;
	struct buffer key;
	u64 nr_open, max_open;

	/* If set, told of a binary that has been given files. */
	void (*on_found)(void *context, struct binary *binary);
	void *context;
};

void binaries_release(struct binaries *all);

/* Finds or adds the binary. */
struct binary *binaries_get(struct binaries *all, const struct binary_name *name);

/* Takes over the files. Those past `max_open` that on_found() does not take are closed. */
void binary_give_files(struct binaries *all, struct binary *binary, struct binary_files files);
struct binary_files binary_take_files(struct binaries *all, struct binary *binary);
void binary_files_close(struct binary_files *files);

/* Keeps the first reason given. */
void binary_set_problem(struct binary *binary, const char *format, ...) printf_like(2, 3);

/* Its path, and its guest if it has one. The caller frees it. */
char *binary_title(const struct binary *binary);

/* The entry for its path; for a module, by any of its names. */
const struct path_id *binary_find_entry(const struct path_ids *index,
					const struct binary_name *name);

/* Where in a cache entry its code is. */
static inline enum cache_part binary_code_part(const struct binary *binary)
{
	return binary->name.kind == BINARY_VDSO ? PART_VDSO : PART_ELF;
}

/* Its code or, for a kernel, its kallsyms. */
bool binary_is_cached(const struct binary *binary, const struct cache *cache);

/* The binaries that a capture maps. A struct binary identifies the file behind a mapping. */
#pragma once

#include "buildid/cache/cache.h"
#include "format/header/path_ids.h"

enum binary_kind {
	BINARY_PROGRAM, /* An executable or a shared library. */
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE,
};

/* Two binaries are the same if all of these fields are equal. */
struct binary_name {
	pid_t machine;
	enum binary_kind kind;
	const char *path;
	struct build_id id;  /* The size is 0 if no id is known. */
	u64 inode_hash;	     /* Not 0 only for a file that was read and has no id. */
	bool table_is_wrong; /* The BUILD_ID table lists the file that replaced this binary. */
};

/* The symbol, usually _text, whose address says where the kernel lay in the recorded boot. */
struct ref_reloc_sym {
	char name[16];
	u64 address; /* The address is 0 if the kernel hid it from perf. */
};

/* Each descriptor is -1 if there is no such file. */
struct binary_files {
	int code, debug;
};

struct binary {
	struct binary_name name;
	struct ref_reloc_sym ref_reloc_sym;
	char *release;		   /* The kernel's version, as uname -r prints it, or NULL. */
	bool is_running_kernel;	   /* The binary is the kernel, and was recorded in this boot. */
	struct binary_files files; /* Files are opened early: they may be deleted or unmounted. */
	bool was_found;		   /* binary_give_files() has been called. */
	pid_t searched_for;	   /* The last process whose root was searched for the files. */
	s64 other_build_ctime;	   /* The ctime of the last file at the path that had another id. */
	char *problem;		   /* Why the binary has no id or no file, or NULL. */
	bool is_not_elf;	   /* The file has a format whose symbols cannot be read. */
	bool was_mapped;	   /* The file was mapped as code. */
	bool is_marked;		   /* The next binaries_sweep() keeps the binary. */
	void *priv;		   /* The tool's own data, which the tool frees. */
	UT_hash_handle hh;
};

/* All zero is an empty table that keeps no files open. */
struct binaries {
	struct binary *table, *recent;
	struct buffer key;
	u64 nr_open, max_open;

	/* If set, binary_give_files() calls this hook, which may take the files. */
	void (*on_found)(void *context, struct binary *binary);
	void *context;
};

void binaries_release(struct binaries *all);

/* Returns the binary with this name, and adds it if it is new. */
struct binary *binaries_get(struct binaries *all, const struct binary_name *name);

/* Frees the binaries that are not marked, and clears the marks. Their `priv` must be freed. */
void binaries_sweep(struct binaries *all);

/* Takes over the files, and closes them if more than `max_open` would stay open. */
void binary_give_files(struct binaries *all, struct binary *binary, struct binary_files files);
struct binary_files binary_take_files(struct binaries *all, struct binary *binary);
void binary_files_close(struct binary_files *files);

/* Sets the binary's problem, unless it has one already. */
void binary_set_problem(struct binary *binary, const char *format, ...) printf_like(2, 3);

/* Returns "PATH" or "PATH in guest PID", for messages. The caller frees the text. */
char *binary_title(const struct binary *binary);

/* Returns the entry for the binary's path, or NULL. A module is looked up as "[name]". */
const struct path_id *binary_find_entry(const struct path_ids *index,
					const struct binary_name *name);

static inline enum cache_part binary_code_part(const struct binary *binary)
{
	return binary->name.kind == BINARY_VDSO ? PART_VDSO : PART_ELF;
}

/* Returns true if the cache has the binary's code or, for a kernel, its kallsyms. */
bool binary_is_cached(const struct binary *binary, const struct cache *cache);

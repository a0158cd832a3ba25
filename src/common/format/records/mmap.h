/* MMAP and MMAP2 records (include/uapi/linux/perf_event.h). */
#pragma once

#include "format/build_id.h"
#include "format/sample.h"

/* What a mapping holds, to judge by its path. */
enum mapping_kind {
	MAPPING_FILE,
	MAPPING_ANONYMOUS,  /* This includes huge pages, the heap, stacks, SysV and memfd. */
	MAPPING_SPECIAL,    /* [vdso] and the like, or a file that the kernel could not name. */
	MAPPING_JIT_MARKER, /* A jit-PID.dump, which a runtime maps so that perf finds it. */
};

/* The kernel's identity of a mapped file. It is all zero if the record has none. */
struct inode {
	u32 major, minor;
	u64 number;
	u64 generation; /* The generation is 0 if it is unknown. */
};

struct mmap {
	pid_t pid, tid;
	u64 start, size, pgoff;
	struct inode inode; /* An MMAP2 has either an inode or a build id. */
	struct build_id build_id;
	u32 prot, flags;
	const char *path; /* The path points into the record. */
};

static inline bool record_is_mmap(const struct record *rec)
{
	return rec->type == RECORD_MMAP || rec->type == RECORD_MMAP2;
}

must_check struct error *mmap_decode(const struct record *rec, struct mmap *mmap);

enum mapping_kind mmap_kind(const struct mmap *mmap);

/* Returns true if pd-inject-jit or `perf inject --jit` named the file. */
bool path_is_jit_image(const char *path);

/* Returns true if `perf inject --jit` made the record, for one of its jitted-PID-N.so files. */
bool mmap_is_perf_jit_image(const struct mmap *mmap);

/* Returns true if the mapping may hold code that runs. */
bool mmap_is_executable(const struct mmap *mmap);

#define KERNEL_PATH "[kernel.kallsyms]"
#define VDSO_PATH "[vdso]"
#define COMPAT_VDSO_PATH "[vdso32]" /* The name that perf gives the vdso of a 32-bit process. */
#define MEMFD_PREFIX "/memfd:"

/*
 * Mappings and build id entries spell the kernel and its modules in several ways.
 * Returns KERNEL_PATH, or a module's "[name]"; NULL for anything else. The caller frees it.
 */
char *kernel_object_name(const char *path);

/* Returns the address of _text if the record maps the host's kernel, or else 0. */
u64 mmap_kernel_text(const struct record *rec, const struct mmap *mmap);

/* Returns the PID of jit-PID.dump, jit-TID-PID.dump or jit-TID-PID-XXXXXX, or else 0. */
pid_t jit_marker_pid(const char *path);

/* Puts a user-space MMAP2, with a sample id in the layout of `event`. */
void mmap_put(const struct mmap *mmap, const struct event *event, const struct sample_id *id,
	      struct buffer *out);

/* Puts a copy of `rec` that has the start, size, pgoff and any build id of `mmap`. */
void mmap_put_changed(const struct record *rec, const struct mmap *mmap, struct buffer *out);

/* Puts an MMAP2 as an MMAP, without identity or protection. Returns false if it is malformed. */
bool mmap_put_plain(const struct record *rec, struct buffer *out);

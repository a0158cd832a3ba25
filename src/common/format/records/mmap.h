/* MMAP and MMAP2 records (include/uapi/linux/perf_event.h). */
#pragma once

#include "format/build_id.h"
#include "format/sample.h"

/* What a mapping's name says that it is. */
enum mapping_kind {
	MAPPING_FILE,
	MAPPING_ANONYMOUS,  /* also huge pages, the heap, stacks, SysV and memfd areas */
	MAPPING_SPECIAL,    /* [vdso] and its like, and files that the kernel could not name */
	MAPPING_JIT_MARKER, /* a runtime maps its jit-PID.dump to tell perf where it is */
};

/* The file as the kernel knew it. All zero if the record does not say. */
struct inode {
	u32 major, minor;
	u64 number;
	u64 generation; /* 0: unknown */
};

struct mmap {
	pid_t pid, tid;
	u64 start, size, pgoff;
	struct inode inode;	  /* MMAP2 holds this ... */
	struct build_id build_id; /* ... or this */
	u32 prot, flags;
	const char *path; /* points into the record */
};

static inline bool record_is_mmap(const struct record *rec)
{
	return rec->type == RECORD_MMAP || rec->type == RECORD_MMAP2;
}

must_check struct error *mmap_decode(const struct record *rec, struct mmap *mmap);

enum mapping_kind mmap_kind(const struct mmap *mmap);

#define KERNEL_PATH "[kernel.kallsyms]"
#define VDSO_PATH "[vdso]"

/*
 * Mappings and build id entries spell what is in the kernel in several ways.
 * Returns KERNEL_PATH, or a module's "[name]"; NULL for anything else. The caller frees it.
 */
char *kernel_object_name(const char *path);

/* If this maps the host's kernel, the address of its _text, which changes with each boot; or 0. */
u64 mmap_kernel_text(const struct record *rec, const struct mmap *mmap);

/* The N of a jit-N.dump, or 0 if the path is not that of a jitdump. */
pid_t jit_marker_pid(const char *path);

/* Puts a user-space MMAP2 that ends as the records of `event` do. */
void mmap_put(const struct mmap *mmap, const struct event *event, const struct sample_id *id,
	      struct buffer *out);

/* Puts a copy of `rec` with the range and the identity in `mmap`; all else stays as it is. */
void mmap_put_changed(const struct record *rec, const struct mmap *mmap, struct buffer *out);

/* Puts an MMAP2 as an MMAP, which has no identity or protection. False if it is malformed. */
bool mmap_put_plain(const struct record *rec, struct buffer *out);

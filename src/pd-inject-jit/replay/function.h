/*
 * What is kept about each JIT function while it is live. Its code and source lines stay in the
 * dump, and are read again only if the function goes into an image.
 */
#pragma once

#include "base/buffer.h"
#include "format/sample.h"
#include "machine/maps.h"
#include "pd-inject-jit/jitdump/debug_info.h"

/* The event and sample_id that injected MMAP2 records copy from a record of the input. */
struct mmap_trailer {
	const struct event *event;
	struct sample_id sample_id;
};

static inline struct mmap_trailer mmap_trailer_of(const struct record *rec)
{
	return (struct mmap_trailer){ rec->event, sample_id_decode(rec) };
}

/* A jitdump or perf map, as its functions and images need it. It is part of that file's struct. */
struct code_source {
	pid_t pid;
	struct mmap_trailer trailer;
	u32 elf_machine;
	bool swap, has_lines;
	enum line_shift line_shift;
	struct maps *const *entries; /* A perf map's functions, or NULL for a jitdump. */

	int fd;		 /* The file, which stays open while it has users. */
	size_t nr_users; /* The references from functions, images and queued items. */
	bool is_marked;

	bool read_has_failed; /* Whether a failed read of code or lines has been reported. */
	bool was_sampled;
	unsigned int nr_early_writes; /* How often too many open images forced a write. */
	u64 nr_packed;		      /* The functions that went into a packed image. */
};

struct file_range {
	u64 offset;
	u32 size;
};

/* Where the bodies of a function's records lie in its dump. An absent record has size 0. */
struct function_records {
	struct file_range load, debug_info;
};

/* A function is the `object` of its mappings, whose pgoff is a distance from its start. */
struct jit_function {
	struct jit_function *next;
	struct code_source *source;
	u64 address;
	u32 size, eh_frame_size;
	struct function_records records;

	/* An earlier line of the perf map gave this part of the function another name. */
	u64 ambiguous_start, ambiguous_end;

	struct jit_image *image; /* The image that holds the function, or NULL. */
	u32 image_offset;
	bool has_column; /* Whether a DWARF column tells it from older code (viewers.h). */
	bool is_marked;
	char name[]; /* The function's .eh_frame follows its name. */
};

/* Functions are freed by mark and sweep, because forked processes share their mappings. */
struct function_store {
	struct jit_function *all;
	size_t count, nr_open_sources;

	struct buffer window; /* The bytes that were last read from a dump. */
	const struct code_source *window_source;
	u64 window_offset;
};

/* Adds a user of `source`. The first user makes it open a copy of `fd`. */
void source_get(struct function_store *store, struct code_source *source, int fd);
void source_put(struct function_store *store, struct code_source *source);

/* Returns a new function with no records. `source` must have a user already. */
struct jit_function *function_new(struct function_store *store, struct code_source *source,
				  const char *name, u64 address, u32 size, struct span eh_frame);

static inline struct span function_eh_frame(const struct jit_function *function)
{
	return (struct span){ (const u8 *)function->name + strlen(function->name) + 1,
			      function->eh_frame_size };
}

/* Marks the functions in `maps`, and returns the number of mappings visited. */
size_t functions_mark(const struct maps *maps);

/* Frees the functions that are neither marked nor in a perf map, and clears the marks. */
void functions_sweep(struct function_store *store);

void function_store_release(struct function_store *store);

/* A function's machine code and source lines. */
struct function_contents {
	const u8 *code; /* The code, or NULL if the source does not have it. */
	struct jit_line *lines;
	size_t nr_lines;
	struct buffer debug_info;
};

/*
 * Reads the contents, which stay empty if the dump was overwritten. Warns if a read fails. The
 * code is valid until the next call.
 */
struct function_contents function_read(struct function_store *store,
				       const struct jit_function *function);
void function_contents_release(struct function_contents *contents);

/* A marker is a runtime's MMAP record for its jit-N.dump. This finds the file that it names. */
#pragma once

#include "pd-inject-jit/runtime/runtime.h"

struct jit_marker {
	char *path;
	pid_t named_pid; /* The N in jit-N.dump. */
	u64 time;	 /* The record's time, or 0 if perf attached later. */
	u64 address;
	struct inode inode;
	bool is_inherited; /* Whether the process has this mapping from its parent. */
	bool is_assumed;   /* Whether no record maps the dump, so that `time` is the runtime's. */
	struct runtime *runtime;
	struct mmap_trailer trailer;
};

struct jitdump_file {
	int fd;
	struct stat status;
	bool is_original; /* Whether the file has the marker's inode. */
	bool is_named;	  /* Whether the user named the file with --dump. */
};

struct marker_files {
	struct jitdump_file *list;
	size_t count;
};

void marker_files_release(struct marker_files *candidates);

/*
 * Opens the marker's dump, or else the files whose pid and times fit a copy of it. Warns if
 * there is no such file.
 */
struct marker_files marker_files_find(const struct jit_marker *marker, struct jit_env *env);

/*
 * Looks for the dump of a runtime that has no MMAP record for one. If a file might be that dump,
 * fills in `marker`, whose path the caller frees.
 */
struct marker_files marker_files_guess(struct jit_marker *marker, struct runtime *runtime,
				       struct jit_env *env);

/* Tells whether the choice of file depends on the process's anonymous mappings. */
bool marker_files_need_addresses(const struct marker_files *candidates,
				 const struct jit_marker *marker);

/* Chooses the file that surely is the dump, or warns and returns false. Closes the others. */
bool marker_files_choose(struct marker_files *candidates, const struct jit_marker *marker,
			 struct jit_env *env, struct jitdump_file *chosen);

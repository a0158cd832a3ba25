/*
 * Is a file the one that was mapped? Only if the capture is from this boot, and the
 * file has the recorded inode and has not changed since; or if the user vouched for it.
 */
#pragma once

#include "buildid/finder.h"
#include "host/host.h"
#include "stream/read/reader.h"

struct file_checker {
	const struct finder *finder;
	struct binaries *binaries;
	const struct reader *reader;
	struct host host;
	u64 recording_start; /* 0 until it is known */
	struct file_check *table;
	struct buffer key;
};

void file_checker_init(struct file_checker *all, const struct finder *finder,
		       struct binaries *binaries, const struct reader *reader);
void file_checker_release(struct file_checker *all);

/* Why what is here now says nothing about that machine at that time, or NULL. */
const char *file_checker_why_foreign(struct file_checker *all, pid_t machine, u64 time);

struct verdict {
	enum {
		VERDICT_NOT_FOUND,
		VERDICT_CHANGED, /* the same inode */
		VERDICT_VOUCHED,
		VERDICT_PROVEN,
	} kind;
	struct binary *binary; /* what the file is now; NULL if it is not ELF */
	const char *problem;   /* unless it is vouched for or proven */

	/*
	 * The id of what took the mapped file's place before the capture ended, or NULL.
	 * perf record makes its table last, from what it then finds at each path.
	 */
	const struct build_id *replacement_id;
};

/* `name` has no id yet. The file is opened, and given to its binary. */
struct verdict file_checker_judge(struct file_checker *all, const struct binary_name *name,
				  const struct mmap *mmap, u64 time);

/* Gives the search's file to the binary, with its debug file if that is at hand. */
void file_checker_keep_file(struct file_checker *all, struct binary *binary,
			    struct file_search *search, const struct elf_facts *facts);

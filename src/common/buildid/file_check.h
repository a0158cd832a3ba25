/*
 * Judges whether a file is the one that ran. It is if the capture is from this boot, the file
 * has the recorded inode, and the file has not changed since it was mapped. A file under a
 * --root is taken on the user's word.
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
	bool makes_ids; /* A file that has no build id gets a content id. This is the default. */
	u64 recording_start; /* The capture's first time, or 0 until that is known. */
	struct file_check *table;
	struct file_check *disposable; /* The check that the next judgement frees, or NULL. */
	struct buffer key;
};

void file_checker_init(struct file_checker *checker, const struct finder *finder,
		       struct binaries *binaries, const struct reader *reader);
void file_checker_release(struct file_checker *checker);

/* Forgets the results so far, and with them every pointer to a binary. */
void file_checker_forget(struct file_checker *checker);

/* Returns the number of results that are kept. */
size_t file_checker_count(const struct file_checker *checker);

/* Returns true if a search for this process's file can look only where any other search does. */
bool file_checker_has_no_root(const struct file_checker *checker, pid_t pid);

/* Returns why this host's files cannot be those of `machine` at `time`, or NULL if they can. */
const char *file_checker_why_foreign(struct file_checker *checker, pid_t machine, u64 time);

struct verdict {
	enum {
		VERDICT_NOT_FOUND,
		VERDICT_CHANGED, /* The inode is the recorded one, but it has changed. */
		VERDICT_VOUCHED,
		VERDICT_PROVEN,
	} kind;
	struct binary *binary; /* The binary that the file now holds, or NULL if it is not ELF. */
	const char *problem;   /* Why the file was not found, or counts as changed. */

	/*
	 * The id of a file that replaced the mapped one before the capture ended, or NULL.
	 * perf record lists that wrong id, as it reads the files only when it finishes.
	 */
	const struct build_id *replacement_id;
};

/* Finds and judges the mapping's file, and gives the open file to its binary. `name` has no id. */
struct verdict file_checker_judge(struct file_checker *checker, const struct binary_name *name,
				  const struct mmap *mmap, u64 time);

/* Gives the search's file to the binary, with its debug file if one is installed. */
void file_checker_keep_file(struct file_checker *checker, struct binary *binary,
			    struct file_search *search, const struct elf_facts *facts);

/*
 * Decides which binary a mapping stands for.
 *
 * A build id in the record settles the question. Otherwise the id is read from a file, if
 * file_check.h proves that the file is the one that ran or the user vouched for the file.
 * A file that has no build id gets one made from its contents (content_id.h). Without a file,
 * the path is looked up in the capture's BUILD_ID table and in --known-build-ids.
 */
#pragma once

#include "buildid/file_check.h"
#include "format/header/path_ids.h"

struct identifier {
	const struct path_ids *known; /* The ids from --known-build-ids, by escaped path. */
	struct path_ids stated;	      /* The BUILD_ID table, which grows as a pipe is read. */
	struct binaries binaries;
	struct file_checker checker;
	bool defers_search; /* The files of a process that has gone are left to the finder. */
	struct running_vdso {
		bool was_read;
		struct build_id id;
	} vdso, compat_vdso;
};

/* The arguments must outlive the identifier. `known` may be NULL. */
void identifier_init(struct identifier *identifier, const struct finder *finder,
		     const struct path_ids *known, const struct reader *reader);
void identifier_release(struct identifier *identifier);

struct identity {
	struct binary *binary; /* NULL if the mapping is not of a binary. It may lack an id. */
	bool is_new_id;	       /* The id does not come from the capture. */
	bool is_first_mapping;
	bool is_data; /* The mapping is not executable, so no sample can hit it. */
};

/* Call this for every mapping of the capture, in the order of the stream or of time. */
struct identity identify(struct identifier *identifier, const struct record *rec,
			 const struct mmap *mmap, pid_t machine);

/*
 * Returns the binary with the id that the capture has stated since the mapping, or else `binary`.
 * perf inject states an id only just before the first sample that hits the binary.
 */
struct binary *identify_again(struct identifier *identifier, struct binary *binary);

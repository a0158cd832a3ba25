/*
 * Which binary does a mapping stand for?
 *
 * A build id in the record settles it. Otherwise a file counts only if it provably
 * is the one that was mapped (sighting.h), or the user vouched for it; and failing
 * that, the capture's table and the user's list go by the path.
 */
#pragma once

#include "buildid/file_check.h"
#include "format/header/path_ids.h"

/* Fill in `finder` and `known`, then call identifier_init(). */
struct identifier {
	struct finder finder;
	struct path_ids known;	/* from the user, by escaped path */
	struct path_ids stated; /* by the capture's table, which grows as a pipe's records arrive */
	struct binaries binaries;
	struct sightings sightings;
	struct build_id our_vdso;
};

must_check struct error *identifier_init(struct identifier *identifier,
					 const struct reader *reader);
void identifier_release(struct identifier *identifier);

struct identity {
	struct binary *binary; /* with no id if that cannot be told; NULL if it is no binary */
	bool is_news;	       /* its id does not come from the capture alone */
	bool is_first;	       /* of its mappings */
};

/* For every mapping of the capture, in the order of the stream or of time. */
struct identity identify(struct identifier *identifier, const struct record *rec,
			 const struct mmap *mmap, pid_t machine);

/* perf inject states an id just before its first sample, long after its mapping. */
struct binary *identify_again(struct identifier *identifier, struct binary *binary);

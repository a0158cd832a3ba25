/*
 * Counts the samples in code that can no longer be named once its path and its address are gone,
 * and warns of them while the owner still has the original.
 */
#pragma once

#include "format/header/header.h"
#include "format/header/path_ids.h"
#include "format/records/mmap.h"

enum place_kind {
	PLACE_NAMED,	  /* Redacting takes no name away. */
	PLACE_ANONYMOUS,  /* A perf map lists the original addresses. */
	PLACE_NO_KERNEL,  /* A kernel's address that no mapping holds. */
	NR_SHARED_PLACES, /* Each kind above has one place. Those below have one for each path. */
	PLACE_FILE,	  /* Its mapping states no build id, though the capture's table may. */
	PLACE_MODULE,
};

/* A binary or a module, or else all the code of one shared kind. */
struct code_place {
	enum place_kind kind;
	bool was_hit;	/* A sample or one of its callers is here. */
	u64 nr_samples; /* The samples whose own address is here. */
	pid_t machine;
	bool in_kernel;
	char *key; /* The machine's pid, a space and the path. */
	UT_hash_handle hh;
};

/* A zeroed struct has no places. */
struct code_places {
	struct code_place shared[NR_SHARED_PLACES], *by_path;
	struct path_ids stated;
	bool warns_early; /* The input is a stream, which may be the only copy. */
};

void code_places_release(struct code_places *places);

/* Returns the place of a new mapping. `keep` is a mask of enum keep. */
struct code_place *code_place_of(struct code_places *places, const struct mmap *mmap, pid_t machine,
				 bool in_kernel, unsigned int keep);

/* Notes the first address that is found in the place. */
void code_place_hit(struct code_places *places, struct code_place *place,
		    const struct header *header);

void code_places_warn(struct code_places *places, const struct header *header, u64 nr_samples);

/* The parts of one build id that came from tar files, and which of several copies is kept. */
#pragma once

#include "base/hash.h"
#include "buildid/cache/cache.h"

/* Of two copies of a part, the one with the higher rank is kept. */
#define RANK_ABSENT 0
#define RANK_FAULTY 1
#define RANK_SOUND 2

struct stored_part {
	int rank;
	int detail; /* The sum of 1 for a symbol table and 2 for DWARF. */
	int fd;	    /* The part's own file, or -1 if the part is at `offset` in the shared one. */
	u64 offset, size;
};

struct tar_entry {
	struct build_id id;
	struct stored_part parts[NR_CACHE_PARTS];
	UT_hash_handle hh;
};

/* Returns NULL if the table lacks the id. */
struct tar_entry *tar_entry_find(struct tar_entry *entries, const struct build_id *id);
struct tar_entry *tar_entry_find_or_add(struct tar_entry **entries, const struct build_id *id);
void tar_entry_free(struct tar_entry *entry);

/* Returns the rank and the detail of the file `fd`. The caller says where the part is stored. */
struct stored_part stored_part_rank(int fd, const struct build_id *id, enum cache_part part);

/* Returns true if the entry, which may be NULL, has a sound copy of the part with this size. */
bool tar_entry_has_size(const struct tar_entry *entry, enum cache_part part, u64 size);

/* Returns true if the entry, which may be NULL, would keep `new`. */
bool tar_entry_gains(const struct tar_entry *entry, enum cache_part part,
		     const struct stored_part *new);

/* Takes over `new`. If the fuller of two binaries is stripped, the other becomes its debug file. */
void tar_entry_add(struct tar_entry *entry, enum cache_part part, struct stored_part new);

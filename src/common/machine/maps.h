/*
 * An address space. Ranges are half open and never overlap: a new mapping
 * splits or replaces what was there. NULL is the empty one.
 */
#pragma once

#include "format/records/mmap.h"

struct mapping {
	u64 start, end, pgoff;
	u64 since; /* when it was mapped */
	enum mapping_kind kind : 8;
	bool is_doubtful; /* something else may have been there at the same time */
	u32 path_hash;	  /* if the tool sets it: equal for mappings of one file */
	void *object;	  /* the tool's idea of what is mapped; not owned */
};

struct maps;

/* Another reference to the same mappings. They are copied when either side changes them. */
struct maps *maps_share(struct maps *maps);
void maps_release(struct maps **maps);

void maps_insert(struct maps **shared, const struct mapping *mapping);

/* The mapping at `address`, or NULL. Valid until the next change. */
const struct mapping *maps_find(const struct maps *maps, u64 address);

/* Any one of the mappings that overlap the range, or NULL. */
const struct mapping *maps_find_overlap(const struct maps *maps, u64 start, u64 end);

typedef void mapping_visitor(void *context, const struct mapping *mapping);

/* Visits, in order of address, the mappings that overlap the range. It must not change them. */
void maps_visit(const struct maps *maps, u64 start, u64 end, mapping_visitor *visit, void *context);

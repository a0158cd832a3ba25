/*
 * An address space. Ranges are half open and never overlap: a new mapping splits or replaces
 * what was there. A NULL pointer is the empty address space.
 */
#pragma once

#include "format/records/mmap.h"

struct mapping {
	u64 start, end, pgoff;
	u64 since; /* The time at which it was mapped. */
	enum mapping_kind kind;
	bool is_data; /* It is not executable. */
	void *object; /* The tool's own description of what is mapped, never freed here. */
};

struct maps;

/* Returns another reference to the mappings, which are copied when either holder changes them. */
struct maps *maps_share(struct maps *maps);
void maps_release(struct maps **maps);

void maps_insert(struct maps **shared, const struct mapping *mapping);

/* Returns the mapping at `address`, or NULL. The pointer is valid until the next change. */
const struct mapping *maps_find(const struct maps *maps, u64 address);

/* Returns the lowest mapping that overlaps the range, or NULL. */
const struct mapping *maps_find_overlap(const struct maps *maps, u64 start, u64 end);

/* Returns the mapping at `address`, or else the gap around it, as a mapping with no object. */
struct mapping maps_find_or_gap(const struct maps *maps, u64 address);

typedef void mapping_visitor(void *context, const struct mapping *mapping);

/* Visits the mappings that overlap the range, in order. The visitor must not change `maps`. */
void maps_visit(const struct maps *maps, u64 start, u64 end, mapping_visitor *visit, void *context);

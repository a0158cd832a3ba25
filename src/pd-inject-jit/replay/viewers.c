#include "viewers.h"

#include "machine/change.h"

/* An image starts at most this far below its code, since the distance is a hole in the file. */
#define MAX_BASE_DISTANCE (256 * MIB)

/* After this many tries, find_base() stops avoiding functions that have not been injected. */
#define MAX_CAREFUL_STEPS 1024

#define MAX_FILE_MARGIN (128 * MIB)

struct mapping file_extent(const struct mapping *mapping)
{
	/* perf records only a binary's code, so add a margin on both sides for its data. */
	const u64 margin = MIN(mapping->end - mapping->start + 256 * KIB, MAX_FILE_MARGIN);

	return (struct mapping){ mapping->start - MIN(mapping->start, margin),
				 range_end(mapping->end, margin) };
}

const struct mapping *file_around(const struct maps *areas, u64 address)
{
	const struct mapping *area = maps_find(areas, address);
	const u64 end = range_end(address, MAX_FILE_MARGIN);

	if (area && area->kind == MAPPING_ANONYMOUS)
		return NULL;
	for (u64 at = address - MIN(address, MAX_FILE_MARGIN);
	     (area = maps_find_overlap(areas, at, end)); at = area->end)
		if (area->kind == MAPPING_FILE && file_extent(area).start <= address &&
		    address < file_extent(area).end)
			return area;
	return NULL;
}

u64 find_base(const struct base_obstacles *obstacles, u64 highest)
{
	u64 base = highest;

	for (size_t step = 0; base && base <= highest && highest - base < MAX_BASE_DISTANCE;
	     step++) {
		/*
		 * libdw counts a file's end address as inside it, so leave a byte free on each
		 * side.
		 */
		const u64 start = base - 1, end = range_end(base, ANCHOR_SIZE + 1);
		const struct mapping *other = maps_find_overlap(obstacles->taken, start, end);

		if (!other && step < MAX_CAREFUL_STEPS &&
		    (other = maps_find(obstacles->functions, base)) && !other->object)
			other = NULL;
		if (other)
			base = other->start - ANCHOR_SIZE - 1;
		else if ((other = file_around(obstacles->areas, base)))
			base = file_extent(other).start - ANCHOR_SIZE - 1;
		else
			return base;
	}
	return highest;
}

bool pacer_allows_round(struct round_pacer *pacer, u64 replayed_until, u64 newest)
{
	u64 safe;

	if (replayed_until >= pacer->checkpoint_time) {
		const bool is_all = replayed_until >= newest && newest;

		pacer->settled_bytes = is_all ? pacer->bytes : pacer->checkpoint_bytes;
		pacer->settled_sample_end =
			is_all ? pacer->sample_end : pacer->checkpoint_sample_end;
		pacer->checkpoint_bytes = pacer->bytes;
		pacer->checkpoint_sample_end = pacer->sample_end;
		pacer->checkpoint_time = newest;
	}
	safe = pacer->sample_end > pacer->settled_bytes ? pacer->settled_sample_end :
							  pacer->settled_bytes;
	return 3 * (pacer->bytes - safe) <= pacer->bytes - pacer->passed_bytes;
}

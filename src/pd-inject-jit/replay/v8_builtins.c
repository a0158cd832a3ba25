#include "v8_builtins.h"

u64 distance_to_copy(struct binary_copy *copy, const struct process *process,
		     const struct mapping *original, u64 address)
{
	const u64 position = original->pgoff + (address - original->start);
	const struct mapping *other;

	if (copy->was_sought) {
		const u64 there = address + copy->distance;

		other = maps_find(process->maps, there);
		return other && !other->object &&
				       other->pgoff + (there - other->start) == position ?
			       copy->distance :
			       0;
	}
	copy->was_sought = true;
	for (u64 at = 0; (other = maps_find_overlap(process->maps, at, UINT64_MAX));
	     at = other->end)
		if (other != original && other->kind == MAPPING_FILE && !other->object &&
		    position - other->pgoff < other->end - other->start)
			copy->distance = other->start + (position - other->pgoff) - address;
	return copy->distance;
}

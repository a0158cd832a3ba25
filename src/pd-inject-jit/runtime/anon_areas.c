#include "anon_areas.h"

#define REPEATS_ALLOWED (16 * MIB)

/* An area that is reported again counts as at least this size, as it can hold many functions. */
#define MIN_REPEAT_COST (256 * KIB)

void anon_release(struct anon_areas *areas)
{
	maps_release(&areas->seen);
}

static bool was_code(const struct mapping *seen, u64 time)
{
	return seen && seen->kind == MAPPING_ANONYMOUS && seen->since <= time;
}

bool anon_has_code(const struct anon_areas *areas, u64 address)
{
	return was_code(maps_find(areas->seen, address), UINT64_MAX);
}

/* Adds a part of `whole` to `parts`, and returns its size. */
static u64 add_part(struct maps **parts, struct mapping whole, u64 start, u64 end)
{
	whole.pgoff += start - whole.start;
	whole.start = start;
	whole.end = MAX(start, end);
	maps_insert(parts, &whole);
	return whole.end - start;
}

/*
 * Finds the parts of `whole` that were no anonymous code before, and returns their size. Data is
 * trimmed only at its ends: it is not remembered, so each repeat would give all of its parts again.
 */
static u64 find_new_parts(const struct anon_areas *areas, const struct mapping *whole,
			  bool is_executable, struct maps **parts)
{
	u64 start = whole->start, end = whole->end, size = 0;
	const struct mapping *seen;

	while (start < end && was_code(seen = maps_find(areas->seen, start), whole->since))
		start = seen->end;
	while (start < end && was_code(seen = maps_find(areas->seen, end - 1), whole->since))
		end = seen->start;
	for (u64 at = start; is_executable && (seen = maps_find_overlap(areas->seen, at, end));
	     at = seen->end) {
		if (was_code(seen, whole->since)) {
			size += add_part(parts, *whole, start, seen->start);
			start = seen->end;
		}
	}
	return size + add_part(parts, *whole, start, end);
}

struct maps *anon_trim(struct anon_areas *areas, const struct mapping *whole, bool is_executable)
{
	struct maps *parts = NULL;
	u64 repeated = 0;

	/* Anonymous data mapped over code is that code, made writable for a moment. */
	if (whole->kind == MAPPING_ANONYMOUS)
		repeated = whole->end - whole->start -
			   find_new_parts(areas, whole, is_executable, &parts);
	if (is_executable || whole->kind != MAPPING_ANONYMOUS)
		maps_insert(&areas->seen, whole);

	areas->repeated_bytes += repeated ? MAX(repeated, MIN_REPEAT_COST) : 0;
	if (!repeated || areas->repeated_bytes <= REPEATS_ALLOWED)
		maps_release(&parts);
	else if (!parts) /* A mapping that adds nothing new is cut to one byte. */
		add_part(&parts, *whole, whole->start, whole->start + 1);
	return parts;
}

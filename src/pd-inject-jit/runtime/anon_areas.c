#include "anon_areas.h"

#define REPEATS_ALLOWED (16 * MIB)

/* An area that is reported again counts as at least this size, as it can hold many functions. */
#define MIN_REPEAT_COST (256 * KIB)

void anon_release(struct anon_areas *areas)
{
	maps_release(&areas->seen);
}

/* Returns the anonymous code that was mapped at `address` by `time`, or NULL. */
static const struct mapping *code_at(const struct anon_areas *areas, u64 address, u64 time)
{
	const struct mapping *seen = maps_find(areas->seen, address);

	return seen && seen->kind == MAPPING_ANONYMOUS && seen->since <= time ? seen : NULL;
}

bool anon_has_code(const struct anon_areas *areas, u64 address)
{
	return code_at(areas, address, UINT64_MAX);
}

static struct mapping new_part(const struct anon_areas *areas, const struct mapping *whole)
{
	struct mapping part = *whole;
	const struct mapping *seen;

	while (part.start < part.end && (seen = code_at(areas, part.start, part.since)))
		part.start = seen->end;
	while (part.start < part.end && (seen = code_at(areas, part.end - 1, part.since)))
		part.end = seen->start;
	/* A mapping that adds nothing new is cut to one byte. */
	if (part.start >= part.end) {
		part.start = whole->start;
		part.end = MIN(whole->start + 1, whole->end);
	}
	part.pgoff += part.start - whole->start;
	return part;
}

bool anon_trim(struct anon_areas *areas, struct mapping *mapping, bool is_executable)
{
	struct mapping whole = *mapping, part = whole;
	u64 repeated;

	/* Anonymous data mapped over code is that code, made writable for a moment. */
	if (whole.kind == MAPPING_ANONYMOUS)
		part = new_part(areas, &whole);
	if (is_executable || whole.kind != MAPPING_ANONYMOUS)
		maps_insert(&areas->seen, &whole);

	repeated = (whole.end - whole.start) - (part.end - part.start);
	areas->repeated_bytes += repeated ? MAX(repeated, MIN_REPEAT_COST) : 0;
	if (!repeated || areas->repeated_bytes <= REPEATS_ALLOWED)
		return false;
	*mapping = part;
	return true;
}

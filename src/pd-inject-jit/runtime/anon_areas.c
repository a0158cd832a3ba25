#include "anon_areas.h"

#define REPEATS_ALLOWED (16 * MIB)

/* A small area may hold many functions too. */
#define LEAST_COST (256 * KIB)

void anonymous_release(struct anonymous_areas *areas)
{
	maps_release(&areas->known);
}

/* The anonymous code at `address`, if a reader knows of it by `time`. */
static const struct mapping *known_at(const struct anonymous_areas *areas, u64 address, u64 time)
{
	const struct mapping *known = maps_find(areas->known, address);

	return known && known->kind == MAPPING_ANONYMOUS && known->since <= time ? known : NULL;
}

bool anonymous_has_code(const struct anonymous_areas *areas, u64 address)
{
	return known_at(areas, address, UINT64_MAX);
}

static struct mapping new_part(const struct anonymous_areas *areas, const struct mapping *whole)
{
	struct mapping part = *whole;
	const struct mapping *known;

	while (part.start < part.end && (known = known_at(areas, part.start, part.since)))
		part.start = known->end;
	while (part.start < part.end && (known = known_at(areas, part.end - 1, part.since)))
		part.end = known->start;
	/* A record that says nothing new keeps one byte. */
	if (part.start >= part.end) {
		part.start = whole->start;
		part.end = MIN(whole->start + 1, whole->end);
	}
	part.pgoff += part.start - whole->start;
	return part;
}

bool anonymous_trim(struct anonymous_areas *areas, struct mapping *mapping, bool is_executable)
{
	struct mapping whole = *mapping, part = whole;
	u64 repeated;

	/* Data over code is code that was made writable for a moment. */
	if (whole.kind == MAPPING_ANONYMOUS)
		part = new_part(areas, &whole);
	if (is_executable || whole.kind != MAPPING_ANONYMOUS)
		maps_insert(&areas->known, &whole);

	repeated = (whole.end - whole.start) - (part.end - part.start);
	areas->repeated_bytes += repeated ? MAX(repeated, LEAST_COST) : 0;
	if (!repeated || areas->repeated_bytes <= REPEATS_ALLOWED)
		return false;
	*mapping = part;
	return true;
}

/*
 * Recognizes the pieces of one recording. A piece from pd-split or --context starts with copies of
 * older records, which keep their times. A merge must treat them as a snapshot at the piece's
 * start.
 */
#include "merge.h"

static u64 first_id(const struct input_capture *capture)
{
	const struct header *header = &capture->reader->header;

	return header->nr_events && header->events[0]->nr_ids ? header->events[0]->ids[0] : 0;
}

static int compare_by_id_and_end(const void *left, const void *right)
{
	const struct input_capture *a = *(struct input_capture *const *)left;
	const struct input_capture *b = *(struct input_capture *const *)right;

	return first_id(a) != first_id(b) ? COMPARE(first_id(a), first_id(b)) :
					    COMPARE(a->last_time, b->last_time);
}

void merge_find_pieces(struct input_capture *captures, size_t count)
{
	auto_free struct input_capture **sorted = xzalloc(count * sizeof(struct input_capture *));

	for (size_t i = 0; i < count; i++)
		sorted[i] = captures[i].first_piece = &captures[i];
	qsort(sorted, count, sizeof(struct input_capture *), compare_by_id_and_end);
	for (size_t i = 1; i < count; i++) {
		struct input_capture *earlier = sorted[i - 1], *piece = sorted[i];
		/* A sample that waited for its deferred call chain is older than its piece. */
		const bool follows = !piece->first_sample ||
				     piece->first_sample > earlier->last_time ||
				     header_defers_callchains(&piece->reader->header);

		if (!follows || piece->last_time == earlier->last_time ||
		    !header_has_same_events(&piece->reader->header, &earlier->reader->header))
			continue;
		piece->first_piece = earlier->first_piece;
		/* The snapshot takes the two nanoseconds before `first_time`. */
		piece->first_time = MAX(piece->first_time, earlier->last_time + 2);
	}
}

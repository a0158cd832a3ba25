#include "deadline.h"

#include "base/os/clock.h"
#include "format/records/mmap.h"

#define POLL_MS 100

#define AFTER_ROUND_NS (250 * NSEC_PER_MSEC)
#define WITHIN_ROUND_NS NSEC_PER_SEC

/*
 * pd-inject-jit may write a function's mapping 30 seconds after its samples. Whoever asks for short
 * pieces wants them sooner than that, so the wait is that of a few pieces, within these bounds.
 */
#define JIT_WAIT_PIECES 5
#define MIN_JIT_WAIT_NS (5 * NSEC_PER_SEC)
#define MAX_JIT_WAIT_NS (35 * NSEC_PER_SEC)

void deadline_note_mapping(struct deadline *deadline, const struct record *rec)
{
	auto_error struct error *malformed = NULL;
	struct mmap mmap;

	if (deadline->has_jit_images || (malformed = mmap_decode(rec, &mmap)))
		return;
	deadline->has_jit_images = path_is_jit_image(mmap.path);
	deadline->has_jit_code =
		deadline->has_jit_code || mmap_kind(&mmap) == MAPPING_JIT_MARKER ||
		(mmap_kind(&mmap) == MAPPING_ANONYMOUS && mmap_is_executable(&mmap));
}

static void look_for_jit(struct deadline *deadline)
{
	const struct live_records *live = deadline->live;
	struct record rec;

	if (deadline->nr_prunings != live->nr_prunings)
		deadline->nr_looked_at = 0;
	deadline->nr_prunings = live->nr_prunings;
	for (; deadline->nr_looked_at < live->count; deadline->nr_looked_at++) {
		live_view(live, deadline->nr_looked_at, &rec);
		if (record_is_mmap(&rec))
			deadline_note_mapping(deadline, &rec);
	}
}

static u64 patience(const struct deadline *deadline)
{
	const u64 pieces_ns =
		deadline->every_ns ? JIT_WAIT_PIECES * deadline->every_ns : UINT64_MAX;

	/* perf itself never pauses within a round, so either sign means that pd-inject-jit runs. */
	if (deadline->has_jit_images || (deadline->has_jit_code && deadline->round_is_open))
		return MIN(MAX(pieces_ns, MIN_JIT_WAIT_NS), MAX_JIT_WAIT_NS);
	return deadline->round_is_open ? WITHIN_ROUND_NS : AFTER_ROUND_NS;
}

bool deadline_wait(struct deadline *deadline, const struct reader *reader, u64 newest, u64 *overdue)
{
	s64 before;
	bool is_ready;

	*overdue = 0;
	if (reader_is_ready(reader, 0))
		return true;
	if (newest != deadline->newest) {
		/* perf was holding records back, so some before the mark may be still to come. */
		deadline->mark = MIN(deadline->mark, deadline->newest);
		deadline->newest = newest;
		deadline->newest_at = deadline->waited;
	}
	before = clock_now(CLOCK_MONOTONIC);
	is_ready = reader_is_ready(reader, POLL_MS);
	deadline->waited += clock_now(CLOCK_MONOTONIC) - before;
	/* No patience() is shorter, so a stream that never pauses needs no search. */
	if (deadline->waited - deadline->mark_at >= AFTER_ROUND_NS)
		look_for_jit(deadline);
	if (deadline->waited - deadline->mark_at >= patience(deadline)) {
		*overdue = is_ready ? MIN(deadline->mark, newest) : deadline->mark;
		deadline->mark = newest + (deadline->waited - deadline->newest_at);
		deadline->mark_at = deadline->waited;
	}
	return is_ready;
}

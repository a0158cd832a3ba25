#include "dump.h"

#include "base/clock.h"
#include "base/diag.h"
#include "base/io.h"
#include "harvest.h"
#include "scanner.h"

/*
 * A runtime that keeps compiling would get an image for each round. So the wait
 * between a live dump's images doubles, and their number grows slowly.
 */
#define FIRST_WAIT_NS (50 * NSEC_PER_MSEC)
#define MAX_DOUBLINGS 10

/* By then a runtime has mapped memory for its code, by which its dump can be told from others. */
#define ADDRESSES_KNOWN_NS (5 * NSEC_PER_SEC)

struct dump *dump_new(const struct marker *marker, struct context *context)
{
	struct dump *dump = xzalloc(sizeof(*dump));

	dump->marker = *marker;
	dump->candidates = marker_find_candidates(marker, context);
	dump->file.fd = -1;
	if (!dump->candidates.count) {
		dump_free(dump);
		return NULL;
	}
	dump->is_open = dump->covers_for_map = marker->runtime->has_dump = true;
	dump->covered = marker->time;
	marker->runtime->nr_open_dumps++;

	/* Unwinders cope badly with images whose addresses interleave, so make few. */
	if (context->has_user_stacks) {
		dump->nr_harvests = MAX_DOUBLINGS;
		dump->next_harvest_due =
			clock_now(CLOCK_MONOTONIC) + (FIRST_WAIT_NS << MAX_DOUBLINGS);
	}
	return dump;
}

/* Whatever the dump lacks from here on, the runtime's perf map may have. */
static void hand_over_to_map(struct dump *dump)
{
	struct runtime *runtime = dump->marker.runtime;

	if (!dump->covers_for_map)
		return;
	dump->covers_for_map = false;
	runtime->nr_open_dumps--;
	runtime->map_applies_from = MAX(runtime->map_applies_from, dump->covered);
}

static void dump_close(struct dump *dump)
{
	hand_over_to_map(dump);
	dump->is_open = false;
	close_fd(&dump->file.fd);
	candidates_release(&dump->candidates);
	buffer_release(&dump->debug_info);
	buffer_release(&dump->unwinding_info);
}

void dump_free(struct dump *dump)
{
	dump_close(dump);
	free(dump->heirs);
	free(dump->marker.path);
	free(dump);
}

/* A bad dump costs only its own functions. */
static void give_up(struct dump *dump, const char *reason)
{
	diag_unresolved(dump->marker.path, "offset 0x%" PRIx64 ": %s", dump->next_record, reason);
	dump_close(dump);
}

/* False if there are no records to read, or none yet. */
static bool check_header(struct dump *dump)
{
	struct jitdump_header header;
	bool is_valid = read_jitdump_header(dump->file.fd, &header);

	if (dump->next_record) {
		if (!is_valid || header.time != dump->header.time || header.pid != dump->header.pid)
			give_up(dump, "the dump was overwritten while it was being read");
	} else if (is_valid) {
		dump->header = header;
		dump->next_record = header.size;
		dump->line_shift = header.is_from_v8 ? SHIFT_ELF_HEADER : SHIFT_UNKNOWN;
	} else if (!fstat(dump->file.fd, &dump->file.status) &&
		   dump->file.status.st_size >= JITDUMP_HEADER_SIZE &&
		   !read_jitdump_header(dump->file.fd, &header)) {
		give_up(dump, "not a jitdump");
	}
	return dump->is_open && dump->next_record;
}

static bool find_clock(struct dump *dump, struct context *context, u64 first)
{
	dump->has_clock = dump_clock_find(&dump->clock, context, &dump->marker, &dump->file,
					  &dump->header, first);
	if (dump->has_clock)
		diag_verbose("%s: pid %d, clock offset %" PRId64 " ns (%s)", dump->marker.path,
			     dump->marker.runtime->ns.pid, dump->clock.offset,
			     offset_method_name(dump->clock.method));
	return dump->has_clock;
}

/* Takes up to an image's worth of records. `*drained` says if they ran out first. */
static struct error *harvest_once(struct dump *dump, struct context *context, bool *drained)
{
	auto_scanner struct scanner scanner =
		scanner_at(dump->file.fd, &dump->header, dump->next_record);
	struct harvest harvest = { dump, context };
	struct jitdump_prefix prefix = { 0 };
	struct error *err = NULL;
	struct cursor body;

	scanner.is_complete = !dump->may_grow;
	while (!err && harvest.size < FULL_DRAFT_SIZE &&
	       !(*drained = !scanner_next(&scanner, &prefix, &body))) {
		s64 time;

		if (!dump->has_clock && !find_clock(dump, context, prefix.time)) {
			scanner.failure =
				"its times are CPU cycles, and the capture has no TIME_CONV; "
				"record without -k, or run without JITDUMP_USE_ARCH_TIMESTAMP";
			break;
		}
		/* No earlier than the marker, which is when the process is known to exist; and not
		 * 0. */
		time = MAX(dump_clock_convert(&dump->clock, prefix.time),
			   MAX((s64)dump->marker.time, 1));
		if (scanner.nr_skips)
			dump->unwinding_info.size = 0;
		dump->nr_malformed += scanner.nr_skips;
		scanner.nr_skips = 0;
		err = harvest_take(&harvest, prefix.type, body, time);
		/* One wild time must not make the rest of the dump look unneeded. */
		if ((u64)time > dump->covered || (u64)time + NSEC_PER_SEC < dump->covered)
			dump->covered = time;
		dump->next_record = scanner.offset;
		dump->was_closed = prefix.type == JIT_CODE_CLOSE;
	}
	if (harvest.size)
		dump->next_harvest_due = clock_now(CLOCK_MONOTONIC) +
					 (FIRST_WAIT_NS << MIN(dump->nr_harvests, MAX_DOUBLINGS));
	dump->nr_harvests += !!harvest.size;
	err = error_first(err, harvest_finish(&harvest));
	if (scanner.failure)
		give_up(dump, scanner.failure);
	return err;
}

/* Closes a drained dump, and says what may be missing from it. */
static void close_drained(struct dump *dump)
{
	const char *path = dump->marker.path;
	struct stat status;

	if (!dump->is_open)
		return;
	/* For a process that is still running, the count of its unnamed samples says more. */
	if (!dump->may_grow && !dump->next_record)
		diag_unresolved(path, "the dump is empty; was its process killed?");
	else if (!dump->may_grow && !fstat(dump->file.fd, &status) &&
		 (u64)status.st_size > dump->next_record)
		diag_unresolved(path,
				"offset 0x%" PRIx64
				": the dump ends inside a record, so its newest "
				"code is missing; was its process killed?",
				dump->next_record);
	dump_close(dump);
}

/* What the processes that may write to a dump are doing. */
struct writers {
	bool any_is_running, all_have_ended;
	u64 shared_since; /* each has a buffer of its own, so from then on records are out of order
			   */
};

static struct writers look_at_writers(struct dump *dump, struct context *context)
{
	struct runtime *owner = dump->marker.runtime;
	struct writers writers = { runtime_is_running(owner, context), owner->ended_at,
				   END_OF_TIME };
	size_t kept = 0;

	for (size_t i = 0; i < dump->nr_heirs; i++) {
		struct runtime *heir = dump->heirs[i];

		if (runtime_is_running(heir, context)) {
			writers.any_is_running = true;
			writers.shared_since = MIN(writers.shared_since, heir->since);
		}
		writers.all_have_ended &= !!heir->ended_at;
		/* One that had ended before the steps played so far can have no function left. */
		if (heir->is_running || !heir->ended_at || heir->ended_at >= context->played)
			dump->heirs[kept++] = heir;
	}
	dump->nr_heirs = kept;
	return writers;
}

/* False if the choice must wait, or none can be made. */
static bool choose_file(struct dump *dump, struct context *context, bool must_choose, u64 wanted)
{
	if (!must_choose && candidates_need_addresses(&dump->candidates, &dump->marker) &&
	    wanted < dump->marker.time + ADDRESSES_KNOWN_NS)
		return false;
	if (!candidates_choose(&dump->candidates, &dump->marker, context, &dump->file))
		dump_close(dump);
	return dump->is_open;
}

static struct error *take_until(struct dump *dump, struct context *context, u64 time, bool *drained)
{
	struct error *err = NULL;

	*drained = !check_header(dump);
	while (!err && !*drained && dump->is_open && dump->covered <= time)
		err = harvest_once(dump, context, drained);
	return err;
}

struct error *dump_advance(struct dump *dump, struct context *context, enum urgency urgency,
			   u64 wanted, u64 *known)
{
	/* The processes first: if they have gone, the file that we then read is complete. */
	const struct writers writers = look_at_writers(dump, context);
	const bool is_over =
		urgency == LAST_CHANCE || (writers.all_have_ended && !writers.any_is_running);
	bool drained = false, is_due = !writers.any_is_running || urgency != CAN_WAIT ||
				       clock_now(CLOCK_MONOTONIC) >= dump->next_harvest_due;
	struct error *err = NULL;

	if (dump->candidates.count &&
	    !choose_file(dump, context, is_over || urgency != CAN_WAIT, wanted)) {
		*known = dump->is_open ? MIN(*known, dump->covered) : *known;
		return NULL;
	}
	dump->may_grow = writers.any_is_running;
	if (dump->has_had_heirs || (is_over && urgency != LAST_CHANCE))
		wanted = END_OF_TIME;

	if (is_over ||
	    (is_due && dump->covered <= wanted && dump->idle_in_batch != context->batch)) {
		if (writers.any_is_running)
			dump_clock_refresh(&dump->clock, context, &dump->marker);
		err = take_until(dump, context, wanted, &drained);
	}
	if (drained)
		dump->idle_in_batch = context->batch;
	if (drained && !writers.any_is_running)
		hand_over_to_map(dump);

	if (drained && (is_over || (dump->was_closed && !dump->has_had_heirs)))
		close_drained(dump);
	else if (is_over)
		dump_close(dump);
	else if (dump->is_open && writers.any_is_running && urgency == CAN_WAIT)
		*known = MIN(*known, MIN(dump->covered, writers.shared_since));
	return err;
}

void dump_note_losses(const struct dump *dump)
{
	const char *path = dump->marker.path;
	const pid_t pid = dump->marker.runtime->ns.pid;

	if (dump->is_garbled) {
		diag_unresolved(
			path,
			"pid %d and another process wrote to it at once; give each container "
			"a directory of its own",
			pid);
		return;
	}
	if (dump->nr_malformed)
		diag_unresolved(path, "%" PRIu64 " malformed records were skipped",
				dump->nr_malformed);
	if (dump->nr_strangers)
		diag_unresolved(path,
				"%" PRIu64 " functions are of processes that cannot be told apart",
				dump->nr_strangers);
	if (dump->nr_packed)
		diag_unresolved(path,
				"%" PRIu64
				" functions reuse addresses too often to be unwound through",
				dump->nr_packed);
	if (dump->nr_late)
		diag_unresolved(
			path, "%" PRIu64 " functions were written too late for their first samples",
			dump->nr_late);
}

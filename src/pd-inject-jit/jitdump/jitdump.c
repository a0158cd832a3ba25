#include "jitdump.h"

#include "base/diag.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "batch.h"
#include "reader.h"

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
must_check static struct error *harvest_once(struct dump *dump, struct context *context,
					     bool *drained)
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
		/* Not 0, and not before the marker, when the process is known to exist. */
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

/* For a drained dump that cannot grow. Of a running process, its unnamed samples say more. */
static void note_missing_end(const struct dump *dump)
{
	const char *path = dump->marker.path;
	struct stat status;

	if (!dump->is_open)
		return;
	if (!dump->next_record)
		diag_unresolved(path, "the dump is empty; was its process killed?");
	else if (!fstat(dump->file.fd, &status) && (u64)status.st_size > dump->next_record)
		diag_unresolved(path,
				"offset 0x%" PRIx64
				": the dump ends inside a record, so its newest "
				"code is missing; was its process killed?",
				dump->next_record);
}

/* What the processes that may write to a dump are doing. */
struct writers {
	bool any_is_running; /* as /proc tells */
	bool all_are_gone;   /* and the stream has told of each one's end */
	u64 shared_since;    /* each has its own buffer, so from then on records are out of order */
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
		writers.all_are_gone &= !!heir->ended_at;
		/* One that had ended before the steps played so far can have no function left. */
		if (heir->is_running || !heir->ended_at || heir->ended_at >= context->played)
			dump->heirs[kept++] = heir;
	}
	dump->nr_heirs = kept;
	writers.all_are_gone &= !writers.any_is_running;
	return writers;
}

/* False if the choice must wait, or none can be made. */
static bool choose_file(struct dump *dump, struct context *context, bool can_wait, u64 wanted)
{
	if (!dump->candidates.count)
		return true;
	if (can_wait && candidates_need_addresses(&dump->candidates, &dump->marker) &&
	    wanted < dump->marker.time + ADDRESSES_KNOWN_NS)
		return false;
	if (!candidates_choose(&dump->candidates, &dump->marker, context, &dump->file))
		dump_close(dump);
	return dump->is_open;
}

static bool read_is_due(const struct dump *dump, const struct context *context,
			enum urgency urgency, u64 wanted)
{
	if (dump->covered > wanted || dump->idle_in_batch == context->batch)
		return false;
	return !dump->may_grow || urgency != CAN_WAIT ||
	       clock_now(CLOCK_MONOTONIC) >= dump->next_harvest_due;
}

/* `*drained` says if the records ran out before `time`. */
must_check static struct error *read_until(struct dump *dump, struct context *context, u64 time,
					   bool *drained)
{
	struct error *err = NULL;

	if (dump->may_grow)
		dump_clock_refresh(&dump->clock, context, &dump->marker);
	*drained = !check_header(dump);
	while (!err && !*drained && dump->is_open && dump->covered <= time)
		err = harvest_once(dump, context, drained);
	if (*drained)
		dump->idle_in_batch = context->batch;
	return err;
}

static void close_if_finished(struct dump *dump, bool drained, bool is_last_look)
{
	/* After one process's CLOSE, another may still write. */
	const bool is_finished =
		is_last_look || (drained && dump->was_closed && !dump->has_had_heirs);
	const bool has_given_all = drained && !dump->may_grow;

	if (has_given_all)
		hand_over_to_map(dump);
	if (has_given_all && is_finished)
		note_missing_end(dump);
	if (is_finished)
		dump_close(dump);
}

struct error *dump_advance(struct dump *dump, struct context *context, enum urgency urgency,
			   u64 wanted, u64 *known)
{
	/* The processes first: if they have gone, the file that we then read is complete. */
	const struct writers writers = look_at_writers(dump, context);
	const bool is_last_look = urgency == LAST_CHANCE || writers.all_are_gone;
	struct error *err = NULL;
	bool drained = false;

	if (!choose_file(dump, context, urgency == CAN_WAIT && !is_last_look, wanted)) {
		if (dump->is_open)
			*known = MIN(*known, dump->covered);
		return NULL;
	}

	/* Read it all if heirs write out of order, or if it is closed before the stream ends. */
	if (dump->has_had_heirs || (is_last_look && urgency != LAST_CHANCE))
		wanted = END_OF_TIME;
	dump->may_grow = writers.any_is_running;
	if (is_last_look || read_is_due(dump, context, urgency, wanted))
		err = read_until(dump, context, wanted, &drained);
	close_if_finished(dump, drained, is_last_look);

	if (dump->is_open && dump->may_grow && urgency == CAN_WAIT)
		*known = MIN(*known, MIN(dump->covered, writers.shared_since));
	return err;
}

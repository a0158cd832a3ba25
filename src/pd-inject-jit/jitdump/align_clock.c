#include "align_clock.h"

#include "base/os/clock.h"
#include "reader.h"

/* A runtime writes its first record this soon after its marker, even under load. */
#define PROMPT_NS (50 * NSEC_PER_MSEC)

/* NTP slews by at most one part in this many. */
#define SLEW_DIVISOR 2000

const char *offset_method_name(enum offset_method method)
{
	static const char *const names[] = {
		[OFFSET_SAME_CLOCK] = "same-clock", [OFFSET_MEASURED] = "measured",
		[OFFSET_FROM_MARKER] = "marker",    [OFFSET_ASSUMED] = "assumed",
		[OFFSET_FROM_CYCLES] = "cycles",
	};

	return names[method];
}

s64 dump_clock_convert(const struct dump_clock *clock, u64 time)
{
	if (clock->method == OFFSET_FROM_CYCLES)
		time = time_from_cycles(&clock->cycles, time);
	return (s64)(time + clock->offset);
}

static bool find_cycle_rate(struct dump_clock *clock, const struct context *context)
{
	*clock = (struct dump_clock){ OFFSET_FROM_CYCLES, (s64)context->cycles.zero,
				      context->cycles };
	clock->cycles.zero = 0;
	return clock->cycles.mult;
}

static bool has_record_after_last_write(struct host *host, const struct dump_file *file,
					const struct jitdump_header *header, s64 offset)
{
	auto_scanner struct scanner scanner = scanner_at(file->fd, header, header->size);
	struct jitdump_prefix prefix;
	struct cursor body;
	struct stat status;
	u64 newest = 0;

	while (scanner_next(&scanner, &prefix, &body))
		newest = MAX(newest, prefix.time);
	return !fstat(file->fd, &status) &&
	       (s64)(newest + offset) >
		       host_capture_time(host, CLOCK_REALTIME, timespec_ns(status.st_mtim)) +
			       PROMPT_NS;
}

/*
 * For a process that has gone, a time namespace shows only in what cannot be: a dump
 * older than its marker, or a record newer than the file. A dump that is merely
 * late may be a later run's, written over the first.
 */
static bool is_shifted(struct host *host, const struct dump_file *file,
		       const struct jitdump_header *header, s64 offset, s64 gap)
{
	return file->is_original &&
	       (gap < -PROMPT_NS ||
		(gap > PROMPT_NS && has_record_after_last_write(host, file, header, offset)));
}

/* Is the gap too large for a prompt runtime, and no larger than the clocks may have drifted? */
static bool has_drifted(struct host *host, const struct marker *marker, s64 gap)
{
	s64 age = host_capture_now(host) - (s64)marker->time;

	return age > FRESH_NS && (gap < -NSEC_PER_MSEC || gap > PROMPT_NS) &&
	       gap <= PROMPT_NS + age / SLEW_DIVISOR && gap >= -age / SLEW_DIVISOR;
}

void dump_clock_refresh(struct dump_clock *clock, struct context *context,
			const struct marker *marker)
{
	if (clock->method != OFFSET_MEASURED)
		return;
	host_clock_offset(&context->host, &clock->offset);
	clock->offset -= marker->runtime->ns.clock_shift;
}

bool dump_clock_find(struct dump_clock *clock, struct context *context, const struct marker *marker,
		     const struct dump_file *file, const struct jitdump_header *header, u64 first)
{
	const u64 birth = jitdump_birth(header, first);
	const struct dump_clock from_marker = { OFFSET_FROM_MARKER, (s64)(marker->time - birth) };
	const struct nsinfo *ns = &marker->runtime->ns;
	struct host *host = &context->host;
	s64 gap;

	*clock = (struct dump_clock){ OFFSET_SAME_CLOCK };
	if (header->flags & JITDUMP_ARCH_TIMESTAMP)
		return find_cycle_rate(clock, context);
	if (host_capture_clock(host) != CLOCK_MONOTONIC || ns->clock_shift) {
		if (host_mismatch(host, marker->time) || !host_clock_offset(host, &clock->offset)) {
			*clock = marker->time ?
					 from_marker :
					 (struct dump_clock){ OFFSET_ASSUMED, -ns->clock_shift };
			return true;
		}
		clock->method = OFFSET_MEASURED;
		dump_clock_refresh(clock, context, marker);
	}

	gap = (s64)(birth + clock->offset - marker->time);
	if (marker->time && (is_shifted(host, file, header, clock->offset, gap) ||
			     (clock->method == OFFSET_MEASURED && has_drifted(host, marker, gap))))
		*clock = from_marker;
	return true;
}

#include "dump_clock.h"

#include "base/clock.h"

/* A runtime writes its first record this soon after its marker, even under load. */
#define PROMPT_NS (50 * NSEC_PER_MSEC)

/* NTP slews by at most one part in this many. */
#define SLEW_DIVISOR 2000

const char *offset_method_name(enum offset_method method)
{
	static const char *const names[] = {
		[OFFSET_SAME_CLOCK] = "the same clock",
		[OFFSET_MEASURED] = "measured",
		[OFFSET_FROM_MARKER] = "estimated from the marker",
		[OFFSET_ASSUMED] = "assumed",
	};

	return names[method];
}

/* The original cannot be older than its marker, or hold a record newer than its last write. */
static bool clock_is_shifted(struct host *host, const struct dump_file *file, s64 born, s64 gap)
{
	struct stat status;

	return file->is_original && !fstat(file->fd, &status) &&
	       (gap < -NSEC_PER_SEC ||
		born > host_capture_time(host, CLOCK_REALTIME, timespec_ns(status.st_mtim)) +
				NSEC_PER_SEC);
}

/* Is the gap too large for a prompt runtime, and no larger than the clocks may have drifted? */
static bool has_drifted(struct host *host, const struct marker *marker, s64 gap)
{
	s64 age = host_capture_now(host) - (s64)marker->time;

	return age > FRESH_NS && (gap < -NSEC_PER_MSEC || gap > PROMPT_NS) &&
	       gap <= PROMPT_NS + age / SLEW_DIVISOR && gap >= -age / SLEW_DIVISOR;
}

struct dump_clock dump_clock_find(struct host *host, const struct marker *marker,
				  const struct dump_file *file, u64 birth)
{
	const struct dump_clock from_marker = { OFFSET_FROM_MARKER, (s64)(marker->time - birth) };
	struct dump_clock clock = { OFFSET_SAME_CLOCK, 0 };
	s64 born, gap;

	if (host_capture_clock(host) != CLOCK_MONOTONIC) {
		if (host_objection(host, marker->time) || !host_clock_offset(host, &clock.offset))
			return marker->time ? from_marker :
					      (struct dump_clock){ OFFSET_ASSUMED, 0 };
		clock.method = OFFSET_MEASURED;
	}
	if (!marker->time)
		return clock;

	born = (s64)(birth + clock.offset);
	gap = (s64)(born - marker->time);
	if (clock_is_shifted(host, file, born, gap) ||
	    (clock.method == OFFSET_MEASURED && has_drifted(host, marker, gap)))
		return from_marker;
	return clock;
}

#include "align_clock.h"

#include "base/os/clock.h"
#include "reader.h"

/* A runtime writes its first record this soon after mapping its dump, even under load. */
#define PROMPT_NS (50 * NSEC_PER_MSEC)

/* NTP slews a clock by at most one part in this many. */
#define SLEW_DIVISOR 2000

const char *align_method_name(enum align_method method)
{
	static const char *const names[] = {
		[ALIGN_SAME_CLOCK] = "same-clock", [ALIGN_MEASURED] = "measured",
		[ALIGN_FROM_MARKER] = "marker",	   [ALIGN_ASSUMED] = "assumed",
		[ALIGN_FROM_CYCLES] = "cycles",
	};

	return names[method];
}

s64 jitdump_clock_convert(const struct jitdump_clock *clock, u64 time)
{
	if (clock->method == ALIGN_FROM_CYCLES)
		time = time_from_cycles(&clock->cycles, time);
	return (s64)(time + clock->offset);
}

static bool find_cycle_rate(struct jitdump_clock *clock, const struct jit_env *env)
{
	*clock = (struct jitdump_clock){ env->cycles.mult ? ALIGN_FROM_CYCLES : ALIGN_UNKNOWN,
					 (s64)env->cycles.zero, env->cycles };
	clock->cycles.zero = 0;
	return clock->cycles.mult;
}

static bool has_record_after_last_write(struct host *host, const struct jitdump_file *file,
					const struct jitdump_header *header, s64 offset)
{
	auto_jitdump_reader struct jitdump_reader reader =
		jitdump_reader_at(file->fd, header, header->size, false);
	struct jitdump_prefix prefix;
	struct cursor body;
	struct stat status;
	u64 newest = 0;

	while (jitdump_reader_next(&reader, &prefix, &body))
		newest = MAX(newest, prefix.time);
	return !fstat(file->fd, &status) &&
	       (s64)(newest + offset) >
		       host_capture_time(host, CLOCK_REALTIME, timespec_ns(status.st_mtim)) +
			       PROMPT_NS;
}

/*
 * Once a process has exited, its time namespace shows only as an impossible time: the dump
 * starts before its marker, or has a record newer than the file's mtime. A late start alone
 * proves nothing, since a later run may have overwritten the dump.
 */
static bool is_in_time_namespace(struct host *host, const struct jitdump_file *file,
				 const struct jitdump_header *header, s64 offset, s64 gap)
{
	return file->is_original &&
	       (gap < -PROMPT_NS ||
		(gap > PROMPT_NS && has_record_after_last_write(host, file, header, offset)));
}

/* Tells whether clock drift best explains the gap between the dump's MMAP and the dump's start. */
static bool has_drifted(struct host *host, const struct jit_marker *marker, s64 gap)
{
	s64 age = host_capture_now(host) - (s64)marker->time;

	return age > FRESH_NS && (gap < -NSEC_PER_MSEC || gap > PROMPT_NS) &&
	       gap <= PROMPT_NS + age / SLEW_DIVISOR && gap >= -age / SLEW_DIVISOR;
}

void jitdump_clock_refresh(struct jitdump_clock *clock, struct jit_env *env,
			   const struct jit_marker *marker)
{
	if (clock->method != ALIGN_MEASURED)
		return;
	host_clock_offset(&env->host, &clock->offset);
	clock->offset -= marker->runtime->ns.clock_shift;
}

bool jitdump_clock_align(struct jitdump_clock *clock, struct jit_env *env,
			 const struct jit_marker *marker, const struct jitdump_file *file,
			 const struct jitdump_header *header, u64 first_time)
{
	const u64 start = jitdump_start_time(header, first_time);
	const struct jitdump_clock from_marker = { ALIGN_FROM_MARKER, (s64)(marker->time - start) };
	const struct nsinfo *ns = &marker->runtime->ns;
	const bool marker_has_time = marker->time && !marker->is_assumed;
	struct host *host = &env->host;
	s64 gap;

	*clock = (struct jitdump_clock){ ALIGN_SAME_CLOCK };
	if (header->counts_cycles)
		return find_cycle_rate(clock, env);
	if (host_capture_clock(host) != CLOCK_MONOTONIC || ns->clock_shift) {
		if (host_mismatch(host, marker->time) || !host_clock_offset(host, &clock->offset)) {
			*clock = marker_has_time ?
					 from_marker :
					 (struct jitdump_clock){ ALIGN_ASSUMED, -ns->clock_shift };
			return true;
		}
		clock->method = ALIGN_MEASURED;
		jitdump_clock_refresh(clock, env, marker);
	}

	gap = (s64)(start + clock->offset - marker->time);
	/*
	 * .NET syncs the dump's header to disk before mapping the dump, so the MMAP can be much
	 * later than the header. That is no clock error, unless the first record is early too.
	 */
	if (gap < 0 && (s64)(first_time + clock->offset - marker->time) >= -(s64)NSEC_PER_MSEC)
		gap = 0;
	if (marker_has_time &&
	    (is_in_time_namespace(host, file, header, clock->offset, gap) ||
	     (clock->method == ALIGN_MEASURED && has_drifted(host, marker, gap))))
		*clock = from_marker;
	return true;
}

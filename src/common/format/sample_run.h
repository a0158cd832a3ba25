/*
 * A run of samples: adjacent SAMPLE records of one event and one process, in order of time. Most
 * samples come in long runs, so a filter that looks at every frame does its other work once a run.
 *
 * A run holds only ordinary samples: of the host, in this machine's byte order, with a real time,
 * and with no code addresses outside their ip and their call chain.
 */
#pragma once

#include "format/sample.h"

struct sample_run {
	const u8 *start, *end;
	size_t count;
	pid_t pid;
	u64 first_time, last_time;
	struct field_offsets offsets;
	bool has_callchains;
};

/* What a sample says about where its process was. */
struct sample_frames {
	u64 time, ip;
	bool in_kernel;
	struct span chain;
	bool start_is_cut; /* The marker and the `ip` that start a chain are cut off `chain`. */
};

/*
 * Finds the run that starts with the sample `first`, in the `size` bytes from there. Returns false
 * if that is no ordinary sample. `id_offset` is where a sample has its event's id. It is 0 if the
 * capture has only one event.
 */
bool sample_run_find(struct sample_run *run, const struct record *first, size_t size,
		     size_t id_offset);

/* Decodes the run's sample at `*at`, and moves `*at` to the next one. */
static inline struct sample_frames sample_run_next(const struct sample_run *run, const u8 **at)
{
	const struct record rec = record_at(*at, false);
	const u8 *count = rec.data + run->offsets.size;
	struct sample_frames frames = { load_u64(rec.data + run->offsets.time, false),
					load_u64(rec.data + run->offsets.ip, false),
					record_cpumode(&rec) == CPUMODE_KERNEL,
					{ count + sizeof(u64) } };
	const u64 usual_start[] = { frames.in_kernel ? CONTEXT_KERNEL : CONTEXT_USER, frames.ip };

	*at += rec.size;
	if (run->has_callchains)
		frames.chain.size = load_u64(count, false) * sizeof(u64);
	frames.start_is_cut = frames.chain.size >= sizeof(usual_start) &&
			      load_u64(frames.chain.data, false) == usual_start[0] &&
			      load_u64(frames.chain.data + sizeof(u64), false) == usual_start[1];
	if (frames.start_is_cut)
		frames.chain = span_after(frames.chain, sizeof(usual_start));
	return frames;
}

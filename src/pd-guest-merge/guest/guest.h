/* A guest's capture. It is read to its end first, and waits, sorted, for the host's. */
#pragma once

#include "cli/options.h"
#include "format/relabel.h"
#include "ids.h"
#include "pd-guest-merge/clock/fit.h"
#include "stream/read/reader.h"
#include "stream/sorter.h"

/* Why a record that was wanted is not merged. */
enum omission {
	OMITTED_AUX,
	OMITTED_CGROUP,
	OMITTED_NESTED,
	OMITTED_UNATTRIBUTED,
	OMITTED_FOREIGN,
	NR_OMISSIONS,
};

/* What became of a guest's records. */
struct guest_tally {
	u64 records, samples;
	u64 omitted[NR_OMISSIONS];
	u64 samples_without_vcpu, samples_without_time;

	/* Of those that have a time, whether they are merged or not: */
	u64 inside;  /* the host's recording */
	u64 checked; /* their vCPU's state is known */
	u64 fitting; /* it was running */
};

struct guest {
	struct reader reader;
	const struct vm *vm;
	bool sideband_only;

	struct timebase timebase;
	u64 margin;	/* of a fitted offset */
	u64 first_time; /* by its own clock; 0 if no record has one */
	struct probes probes;

	/* Its place in the merged capture: */
	struct guest_ids ids;
	struct relabeling relabeling, tracepoints;
	const struct event **merged_events; /* by its own events' indexes */

	struct sorter sorter;
	struct record next; /* its data is NULL after the last */
	u64 next_time;	    /* by the host's clock */
	struct guest_tally tally;
};

void guest_release(struct guest *guest);

static inline const char *guest_name(const struct guest *guest)
{
	return guest->reader.input.name;
}

/* What the host calls a guest's cpumode. */
static inline enum cpumode cpumode_in_guest(enum cpumode own)
{
	return own == CPUMODE_USER ? CPUMODE_GUEST_USER : CPUMODE_GUEST_KERNEL;
}

/* After an ERROR_INPUT, the records before the damage are there. */
must_check struct error *guest_read(struct guest *guest, enum when progress, size_t memory);

/* Moves on to the next record in order of time. The offset must be known. */
must_check struct error *guest_step(struct guest *guest);

/* Is that record to be merged? The others only show how well the offset fits. */
bool guest_wants_next(const struct guest *guest);

/* Makes `out` hold it as a record of the `merged` capture. */
must_check struct error *guest_put_next(struct guest *guest, const struct header *merged,
					const struct guest_id *id, struct buffer *out);

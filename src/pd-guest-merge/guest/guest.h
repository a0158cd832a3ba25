/* A guest's capture, which is read whole and sorted by time before the host's is read. */
#pragma once

#include "cli/filter.h"
#include "format/relabel.h"
#include "ids.h"
#include "pd-guest-merge/clock/fit.h"
#include "stream/sorter.h"

/* The reasons why a guest's record cannot be merged. */
enum omission {
	OMITTED_AUX,
	OMITTED_CGROUP,
	OMITTED_NESTED,
	OMITTED_UNATTRIBUTED,
	OMITTED_USER_RECORD,
	NR_OMISSIONS,
};

/* The counts of a guest's records, for the summary. */
struct guest_counts {
	u64 records, samples;
	u64 omitted[NR_OMISSIONS];
	u64 samples_without_vcpu, samples_without_time;

	/* These fields count the records that have a time, whether they are merged or not. */
	u64 inside;  /* The records within the time of the host's recording. */
	u64 checked; /* The inside records at whose time the vCPU's state is known. */
	u64 fitting; /* The checked records at whose time the vCPU was running. */
};

struct guest {
	struct reader *reader;
	const struct vm *vm;
	bool sideband_only;

	struct timebase timebase;
	u64 margin;	/* The uncertainty of a fitted offset, in nanoseconds. */
	u64 first_time; /* The earliest record's time by the guest's clock, or 0. */
	struct probes probes;

	struct guest_ids ids;
	struct relabeling relabeling;	    /* From the guest's event ids to the merged ids. */
	struct relabeling tracepoints;	    /* From the guest's tracepoint ids to the merged ids. */
	const struct event **merged_events; /* The merged event for each event, by index. */

	struct sorter sorter;
	struct record next; /* The next record to merge. Its data is NULL at the end. */
	u64 next_time;	    /* The next record's time by the host's clock. */
	struct guest_counts counts;
};

void guest_init(struct guest *guest, const struct vm *vm, struct timebase timebase,
		bool sideband_only);
void guest_release(struct guest *guest);

static inline const char *guest_name(const struct guest *guest)
{
	return guest->reader->input.name;
}

/* Reads and sorts the guest's records, up to any damage, within `memory` bytes. */
must_check struct error *guest_read(struct guest *guest, struct filter *filter,
				    struct reader *reader, size_t memory);

/* Sets guest->next to the next record in order of time. The clock offset must be known. */
must_check struct error *guest_step(struct guest *guest);

/* Returns true if the record is to be merged. Other records only test the clock offset. */
bool guest_wants(const struct guest *guest, const struct record *rec);

/* Puts guest->next in `out` with the merged capture's ids, time, CPU and cpumode. */
must_check struct error *guest_put_next(struct guest *guest, const struct header *merged,
					const struct guest_id *id, struct buffer *out);

/*
 * Finds a guest's offset from the one thing that both captures see: a guest
 * records something only while the host runs that vCPU.
 *
 * A few hundred of the guest's moments are slid along the host's recording. Each
 * scores where its vCPU ran, costs where that was paused, and counts for nothing
 * outside the recording. An offset is accepted if hardly any moment meets a pause,
 * and no other offset comes near its score.
 *
 * The cost is bounded by MAX_PROBES times MAX_PAUSES, whatever the captures' lengths.
 */
#pragma once

#include "schedule.h"

#define MAX_PROBES 512

/* Fewer of a guest's records in its vCPUs' running time, and an offset is wrong. */
#define MIN_FITTING_PERCENT 99

struct probe {
	u64 time;
	s32 vcpu;
};

/* An even sample of a guest's moments. All zero is empty. */
struct probes {
	struct probe list[MAX_PROBES];
	u64 nr_offered;
	unsigned short random[3];
};

struct fit {
	s64 offset;
	u64 margin; /* offsets this far to either side do as well */
	size_t nr_fitting, nr_missing;
	bool leads;
};

void probes_offer(struct probes *probes, struct probe probe);

static inline bool fits_well(u64 nr_fitting, u64 nr_missing)
{
	return 100 * nr_fitting >= MIN_FITTING_PERCENT * (nr_fitting + nr_missing);
}

/* The best offset, good or not. The schedule must be finished, with the pauses kept. */
struct fit fit_offset(const struct probes *probes, const struct schedule *schedule,
		      const struct vm *vm);

/*
 * Finds a guest's clock offset from the fact that a guest can record something only while
 * the host runs that vCPU.
 *
 * The times of a few hundred guest records, the probes, are tried at every offset. A probe
 * scores where its vCPU ran, costs where the vCPU was paused, and counts for nothing outside
 * the host's recording. The best offset is accepted if hardly any probe falls in a pause and
 * no other offset scores nearly as well.
 *
 * The cost is bounded by MAX_PROBES times MAX_PAUSES, whatever the captures' lengths.
 */
#pragma once

#include "schedule.h"

#define MAX_PROBES 512

/* An offset is wrong unless this share of a guest's records falls where their vCPU ran. */
#define MIN_FITTING_PERCENT 99

struct probe {
	u64 time;
	s32 vcpu;
};

/* A uniform random choice of a guest's records. A zeroed struct is empty. */
struct probes {
	struct probe list[MAX_PROBES];
	u64 nr_offered;
	unsigned short random[3];
};

struct fit {
	s64 offset;
	u64 margin; /* Offsets up to this far on either side score as well. */
	size_t nr_fitting, nr_in_pauses;
	bool is_clear; /* The offset fits well, and no distant offset comes near its score. */
};

void probes_offer(struct probes *probes, struct probe probe);

static inline bool fits_well(u64 nr_fitting, u64 nr_in_pauses)
{
	return 100 * nr_fitting >= MIN_FITTING_PERCENT * (nr_fitting + nr_in_pauses);
}

/* Returns the best offset, even a bad one. Call schedule_finish() first, with pauses kept. */
struct fit fit_offset(const struct probes *probes, const struct schedule *schedule,
		      const struct vm *vm);

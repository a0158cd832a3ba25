/*
 * The machines as they will probably be once the rounds have ended.
 *
 * Changes are applied for good only when a FINISHED_ROUND says that none is missing, and that can
 * take any time: the workload goes quiet, or an earlier filter withholds the rounds. A preview
 * applies them early, to a copy of the machines. A missing change can then cause a needless or a
 * later copy of a binary, but cannot lose a hit.
 */
#pragma once

#include "machine/machines.h"
#include "stream/order.h"

typedef void unmap_hook(void *priv, const struct process *process, u64 start, u64 end, u64 time);

struct preview {
	struct order changes;	  /* The changes that neither set of machines has had. */
	struct machines machines; /* The table is NULL while the real machines are as far on. */
	u64 time;
	unmap_hook *before_unmap; /* The hook that the copied machines get. */
};

void preview_init(struct preview *preview, unmap_hook *before_unmap);
void preview_release(struct preview *preview);

must_check static inline struct error *preview_note(struct preview *preview,
						    const struct change *change)
{
	return order_push(&preview->changes, change->time, change, sizeof(*change));
}

/* Applies the changes up to `time`. A copied machine has the `priv` of the real one. */
must_check struct error *preview_advance(struct preview *preview, const struct machines *real,
					 u64 time);

/* Notes that the real machines have had every change up to `time`. */
must_check struct error *preview_note_horizon(struct preview *preview, u64 time);

/* Describes what the session knows about a sample: its thread, its binaries and its symbols. */
#pragma once

#include "pd-dump/records/describe.h"
#include "session/stack.h"

/* `fields` must reach the call chain and any branch stack. */
void describe_location(struct dump_context *ctx, const struct sample_id *id,
		       const struct span *fields);

/* Describes the frames of a CALLCHAIN_DEFERRED record, if symbols are wanted. */
void describe_deferred_frames(struct dump_context *ctx, const struct sample_id *id,
			      struct span chain);

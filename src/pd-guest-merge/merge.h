/*
 * Merges guests' captures into the host's. The guests are read first. Writing must wait for
 * the host's events, for a vCPU thread of each guest and, if an offset is to be fitted, for all
 * of the host's context switches. A host file is therefore read twice. A host stream is held in
 * a temporary file until writing can start, and from then on its records pass at once.
 */
#pragma once

#include "cli/options.h"
#include "options.h"

must_check struct error *merge_guests(const struct options *options,
				      const struct guest_merge_options *opts);

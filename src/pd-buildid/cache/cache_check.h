/* --verify-cache and --prune. Both print a line for each faulty or removed entry. */
#pragma once

#include "buildid/cache/cache.h"
#include "cli/job.h"

must_check struct error *cache_verify(const struct cache *cache, struct job *job);
must_check struct error *cache_prune(const struct cache *cache, double days, struct job *job);

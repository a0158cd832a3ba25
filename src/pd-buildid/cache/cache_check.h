/* --verify-cache and --prune. Each prints a line for each entry that it faults or removes. */
#pragma once

#include "buildid/cache.h"
#include "cli/job.h"

must_check struct error *cache_verify(const struct cache *cache, struct job *job);
must_check struct error *cache_prune(const struct cache *cache, double days, struct job *job);

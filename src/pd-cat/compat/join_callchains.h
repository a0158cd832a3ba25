/* Writes deferred call chains (stream/deferred.h) into their samples, for an older perf. */
#pragma once

#include "stream/sorter.h"

/* Pops all of `from` and pushes it to `to`, which puts the samples that waited back in order. */
must_check struct error *join_callchains(struct sorter *from, struct sorter *to);

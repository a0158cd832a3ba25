/*
 * With --call-graph fp,defer, a sample in the kernel ends its call chain with a
 * cookie, and the user's part follows in a record of its own when the thread
 * returns. This puts the two together.
 */
#pragma once

#include "stream/sorter.h"

/* Pops all of `from` and pushes it to `to`, which puts the samples that waited back in order. */
must_check struct error *join_callchains(struct sorter *from, struct sorter *to);

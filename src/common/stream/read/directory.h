/*
 * A capture that is a directory. Its file "data" has the header and the first
 * records. perf record --threads adds data.0, data.1 and so on, which hold bare
 * records, and --kcore adds a kcore_dir.
 */
#pragma once

#include "stream/read/framer.h"

/*
 * If `in` is a directory, makes it the "data" inside. `*directory` gets a
 * descriptor for the directory, also if `in` was named as DIR/data; or -1.
 */
must_check struct error *directory_enter(struct input *in, int *directory);

/* Leaves unresolved what a stream cannot carry. */
void directory_note_extras(int directory, const char *name);

/*
 * If there are data files, makes `in` give their records, and its own up to
 * `end`, in order of time.
 */
must_check struct error *directory_merge(int directory, struct input *in,
					 const struct header *header, u64 end,
					 enum on_damage on_damage);

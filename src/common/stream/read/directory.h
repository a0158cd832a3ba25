/*
 * A capture that is a directory. Its file "data" has the header and the first
 * records. perf record --threads adds data.0, data.1 and so on, which hold bare
 * records, and --kcore adds a kcore_dir.
 */
#pragma once

#include "stream/read/framer.h"

/*
 * If `in` is a directory, replaces it with the file "data" inside. Sets `*directory` to the
 * directory's descriptor, also if `in` was named as DIR/data, and otherwise to -1.
 */
must_check struct error *directory_enter(struct input *in, int *directory);

/* Reports as unresolved the directory's files that are not read, such as kcore_dir. */
void directory_note_extras(int directory, const char *name);

/* Lists the status of each data.N file in `*list`, which starts as NULL. Returns their number. */
size_t directory_stat_data_files(int directory, struct stat **list);

/*
 * If there are data.N files, makes `in` yield their records merged by time with its own, which stop
 * at offset `end`.
 */
must_check struct error *directory_merge(int directory, struct input *in,
					 const struct header *header, u64 end,
					 enum on_damage on_damage);

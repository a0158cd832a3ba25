/* Build ids by machine and path. */
#pragma once

#include "base/hash.h"
#include "format/build_id.h"

struct path_id {
	struct build_id_entry entry; /* The first entry that was noted for the path. */
	bool ambiguous;		     /* The path has also had another build id, or none. */
	UT_hash_handle hh;
	char key[];
};

/* A zeroed index is empty. */
struct path_ids {
	struct path_id *by_path;
	size_t table_noted; /* The number of bytes of the BUILD_ID feature noted so far. */
};

void path_ids_release(struct path_ids *index);

void path_ids_note(struct path_ids *index, const struct build_id_entry *entry);

/*
 * Notes the entries that a BUILD_ID feature (or NULL) has gained since the last call. Kernel
 * entries are also noted under their kernel_object_name(). Returns false if the table is damaged.
 */
bool path_ids_note_table(struct path_ids *index, const struct buffer *table);

const struct path_id *path_ids_find_on(const struct path_ids *index, pid_t machine,
				       const char *path);

static inline const struct path_id *path_ids_find(const struct path_ids *index, const char *path)
{
	return path_ids_find_on(index, HOST_MACHINE, path);
}

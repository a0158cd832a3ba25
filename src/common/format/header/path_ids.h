/* Build ids by machine and path. */
#pragma once

#include "base/hash.h"
#include "format/build_id.h"

struct path_id {
	struct build_id_entry entry; /* the first that was noted */
	bool ambiguous;		     /* the path has had another id, or none, as well */
	UT_hash_handle hh;
	char key[];
};

/* All zero is empty. */
struct path_ids {
	struct path_id *by_path;
	size_t table_noted; /* how many bytes of it */
};

void path_ids_release(struct path_ids *index);

void path_ids_note(struct path_ids *index, const struct build_id_entry *entry);

/*
 * Notes what a BUILD_ID feature, which may be NULL, has gained since the last
 * call; what is in the kernel, under its kernel_object_name() too. Returns false
 * if the table is damaged.
 */
bool path_ids_note_table(struct path_ids *index, const struct buffer *table);

const struct path_id *path_ids_find_on(const struct path_ids *index, pid_t machine,
				       const char *path);

static inline const struct path_id *path_ids_find(const struct path_ids *index, const char *path)
{
	return path_ids_find_on(index, HOST_MACHINE, path);
}

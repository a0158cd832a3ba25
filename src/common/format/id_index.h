/* Build ids by path. */
#pragma once

#include "base/hash.h"
#include "format/build_id.h"

struct indexed_id {
	struct build_id_entry entry; /* the first that was noted */
	bool ambiguous;		     /* the path has had another id, or none, as well */
	UT_hash_handle hh;
	char path[];
};

/* All zero is empty. */
struct id_index {
	struct indexed_id *by_path;
	size_t table_noted; /* how many bytes of it */
};

void id_index_release(struct id_index *index);

/* Takes the host's entries only: a guest's paths are another machine's. */
void id_index_note(struct id_index *index, const struct build_id_entry *entry);

/*
 * Notes what a BUILD_ID feature, which may be NULL, has gained since the last
 * call. Returns false if it is damaged.
 */
bool id_index_note_table(struct id_index *index, const struct buffer *table);

const struct indexed_id *id_index_find(const struct id_index *index, const char *path);

/* The ids that a capture states by path: its BUILD_ID feature, or a pipe's records. */
#pragma once

#include "binary.h"
#include "format/header.h"

struct id_table {
	struct header *header;
	size_t indexed; /* how much of the feature; it grows as a pipe's records arrive */
	struct stated_id *by_path;
};

void id_table_release(struct id_table *table);

/* The id stated for a binary of the host's user space, or NULL. */
const struct build_id *id_table_find(struct id_table *table, const char *path);

/* Adds the binaries that were hit, for the tools that look nowhere else. */
void id_table_extend(struct id_table *table, const struct binaries *all);

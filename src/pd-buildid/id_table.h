/* Writes the BUILD_ID table, and prints it for --list and --missing. */
#pragma once

#include "binary_state.h"
#include "format/header/header.h"
#include "known_ids.h"

/* Appends the binary's entry as a pipe's BUILD_ID record. */
void id_table_put_record(const struct binary *binary, struct buffer *out);

/* Adds the binaries that were hit to the BUILD_ID feature, for tools that look nowhere else. */
void id_table_extend(struct header *header, const struct binaries *all);

/* Prints the capture's table, and then the binaries that were hit but are not in the table. */
void id_table_list(const struct header *header, const struct binaries *all, struct buffer *text);

/* Prints the binaries that were hit, and are neither cached nor skipped. Returns how many. */
u64 id_table_list_missing(const struct cache *cache, const struct id_set *skipped,
			  const struct binaries *all, struct buffer *text);

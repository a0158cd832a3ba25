/* The BUILD_ID table and its lines of text: --list and --missing. */
#pragma once

#include "buildid/identify.h"

/* Puts a binary's entry as a pipe's BUILD_ID record. */
void table_put_record(const struct binary *binary, struct buffer *out);

/* Adds those that were hit to the BUILD_ID feature, for the tools that look nowhere else. */
void table_extend(struct header *header, const struct binaries *all);

/* The capture's table, then those that were hit and are not in it. */
void table_list(const struct header *header, const struct binaries *all, struct buffer *text);

/* Those that were hit and are not in the cache. Returns how many. */
u64 table_list_missing(const struct cache *cache, const struct binaries *all, struct buffer *text);

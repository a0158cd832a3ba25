/*
 * Build ids, and the entry that ties one to a path. An entry is laid out as a record, both in the
 * BUILD_ID feature and as a pipe's BUILD_ID record.
 */
#pragma once

#include "format/record.h"

/* perf cuts longer build ids to this size. */
#define MAX_BUILD_ID_SIZE 20

/* A machine is identified by the pid of its hypervisor. The host has this value instead. */
#define HOST_MACHINE (-1)

/* Unused bytes are zero, so the whole structure can be hashed. */
struct build_id {
	u8 size; /* The size is 0 if there is no build id. */
	u8 bytes[MAX_BUILD_ID_SIZE];
};

struct build_id_hex {
	char text[2 * MAX_BUILD_ID_SIZE + 1];
};

struct build_id_entry {
	struct build_id id;
	pid_t machine;
	enum cpumode cpumode;
	const char *path;
};

struct build_id build_id_from(const void *bytes, size_t size);
struct build_id_hex build_id_hex(const struct build_id *id);

/* Parses a build id in hex at the start of `text`. Returns the rest of the text, or NULL. */
const char *build_id_parse(const char *text, struct build_id *id);

/* Returns false unless all of `text` is a build id. */
static inline bool build_id_parse_whole(const char *text, struct build_id *id)
{
	const char *rest = build_id_parse(text, id);

	return rest && !*rest;
}

/* Old captures pad shorter ids with zeros and state no size, so sizes are not compared. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, MAX_BUILD_ID_SIZE);
}

/* Takes the table's next entry. Returns false at the end, with table->overrun set on damage. */
bool build_id_table_next(struct cursor *table, struct record *entry);

/* Returns false if the record is malformed. entry->path points into the record. */
bool build_id_entry_decode(const struct record *rec, struct build_id_entry *entry);
void build_id_entry_put(const struct build_id_entry *entry, struct buffer *out);

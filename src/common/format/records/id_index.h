/* ID_INDEX records, which say on which CPU, thread and machine each event id was opened. */
#pragma once

#include "format/record.h"

#define ID_INDEX_ENTRY_SIZE 32
#define ID_INDEX_ORIGIN_SIZE 16

/* The machine that a record is from. For the host, both fields are 0. */
struct origin {
	pid_t machine; /* The pid of the guest's hypervisor. */
	s32 vcpu;
};

struct id_index_entry {
	u64 id, idx;
	s64 cpu, tid;
	struct origin origin;
};

struct id_index {
	size_t count;
	struct span entries, origins; /* `origins` is empty in a capture without guests. */
	bool swap;
};

/* Returns an empty index if the record is malformed. */
struct id_index id_index_decode(const struct record *rec);
struct id_index_entry id_index_entry(const struct id_index *index, size_t i);

/* Puts one record with as many of the entries as fit, and returns their number. */
size_t id_index_put(const struct id_index_entry *entries, size_t count, struct buffer *out);

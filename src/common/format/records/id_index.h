/*
 * ID_INDEX records, which say where each event id was opened:
 *
 *	u64 count
 *	u64 id, idx, cpu, tid		for each
 *	u64 machine_pid, vcpu		for each, in a capture with guests
 *
 * Only the record's size tells whether the second array is there.
 */
#pragma once

#include "format/record.h"

#define ID_INDEX_ENTRY_SIZE 32
#define ID_INDEX_ORIGIN_SIZE 16

/* Which machine a record is from. All zero is the host. */
struct origin {
	pid_t machine; /* the pid of a guest's hypervisor */
	s32 vcpu;
};

struct id_index_entry {
	u64 id, idx;
	s64 cpu, tid;
	struct origin origin;
};

struct id_index {
	size_t count;
	struct span entries, origins; /* the second may be empty */
	bool swap;
};

/* Empty, if the record is malformed. */
struct id_index id_index_decode(const struct record *rec);
struct id_index_entry id_index_entry(const struct id_index *index, size_t i);

/* Puts the first entries as one record with their origins. Returns how many it had room for. */
size_t id_index_put(const struct id_index_entry *entries, size_t count, struct buffer *out);

#include "format/records/id_index.h"

struct id_index id_index_decode(const struct record *rec)
{
	struct cursor c = record_body(rec);
	u64 count = cursor_u64(&c);
	struct id_index index = { .swap = rec->swap };

	index.entries = cursor_array(&c, count, ID_INDEX_ENTRY_SIZE);
	index.origins = cursor_array(&c, count, ID_INDEX_ORIGIN_SIZE);
	index.count = index.entries.size / ID_INDEX_ENTRY_SIZE;
	return index;
}

struct id_index_entry id_index_entry(const struct id_index *index, size_t i)
{
	struct cursor c = cursor_over(index->entries.data + i * ID_INDEX_ENTRY_SIZE,
				      ID_INDEX_ENTRY_SIZE, index->swap);
	struct id_index_entry entry = { .id = cursor_u64(&c) };

	entry.idx = cursor_u64(&c);
	entry.cpu = (s64)cursor_u64(&c);
	entry.tid = (s64)cursor_u64(&c);
	if (index->origins.size) {
		const u8 *origin = index->origins.data + i * ID_INDEX_ORIGIN_SIZE;

		entry.origin.machine = (pid_t)load_u64(origin, index->swap);
		entry.origin.vcpu = (s32)load_u64(origin + sizeof(u64), index->swap);
	}
	return entry;
}

size_t id_index_put(const struct id_index_entry *entries, size_t count, struct buffer *out)
{
	const size_t room = (MAX_RECORD_SIZE - RECORD_HEADER_SIZE - sizeof(u64)) /
			    (ID_INDEX_ENTRY_SIZE + ID_INDEX_ORIGIN_SIZE);
	size_t start = record_begin(out, RECORD_ID_INDEX, 0);

	count = MIN(count, room);
	buffer_put_u64(out, count);
	for (size_t i = 0; i < count; i++) {
		buffer_put_u64(out, entries[i].id);
		buffer_put_u64(out, entries[i].idx);
		buffer_put_u64(out, entries[i].cpu);
		buffer_put_u64(out, entries[i].tid);
	}
	for (size_t i = 0; i < count; i++) {
		buffer_put_u64(out, entries[i].origin.machine);
		buffer_put_u64(out, entries[i].origin.vcpu);
	}
	record_end(out, start);
	return count;
}

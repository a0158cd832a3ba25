#include "format/build_id.h"

#include <stdio.h>
#include <stdlib.h>

/* An entry stores the id, its size in one byte, and three reserved bytes. */
#define ENTRY_ID_FIELD_SIZE 24

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = MIN(size, MAX_BUILD_ID_SIZE) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id_hex build_id_hex(const struct build_id *id)
{
	struct build_id_hex hex = { "" };

	for (size_t i = 0; i < id->size; i++)
		sprintf(hex.text + 2 * i, "%02x", id->bytes[i]);
	return hex;
}

const char *build_id_parse(const char *text, struct build_id *id)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	*id = (struct build_id){ .size = MIN(digits / 2, MAX_BUILD_ID_SIZE) };
	for (size_t i = 0; i < id->size; i++)
		id->bytes[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
	return id->size && digits % 2 == 0 ? text + digits : NULL;
}

bool build_id_table_next(struct cursor *table, struct record *entry)
{
	const u8 *start = table->left ? cursor_bytes(table, RECORD_HEADER_SIZE) : NULL;

	if (!start)
		return false;
	*entry = record_at(start, table->swap);
	if (entry->size < RECORD_HEADER_SIZE)
		cursor_fail(table);
	else
		cursor_bytes(table, entry->size - RECORD_HEADER_SIZE);
	return !table->overrun;
}

bool build_id_entry_decode(const struct record *rec, struct build_id_entry *entry)
{
	struct cursor c = record_body(rec);
	const u8 *id;

	entry->machine = (pid_t)cursor_u32(&c);
	id = cursor_bytes(&c, ENTRY_ID_FIELD_SIZE);
	entry->path = cursor_string(&c);
	if (c.overrun)
		return false;
	entry->cpumode = record_cpumode(rec);
	entry->id = build_id_from(id, rec->misc & MISC_BUILD_ID_SIZE ? id[MAX_BUILD_ID_SIZE] :
								       MAX_BUILD_ID_SIZE);
	return true;
}

void build_id_entry_put(const struct build_id_entry *entry, struct buffer *out)
{
	size_t start = record_begin(out, 0, entry->cpumode | MISC_BUILD_ID_SIZE);

	buffer_put_u32(out, entry->machine);
	buffer_put(out, entry->id.bytes, MAX_BUILD_ID_SIZE);
	buffer_put(out, &entry->id.size, 1);
	buffer_put_zeros(out, ENTRY_ID_FIELD_SIZE - MAX_BUILD_ID_SIZE - 1);
	buffer_put(out, entry->path, strlen(entry->path) + 1);
	buffer_put_zeros(out, align_up(out->size - start, sizeof(u64)) - (out->size - start));
	record_end(out, start);
}

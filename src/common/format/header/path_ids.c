#include "format/header/path_ids.h"

#include "format/records/mmap.h"

void path_ids_release(struct path_ids *index)
{
	HASH_RELEASE(index->by_path, free);
	index->table_noted = 0;
}

static char *key_for(pid_t machine, const char *path)
{
	return xasprintf("%d %s", machine, path);
}

static struct path_id *find_key(const struct path_ids *index, const char *key)
{
	struct path_id *found;

	HASH_FIND_STR(index->by_path, key, found);
	return found;
}

const struct path_id *path_ids_find_on(const struct path_ids *index, pid_t machine,
				       const char *path)
{
	auto_free char *key = index->by_path ? key_for(machine, path) : NULL;

	return key ? find_key(index, key) : NULL;
}

void path_ids_note(struct path_ids *index, const struct build_id_entry *entry)
{
	pid_t machine = entry->cpumode >= CPUMODE_GUEST_KERNEL ? entry->machine : HOST_MACHINE;
	auto_free char *key = key_for(machine, entry->path);
	struct path_id *noted = find_key(index, key);
	size_t size = strlen(key) + 1;

	if (noted) {
		noted->ambiguous |= !build_id_equal(&noted->entry.id, &entry->id);
		return;
	}
	noted = xzalloc(sizeof(*noted) + size);
	noted->entry = *entry;
	noted->entry.machine = machine;
	noted->entry.path = strchr(memcpy(noted->key, key, size), ' ') + 1;
	noted->ambiguous = !entry->id.size;
	HASH_ADD_STR(index->by_path, key, noted);
}

static void note_with_alias(struct path_ids *index, struct build_id_entry entry)
{
	auto_free char *alias =
		cpumode_is_kernel(entry.cpumode) ? kernel_object_name(entry.path) : NULL;

	path_ids_note(index, &entry);
	entry.path = alias;
	if (alias)
		path_ids_note(index, &entry);
}

bool path_ids_note_table(struct path_ids *index, const struct buffer *table)
{
	struct build_id_entry entry;
	struct record rec;
	struct cursor c;

	if (!table || !table->size)
		return true;
	c = buffer_cursor(table);
	cursor_bytes(&c, index->table_noted);
	for (; build_id_table_next(&c, &rec); index->table_noted += rec.size)
		if (build_id_entry_decode(&rec, &entry))
			note_with_alias(index, entry);
	return !c.overrun;
}

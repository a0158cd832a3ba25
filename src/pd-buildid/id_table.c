#include "id_table.h"

struct stated_id {
	struct build_id id;
	UT_hash_handle hh;
	char path[];
};

void id_table_release(struct id_table *table)
{
	HASH_RELEASE(table->by_path, free);
}

static struct stated_id *lookup(struct stated_id *by_path, const char *path)
{
	struct stated_id *stated;

	HASH_FIND_STR(by_path, path, stated);
	return stated;
}

/* Notes the path's id. A path that has had two has none: nothing says which mapping is which. */
static void note(struct stated_id **by_path, const char *path, const struct build_id *id)
{
	struct stated_id *stated = lookup(*by_path, path);
	size_t size = strlen(path) + 1;

	if (stated) {
		if (!build_id_equal(&stated->id, id))
			stated->id.size = 0;
		return;
	}
	stated = xzalloc(sizeof(*stated) + size);
	stated->id = *id;
	memcpy(stated->path, path, size);
	HASH_ADD_STR(*by_path, path, stated);
}

/* Returns false if the feature is damaged. */
static bool catch_up(struct id_table *table)
{
	const struct buffer *feature = table->header->features[FEATURE_BUILD_ID];
	struct build_id_entry entry;
	struct record rec;
	struct cursor c;

	if (!feature || !feature->size)
		return true;
	c = buffer_cursor(feature);
	cursor_bytes(&c, table->indexed);
	for (; build_id_table_next(&c, &rec); table->indexed += rec.size)
		if (build_id_entry_decode(&rec, &entry) && entry.cpumode == CPUMODE_USER)
			note(&table->by_path, entry.path, &entry.id);
	return !c.overrun;
}

const struct build_id *id_table_find(struct id_table *table, const char *path)
{
	const struct stated_id *stated;

	catch_up(table);
	stated = lookup(table->by_path, path);
	return stated && stated->id.size ? &stated->id : NULL;
}

void id_table_extend(struct id_table *table, const struct binaries *all)
{
	struct stated_id *mapped = NULL;
	const struct binary *binary;

	if (!catch_up(table))
		return;
	for (binary = all->table; binary; binary = binary->hh.next)
		note(&mapped, binary->path, &binary->id);

	/* A reader gives an entry's id to every mapping of its path that has none. */
	for (binary = all->table; binary; binary = binary->hh.next)
		if (binary->hit && lookup(mapped, binary->path)->id.size &&
		    !lookup(table->by_path, binary->path))
			build_id_entry_put(&(struct build_id_entry){ binary->id, HOST_MACHINE,
								     CPUMODE_USER, binary->path },
					   header_feature(table->header, FEATURE_BUILD_ID));
	HASH_RELEASE(mapped, free);
}

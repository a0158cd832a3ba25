#include "id_table.h"

#include "base/text.h"

static struct build_id_entry entry_for(const struct binary *binary)
{
	const struct binary_name *name = &binary->name;
	const bool in_kernel = name->kind == BINARY_KERNEL || name->kind == BINARY_MODULE;
	struct build_id_entry entry = { name->id, name->machine, .path = name->path };

	if (name->machine == HOST_MACHINE)
		entry.cpumode = in_kernel ? CPUMODE_KERNEL : CPUMODE_USER;
	else
		entry.cpumode = in_kernel ? CPUMODE_GUEST_KERNEL : CPUMODE_GUEST_USER;
	return entry;
}

void id_table_put_record(const struct binary *binary, struct buffer *out)
{
	const struct build_id_entry entry = entry_for(binary);
	const size_t start = out->size;

	build_id_entry_put(&entry, out);
	if (out->size > start)
		store_u32(out->data + start, RECORD_BUILD_ID, out->swap);
}

void id_table_extend(struct header *header, const struct binaries *all)
{
	on_scope_exit(path_ids_release) struct path_ids listed = { 0 }, mapped = { 0 };
	const struct binary *binary;
	struct build_id_entry entry;

	if (!path_ids_note_table(&listed, header->features[FEATURE_BUILD_ID]))
		return;
	for (binary = all->table; binary; binary = binary->hh.next) {
		entry = entry_for(binary);
		if (binary->was_mapped)
			path_ids_note(&mapped, &entry);
	}
	/* A path with several ids gets no entry, as readers apply an entry to the whole path. */
	for (binary = all->table; binary; binary = binary->hh.next) {
		entry = entry_for(binary);
		if (binary_is_hit(binary) && !binary_find_entry(&listed, &binary->name) &&
		    !path_ids_find_on(&mapped, entry.machine, entry.path)->ambiguous)
			build_id_entry_put(&entry, header_feature(header, FEATURE_BUILD_ID));
	}
}

static void put_line(const struct build_id *id, const char *path, struct buffer *text)
{
	auto_free char *escaped = text_escape(path);

	buffer_printf(text, "%-*s %s\n", 2 * MAX_BUILD_ID_SIZE, build_id_hex(id).text, escaped);
}

static bool is_listed(const struct path_ids *listed, const struct binary *binary)
{
	const struct path_id *found = binary_find_entry(listed, &binary->name);

	return found && build_id_equal(&found->entry.id, &binary->name.id);
}

void id_table_list(const struct header *header, const struct binaries *all, struct buffer *text)
{
	on_scope_exit(path_ids_release) struct path_ids listed = { 0 };
	struct cursor table = header_cursor(header, FEATURE_BUILD_ID);
	struct build_id_entry entry;
	struct record rec;

	while (build_id_table_next(&table, &rec))
		if (build_id_entry_decode(&rec, &entry))
			put_line(&entry.id, entry.path, text);
	path_ids_note_table(&listed, header->features[FEATURE_BUILD_ID]);
	for (const struct binary *binary = all->table; binary; binary = binary->hh.next)
		if (binary_is_hit(binary) && binary->name.id.size && !is_listed(&listed, binary))
			put_line(&binary->name.id, binary->name.path, text);
}

u64 id_table_list_missing(const struct cache *cache, const struct id_set *skipped,
			  const struct binaries *all, struct buffer *text)
{
	u64 count = 0;

	for (const struct binary *binary = all->table; binary; binary = binary->hh.next) {
		if (!binary_is_hit(binary) || id_set_has(skipped, &binary->name.id) ||
		    binary_is_cached(binary, cache))
			continue;
		put_line(&binary->name.id, binary->name.path, text);
		count++;
	}
	return count;
}

#include "v8_builtins.h"

struct copy_search {
	const struct mapping *original;
	u64 address, distance;
};

static void note_copy(void *context, const struct mapping *other)
{
	struct copy_search *search = context;
	const struct mapping *original = search->original;
	u64 offset = original->pgoff + (search->address - original->start) - other->pgoff;

	if (other != original && other->object == original->object &&
	    offset < other->end - other->start)
		search->distance = other->start + offset - search->address;
}

bool relocate_v8_builtin(const struct process *process, struct replay_item *item)
{
	struct mapping *mapping = &item->change.mapping;
	struct jit_image *image = mapping_image(mapping);
	const struct mapping *existing = maps_find(process->maps, mapping->start);
	bool in_a_file = existing && mapping_has_tag(existing, OBJECT_PATH_HASH);

	if (in_a_file && !image->looked_for_copy) {
		struct copy_search search = { existing, mapping->start };

		maps_visit(process->maps, 0, UINT64_MAX, note_copy, &search);
		image->copy_distance = search.distance;
		image->looked_for_copy = true;
	}
	if (in_a_file || item->kind == REPLAY_UNWIND) {
		mapping->start += image->copy_distance;
		mapping->end += image->copy_distance;
	}
	return !in_a_file || image->copy_distance;
}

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

	if (other != original && other->kind == MAPPING_FILE && !other->object &&
	    other->path_hash == original->path_hash && offset < other->end - other->start)
		search->distance = other->start + offset - search->address;
}

bool move_to_second_copy(const struct process *process, struct step *step)
{
	struct mapping *piece = &step->change.mapping;
	struct jit_image *image = piece->object;
	const struct mapping *there = maps_find(process->maps, piece->start);
	bool in_a_file = there && there->kind == MAPPING_FILE && !there->object;

	if (in_a_file && !image->looked_for_copy) {
		struct copy_search search = { there, piece->start };

		maps_visit(process->maps, 0, UINT64_MAX, note_copy, &search);
		image->to_copy = search.distance;
		image->looked_for_copy = true;
	}
	if (in_a_file || step->kind == STEP_TABLES) {
		piece->start += image->to_copy;
		piece->end += image->to_copy;
	}
	return !in_a_file || image->to_copy;
}

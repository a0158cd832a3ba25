#include "image_store.h"

#include "base/diag.h"
#include "eh_frame.h"

/* Unwinding tables go past a runtime's reserved code range, but within their 2 GiB reach. */
#define NEAREST_TABLES (512 * MIB)
#define FARTHEST_TABLES (1536 * MIB)

void image_store_release(struct image_store *store)
{
	for (size_t i = 0; i < store->count; i++) {
		free(store->all[i]->elf.path);
		free(store->all[i]);
	}
	free(store->all);
	machine_release(&store->used_addresses);
	cache_release(&store->cache);
}

struct jit_image *image_store_add(struct image_store *store, const struct mmap_trailer *trailer)
{
	struct jit_image *image = xzalloc(sizeof(*image));

	image->trailer = *trailer;
	ARRAY_APPEND(store->all, store->count, image);
	return image;
}

/* Finds free addresses for the unwinding tables, which libunwind reads through a mapping. */
static u64 place_tables(struct machine *used, pid_t pid, const struct elf_builder *builder)
{
	const struct process *process = machine_find(used, pid);
	const u64 size = eh_frame_bound(builder);
	struct change change = { .kind = CHANGE_MAP, .pid = pid };
	const struct mapping *obstacle;
	u64 at = align_up(builder->high + NEAREST_TABLES, 4 * KIB);

	while (process && at - builder->high < FARTHEST_TABLES &&
	       (obstacle = maps_find_overlap(process->maps, at, at + size)))
		at = align_up(MIN(obstacle->end, builder->high + FARTHEST_TABLES), 4 * KIB);
	change.mapping = (struct mapping){ at, at + size };
	machine_apply(used, &change);
	return at;
}

void image_store_write(struct image_store *store, const struct elf_builder *builder,
		       struct elf_options options, struct jit_image *image)
{
	const u64 tables = builder->keeps_addresses ?
				   place_tables(&store->used_addresses, options.pid, builder) :
				   0;
	struct error *err = elf_image_write(builder, &options, tables, &store->cache, &image->elf);

	if (!err)
		diag_verbose("%s: %zu functions", image->elf.path, builder->nr_functions);
	store->nr_written += !err;
	store->error = error_first(store->error, err);
}

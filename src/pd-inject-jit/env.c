#include "env.h"

#include "base/diag.h"
#include "pd-inject-jit/elf/eh_frame.h"

/* Past the range that a runtime reserves for its code, and within the tables' reach of 2 GiB. */
#define NEAREST_TABLES (512 * MIB)
#define FARTHEST_TABLES (1536 * MIB)

void context_release(struct context *context)
{
	for (size_t i = 0; i < context->nr_images; i++) {
		free(context->images[i]->image.path);
		free(context->images[i]);
	}
	free(context->images);
	machine_release(&context->taken);
	pid_namespaces_release(&context->pid_namespaces);
	order_release(&context->steps);
	cache_release(&context->cache);
}

struct jit_image *context_new_image(struct context *context, const struct record_model *model)
{
	struct jit_image *image = xzalloc(sizeof(*image));

	image->model = *model;
	ARRAY_APPEND(context->images, context->nr_images, image);
	return image;
}

/* libunwind reads the tables through the process's mappings, so they need one. */
static u64 place_tables(struct context *context, pid_t pid, const struct draft *draft)
{
	const struct process *process = machine_find(&context->taken, pid);
	const u64 size = eh_frame_bound(draft);
	struct change change = { .kind = CHANGE_MAP, .pid = pid };
	const struct mapping *obstacle;
	u64 at = align_up(draft->high + NEAREST_TABLES, 4 * KIB);

	while (process && at - draft->high < FARTHEST_TABLES &&
	       (obstacle = maps_find_overlap(process->maps, at, at + size)))
		at = align_up(MIN(obstacle->end, draft->high + FARTHEST_TABLES), 4 * KIB);
	change.mapping = (struct mapping){ at, at + size };
	machine_apply(&context->taken, &change);
	return at;
}

void context_seal(struct context *context, const struct draft *draft, struct image_options options,
		  struct jit_image *image)
{
	struct error *err;

	options.cache = &context->cache;
	if (draft->keeps_addresses)
		image->image.tables = place_tables(context, options.pid, draft);
	err = image_seal(draft, &options, &image->image);
	if (!err)
		diag_verbose("%s: %zu functions", image->image.path, draft->nr_functions);
	context->nr_images_written += !err;
	context->cache_error = error_first(context->cache_error, err);
}

#include "image_store.h"

#include "base/diag.h"
#include "eh_frame.h"

/* Unwritten ELF images are held in memory, so they are written on reaching either limit. */
#define MAX_OPEN_BYTES (8 * MIB)
#define MAX_OPEN_IMAGES 256

/* This limit keeps file offsets within 32 bits, even if one more function adds 1 GiB. */
#define MAX_IMAGE_SIZE (1024 * MIB)

void image_store_release(struct image_store *store, struct function_store *functions)
{
	image_store_write(store, functions);
	image_store_sweep(store);
	cache_release(&store->cache);
}

struct jit_image *image_store_open(struct image_store *store, struct code_source *source)
{
	const struct jit_image image = { store->open, store->nr_opened++, source };

	source->nr_users++;
	store->nr_open++;
	return store->open = xmemdup(&image, sizeof(image));
}

void image_store_add(struct image_store *store, struct jit_image *image,
		     struct jit_function *function, const struct function_contents *contents,
		     u32 offset, u16 column)
{
	struct elf_builder *builder = &image->builder;
	struct span eh_frame = function_eh_frame(function);

	if (!image->tables_offset || eh_frame.size > TABLES_SLOT / 8)
		eh_frame.size = 0;
	store->open_bytes -= builder_size(builder);
	builder_add(builder, function, contents, eh_frame, offset, column);
	store->open_bytes += builder_size(builder);
	store->nr_functions++;
	store->is_full = store->open_bytes >= MAX_OPEN_BYTES || store->nr_open >= MAX_OPEN_IMAGES ||
			 builder->high >= MAX_IMAGE_SIZE ||
			 eh_frame_bound(builder) > TABLES_SLOT / 2;
	function->image = image;
	function->image_offset = offset;
	function->has_column = column;
}

void image_store_write(struct image_store *store, struct function_store *functions)
{
	for (struct jit_image *image; (image = store->open);) {
		struct error *err =
			elf_image_write(&image->builder, image->source, image->tables_offset,
					&store->cache, &image->elf);

		if (!err)
			diag_verbose("%s: %zu functions", image->elf.path,
				     image->builder.nr_functions);
		store->nr_written += !err;
		store->error = error_first(store->error, err);
		builder_release(&image->builder);
		source_put(functions, image->source);
		store->open = image->next;
		image->next = store->written;
		store->written = image;
	}
	store->nr_open = store->open_bytes = 0;
	store->is_full = false;
}

void image_store_sweep(struct image_store *store)
{
	for (struct jit_image **link = &store->written, *image; (image = *link);) {
		if (image->is_marked) {
			image->is_marked = false;
			link = &image->next;
		} else {
			*link = image->next;
			free(image->elf.path);
			free(image);
		}
	}
	for (struct jit_image *image = store->open; image; image = image->next)
		image->is_marked = false;
}

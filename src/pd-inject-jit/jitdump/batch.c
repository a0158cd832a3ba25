#include "batch.h"

#include "pd-inject-jit/elf/eh_frame.h"

/* Each reuse of an address costs an image. After this many batches, such code is packed. */
#define MAX_BATCHES_FOR_REUSE 64

static struct pending_image *choose_image(struct jitdump_batch *batch,
					  const struct jit_function *function)
{
	struct pending_image *chosen = batch->images, *dense = chosen + MAX_SPARSE_IMAGES;

	/* The unwinding tables must fit between the code and the top of memory. */
	if (!batch->env->has_user_stacks || function->address > INT64_MAX)
		chosen = dense;
	while (chosen < dense && chosen->image &&
	       !builder_has_room(&chosen->builder, function->address, function->size))
		chosen++;
	if (!chosen->image) {
		chosen->image = image_store_add(&batch->env->images, &batch->dump->marker.trailer);
		chosen->builder = builder_empty(chosen != dense);
		if (chosen + 1 == dense && batch->dump->nr_batches < MAX_BATCHES_FOR_REUSE)
			batch->size += FULL_IMAGE_SIZE;
	}
	batch->dump->stats.not_unwindable += chosen == dense && batch->env->has_user_stacks;
	return chosen;
}

/* A function's lines and unwinding table come in records of their own, before it. */
static void add_function(struct jitdump_batch *batch, const struct jitdump_code *code,
			 struct replay_item *item)
{
	struct jitdump *dump = batch->dump;
	struct jit_function function = { code->name, code->address, code->size, code->bytes };
	struct pending_image *pending = choose_image(batch, &function);
	const struct cursor debug_info = function_info_take_lines(&dump->info, code->address);
	const struct cursor unwinding_info =
		function_info_take_unwinding(&dump->info, code->address);
	auto_free struct jit_line *lines = NULL;

	if (debug_info.left)
		lines = debug_info_decode(debug_info, code, &dump->line_shift, &function.nr_lines);
	function.lines = lines;
	if (unwinding_info.left)
		function.eh_frame = eh_frame_in_record(unwinding_info);

	if (!pending->builder.nr_functions)
		pending->first_time = item->change.time;
	batch->size -= builder_size(&pending->builder);
	item->change.mapping.pgoff = builder_add(&pending->builder, &function);
	batch->size += builder_size(&pending->builder);
	item->change.mapping.object = pending->image;
}

must_check static struct error *add_code(struct jitdump_batch *batch, enum jitdump_type type,
					 struct cursor body, u64 time)
{
	struct replay_item item = { REPLAY_FUNCTION, { time, CHANGE_MAP }, batch->dump };
	struct jitdump_code code;

	if (!jitdump_code_decode(&body, type, &code)) {
		batch->dump->stats.malformed++;
		return NULL;
	}
	if (!code.size)
		return NULL;
	item.change.pid = code.pid;
	item.change.tid = code.tid;
	item.change.mapping =
		(struct mapping){ code.address, range_end(code.address, code.size), .since = time };
	item.moved_from = code.old_address;
	if (type == JIT_CODE_LOAD)
		add_function(batch, &code, &item);
	return replay_push(&batch->env->queue, &item);
}

struct error *batch_add(struct jitdump_batch *batch, u32 type, struct cursor body, u64 time)
{
	if (type == JIT_CODE_LOAD || type == JIT_CODE_MOVE)
		return add_code(batch, type, body, time);
	if (type == JIT_CODE_DEBUG_INFO)
		function_info_add_lines(&batch->dump->info, body);
	if (type == JIT_CODE_UNWINDING_INFO && batch->env->has_user_stacks)
		function_info_add_unwinding(&batch->dump->info, body);
	return NULL;
}

must_check static struct error *push_tables(struct jitdump_batch *batch,
					    const struct pending_image *pending)
{
	const struct elf_image *image = &pending->image->elf;
	struct replay_item item = { REPLAY_UNWIND,
				    { pending->first_time, CHANGE_MAP },
				    batch->dump };

	item.change.pid = item.change.tid = batch->dump->marker.named_pid;
	item.change.mapping =
		(struct mapping){ image->unwind_start, image->unwind_start + image->unwind_size,
				  image->unwind_start, pending->first_time,
				  .object = pending->image };
	return replay_push(&batch->env->queue, &item);
}

struct error *batch_finish(struct jitdump_batch *batch)
{
	struct jitdump *dump = batch->dump;
	const struct elf_options options = {
		.pid = dump->marker.runtime->ns.pid,
		.source_fd = dump->file.fd,
		.elf_machine = dump->header.elf_machine,
		.swap = dump->header.swap,
	};
	struct error *err = NULL;

	for (struct pending_image *pending = batch->images;
	     pending <= batch->images + MAX_SPARSE_IMAGES; pending++) {
		if (!pending->image)
			continue;
		image_store_write(&batch->env->images, &pending->builder, options, pending->image);
		if (!err && pending->builder.keeps_addresses)
			err = push_tables(batch, pending);
		builder_release(&pending->builder);
	}
	return err;
}

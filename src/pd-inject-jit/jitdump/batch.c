#include "batch.h"

#include "pd-inject-jit/elf/eh_frame.h"

void batch_release(struct jitdump_batch *batch)
{
	buffer_release(&batch->item);
}

/* A function's lines and unwinding table come in records of their own, before it. */
must_check static struct error *add_load(struct jitdump_batch *batch,
					 const struct replay_item *item,
					 const struct jitdump_code *code, struct file_range load)
{
	struct jitdump *dump = batch->dump;
	struct code_source *source = &dump->source;
	struct queued_function queued = { *item, { load } };
	const struct cursor debug_info = function_info_take_lines(
		&dump->info, code->address, &queued.records.debug_info.offset);
	const struct cursor unwinding = function_info_take_unwinding(&dump->info, code->address);
	const struct span eh_frame =
		unwinding.left ? eh_frame_in_record(unwinding) : (struct span){ 0 };
	struct error *err;
	size_t nr_lines;

	queued.records.debug_info.size = debug_info.left;
	queued.eh_frame_size = eh_frame.size;
	source->has_lines |= !!debug_info.left;
	/*
	 * Learn now whether the dump's line addresses are shifted by an ELF header's size. The few
	 * functions that get injected might not show it.
	 */
	if (debug_info.left && source->line_shift == SHIFT_UNKNOWN)
		free(debug_info_decode(debug_info, code, &source->line_shift, &nr_lines));

	batch->item.size = 0;
	buffer_put(&batch->item, &queued, offsetof(struct queued_function, name));
	buffer_put(&batch->item, code->name, strlen(code->name) + 1);
	buffer_put(&batch->item, eh_frame.data, eh_frame.size);
	err = order_push(&batch->env->queue, item->change.time, batch->item.data, batch->item.size);
	if (!err)
		source_get(&batch->env->functions, source, dump->file.fd);
	return err;
}

must_check static struct error *add_code(struct jitdump_batch *batch, enum jitdump_type type,
					 struct cursor body, struct file_range range, u64 time)
{
	struct replay_item item = { type == JIT_CODE_LOAD ? REPLAY_LOAD : REPLAY_MOVE,
				    { time, CHANGE_MAP },
				    batch->dump };
	struct jitdump_code code;

	if (!jitdump_code_decode(&body, type, &code)) {
		batch->dump->stats.malformed++;
		return NULL;
	}
	if (!code.size)
		return NULL;
	if (code.pid != batch->dump->header.pid)
		batch->dump->child_wrote_at = MAX(batch->dump->child_wrote_at, time);
	else
		batch->dump->parent_wrote_at = MAX(batch->dump->parent_wrote_at, time);
	item.change.pid = code.pid;
	item.change.tid = code.tid;
	item.change.mapping =
		(struct mapping){ code.address, range_end(code.address, code.size), .since = time };
	item.moved_from = code.old_address;
	return type == JIT_CODE_LOAD ? add_load(batch, &item, &code, range) :
				       replay_push(&batch->env->queue, &item);
}

struct error *batch_add(struct jitdump_batch *batch, u32 type, struct cursor body, u64 end,
			u64 time)
{
	const struct file_range range = { end - body.left, body.left };

	batch->size += JITDUMP_PREFIX_SIZE + body.left;
	if (type == JIT_CODE_LOAD || type == JIT_CODE_MOVE)
		return add_code(batch, type, body, range, time);
	if (type == JIT_CODE_DEBUG_INFO)
		function_info_add_lines(&batch->dump->info, body, range.offset);
	if (type == JIT_CODE_UNWINDING_INFO && batch->env->has_user_stacks)
		function_info_add_unwinding(&batch->dump->info, body);
	return NULL;
}

#include "batch.h"

#include "pd-inject-jit/elf/eh_frame.h"
#include "pd-inject-jit/replay/queue.h"

/* Each reuse of an address takes an image. Past about a thousand, unwinding gives way. */
#define MAX_HARVESTS_FOR_REUSE 64

static struct harvest_draft *choose_draft(struct harvest *harvest, const struct function *function)
{
	struct harvest_draft *chosen = harvest->drafts, *dense = chosen + MAX_DRAFTS;

	/* The tables must fit between the code and the top of memory. */
	if (!harvest->context->has_user_stacks || function->address > INT64_MAX)
		chosen = dense;
	while (chosen < dense && chosen->image &&
	       !draft_has_room(&chosen->draft, function->address, function->size))
		chosen++;
	if (!chosen->image) {
		chosen->image = context_new_image(harvest->context, &harvest->dump->marker.model);
		chosen->draft.keeps_addresses = chosen != dense;
		if (chosen + 1 == dense && harvest->dump->nr_harvests < MAX_HARVESTS_FOR_REUSE)
			harvest->size += FULL_DRAFT_SIZE;
	}
	harvest->dump->nr_packed += chosen == dense && harvest->context->has_user_stacks;
	return chosen;
}

/* A function's lines and unwinding table come in records of their own, before it. */
static void add_function(struct harvest *harvest, const struct jitdump_code *code,
			 struct step *step)
{
	struct dump *dump = harvest->dump;
	struct function function = { code->name, code->address, code->size, code->bytes };
	struct harvest_draft *draft = choose_draft(harvest, &function);
	auto_free struct source_line *lines = NULL;

	if (dump->debug_info.size)
		lines = debug_info_decode(buffer_cursor(&dump->debug_info), code, &dump->line_shift,
					  &function.nr_lines);
	function.lines = lines;
	if (dump->unwinding_info.size)
		function.eh_frame = eh_frame_in_record(buffer_cursor(&dump->unwinding_info));

	if (!draft->draft.nr_functions)
		draft->first_time = step->change.time;
	harvest->size -= draft_size(&draft->draft);
	step->change.mapping.pgoff = draft_add(&draft->draft, &function);
	harvest->size += draft_size(&draft->draft);
	step->change.mapping.object = draft->image;
	dump->debug_info.size = dump->unwinding_info.size = 0;
	dump->nr_functions++;
}

must_check static struct error *take_code(struct harvest *harvest, enum jitdump_type type,
					  struct cursor body, u64 time)
{
	struct step step = { STEP_FUNCTION, { time, CHANGE_MAP }, harvest->dump };
	struct jitdump_code code;

	if (!jitdump_code_decode(&body, type, &code)) {
		harvest->dump->nr_malformed++;
		return NULL;
	}
	if (!code.size)
		return NULL;
	step.change.pid = code.pid;
	step.change.tid = code.tid;
	step.change.mapping =
		(struct mapping){ code.address, range_end(code.address, code.size), .since = time };
	step.moved_from = code.old_address;
	if (type == JIT_CODE_LOAD)
		add_function(harvest, &code, &step);
	return step_push(&harvest->context->steps, &step);
}

static void keep_for_next_function(struct buffer *kept, struct cursor body)
{
	kept->size = 0;
	kept->swap = body.swap;
	buffer_put(kept, body.next, body.left);
}

struct error *harvest_take(struct harvest *harvest, u32 type, struct cursor body, u64 time)
{
	if (type == JIT_CODE_LOAD || type == JIT_CODE_MOVE)
		return take_code(harvest, type, body, time);
	if (type == JIT_CODE_DEBUG_INFO)
		keep_for_next_function(&harvest->dump->debug_info, body);
	if (type == JIT_CODE_UNWINDING_INFO && harvest->context->has_user_stacks)
		keep_for_next_function(&harvest->dump->unwinding_info, body);
	return NULL;
}

must_check static struct error *push_tables(struct harvest *harvest,
					    const struct harvest_draft *draft)
{
	const struct image *image = &draft->image->image;
	struct step step = { STEP_TABLES, { draft->first_time, CHANGE_MAP }, harvest->dump };

	step.change.pid = step.change.tid = harvest->dump->marker.named_pid;
	step.change.mapping =
		(struct mapping){ image->tables, image->tables + image->tables_size, image->tables,
				  draft->first_time, .object = draft->image };
	return step_push(&harvest->context->steps, &step);
}

struct error *harvest_finish(struct harvest *harvest)
{
	struct dump *dump = harvest->dump;
	const struct image_options options = {
		.pid = dump->marker.runtime->ns.pid,
		.source = dump->file.fd,
		.elf_machine = dump->header.elf_machine,
		.swap = dump->header.swap,
	};
	struct error *err = NULL;

	for (struct harvest_draft *draft = harvest->drafts; draft <= harvest->drafts + MAX_DRAFTS;
	     draft++) {
		if (!draft->image)
			continue;
		context_seal(harvest->context, &draft->draft, options, draft->image);
		if (!err && draft->draft.keeps_addresses)
			err = push_tables(harvest, draft);
		draft_release(&draft->draft);
	}
	return err;
}

#include "stack.h"

#include "format/callchain.h"

/* The process of a host's sample in a guest's user space is not known. */
#define NO_PROCESS (-2)

void stack_begin_deferred(struct stack *stack, struct scene *scene, const struct record *rec,
			  const struct sample_id *id, struct span chain)
{
	stack->site = stack->thread_site = scene->host;
	stack->pid = id->pid;
	stack->in_kernel = stack->is_caller = stack->has_leaf = stack->is_deferred = false;
	stack->chain = cursor_over(chain.data, chain.size, rec->swap);
	stack->calls = cursor_over(NULL, 0, rec->swap);
	if (likely(!record_is_from_guest(rec)))
		return;
	stack->site = scene_site(scene, header_machine(scene->header, rec));
	if (header_origin(scene->header, rec).machine)
		stack->thread_site = stack->site;
	else
		stack->pid = NO_PROCESS;
}

void stack_begin(struct stack *stack, struct scene *scene, const struct record *rec,
		 const struct sample_id *id, const struct span *fields)
{
	const struct span *calls = &fields[FIELD_BRANCH_STACK];

	stack_begin_deferred(stack, scene, rec, id, fields[FIELD_CALLCHAIN]);
	stack->in_kernel = cpumode_is_kernel(record_cpumode(rec));
	stack->has_leaf = rec->event->sample.ip;
	stack->address = id->ip;
	if (event_has_branch_callstack(rec->event))
		stack->calls = cursor_over(calls->data, calls->size, rec->swap);
}

bool stack_cross(struct stack *stack, u64 marker)
{
	if (marker == CONTEXT_USER_DEFERRED) {
		stack->is_deferred = true;
		stack->cookie = cursor_u64(&stack->chain);
		return false;
	}
	stack->in_kernel = marker != CONTEXT_USER;
	stack->is_caller = false;
	return true;
}

bool stack_next_past_chain(struct stack *stack)
{
	if (stack->has_leaf)
		return stack_arrive(stack, stack->address);
	if (!stack->calls.left)
		return false;
	/* A branch starts at the call itself. */
	stack->in_kernel = stack->is_caller = false;
	return stack_arrive(
		stack, load_u64(cursor_bytes(&stack->calls, BRANCH_ENTRY_SIZE), stack->calls.swap));
}

u64 sample_period(const struct record *rec, const struct sample_id *id)
{
	return rec->event->sample.period ? id->period :
					   attr_get(&rec->event->attr, ATTR_SAMPLE_PERIOD);
}

/* A walk over a sample's frames, from the leaf outwards. */
#pragma once

#include "format/callchain.h"
#include "format/sample.h"
#include "scene.h"

struct stack {
	struct site *site;	  /* whose addresses they are */
	struct site *thread_site; /* whose thread: the host's, if it sampled a running guest */
	pid_t pid;
	bool in_kernel, is_caller;
	struct cursor chain;
	struct cursor calls; /* a branch stack that holds the user's part */
	bool has_leaf;	     /* still to come, as there is no chain */

	/* The present frame: */
	u64 address;
	const struct place *place;

	/* At the end: the user's part comes later, in the record that has the cookie. */
	bool is_deferred;
	u64 cookie;
};

/* `fields` reach the call chain, and the branch stack if there is one. */
void stack_begin(struct stack *stack, struct scene *scene, const struct record *rec,
		 const struct sample_id *id, const struct span *fields);
void stack_begin_deferred(struct stack *stack, struct scene *scene, const struct record *rec,
			  const struct sample_id *id, struct span chain);

/* An address in the walk's present context. */
static inline const struct place *stack_locate(const struct stack *stack, u64 address)
{
	return scene_locate(stack->site, stack->in_kernel ? KERNEL_PID : stack->pid, address,
			    stack->is_caller);
}

static inline bool stack_arrive(struct stack *stack, u64 address)
{
	stack->address = address;
	stack->place = stack_locate(stack, address);
	stack->has_leaf = false;
	stack->is_caller = true;
	/* The branch stack replaces all of the user's part but its leaf. */
	if (unlikely(stack->calls.left) && !stack->in_kernel)
		stack->chain.left = 0;
	return true;
}

/* Into the context that the marker names. False if the walk ends there. */
bool stack_cross(struct stack *stack, u64 marker);
bool stack_next_past_chain(struct stack *stack);

static inline bool stack_next(struct stack *stack)
{
	while (stack->chain.left) {
		const u64 address = cursor_u64(&stack->chain);

		if (likely(address < CONTEXT_LOWEST))
			return stack_arrive(stack, address);
		if (!stack_cross(stack, address))
			return false;
	}
	return stack_next_past_chain(stack);
}

static inline bool event_has_branch_callstack(const struct event *event)
{
	return (event->sample_type & SAMPLE_BRANCH_STACK) &&
	       (event->branch_sample_type & BRANCH_CALL_STACK);
}

/* What the event's attr says, if the sample does not. */
u64 sample_period(const struct record *rec, const struct sample_id *id);

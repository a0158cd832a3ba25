#include "named_stacks.h"

static struct named_stack name_stack(const struct profile *profile, const struct stack *stack)
{
	struct named_stack named = { .depth = profile->options.nr_by };
	const struct group_key *group = &stack->group->key;
	struct named_frame *frame;

	for (size_t i = 0; i < stack_depth(stack); i++)
		named.depth += stack->locations[i]->nr_lines;
	frame = named.frames = xresize(NULL, named.depth, sizeof(*frame));
	for (size_t i = 0; i < profile->options.nr_by; i++)
		*frame++ = (struct named_frame){ group->values[i], CODE_LABEL };
	for (size_t i = stack_depth(stack); i--;) {
		const struct location *location = stack->locations[i];

		for (size_t j = location->nr_lines; j--;)
			*frame++ = (struct named_frame){ location->lines[j].function->title,
							 j + 1 < location->nr_lines ?
								 CODE_INLINED :
								 location->key.file->kind };
	}
	for (int side = 0; side < NR_SIDES; side++)
		named.cost[side] = shown_cost(profile, group->runs, side, stack->weight[side].sum);
	return named;
}

size_t shared_depth(const struct named_stack *a, const struct named_stack *b)
{
	size_t depth = 0;

	while (depth < a->depth && depth < b->depth &&
	       a->frames[depth].name == b->frames[depth].name)
		depth++;
	return depth;
}

static int compare_stacks(const void *one, const void *other)
{
	const struct named_stack *a = one, *b = other;
	const size_t depth = shared_depth(a, b);

	if (depth == a->depth || depth == b->depth)
		return COMPARE(a->depth, b->depth);
	return strcmp(a->frames[depth].name, b->frames[depth].name);
}

/* Adds `from` to `into`, which has the same names. Swapping the two gives the same result. */
static void absorb(struct named_stack *into, struct named_stack *from)
{
	for (int side = 0; side < NR_SIDES; side++)
		into->cost[side] += from->cost[side];
	for (size_t i = 0; i < into->depth; i++)
		into->frames[i].kind = MAX(into->frames[i].kind, from->frames[i].kind);
	free(from->frames);
}

struct named_stacks named_stacks_of(const struct profile *profile)
{
	struct named_stack *list = NULL;
	size_t count = 0, kept = 0;

	for (const struct stack *stack = profile->stacks; stack; stack = stack->hh.next)
		ARRAY_APPEND(list, count, name_stack(profile, stack));
	if (count)
		qsort(list, count, sizeof(*list), compare_stacks);
	for (size_t i = 0; i < count; i++) {
		if (kept && !compare_stacks(&list[kept - 1], &list[i]))
			absorb(&list[kept - 1], &list[i]);
		else
			list[kept++] = list[i];
	}
	return (struct named_stacks){ list, kept };
}

void named_stacks_release(struct named_stacks *stacks)
{
	for (size_t i = 0; i < stacks->count; i++)
		free(stacks->list[i].frames);
	free(stacks->list);
}

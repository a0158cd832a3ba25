/* --folded: a line for each stack. With --base, each line has two costs, for flamegraph.pl. */
#include <math.h>

#include "base/text.h"
#include "named_stacks.h"
#include "print.h"

static void put_cost(struct buffer *out, long double cost)
{
	if (cost == floorl(cost) && cost < INT64_MAX)
		buffer_printf(out, " %" PRIu64, (u64)cost);
	else
		buffer_printf(out, " %.3Lf", cost);
}

void print_folded(const struct profile *profile, struct printer *printer)
{
	auto_named_stacks struct named_stacks stacks = named_stacks_of(profile);
	struct buffer *out = &printer->text;

	for (size_t i = 0; i < stacks.count; i++) {
		const struct named_stack *stack = &stacks.list[i];

		for (size_t j = 0; j < stack->depth; j++) {
			buffer_put(out, ";", j > 0);
			text_put_folded(out, stack->frames[j].name);
		}
		if (profile->options.compares)
			put_cost(out, stack->cost[BASE]);
		put_cost(out, stack->cost[CURRENT]);
		buffer_put(out, "\n", 1);
		printer_settle(printer);
	}
}

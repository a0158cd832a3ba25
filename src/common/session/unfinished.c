#include "session/unfinished.h"

#include "base/diag.h"
#include "format/event_name.h"
#include "session/user_stack.h"

/* Up to this share of unfinished stacks gets no warning: an exec or a stack switch causes a few. */
#define TRACE_PERCENT 1

static const struct {
	const char *name, *explanation;
} ends[NR_UNWIND_ENDS] = {
	[UNWIND_WHOLE] = { "whole" },
	[UNWIND_SHORT_COPY] = { "copy_too_short",
				"their outer callers are missing because the copy of the stack "
				"is too short; record with a larger SIZE in --call-graph "
				"dwarf,SIZE (at most 65528), and a larger --mmap-pages to hold the copies" },
	[UNWIND_OUTSIDE_COPY] = { "outside_copy",
				  "the callers are on another stack, or in a page that the kernel "
				  "could not copy; only --call-graph fp can reach those" },
	[UNWIND_NO_BINARY] = { "binary_missing" },
	[UNWIND_NO_TABLE] = { "no_table",
			      "the code has neither an unwinding table nor a frame pointer" },
	[UNWIND_NO_MAPPING] = { "no_mapping", "an address is in no recorded code, so an "
					      "unwinding table is wrong or perf lost mappings "
					      "(then record with a larger --mmap-pages)" },
	[UNWIND_NO_REGISTER] = { "register_missing",
				 "an unwinding table needs a register that was not sampled or "
				 "not saved; if perf record had --user-regs, leave that out" },
	[UNWIND_BAD_TABLE] = { "bad_table", "the unwinding table is malformed or leads nowhere" },
	[UNWIND_TOO_DEEP] = { "too_deep", "the stack has more frames than a record holds" },
	[UNWIND_OTHER_ARCH] = { "other_architecture", "32-bit Arm code cannot be unwound" },
};

const char *unwind_end_name(enum unwind_end end)
{
	return ends[end].name;
}

static u64 nr_ended_in(const struct mapped_object *object, enum unwind_end end)
{
	return object && object->unwinding ? object->unwinding->nr_unfinished[end] : 0;
}

static void warn_of_binary(struct session *session, const struct mapped_object *object)
{
	const struct binary *binary = identify_again(&session->identifier, object->binary);
	auto_free char *title = binary_title(binary);
	auto_free char *explanation = binary->name.id.size ? finder_explain(binary) : NULL;
	auto_free char *effect =
		xasprintf("%" PRIu64 " of %" PRIu64 " stacks end at this missing binary",
			  nr_ended_in(object, UNWIND_NO_BINARY), session->unwind_counts.nr_stacks);

	diag_missing_binary(title, effect, explanation ? explanation : binary->problem);
}

static const char *advice_for_no_table(const struct mapped_object *object)
{
	if (!object || object->is_anonymous_code || strstr(object->name, "jitted-"))
		return "; have the runtime keep frame pointers (Java: -XX:+PreserveFramePointer)";
	return "; if a debug file has its .debug_frame, use --search, or else build it with "
	       "-fasynchronous-unwind-tables";
}

static void warn_of_cause(const struct session *session, enum unwind_end end)
{
	const struct unwind_counts *counts = &session->unwind_counts;
	const struct mapped_object *most = NULL;
	auto_free char *place = NULL;

	for (const struct mapped_object *object = session->objects; object;
	     object = object->hh.next)
		if (nr_ended_in(object, end) > nr_ended_in(most, end))
			most = object;
	if (most)
		place = xasprintf(", %" PRIu64 " of them in %s", nr_ended_in(most, end),
				  most->name);
	diag_unresolved("user stacks", "%" PRIu64 " of %" PRIu64 " are unfinished%s: %s%s",
			counts->nr_by_end[end], counts->nr_stacks, place ? place : "",
			ends[end].explanation,
			end == UNWIND_NO_TABLE ? advice_for_no_table(most) : "");
}

void unfinished_warn(struct session *session)
{
	const struct unwind_counts *counts = &session->unwind_counts;

	if (counts->refused_event)
		diag_unresolved(event_name(session->header, counts->refused_event),
				"its stack copies are not unwound: %s", counts->refusal);
	for (const struct mapped_object *object = session->objects; object;
	     object = object->hh.next)
		if (nr_ended_in(object, UNWIND_NO_BINARY))
			warn_of_binary(session, object);
	for (enum unwind_end end = 0; end < NR_UNWIND_ENDS; end++)
		if (ends[end].explanation &&
		    100 * counts->nr_by_end[end] > TRACE_PERCENT * counts->nr_stacks)
			warn_of_cause(session, end);
}

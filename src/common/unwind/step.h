/* Steps from one frame to its caller: by a rule, by the frame pointer, or over a signal frame. */
#pragma once

#include "unwind/rule.h"
#include "unwind/stack_copy.h"

/* Why a stack ends. */
enum unwind_end {
	UNWIND_GOES_ON, /* Only a step gives this result. */
	UNWIND_WHOLE,
	UNWIND_SHORT_COPY,
	UNWIND_OUTSIDE_COPY, /* A longer copy would not hold the callers either. */
	UNWIND_NO_BINARY,
	UNWIND_NO_TABLE,
	UNWIND_NO_MAPPING,
	UNWIND_NO_REGISTER,
	UNWIND_BAD_TABLE,
	UNWIND_TOO_DEEP,
	UNWIND_OTHER_ARCH,
	NR_UNWIND_ENDS,
};

/* The state of a thread in one of its frames. */
struct unwind_cursor {
	const struct unwind_arch *arch;
	struct stack_copy copy;
	struct unwind_regs regs;
	bool was_interrupted; /* The ip is not a return address: a sample or a signal came here. */
	bool sp_is_inexact;   /* On arm64, a frame pointer gives only a lower bound for sp. */
	s64 work_left;	      /* The instructions and operations that this stack may still cost. */
};

/*
 * Each of these moves the cursor to the caller and returns UNWIND_GOES_ON, or says why it
 * cannot.
 */
enum unwind_end step_by_rule(struct unwind_cursor *c, const struct frame_rule *rule);
enum unwind_end step_by_frame_pointer(struct unwind_cursor *c);
enum unwind_end step_over_arm64_signal_frame(struct unwind_cursor *c);

/* arm64's signal trampoline has no table, so its frame is recognized by what the kernel wrote. */
bool is_at_arm64_signal_frame(const struct unwind_cursor *c);

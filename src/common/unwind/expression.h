/* Evaluates the DWARF expressions that describe signal frames, PLT stubs and realigned stacks. */
#pragma once

#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/stack_copy.h"

enum expression_result {
	EXPRESSION_OK,
	EXPRESSION_OUTSIDE_COPY, /* The value is the address that could not be read. */
	EXPRESSION_NO_REGISTER,
	EXPRESSION_BAD,
};

struct expression_context {
	const struct unwind_arch *arch;
	const struct unwind_regs *regs;
	const struct stack_copy *copy;
	s64 *work_left; /* Each operation takes one from here, which ends any loop. */
};

/*
 * Evaluates the expression at `offset` in the section. It starts with `cfa`, unless that is
 * NULL.
 */
enum expression_result expression_evaluate(const struct expression_context *context,
					   const struct cfi *cfi, size_t offset, const u64 *cfa,
					   u64 *value);

/* A rule says how to get from a frame to its caller at one address: a row of DWARF's table. */
#pragma once

#include "unwind/arch.h"

enum frame_rule_kind {
	FRAME_NO_RULE,	    /* No table covers the address. */
	FRAME_HAS_CALLER,   /* Only this kind uses the rules for the CFA and the registers. */
	FRAME_IS_OUTERMOST, /* A process or a thread starts here. */
	FRAME_SWITCHES_STACK,
	FRAME_BAD_RULE,
};

/* The CFA, or canonical frame address, is the caller's stack pointer at the call. */
enum register_rule_kind {
	REGISTER_SAME,
	REGISTER_UNDEFINED,
	REGISTER_AT_OFFSET, /* The register is saved at the CFA plus the operand. */
	REGISTER_IS_OFFSET, /* The register's value is the CFA plus the operand. */
	REGISTER_IN_REGISTER,
	REGISTER_AT_EXPRESSION, /* The operand is an expression's offset in its section. */
	REGISTER_IS_EXPRESSION,
};

struct register_rule {
	u8 reg, kind;
	s32 operand;
};

/* This value of `cfa_register` says that `cfa_operand` is the offset of an expression. */
#define CFA_IS_EXPRESSION UINT8_MAX

struct frame_rule {
	const struct cfi *cfi; /* The section that holds the expressions. */
	u8 kind;
	bool is_signal_frame; /* The caller was interrupted, and made no call. */
	bool is_function_start;
	u8 cfa_register;
	s32 cfa_operand;
	u8 return_register;
	u8 nr_registers;
	struct register_rule registers[NR_UNWIND_REGS]; /* Only those that are not REGISTER_SAME. */
};

/* Returns the size of the part of the rule that is in use. */
static inline size_t frame_rule_size(const struct frame_rule *rule)
{
	return offsetof(struct frame_rule, registers) +
	       rule->nr_registers * sizeof(*rule->registers);
}

/* Returns the rule for a register, or NULL if the caller's value is still in the register. */
static inline const struct register_rule *frame_rule_find(const struct frame_rule *rule,
							  unsigned int reg)
{
	for (unsigned int i = 0; i < rule->nr_registers; i++)
		if (rule->registers[i].reg == reg)
			return &rule->registers[i];
	return NULL;
}

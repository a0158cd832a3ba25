#include "unwind/step.h"

#include "unwind/expression.h"

/* An address this far past the copy is taken to be on another stack. */
#define MAX_FRAME_SIZE MIB

/* Offsets in struct rt_sigframe (arch/arm64/kernel/signal.c). x0 to x30, sp and pc are adjacent. */
#define SIGFRAME_REGS 312
#define SIGFRAME_FPSIMD 592
#define FPSIMD_MAGIC 0x46508001

static inline bool load_word(const struct unwind_cursor *c, u64 address, u64 *value)
{
	return likely(c->arch->word_size == sizeof(u64)) ?
		       stack_copy_load(&c->copy, address, sizeof(u64), value) :
		       stack_copy_load(&c->copy, address, sizeof(u32), value);
}

static enum unwind_end why_unreadable(const struct unwind_cursor *c, u64 address)
{
	return c->copy.is_full && address - c->copy.start < c->copy.bytes.size + MAX_FRAME_SIZE ?
		       UNWIND_SHORT_COPY :
		       UNWIND_OUTSIDE_COPY;
}

static enum unwind_end evaluate(struct unwind_cursor *c, const struct frame_rule *rule, s32 offset,
				const u64 *cfa, u64 *value)
{
	const struct expression_context context = { c->arch, &c->regs, &c->copy, &c->work_left };

	switch (expression_evaluate(&context, rule->cfi, offset, cfa, value)) {
	case EXPRESSION_OK:
		return UNWIND_GOES_ON;
	case EXPRESSION_OUTSIDE_COPY:
		return why_unreadable(c, *value);
	case EXPRESSION_NO_REGISTER:
		return UNWIND_NO_REGISTER;
	default:
		return UNWIND_BAD_TABLE;
	}
}

/* The frame pointer points at the slot in which its function saved the previous one. */
static enum unwind_end cfa_from_frame_pointer(const struct unwind_cursor *c,
					      const struct frame_rule *rule, u64 *cfa)
{
	const struct register_rule *saved = frame_rule_find(rule, c->arch->fp);

	if (!saved || saved->kind != REGISTER_AT_OFFSET)
		return UNWIND_NO_TABLE;
	*cfa = c->regs.values[c->arch->fp] - saved->operand;
	return UNWIND_GOES_ON;
}

static inline enum unwind_end find_cfa(struct unwind_cursor *c, const struct frame_rule *rule,
				       u64 *cfa)
{
	if (unlikely(c->sp_is_inexact) && rule->cfa_register != c->arch->fp)
		return cfa_from_frame_pointer(c, rule, cfa);
	if (unlikely(rule->cfa_register == CFA_IS_EXPRESSION))
		return evaluate(c, rule, rule->cfa_operand, NULL, cfa);
	if (unlikely(!regs_have(&c->regs, rule->cfa_register)))
		return rule->cfa_register < c->arch->nr_regs ? UNWIND_NO_REGISTER :
							       UNWIND_BAD_TABLE;
	*cfa = c->regs.values[rule->cfa_register] + rule->cfa_operand;
	return UNWIND_GOES_ON;
}

static enum unwind_end read_register(const struct unwind_cursor *c, u64 reg, u64 *value)
{
	if (!regs_have(&c->regs, reg))
		return UNWIND_NO_REGISTER;
	*value = c->regs.values[reg];
	return UNWIND_GOES_ON;
}

static inline enum unwind_end read_slot(const struct unwind_cursor *c, u8 reg, u64 address,
					u64 *value)
{
	if (likely(load_word(c, address, value)))
		return UNWIND_GOES_ON;
	/* An epilogue has popped the register, and the table still names the slot below sp. */
	if (c->was_interrupted && c->copy.start - address - 1 < MAX_FRAME_SIZE &&
	    reg != c->arch->ip)
		return read_register(c, reg, value);
	return why_unreadable(c, address);
}

/* Finds the value that a register has in the caller. */
static inline enum unwind_end recover(struct unwind_cursor *c, const struct frame_rule *rule,
				      const struct register_rule *reg, u64 cfa, u64 *value)
{
	enum unwind_end end;

	if (likely(reg->kind == REGISTER_AT_OFFSET))
		return read_slot(c, reg->reg, cfa + reg->operand, value);
	switch (reg->kind) {
	case REGISTER_IS_OFFSET:
		*value = cfa + reg->operand;
		return UNWIND_GOES_ON;
	case REGISTER_IN_REGISTER:
		return read_register(c, reg->operand, value);
	case REGISTER_AT_EXPRESSION:
		end = evaluate(c, rule, reg->operand, &cfa, value);
		return end ? end : read_slot(c, reg->reg, *value, value);
	case REGISTER_IS_EXPRESSION:
		return evaluate(c, rule, reg->operand, &cfa, value);
	default:
		return UNWIND_NO_REGISTER;
	}
}

enum unwind_end step_by_rule(struct unwind_cursor *c, const struct frame_rule *rule)
{
	const struct unwind_arch *arch = c->arch;
	const u64 sp = c->regs.values[arch->sp];
	u64 cfa = 0, values[NR_UNWIND_REGS], lost = 0, recovered = 0;
	enum unwind_end end = find_cfa(c, rule, &cfa);

	if (unlikely(end))
		return end;
	/* All rules read the callee's registers, so none may change until all have been applied. */
	for (unsigned int i = 0; i < rule->nr_registers; i++) {
		const struct register_rule *reg = &rule->registers[i];

		if (likely(!(end = recover(c, rule, reg, cfa, &values[reg->reg]))))
			recovered |= BIT(reg->reg);
		else if (reg->reg == rule->return_register || reg->reg == arch->sp)
			return end;
		else
			lost |= BIT(reg->reg);
	}
	/* Only an interrupted function can have its return address in a register from the call. */
	if (unlikely(!(recovered & BIT(rule->return_register)))) {
		if (!c->was_interrupted || rule->return_register == arch->ip)
			return UNWIND_BAD_TABLE;
		if (!regs_have(&c->regs, rule->return_register))
			return UNWIND_NO_REGISTER;
	}

	c->regs.values[arch->sp] = cfa;
	c->regs.known = (c->regs.known | recovered) & ~lost;
	for (; recovered; recovered &= recovered - 1)
		c->regs.values[__builtin_ctzll(recovered)] = values[__builtin_ctzll(recovered)];
	c->regs.values[arch->ip] = c->regs.values[rule->return_register];

	/* The stack pointer must rise, or a bad table could lead around in a circle. */
	if (unlikely(c->regs.values[arch->sp] <= sp) &&
	    (c->regs.values[arch->sp] < sp || !c->was_interrupted))
		return rule->is_signal_frame ? UNWIND_OUTSIDE_COPY : UNWIND_BAD_TABLE;
	c->was_interrupted = rule->is_signal_frame;
	c->sp_is_inexact = false;
	return UNWIND_GOES_ON;
}

enum unwind_end step_by_frame_pointer(struct unwind_cursor *c)
{
	const struct unwind_arch *arch = c->arch;
	const u64 fp = c->regs.values[arch->fp], word = arch->word_size;
	u64 caller_fp, ip;

	if (!regs_have(&c->regs, arch->fp) || fp < c->regs.values[arch->sp] || (fp & (word - 1)))
		return UNWIND_NO_TABLE;
	if (!load_word(c, fp, &caller_fp) || !load_word(c, fp + word, &ip))
		return why_unreadable(c, fp) == UNWIND_SHORT_COPY ? UNWIND_SHORT_COPY :
								    UNWIND_NO_TABLE;
	/* Nothing says where the function saved the other registers. */
	c->regs.known = 0;
	regs_set(&c->regs, arch->fp, caller_fp);
	regs_set(&c->regs, arch->sp, fp + 2 * word);
	regs_set(&c->regs, arch->ip, ip);
	c->was_interrupted = false;
	c->sp_is_inexact = arch_has_link_register(arch);
	return UNWIND_GOES_ON;
}

bool is_at_arm64_signal_frame(const struct unwind_cursor *c)
{
	const u64 sp = c->regs.values[c->arch->sp];
	u64 magic = 0, saved_lr = 0, second_lr = 0;

	if (c->arch != &unwind_arm64 || c->sp_is_inexact ||
	    !stack_copy_load(&c->copy, sp + SIGFRAME_FPSIMD, sizeof(u32), &magic) ||
	    magic != FPSIMD_MAGIC ||
	    !load_word(c, sp + SIGFRAME_REGS + c->arch->return_address * sizeof(u64), &saved_lr))
		return false;
	/* The frame is a stale one unless x29 points just below the kernel's second copy of x30. */
	return load_word(c, c->regs.values[c->arch->fp] + sizeof(u64), &second_lr) &&
	       second_lr == saved_lr;
}

enum unwind_end step_over_arm64_signal_frame(struct unwind_cursor *c)
{
	const u64 sp = c->regs.values[c->arch->sp];

	for (unsigned int reg = 0; reg < c->arch->nr_regs; reg++)
		if (load_word(c, sp + SIGFRAME_REGS + reg * sizeof(u64), &c->regs.values[reg]))
			c->regs.known |= BIT(reg);
	c->was_interrupted = true;
	return c->regs.values[c->arch->sp] > sp ? UNWIND_GOES_ON : UNWIND_OUTSIDE_COPY;
}

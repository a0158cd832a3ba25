/* DWARF 5 describes the operations in section 2.5.1. */
#include "unwind/expression.h"

#include <dwarf.h>

#include "base/leb128.h"

#define MAX_DEPTH 32

/* A malformed operation fails the cursor. */
struct evaluation {
	const struct expression_context *context;
	struct span code;
	struct cursor c;
	enum expression_result result;
	size_t depth;
	u64 stack[MAX_DEPTH];
};

static bool is_narrow(const struct evaluation *e)
{
	return e->context->arch->word_size == sizeof(u32);
}

static s64 as_signed(const struct evaluation *e, u64 value)
{
	return is_narrow(e) ? (s32)value : (s64)value;
}

static void push(struct evaluation *e, u64 value)
{
	if (e->depth < MAX_DEPTH)
		e->stack[e->depth++] = is_narrow(e) ? (u32)value : value;
	else
		cursor_fail(&e->c);
}

static u64 pick(struct evaluation *e, size_t from_top)
{
	if (from_top < e->depth)
		return e->stack[e->depth - 1 - from_top];
	cursor_fail(&e->c);
	return 0;
}

static u64 pop(struct evaluation *e)
{
	const u64 value = pick(e, 0);

	e->depth -= !!e->depth;
	return value;
}

/* Moves the top value below the `count` values that are under it. */
static void sink_top(struct evaluation *e, size_t count)
{
	const u64 top = pick(e, 0);
	u64 *lowest;

	pick(e, count);
	if (e->c.overrun)
		return;
	lowest = &e->stack[e->depth - 1 - count];
	memmove(lowest + 1, lowest, count * sizeof(*lowest));
	*lowest = top;
}

static void push_register(struct evaluation *e, u64 reg)
{
	const u64 offset = cursor_sleb128(&e->c);

	if (regs_have(e->context->regs, reg))
		push(e, e->context->regs->values[reg] + offset);
	else
		e->result = EXPRESSION_NO_REGISTER;
}

static void dereference(struct evaluation *e, size_t size)
{
	u64 value = pop(e);

	if (!powerof2(size) || !size || size > e->context->arch->word_size)
		cursor_fail(&e->c);
	else if (!stack_copy_load(e->context->copy, value, size, &value))
		e->result = EXPRESSION_OUTSIDE_COPY;
	push(e, value);
}

static void branch(struct evaluation *e, bool is_taken)
{
	const int16_t jump = (int16_t)cursor_u16(&e->c);
	const size_t target = e->code.size - e->c.left + jump;

	if (!is_taken || e->c.overrun)
		return;
	e->c = cursor_over(e->code.data, e->code.size, e->c.swap);
	cursor_bytes(&e->c, target);
}

static u64 combine(struct evaluation *e, u8 opcode, u64 a, u64 b)
{
	const s64 left = as_signed(e, a), right = as_signed(e, b);

	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			break;
		return right == -1 ? -a : (u64)(left / right);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return left >> MIN(b, 63);
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return left < right;
	case DW_OP_le:
		return left <= right;
	case DW_OP_gt:
		return left > right;
	case DW_OP_ge:
		return left >= right;
	default:
		break;
	}
	cursor_fail(&e->c);
	return 0;
}

/* The opcodes from DW_OP_const1u to DW_OP_const8s alternate in sign and double in size. */
static u64 take_constant(struct cursor *c, u8 opcode)
{
	const size_t size = BIT((opcode - DW_OP_const1u) / 2);
	const u64 sign = (opcode - DW_OP_const1u) % 2 ? BIT(8 * size - 1) : 0;
	const u8 *bytes = cursor_bytes(c, size);

	return bytes ? (load_sized(bytes, size, c->swap) ^ sign) - sign : 0;
}

static void run_operation(struct evaluation *e, u8 opcode)
{
	u64 top;

	switch (opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(e, opcode - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		push(e, take_constant(&e->c, opcode));
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		push(e, cursor_leb128(&e->c, opcode == DW_OP_consts));
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(e, opcode - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(e, cursor_uleb128(&e->c));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(e, pick(e, opcode == DW_OP_over));
		break;
	case DW_OP_pick:
		push(e, pick(e, cursor_u8(&e->c)));
		break;
	case DW_OP_drop:
		pop(e);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		sink_top(e, opcode == DW_OP_rot ? 2 : 1);
		break;
	case DW_OP_deref:
		dereference(e, e->context->arch->word_size);
		break;
	case DW_OP_deref_size:
		dereference(e, cursor_u8(&e->c));
		break;
	case DW_OP_abs:
		top = pop(e);
		push(e, as_signed(e, top) < 0 ? -top : top);
		break;
	case DW_OP_neg:
		push(e, -pop(e));
		break;
	case DW_OP_not:
		push(e, ~pop(e));
		break;
	case DW_OP_plus_uconst:
		top = pop(e);
		push(e, top + cursor_uleb128(&e->c));
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		branch(e, opcode == DW_OP_skip || pop(e));
		break;
	default:
		top = pop(e);
		push(e, combine(e, opcode, pop(e), top));
	}
}

enum expression_result expression_evaluate(const struct expression_context *context,
					   const struct cfi *cfi, size_t offset, const u64 *cfa,
					   u64 *value)
{
	struct cursor section = cursor_over(cfi->data.d_buf, cfi->data.d_size, cfi->swap);
	struct evaluation e = { context };

	cursor_bytes(&section, offset);
	e.code = cursor_array(&section, cursor_uleb128(&section), 1);
	e.c = cursor_over(e.code.data, e.code.size, cfi->swap);
	if (cfa)
		push(&e, *cfa);
	while (e.c.left && e.result == EXPRESSION_OK) {
		if (--*context->work_left < 0)
			return EXPRESSION_BAD;
		run_operation(&e, cursor_u8(&e.c));
	}
	if (e.result == EXPRESSION_NO_REGISTER)
		return e.result;
	*value = pop(&e);
	return e.c.overrun ? EXPRESSION_BAD : e.result;
}

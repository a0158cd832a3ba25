#include "unwind/cfi_program.h"

#include <dwarf.h>

#include "base/leb128.h"

/* Compilers nest DW_CFA_remember_state one deep, and the largest functions are far shorter. */
#define MAX_REMEMBERED_ROWS 8
#define MAX_INSTRUCTIONS 200000

/* Three instructions keep an operand in the low bits of their opcode. */
#define OPERAND_BITS 0x3f

struct cfi_row {
	u8 cfa_register;
	s32 cfa_offset, cfa_expression;
	struct register_rule registers[NR_UNWIND_REGS];
};

/* A malformed instruction fails the cursor. */
struct cfi_program {
	const struct cfi *cfi;
	const struct fde *fde;
	struct cursor c;
	u64 location;
	size_t nr_run, nr_remembered;
	struct cfi_row row, initial;
	struct cfi_row remembered[MAX_REMEMBERED_ROWS];
};

static s32 narrow(struct cfi_program *p, u64 operand)
{
	if ((u64)(s32)operand != operand)
		cursor_fail(&p->c);
	return (s32)operand;
}

static u64 take_factored(struct cfi_program *p, bool is_signed)
{
	return cursor_leb128(&p->c, is_signed) * p->fde->data_factor;
}

/* Steps over an expression, and returns the offset of its size in the section. */
static u64 take_expression(struct cfi_program *p)
{
	const u64 offset = p->c.next - (const u8 *)p->cfi->data.d_buf;

	cursor_bytes(&p->c, cursor_uleb128(&p->c));
	return offset;
}

/* Rules for other registers, such as vectors, are ignored: no frame's address depends on them. */
static void set_register(struct cfi_program *p, u64 reg, enum register_rule_kind kind, u64 operand)
{
	if (reg < NR_UNWIND_REGS)
		p->row.registers[reg] = (struct register_rule){ reg, kind, narrow(p, operand) };
}

static void restore_register(struct cfi_program *p, u64 reg)
{
	if (reg < NR_UNWIND_REGS)
		p->row.registers[reg] = p->initial.registers[reg];
}

/* Runs an instruction whose first operand is a register. */
static void run_register_instruction(struct cfi_program *p, u8 opcode)
{
	const u64 reg = cursor_uleb128(&p->c);

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_register(p, reg, REGISTER_AT_OFFSET,
			     take_factored(p, opcode == DW_CFA_offset_extended_sf));
		break;
	case DW_CFA_GNU_negative_offset_extended:
		set_register(p, reg, REGISTER_AT_OFFSET, -take_factored(p, false));
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_register(p, reg, REGISTER_IS_OFFSET,
			     take_factored(p, opcode == DW_CFA_val_offset_sf));
		break;
	case DW_CFA_restore_extended:
		restore_register(p, reg);
		break;
	case DW_CFA_undefined:
		set_register(p, reg, REGISTER_UNDEFINED, 0);
		break;
	case DW_CFA_same_value:
		set_register(p, reg, REGISTER_SAME, 0);
		break;
	case DW_CFA_register:
		set_register(p, reg, REGISTER_IN_REGISTER, cursor_uleb128(&p->c));
		break;
	case DW_CFA_expression:
		set_register(p, reg, REGISTER_AT_EXPRESSION, take_expression(p));
		break;
	case DW_CFA_val_expression:
		set_register(p, reg, REGISTER_IS_EXPRESSION, take_expression(p));
		break;
	case DW_CFA_def_cfa:
		p->row.cfa_register = MIN(reg, NR_UNWIND_REGS);
		p->row.cfa_offset = narrow(p, cursor_uleb128(&p->c));
		break;
	case DW_CFA_def_cfa_sf:
		p->row.cfa_register = MIN(reg, NR_UNWIND_REGS);
		p->row.cfa_offset = narrow(p, take_factored(p, true));
		break;
	case DW_CFA_def_cfa_register:
		p->row.cfa_register = MIN(reg, NR_UNWIND_REGS);
		break;
	default:
		cursor_fail(&p->c);
	}
}

static void run_extended_instruction(struct cfi_program *p, u8 opcode)
{
	struct cursor *c = &p->c;

	switch (opcode) {
	case DW_CFA_nop:
	/* The unwinder strips every arm64 return address, so it need not know which are signed. */
	case DW_CFA_AARCH64_negate_ra_state:
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(c);
		break;
	case DW_CFA_set_loc:
		p->location = cfi_take_pointer(p->cfi, c, p->fde->pointer_encoding);
		break;
	case DW_CFA_advance_loc1:
		p->location += cursor_u8(c) * p->fde->code_factor;
		break;
	case DW_CFA_advance_loc2:
		p->location += cursor_u16(c) * p->fde->code_factor;
		break;
	case DW_CFA_advance_loc4:
		p->location += cursor_u32(c) * p->fde->code_factor;
		break;
	case DW_CFA_remember_state:
		if (p->nr_remembered < MAX_REMEMBERED_ROWS)
			p->remembered[p->nr_remembered++] = p->row;
		else
			cursor_fail(c);
		break;
	case DW_CFA_restore_state:
		if (p->nr_remembered)
			p->row = p->remembered[--p->nr_remembered];
		else
			cursor_fail(c);
		break;
	case DW_CFA_def_cfa_offset:
		p->row.cfa_offset = narrow(p, cursor_uleb128(c));
		break;
	case DW_CFA_def_cfa_offset_sf:
		p->row.cfa_offset = narrow(p, take_factored(p, true));
		break;
	case DW_CFA_def_cfa_expression:
		p->row.cfa_register = CFA_IS_EXPRESSION;
		p->row.cfa_expression = narrow(p, take_expression(p));
		break;
	default:
		run_register_instruction(p, opcode);
	}
}

/* Runs instructions until the row applies to the address. Returns false if one is malformed. */
static bool run(struct cfi_program *p, struct span instructions, u64 address)
{
	p->c = cursor_over(instructions.data, instructions.size, p->cfi->swap);
	while (p->c.left && p->location <= address) {
		const u8 opcode = cursor_u8(&p->c), operand = opcode & OPERAND_BITS;

		if (++p->nr_run > MAX_INSTRUCTIONS)
			return false;
		if (opcode - operand == DW_CFA_advance_loc)
			p->location += operand * p->fde->code_factor;
		else if (opcode - operand == DW_CFA_offset)
			set_register(p, operand, REGISTER_AT_OFFSET, take_factored(p, false));
		else if (opcode - operand == DW_CFA_restore)
			restore_register(p, operand);
		else
			run_extended_instruction(p, opcode);
	}
	return !p->c.overrun;
}

static void rule_from_row(const struct cfi_program *p, const struct unwind_arch *arch,
			  struct frame_rule *rule)
{
	const struct cfi_row *row = &p->row;

	rule->kind = row->registers[p->fde->return_register].kind == REGISTER_UNDEFINED ?
			     FRAME_IS_OUTERMOST :
			     FRAME_HAS_CALLER;
	rule->return_register = p->fde->return_register;
	rule->cfa_register = row->cfa_register;
	rule->cfa_operand =
		row->cfa_register == CFA_IS_EXPRESSION ? row->cfa_expression : row->cfa_offset;
	for (unsigned int reg = 0; reg < arch->nr_regs; reg++)
		if (row->registers[reg].kind != REGISTER_SAME)
			rule->registers[rule->nr_registers++] = row->registers[reg];
}

size_t cfi_compile_rule(const struct cfi *cfi, const struct fde *fde,
			const struct unwind_arch *arch, u64 address, struct frame_rule *rule)
{
	struct cfi_program p;

	/* The remembered rows are too large to clear for every address. */
	memset(&p, 0, offsetof(struct cfi_program, remembered));
	p.cfi = cfi;
	p.fde = fde;
	p.location = fde->start;
	p.row.cfa_register = NR_UNWIND_REGS;
	*rule = (struct frame_rule){ cfi, FRAME_BAD_RULE, fde->is_signal_frame,
				     address == fde->start };
	if (fde->return_register >= arch->nr_regs || !run(&p, fde->initial_instructions, address))
		return p.nr_run;
	p.initial = p.row;
	if (run(&p, fde->instructions, address))
		rule_from_row(&p, arch, rule);
	return p.nr_run;
}

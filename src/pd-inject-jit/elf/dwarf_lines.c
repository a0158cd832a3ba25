#include "dwarf_lines.h"

#include <dwarf.h>

#define DWARF_VERSION 2
#define UNIT_ABBREVIATION 1
#define FUNCTION_ABBREVIATION 2

void dwarf_sections_release(struct dwarf_sections *sections)
{
	buffer_release(&sections->info);
	buffer_release(&sections->abbrev);
	buffer_release(&sections->line);
	buffer_release(&sections->aranges);
}

static void put_u8(struct buffer *out, u8 value)
{
	buffer_put(out, &value, 1);
}

static void put_leb128(struct buffer *out, s64 value, bool is_signed)
{
	for (bool more = true; more;) {
		u8 low = value & 0x7f;

		value >>= 7;
		more = value != (is_signed && (low & 0x40) ? -1 : 0);
		put_u8(out, low | more << 7);
	}
}

static void put_address(struct buffer *out, u64 address, u8 size)
{
	if (size == sizeof(u64))
		buffer_put_u64(out, address);
	else
		buffer_put_u32(out, address);
}

/* Fills in the u32 at `at` with the number of bytes after it. */
static void set_length(struct buffer *out, size_t at)
{
	store_u32(out->data + at, out->size - at - sizeof(u32), out->swap);
}

static void begin_unit(struct buffer *out)
{
	buffer_put_u32(out, 0);
	buffer_put_u16(out, DWARF_VERSION);
	buffer_put_u32(out, 0); /* An offset into another section, or the line header's length. */
}

static void put_line_header(const struct elf_builder *builder, struct buffer *out)
{
	/* Instruction size, is_stmt, line base and range, opcode base, and operand counts. */
	static const u8 parameters[] = { 1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1 };

	begin_unit(out);
	buffer_put(out, parameters, sizeof(parameters));
	put_u8(out, 0); /* The list of directories is empty. */
	for (const struct elf_source_file *file = builder->files; file; file = file->hh.next) {
		buffer_put_text(out, file->name, strlen(file->name), 1);
		buffer_put_zeros(out, 3); /* The file's directory, time and size. */
	}
	put_u8(out, 0);
	set_length(out, sizeof(u32) + sizeof(u16));
}

static void put_operation(struct buffer *out, u8 opcode, s64 operand)
{
	put_u8(out, opcode);
	put_leb128(out, operand, opcode == DW_LNS_advance_line);
}

static void put_extended(struct buffer *out, u8 opcode, u8 operand_size)
{
	put_operation(out, 0, 1 + operand_size);
	put_u8(out, opcode);
}

static void put_sequence(const struct elf_function *function, const struct elf_line *lines,
			 u8 address_size, struct buffer *out)
{
	struct elf_line state = { .number = 1, .file = 1 };

	put_extended(out, DW_LNE_set_address, address_size);
	put_address(out, function->offset, address_size);
	if (function->column)
		put_operation(out, DW_LNS_set_column, function->column);
	for (const struct elf_line *line = lines; line < lines + function->nr_lines; line++) {
		/* If several lines share an address, the code belongs to the last. */
		if (line + 1 < lines + function->nr_lines && line[1].offset == line->offset)
			continue;
		if (line->file != state.file)
			put_operation(out, DW_LNS_set_file, line->file);
		put_operation(out, DW_LNS_advance_pc, line->offset - state.offset);
		put_operation(out, DW_LNS_advance_line, (s64)line->number - state.number);
		put_u8(out, DW_LNS_copy);
		state = *line;
	}
	put_operation(out, DW_LNS_advance_pc, function->size - state.offset);
	put_extended(out, DW_LNE_end_sequence, 0);
}

/* Puts a DWARF entry for each function with a column (viewers.h). More entries would slow perf. */
static void put_functions(const struct elf_builder *builder, u8 address_size, struct buffer *out)
{
	for (size_t i = 0; i < builder->nr_functions; i++) {
		const struct elf_function *function = &builder->functions[i];
		const char *name = (const char *)builder->names.data + function->name;

		if (!function->column)
			continue;
		put_u8(out, FUNCTION_ABBREVIATION);
		put_address(out, function->offset, address_size);
		put_address(out, (u64)function->offset + function->size, address_size);
		buffer_put_u16(out, function->column);
		buffer_put(out, name, strlen(name) + 1);
	}
	put_u8(out, 0);
}

/* libdw, LLVM and gimli look for a line only in a unit that claims its address. */
static void put_unit(const struct elf_builder *builder, u8 address_size, struct dwarf_sections *out)
{
	const u64 low = builder->low, high = builder->high;
	/* clang-format off */
	static const u8 abbreviations[] = {
		UNIT_ABBREVIATION, DW_TAG_compile_unit, DW_CHILDREN_yes,
		DW_AT_stmt_list, DW_FORM_data4,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_addr,
		DW_AT_name, DW_FORM_string,
		0, 0,
		FUNCTION_ABBREVIATION, DW_TAG_subprogram, DW_CHILDREN_no,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_addr,
		DW_AT_decl_column, DW_FORM_data2,
		DW_AT_name, DW_FORM_string,
		0, 0, 0,
	};
	/* clang-format on */

	buffer_put(&out->abbrev, abbreviations, sizeof(abbreviations));

	begin_unit(&out->info);
	put_u8(&out->info, address_size);
	put_u8(&out->info, UNIT_ABBREVIATION);
	buffer_put_u32(&out->info, 0);
	put_address(&out->info, low, address_size);
	put_address(&out->info, high, address_size);
	buffer_put(&out->info, "jit", sizeof("jit"));
	put_functions(builder, address_size, &out->info);
	set_length(&out->info, 0);

	begin_unit(&out->aranges);
	put_u8(&out->aranges, address_size);
	buffer_put_zeros(&out->aranges, 5); /* A segment size of 0, and padding. */
	put_address(&out->aranges, low, address_size);
	put_address(&out->aranges, high - low, address_size);
	buffer_put_zeros(&out->aranges, 2 * address_size);
	set_length(&out->aranges, 0);
}

void dwarf_put_lines(const struct elf_builder *builder, u8 address_size, bool swap,
		     struct dwarf_sections *out)
{
	const struct elf_line *lines = builder->lines;

	out->info.swap = out->line.swap = out->aranges.swap = swap;
	put_unit(builder, address_size, out);
	put_line_header(builder, &out->line);
	for (size_t i = 0; i < builder->nr_functions; i++) {
		const struct elf_function *function = &builder->functions[i];

		if (function->nr_lines)
			put_sequence(function, lines, address_size, &out->line);
		lines += function->nr_lines;
	}
	set_length(&out->line, 0);
}

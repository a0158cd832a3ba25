#include "function_info.h"

#include <dwarf.h>

#include "format.h"

/* The LOADs come in the order of their lines, so a LOAD looks at only this many records. */
#define MAX_LINES_SEARCHED 64

/* An UNWINDING_INFO starts with the u64 sizes of its data, its .eh_frame_hdr and its mapping. */
#define UNWINDING_SIZES 24

/* ORC's .eh_frame_hdr has a version, three encodings, and the u64 address of .eh_frame. */
static const u8 orc_header[] = { 1, DW_EH_PE_sdata8, DW_EH_PE_omit, DW_EH_PE_omit };
#define ORC_HEADER_SIZE (sizeof(orc_header) + sizeof(u64))

void function_info_release(struct function_info *info)
{
	buffer_release(&info->lines);
	buffer_release(&info->unwinding);
	buffer_release(&info->extract);
}

void function_info_add_lines(struct function_info *info, struct cursor body)
{
	if (info->lines_are_old || info->lines.size > MAX_JITDUMP_RECORD_SIZE)
		info->lines.size = info->next_lines = 0;
	info->lines_are_old = false;
	info->lines.swap = body.swap;
	buffer_put_u64(&info->lines, body.left);
	buffer_put(&info->lines, body.next, body.left);
}

struct cursor function_info_take_lines(struct function_info *info, u64 address)
{
	struct cursor c = buffer_cursor(&info->lines);

	info->lines_are_old = true;
	if (info->next_lines >= info->lines.size)
		return (struct cursor){ 0 };
	cursor_bytes(&c, info->next_lines);
	for (int i = 0; c.left && i < MAX_LINES_SEARCHED; i++) {
		const struct span body = cursor_array(&c, cursor_u64(&c), 1);

		if (body.size >= sizeof(u64) && load_u64(body.data, c.swap) == address) {
			if (!i)
				info->next_lines = info->lines.size - c.left;
			return cursor_over(body.data, body.size, c.swap);
		}
	}
	return (struct cursor){ 0 };
}

void function_info_add_unwinding(struct function_info *info, struct cursor body)
{
	info->unwinding.size = 0;
	info->unwinding.swap = body.swap;
	buffer_put(&info->unwinding, body.next, body.left);
}

static bool is_for_module(const struct buffer *record)
{
	return record->size >= UNWINDING_SIZES + ORC_HEADER_SIZE &&
	       load_u64(record->data + sizeof(u64), record->swap) == ORC_HEADER_SIZE &&
	       !memcmp(record->data + UNWINDING_SIZES, orc_header, sizeof(orc_header));
}

void function_info_skip(struct function_info *info)
{
	if (!is_for_module(&info->unwinding))
		info->unwinding.size = 0;
}

/* Returns the CIE or FDE at `offset` in `table`, without its length. */
static struct cursor entry_at(struct cursor table, u64 offset)
{
	struct span bytes;

	cursor_bytes(&table, offset);
	bytes = cursor_array(&table, cursor_u32(&table), 1);
	return cursor_over(bytes.data, table.overrun ? 0 : bytes.size, table.swap);
}

/*
 * Returns the offset in a "zR" CIE of the encoding of its FDEs' addresses, or 0. Before the
 * encoding come an id, a version, that string, and four numbers of one byte each.
 */
static size_t encoding_offset(struct cursor cie)
{
	const size_t string = sizeof(u32) + 1, offset = string + sizeof("zR") + 4;

	if (cie.left <= offset || memcmp(cie.next + string, "zR", sizeof("zR")) != 0 ||
	    cie.next[offset - 1] != 1)
		return 0;
	return offset;
}

/*
 * Puts a record whose table has just `cie` and one FDE, with the four-byte addresses that other
 * runtimes use. `rules` is the part of the FDE after its address and size.
 */
static void put_extract(struct buffer *out, struct cursor cie, u32 code_size, struct cursor rules)
{
	const size_t cie_size = sizeof(u32) + cie.left, fde_length = 3 * sizeof(u32) + rules.left;

	out->size = 0;
	out->swap = cie.swap;
	buffer_put_u64(out, cie_size + sizeof(u32) + fde_length);
	buffer_put_zeros(out, UNWINDING_SIZES - sizeof(u64));
	buffer_put_u32(out, cie.left);
	buffer_put(out, cie.next, cie.left);
	out->data[out->size - cie.left + encoding_offset(cie)] = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
	buffer_put_u32(out, fde_length);
	buffer_put_u32(out, cie_size + sizeof(u32));
	buffer_put_u32(out, 0); /* The image's writer fills in the address. */
	buffer_put_u32(out, code_size);
	buffer_put(out, rules.next, rules.left);
}

/* Finds the function's FDE in a module's table, and puts it in info->extract. */
static bool extract_function(struct function_info *info, u64 address)
{
	struct cursor table = buffer_cursor(&info->unwinding), fde;
	u64 table_address;

	cursor_bytes(&table, UNWINDING_SIZES + sizeof(orc_header));
	table_address = cursor_u64(&table);
	for (u64 at = 0, next; (fde = entry_at(table, at)).left; at = next) {
		const u64 id_at = at + sizeof(u32), start_at = id_at + sizeof(u32);
		struct cursor cie;
		u64 start, size;
		u32 back_to_cie;
		u8 encoding;

		next = id_at + fde.left;
		back_to_cie = cursor_u32(&fde);
		if (!back_to_cie || back_to_cie > id_at)
			continue;
		cie = entry_at(table, id_at - back_to_cie);
		encoding = encoding_offset(cie) ? cie.next[encoding_offset(cie)] : DW_EH_PE_omit;
		if (encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
			start = (s32)cursor_u32(&fde);
			size = cursor_u32(&fde);
		} else if (encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata8)) {
			start = cursor_u64(&fde);
			size = cursor_u64(&fde);
		} else {
			continue;
		}
		if (!fde.overrun && table_address + start_at + start == address) {
			put_extract(&info->extract, cie, size, fde);
			return true;
		}
	}
	return false;
}

struct cursor function_info_take_unwinding(struct function_info *info, u64 address)
{
	const struct cursor record = buffer_cursor(&info->unwinding);

	if (is_for_module(&info->unwinding))
		return extract_function(info, address) ? buffer_cursor(&info->extract) :
							 (struct cursor){ 0 };
	info->unwinding.size = 0;
	return record;
}

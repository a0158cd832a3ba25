#include "function_info.h"

#include <dwarf.h>

#include "format.h"

/* LOADs come in the order of their DEBUG_INFO records, so a LOAD searches only this many. */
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
	maps_release(&info->fdes);
	buffer_release(&info->extract);
}

void function_info_add_lines(struct function_info *info, struct cursor body, u64 offset)
{
	if (info->lines_are_old || info->lines.size > MAX_JITDUMP_RECORD_SIZE)
		info->lines.size = info->next_lines = 0;
	info->lines_are_old = false;
	info->lines.swap = body.swap;
	buffer_put_u64(&info->lines, offset);
	buffer_put_u64(&info->lines, body.left);
	buffer_put(&info->lines, body.next, body.left);
}

struct cursor function_info_take_lines(struct function_info *info, u64 address, u64 *offset)
{
	struct cursor c = buffer_cursor(&info->lines);

	info->lines_are_old = true;
	if (info->next_lines >= info->lines.size)
		return (struct cursor){ 0 };
	cursor_bytes(&c, info->next_lines);
	for (int i = 0; c.left && i < MAX_LINES_SEARCHED; i++) {
		struct span body;

		*offset = cursor_u64(&c);
		body = cursor_array(&c, cursor_u64(&c), 1);
		if (body.size >= sizeof(u64) && load_u64(body.data, c.swap) == address) {
			info->next_lines = info->lines.size - c.left;
			return cursor_over(body.data, body.size, c.swap);
		}
	}
	return (struct cursor){ 0 };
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

struct module_fde {
	struct cursor cie, rules;
	u64 start, size;
};

/* Returns the .eh_frame of a module's record, and sets `*address` to where it is mapped. */
static struct cursor module_table(const struct buffer *record, u64 *address)
{
	struct cursor table = buffer_cursor(record);

	cursor_bytes(&table, UNWINDING_SIZES + sizeof(orc_header));
	*address = cursor_u64(&table);
	return table;
}

/* Decodes the entry at `offset` in a module's table. Returns false unless it is a usable FDE. */
static bool decode_fde(const struct buffer *record, u64 offset, struct module_fde *fde)
{
	u64 table_address;
	const struct cursor table = module_table(record, &table_address);
	struct cursor c = entry_at(table, offset);
	const u64 id_offset = offset + sizeof(u32);
	const u32 back_to_cie = cursor_u32(&c);
	u8 encoding;

	if (!back_to_cie || back_to_cie > id_offset)
		return false;
	fde->cie = entry_at(table, id_offset - back_to_cie);
	encoding = encoding_offset(fde->cie) ? fde->cie.next[encoding_offset(fde->cie)] :
					       DW_EH_PE_omit;
	fde->start = table_address + id_offset + sizeof(u32);
	if (encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
		fde->start += (s32)cursor_u32(&c);
		fde->size = cursor_u32(&c);
	} else if (encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata8)) {
		fde->start += cursor_u64(&c);
		fde->size = cursor_u64(&c);
	} else {
		return false;
	}
	fde->rules = c;
	return !c.overrun && fde->start < fde->start + fde->size;
}

static bool is_for_module(const struct buffer *record)
{
	return record->size >= UNWINDING_SIZES + ORC_HEADER_SIZE &&
	       load_u64(record->data + sizeof(u64), record->swap) == ORC_HEADER_SIZE &&
	       !memcmp(record->data + UNWINDING_SIZES, orc_header, sizeof(orc_header));
}

static void index_module(struct function_info *info)
{
	u64 address;
	const struct cursor table = module_table(&info->unwinding, &address);
	struct module_fde fde;

	for (u64 at = 0, length; (length = entry_at(table, at).left); at += sizeof(u32) + length)
		if (decode_fde(&info->unwinding, at, &fde))
			maps_insert(&info->fdes,
				    &(struct mapping){ fde.start, fde.start + fde.size, at });
}

void function_info_add_unwinding(struct function_info *info, struct cursor body)
{
	maps_release(&info->fdes);
	info->unwinding.size = 0;
	info->unwinding.swap = body.swap;
	buffer_put(&info->unwinding, body.next, body.left);
	if (is_for_module(&info->unwinding))
		index_module(info);
}

void function_info_skip(struct function_info *info)
{
	if (!is_for_module(&info->unwinding))
		info->unwinding.size = 0;
}

struct cursor function_info_take_unwinding(struct function_info *info, u64 address)
{
	const struct cursor record = buffer_cursor(&info->unwinding);
	const struct mapping *indexed = maps_find(info->fdes, address);
	struct module_fde fde;

	if (!is_for_module(&info->unwinding)) {
		info->unwinding.size = 0;
		return record;
	}
	if (!indexed || !decode_fde(&info->unwinding, indexed->pgoff, &fde) || fde.start != address)
		return (struct cursor){ 0 };
	put_extract(&info->extract, fde.cie, fde.size, fde.rules);
	return buffer_cursor(&info->extract);
}

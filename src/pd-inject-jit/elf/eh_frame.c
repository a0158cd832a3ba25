/* The Linux Standard Base describes the format, under "Exception Frames". */
#include "eh_frame.h"

#include <dwarf.h>

#define RELATIVE_POINTER (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

/* .eh_frame_hdr starts with a version, three encodings, a pointer and a count. */
#define INDEX_HEADER_SIZE 12

/* An FDE's code address follows its u32 length and its u32 distance back to the CIE. */
#define FDE_START 8

struct eh_frame_hdr_entry {
	u64 code, fde;
};

struct joined_frames {
	struct buffer *bytes;
	u64 at;
	struct eh_frame_hdr_entry *entries;
	size_t nr_entries;
};

struct span eh_frame_in_record(struct cursor record)
{
	u64 size = cursor_u64(&record), index_size = cursor_u64(&record);

	/* The specification puts .eh_frame_hdr first, but runtimes and perf put it last. */
	cursor_u64(&record); /* The mapped size. */
	return cursor_array(&record, size - MIN(size, index_size), 1);
}

size_t eh_frame_bound(const struct elf_builder *builder)
{
	return 2 * builder->eh_frames.size + sizeof(u64) + INDEX_HEADER_SIZE;
}

static void skip_leb128(struct cursor *c)
{
	for (const u8 *byte; (byte = cursor_bytes(c, 1)) && (*byte & 0x80);)
		continue;
}

/* Tells whether a CIE's pointers can be relocated. `cie` starts at the version field. */
static bool uses_relative_pointers(struct cursor cie)
{
	const char *augmentation;

	cursor_bytes(&cie, 1);
	augmentation = cursor_string(&cie);
	for (int i = 0; i < 4; i++) /* Two alignment factors, a register and a length. */
		skip_leb128(&cie);
	if (!strcmp(augmentation, "zLR"))
		cursor_bytes(&cie, 1);
	else if (strcmp(augmentation, "zR") != 0)
		return false;
	return cie.left && *cie.next == RELATIVE_POINTER;
}

/* Appends a function's table. If it is malformed, returns false and the caller undoes that. */
static bool add_table(struct joined_frames *all, const struct elf_function *function,
		      struct cursor table)
{
	struct buffer *out = all->bytes;
	const size_t start = out->size, first_entry = all->nr_entries;
	u64 first_code = 0;

	for (u32 length; table.left >= sizeof(u32) && (length = cursor_u32(&table));) {
		const size_t at = out->size;
		struct span bytes = cursor_array(&table, length, 1);
		struct cursor entry = cursor_over(bytes.data, bytes.size, table.swap);
		u32 back_to_cie = cursor_u32(&entry);
		struct eh_frame_hdr_entry indexed = { .fde = all->at + at };
		u64 code;

		buffer_put_u32(out, length);
		buffer_put(out, bytes.data, bytes.size);
		if (length < 3 * sizeof(u32) || table.overrun ||
		    back_to_cie > at + sizeof(u32) - start)
			return false;
		if (!back_to_cie) {
			if (!uses_relative_pointers(entry))
				return false;
			continue;
		}

		/* Runtimes guess the table's address, so trust only the distances between FDEs. */
		code = at + (s32)cursor_u32(&entry);
		if (all->nr_entries == first_entry)
			first_code = code;
		if (code - first_code >= function->size)
			return false;
		indexed.code = function->offset + (code - first_code);
		store_u32(out->data + at + FDE_START, indexed.code - (indexed.fde + FDE_START),
			  out->swap);
		ARRAY_APPEND(all->entries, all->nr_entries, indexed);
	}
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct eh_frame_hdr_entry *)a)->code,
		       ((const struct eh_frame_hdr_entry *)b)->code);
}

static void put_index(const struct joined_frames *all, struct buffer *out)
{
	static const u8 start[] = { 1, RELATIVE_POINTER, DW_EH_PE_udata4,
				    DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const u64 at = all->at + all->bytes->size;

	if (all->nr_entries)
		qsort(all->entries, all->nr_entries, sizeof(*all->entries), compare_entries);
	buffer_put(out, start, sizeof(start));
	buffer_put_u32(out, all->at - (at + sizeof(start)));
	buffer_put_u32(out, all->nr_entries);
	for (size_t i = 0; i < all->nr_entries; i++) {
		buffer_put_u32(out, all->entries[i].code - at);
		buffer_put_u32(out, all->entries[i].fde - at);
	}
}

void eh_frame_put(const struct elf_builder *builder, u64 at, struct buffer *frames,
		  struct buffer *index)
{
	struct joined_frames all = { frames, at };
	struct cursor tables = buffer_cursor(&builder->eh_frames);

	for (size_t i = 0; i < builder->nr_functions; i++) {
		const struct elf_function *function = &builder->functions[i];
		const size_t size = frames->size, nr_entries = all.nr_entries;
		const u8 *table = function->eh_frame_size ?
					  cursor_bytes(&tables, function->eh_frame_size) :
					  NULL;

		if (table &&
		    !add_table(&all, function,
			       cursor_over(table, function->eh_frame_size, frames->swap))) {
			frames->size = size;
			all.nr_entries = nr_entries;
		}
	}
	buffer_put_zeros(frames, align_up(frames->size + sizeof(u32), sizeof(u32)) - frames->size);
	put_index(&all, index);
	free(all.entries);
}

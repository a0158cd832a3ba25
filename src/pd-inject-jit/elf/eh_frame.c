/* The format: the Linux Standard Base, "Exception Frames". */
#include "eh_frame.h"

#include <dwarf.h>

#define RELATIVE_POINTER (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

/* A version, three encodings, a pointer to .eh_frame, and a count. */
#define INDEX_HEADER_SIZE 12

/* u32 length, u32 distance back to its CIE; then where its code starts. */
#define FDE_START 8

struct index_entry {
	u64 code, fde;
};

struct joined_frames {
	struct buffer *bytes;
	u64 at;
	struct index_entry *entries;
	size_t nr_entries;
};

struct span eh_frame_in_record(struct cursor record)
{
	u64 size = cursor_u64(&record), index_size = cursor_u64(&record);

	/* The specification has the index first; runtimes and perf have it last. */
	cursor_u64(&record); /* how much is mapped */
	return cursor_array(&record, size - MIN(size, index_size), 1);
}

size_t eh_frame_bound(const struct draft *draft)
{
	return 2 * draft->eh_frames.size + sizeof(u64) + INDEX_HEADER_SIZE;
}

static void skip_leb128(struct cursor *c)
{
	for (const u8 *byte; (byte = cursor_bytes(c, 1)) && (*byte & 0x80);)
		continue;
}

/* `cie` is at its version. Only such pointers can be moved. */
static bool uses_relative_pointers(struct cursor cie)
{
	const char *augmentation;

	cursor_bytes(&cie, 1);
	augmentation = cursor_string(&cie);
	for (int i = 0; i < 4; i++) /* two factors, the return register, the data's length */
		skip_leb128(&cie);
	if (!strcmp(augmentation, "zLR"))
		cursor_bytes(&cie, 1);
	else if (strcmp(augmentation, "zR") != 0)
		return false;
	return cie.left && *cie.next == RELATIVE_POINTER;
}

/* Returns false, having added to `all` what must be taken back, if the table is malformed. */
static bool add_table(struct joined_frames *all, const struct drafted_function *function,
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
		struct index_entry indexed = { .fde = all->at + at };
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

		/* Runtimes guess where perf will put the table, so only the FDEs' distances count.
		 */
		code = at + (s32)cursor_u32(&entry);
		if (all->nr_entries == first_entry)
			first_code = code;
		if (code - first_code >= function->size)
			return false;
		indexed.code = function->position + (code - first_code);
		store_u32(out->data + at + FDE_START, indexed.code - (indexed.fde + FDE_START),
			  out->swap);
		ARRAY_APPEND(all->entries, all->nr_entries, indexed);
	}
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct index_entry *)a)->code,
		       ((const struct index_entry *)b)->code);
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

void eh_frame_put(const struct draft *draft, u64 at, struct buffer *frames, struct buffer *index)
{
	struct joined_frames all = { frames, at };
	struct cursor tables = buffer_cursor(&draft->eh_frames);

	for (size_t i = 0; i < draft->nr_functions; i++) {
		const struct drafted_function *function = &draft->functions[i];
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

#include "symbols/dwarf/inlined_calls.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/buffer.h"

/* Any number of entries can share one long list of ranges, so a unit's ranges are limited. */
#define MAX_RANGES (8 * MIB)
#define NO_RANGE UINT32_MAX

struct call_range {
	u64 start, end;
	u32 call;
	u32 enclosing; /* The index of the nearest earlier range that ends later, or NO_RANGE. */
};

/* Adds the entry if it has code. Returns the call to which the entry's children belong. */
static u32 add_entry(struct inlined_calls *table, Dwarf_Die *die, u32 caller)
{
	const int tag = dwarf_tag(die);
	const size_t nr_before = table->nr_ranges;
	struct call_range range = { .call = table->nr_calls };
	Dwarf_Addr base;

	if (tag == DW_TAG_subprogram)
		caller = NO_CALL;
	else if (tag != DW_TAG_inlined_subroutine || caller == NO_CALL)
		return caller;
	/* Ranges at address 0 are skipped: the linker puts discarded code there. */
	for (ptrdiff_t next = 0;
	     table->nr_ranges < MAX_RANGES &&
	     (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;)
		if (range.start && range.start < range.end)
			ARRAY_APPEND(table->ranges, table->nr_ranges, range);
	if (tag == DW_TAG_subprogram && table->nr_ranges == nr_before)
		return NO_CALL;
	ARRAY_APPEND(table->calls, table->nr_calls, ((struct inlined_call){ die->addr, caller }));
	return range.call;
}

/*
 * Moves on from an entry that has no children. Returns the number of levels that it went up, or
 * SIZE_MAX at the unit's end. Calling dwarf_siblingof() on a parent would read its children again.
 */
static size_t next_entry(Dwarf *dwarf, Dwarf_Die *die)
{
	const Dwarf_CU *unit = die->cu;
	Dwarf_Die next = { 0 };
	const int result = dwarf_siblingof(die, &next);

	if (!result) {
		*die = next;
		return 0;
	}
	/* After the last sibling, `next` points to the null entries, each of which ends a level. */
	for (u8 *at = result > 0 ? next.addr : NULL;
	     at && dwarf_die_addr_die(dwarf, at, die) && die->cu == unit; at++)
		if (*at)
			return at - (u8 *)next.addr;
	return SIZE_MAX;
}

static void add_entries(struct inlined_calls *table, Dwarf *dwarf, Dwarf_Die die)
{
	/* For each level above `die`, this stack has the call to which that level belongs. */
	auto_buffer struct buffer callers = { 0 };
	u32 caller = NO_CALL;

	for (;;) {
		const u32 call = add_entry(table, &die, caller);
		Dwarf_Die child;
		size_t levels;

		if (!dwarf_child(&die, &child)) {
			buffer_put_u32(&callers, caller);
			caller = call;
			die = child;
		} else if ((levels = next_entry(dwarf, &die)) >= callers.size / sizeof(u32)) {
			return;
		} else if (levels) {
			callers.size -= levels * sizeof(u32);
			caller = load_u32(callers.data + callers.size, false);
		}
	}
}

/* Of the ranges that start together, the innermost comes last. */
static int compare_call_ranges(const void *left, const void *right)
{
	const struct call_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->call, b->call);
}

/* Returns the last range, from `index` backwards, that ends after `address`, or NO_RANGE. */
static u32 last_range_past(const struct inlined_calls *table, u32 index, u64 address)
{
	while (index != NO_RANGE && table->ranges[index].end <= address)
		index = table->ranges[index].enclosing;
	return index;
}

void inlined_calls_read(struct inlined_calls *table, Dwarf *dwarf, Dwarf_Die *unit)
{
	add_entries(table, dwarf, *unit);
	if (table->nr_ranges)
		qsort(table->ranges, table->nr_ranges, sizeof(*table->ranges), compare_call_ranges);
	for (u32 i = 0; i < table->nr_ranges; i++)
		table->ranges[i].enclosing =
			last_range_past(table, i ? i - 1 : NO_RANGE, table->ranges[i].end);
}

void inlined_calls_release(struct inlined_calls *table)
{
	free(table->calls);
	free(table->ranges);
}

const struct inlined_call *inlined_calls_find(const struct inlined_calls *table, u64 address)
{
	const size_t next = BISECT(i, table->nr_ranges, table->ranges[i].start <= address);
	const u32 index = last_range_past(table, next ? next - 1 : NO_RANGE, address);

	return index == NO_RANGE ? NULL : &table->calls[table->ranges[index].call];
}

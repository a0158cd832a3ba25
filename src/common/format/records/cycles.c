#include "format/records/cycles.h"

#include "base/scale.h"
#include "format/layout/layouts.h"

struct cycle_clock cycle_clock_decode(const struct record *rec)
{
	const struct field_value *has_zero;
	struct cycle_clock clock = { 0 };
	struct fields fields;

	/* Early records end after time_zero, so the later fields may be absent. */
	record_parse(&fields, NULL, rec);
	has_zero = fields_get(&fields, "cap_user_time_zero");
	if (!fields_get(&fields, "time_zero")->field ||
	    fields_number(&fields, "time_shift") >= 64 || (has_zero->field && !has_zero->number))
		return clock;
	clock.shift = fields_number(&fields, "time_shift");
	clock.mult = fields_number(&fields, "time_mult");
	clock.zero = fields_number(&fields, "time_zero");
	if (fields_number(&fields, "cap_user_time_short")) {
		clock.base = fields_number(&fields, "time_cycles");
		clock.mask = fields_number(&fields, "time_mask");
	}
	return clock;
}

/* Without a TIME_CONV, perf treats nanoseconds and cycles as equal. */
u64 time_to_cycles(const struct cycle_clock *clock, u64 time)
{
	if (!clock->mult)
		return time;
	return multiply_divide(time - clock->zero, BIT(clock->shift), clock->mult);
}

u64 time_from_cycles(const struct cycle_clock *clock, u64 cycles)
{
	if (!clock->mult)
		return cycles;
	if (clock->mask)
		cycles = clock->base + ((cycles - clock->base) & clock->mask);
	return clock->zero + multiply_divide(cycles, clock->mult, BIT(clock->shift));
}

#include "format/records/cycles.h"

#include "base/scale.h"

/* Layout: tools/lib/perf/include/perf/event.h. Early records end after `zero`. */
struct cycle_clock cycle_clock_decode(const struct record *rec)
{
	struct cursor c = record_body(rec);
	struct cycle_clock clock = { .shift = cursor_u64(&c) };
	const u8 *capabilities;
	u64 base, mask;

	clock.mult = cursor_u64(&c);
	clock.zero = cursor_u64(&c);
	if (c.overrun || clock.shift >= 64)
		return (struct cycle_clock){ 0 };

	base = cursor_u64(&c);
	mask = cursor_u64(&c);
	capabilities = cursor_bytes(&c, 2); /* `zero` is valid; the counter is short */
	if (capabilities && !capabilities[0])
		return (struct cycle_clock){ 0 };
	if (capabilities && capabilities[1]) {
		clock.base = base;
		clock.mask = mask;
	}
	return clock;
}

/* Without a TIME_CONV, perf takes nanoseconds for cycles. */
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

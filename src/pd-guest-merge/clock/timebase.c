#include "timebase.h"

#include "base/scale.h"

static u64 through_cycles(const struct timebase *base, u64 time)
{
	u64 cycles = time_to_cycles(&base->guest, time) - base->cycle_offset;

	if ((s64)cycles < 0)
		return 0;
	return time_from_cycles(&base->host, multiply_divide(cycles, base->scale.denominator,
							     base->scale.numerator));
}

u64 timebase_to_host(const struct timebase *base, u64 time)
{
	if (!time)
		return 0;
	time = base->in_cycles ? through_cycles(base, time) : time + base->offset_ns;
	return (s64)time > 0 ? time : 1;
}

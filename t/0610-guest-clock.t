#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-guest-merge puts a guest on the host's clock"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/guests.sh
. "$lib/guests.sh"

# finds HOST GUEST,PID NS TOLERANCE SOURCE
finds() {
	pd-guest-merge --strict -i "$1" --guest-data "$2" --report r.json -o merged.data 2>err &&
		is "$(guest_value r.json "abs(offset[\"ns\"] - ($3)) <= $4, offset[\"source\"] == \"$5\"")" \
			"(True, True)"
}

# refuses HOST GUEST,PID WORDS
refuses() {
	test_expect_code 3 pd-guest-merge -i "$1" --guest-data "$2" -o refused.data 2>err &&
		grep "$3.* --switch-events.* -k mono" err &&
		! test -e refused.data && ! test -e refused.data.partial
}

test_expect_success 'a kvmclock guest with no offset lands within 1 ms, and says how well it fits' '
	unpack_fixtures &&
	finds host-kvmclock.data guest-kvmclock.data,549 627694090664 10**6 fit &&
	grep "offset 62769[0-9]*ns, fitted to within 0\.[0-9]* ms; 1193 of 1193 records" err &&
	is "$(guest_value r.json "offset[\"fitting\"], offset[\"checked\"]")" "(1193, 1193)"
'

test_expect_success 'the offset that it printed gives the same capture, as does a host down a pipe' '
	offset=$(sed "s/.*offset \([0-9]*ns\).*/\1/" err) &&
	pd-guest-merge --guest-data "guest-kvmclock.data,549,$offset" <host-kvmclock.data >again.data &&
	test_cmp merged.data again.data &&
	pd-cat host-kvmclock.data | pd-guest-merge --guest-data guest-kvmclock.data,549 >again.data &&
	inspect-capture same-samples merged.data again.data
'

test_expect_success 'fits agree with the offsets that KVM gave' '
	finds host.data "guest.data,$FIRST" 170908096148-119222391211 1 given &&
	finds host.data guest.data,106 170908096148-119222391211 2*10**5 fit &&
	finds host.data "guest2.data,$SECOND" 92877121315 1 given &&
	finds host.data guest2.data,200 92877121315 2*10**5 fit
'

test_expect_success 'an offset and a scale mean what they do to perf' '
	finds host-kvmclock.data guest-kvmclock.data,549,-634523970567,0.4089300506748259 627694090664 2 given &&
	finds host-kvmclock.data guest-kvmclock.data,549,-634523970567,4.089300506748259e-1 627694090664 2 given
'

test_expect_success 'a given offset that does not fit gets a warning' '
	test_expect_code 1 pd-guest-merge --strict -i host-kvmclock.data -o merged.data \
		--guest-data guest-kvmclock.data,549,627695090664ns 2>err &&
	grep "warning: .*does not fit: only 756 of 1193 records" err &&
	pd-guest-merge --guest-data guest-plain.data,106,0 <host-plain.data >merged.data 2>err &&
	grep "warning: .*does not fit: no record falls within" err
'

test_expect_success 'with nothing to go by, the refusal says what to record with' '
	refuses host-plain.data guest-plain.data,106 "nothing to go by" &&
	refuses host-pipe.data guest-pipe.data,106 "nothing to go by"
'

test_expect_success 'captures that do not belong together get no offset' '
	for guest in guest2 guest-kvmclock guest-z guest-tp guest-pipe guest-plain; do
		refuses host.data $guest.data,106 "; \(no offset fits\|several offsets fit\) " || return 1
	done &&
	for guest in guest guest-kvmclock guest-z guest-tp guest-pipe guest-plain; do
		refuses host.data $guest.data,200 "; \(no offset fits\|several offsets fit\) " &&
		refuses host-kvmclock.data $guest.data,106 "; \(no offset fits\|several offsets fit\) " || return 1
	done
'

test_expect_success 'nor does a guest that repeats itself, never pauses, or has few records' '
	python_with_guests <<-\EOF &&
	h, g = busy_pair(SECOND, regular=True)
	h.save("regular-host.data"), g.save("regular.data")
	h, g = busy_pair(SECOND, periods=4)
	h.save("brief-host.data"), g.save("brief.data")
	h = host()
	h.run(0, SECOND, 200 * SECOND), h.run(1, SECOND, 200 * SECOND)
	h.save("busy-host.data")
	EOF
	refuses regular-host.data regular.data,100 "several offsets fit" &&
	refuses brief-host.data brief.data,100 "several offsets fit" &&
	refuses busy-host.data regular.data,100 "several offsets fit"
'

test_expect_success 'a fit may be negative, overlap in part, or go without vCPU numbers' '
	python_with_guests <<-\EOF &&
	h, g = busy_pair(-7 * SECOND)
	h.save("h.data"), g.save("g.data")
	h.records = [r for r in h.records if h.time(r) < 101.2 * SECOND]
	h.save("half.data")
	busy_pair(-7 * SECOND, guest_type=IP | TID | TIME)[1].save("per-task.data")
	EOF
	finds h.data g.data,100 -7*10**9 20000 fit &&
	finds half.data g.data,100 -7*10**9 20000 fit &&
	pd-guest-merge -i h.data --guest-data per-task.data,100 -o merged.data 2>err &&
	grep "offset -7000000000ns, fitted" err
'

test_expect_success 'a fit holds for more pauses than are kept' '
	python_with_guests <<-\EOF &&
	h, g = busy_pair(3 * SECOND, periods=50000)
	g.records = g.records[::50]
	h.save("long-host.data"), g.save("long.data")
	EOF
	finds long-host.data long.data,100 3*10**9 10**6 fit
'

test_expect_success 'wall clocks give the offset, unless a fit knows better' '
	python_with_guests <<-\EOF &&
	h, g = busy_pair(2 * SECOND)
	h.wall_clock(1000 * SECOND), g.wall_clock(1002 * SECOND + 3 * MS)
	h.save("h.data"), g.save("g.data", "file")
	h = host()
	h.wall_clock(1000 * SECOND)
	h.sample(SECOND, 1, 0x1000), h.sample(200 * SECOND, 1, 0x1000)
	h.save("no-switches.data")
	h, g = busy_pair(2 * SECOND, regular=True)
	h.wall_clock(1000 * SECOND), g.wall_clock(1002 * SECOND)
	h.save("regular-host.data"), g.save("regular.data")
	EOF
	finds no-switches.data g.data,100 2003*10**6 0 wall-clocks &&
	grep "offset 2003000000ns, by the wall clocks" err &&
	finds h.data g.data,100 2*10**9 20000 fit &&
	finds regular-host.data regular.data,100 2*10**9 0 wall-clocks
'

test_expect_success 'cycles convert exactly, also past 2^53 and on a short counter' '
	python_with_guests <<-\EOF
	from fractions import Fraction
	times = [2**57 + 7 * n for n in range(50)]
	for scale, mask in ("1", 0), ("1.25", 0), ("0.4089300506748259", 0), ("3", 2**56 - 1):
	    h, g = host(), guest()
	    h.time_conv(31, 878170597, -6829879903, 2**58, mask), g.time_conv(30, 439085291, -21276248695)
	    for time in times:
	        g.sample(time, 5, 0x1000)
	    h.save("h.data"), g.save("g.data")
	    subprocess.run(["pd-guest-merge", "-q", "-i", "h.data", "-o", "merged.data",
	                    f"--guest-data=g.data,{VM},-12345678901,{scale}"], check=True)
	    def converted(time):
	        cycles = ((((time + 21276248695) << 30) // 439085291) + 12345678901) // Fraction(scale)
	        cycles = 2**58 + (cycles - 2**58 & mask) if mask else cycles
	        return (cycles * 878170597 >> 31) - 6829879903
	    assert Merged.load("merged.data").times() == list(map(converted, times)), scale
	EOF
'

test_expect_success 'an offset from before the host began does not wrap around' '
	pd-guest-merge -q --guest-data guest.data,106,-115000000000ns <host.data >merged.data &&
	python_with_guests <<-\EOF
	c = Merged.load("merged.data")
	times = c.times(106)
	assert len(times) == 411 and times == sorted(times) and times[-1] < 5 * SECOND
	assert c.round_violations() == 0
	EOF
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-cat --for-perf"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# The two perfs print call chains differently, so the newer compares those.
opens_in_the_older() {
	"$PD_NEWER_PERF" record -q -e cpu-clock "$@" -o new.data -- toy-jit fresh 3 30 &&
		pd-cat --strict --for-perf="$(perf --version | cut -d " " -f 3)" new.data >old.data &&
		perf=$PD_NEWER_PERF &&
		# Where a call chain came first, or never, perf shows the cookie as an address.
		"$perf" script -i new.data -D | sed -n '/: fffffffffffffd80/ { n; s/.*: 0*//p }' >cookies &&
		lines_of new.data -F tid,time,ip >chains &&
		{ grep -wFf cookies chains || test $? = 1; } | cut -d " " -f 2 >unjoined &&
		grep -vFf unjoined chains | sort >expected && test -s expected &&
		lines_of old.data -F tid,time,ip | grep -vFf unjoined | sort >actual &&
		test_cmp expected actual &&
		lines_of new.data -G -F tid,time,period,event,ip | sort >expected &&
		perf=perf &&
		lines_of old.data -G -F tid,time,period,event,ip | sort >actual &&
		test_cmp expected actual &&
		pd-cat --for-perf=6.1 new.data | perf report -i - --stdio >report.txt &&
		grep -q "toy_1 " report.txt
}

test_expect_success RECORD,NEWER_PERF "the newer perf's -z -g capture opens in the older" '
	opens_in_the_older -z -g &&
	is "$(inspect-capture attr-sizes old.data)" 128
'

test_have_prereq RECORD,NEWER_PERF &&
	"$PD_NEWER_PERF" record -q -e cpu-clock --call-graph fp,defer -o probe.data -- true 2>/dev/null &&
	test_set_prereq DEFER

test_expect_success DEFER 'deferred call chains are joined as the newer perf joins them' '
	opens_in_the_older --call-graph fp,defer &&
	python_with_capture <<-\EOF
	assert Capture.load("new.data").of_kind(DEFERRED) and not Capture.load("old.data").of_kind(DEFERRED)
	EOF
'

test_expect_success 'call chains are joined across rounds and CPUs; a lost one is left off' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME | CALLCHAIN | WEIGHT, size=144, flags=(18, 38, 39))
	kernel = [2**64 - 128, 2**64 - 8192]
	def deferred(time, cookie):
	    c.sample(time, GONE, 1, chain=[*kernel, CONTEXT_USER_DEFERRED, cookie])
	deferred(10, 1)
	c.round(3)
	c.side_band(DEFERRED, c.pack("4Q", 1, 2, 0xA, 0xB), 30, GONE)
	deferred(20, 1)
	c.sample(15, GONE + 1, 2)
	deferred(40, 2)
	c.add(84, bytes(8))
	c.features[33] = bytes(8)
	c.save("new.data", "file")

	c = Capture()
	c.event(IP | TID | TIME | CALLCHAIN | WEIGHT)
	c.sample(10, GONE, 1, chain=[*kernel, CONTEXT_USER, 0xA, 0xB])
	c.sample(15, GONE + 1, 2)
	c.sample(20, GONE, 1, chain=[*kernel, CONTEXT_USER, 0xA, 0xB])
	c.sample(40, GONE, 1, chain=kernel)
	c.save("expected.data", "file")
	EOF
	pd-cat --strict --for-perf 6.1 new.data >old.data &&
	test_cmp expected.data old.data &&
	pd-cat --for-perf 7.3 new.data >same.data &&
	test_cmp new.data same.data
'

test_expect_success 'a sample that follows its call chain is joined too, unless its thread is another' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME | CALLCHAIN, size=144, flags=(18, 38, 39))
	for time, tid, cookie in (10, GONE, 1), (30, GONE, 1), (35, GONE + 1, 1), (40, GONE, 2), (70, GONE, 2):
	    c.sample(time, tid, 1, chain=[CONTEXT_USER_DEFERRED, cookie])
	c.side_band(DEFERRED, c.pack("3Q", 1, 1, 0xA), 20, GONE)
	c.side_band(DEFERRED, c.pack("3Q", 2, 1, 0xB), 50, GONE)
	c.exit(60, GONE)
	c.save("new.data")
	EOF
	pd-cat --strict --for-perf 6.1 new.data >old.data &&
	python_with_capture <<-\EOF
	c.event(IP | TID | TIME | CALLCHAIN)
	a, b = [CONTEXT_USER, 0xA], [CONTEXT_USER, 0xB]
	for time, tid, chain in (10, GONE, a), (30, GONE, a), (35, GONE + 1, []), (40, GONE, b), (70, GONE, []):
	    c.sample(time, tid, 1, chain=chain)
	assert Capture.load("old.data").of_kind(SAMPLE) == c.records
	EOF
'

# refuses VERSION PYTHON WORDS
refuses() {
	printf '%s\n' "$2" 'c.save("new.data")' | python_with_capture &&
		test_expect_code 3 pd-cat --for-perf="$1" new.data -o refused.data 2>err &&
		grep "has $3, which perf $1 cannot read" err &&
		is "$(echo refused.data*)" "refused.data*"
}

test_expect_success 'what would change meaning is refused by name' '
	refuses 6.1 "c.event(size=136, tail=bytes([1]))" attr.config3 &&
	refuses 6.12 "c.event(size=144, tail=bytes([1]))" attr.config4 &&
	refuses 7.3 "c.event(size=176, tail=bytes([1]))" "a non-zero attr field at byte 168" &&
	refuses 6.1 "c.event(1 << 25)" "sample type bit 25" &&
	refuses 6.12 "c.event(READ | TID, flags=(1, 18))" "counter values for each thread in its samples" &&
	refuses 6.1 "c.event(); c.add(85, bytes(64))" "SCHEDSTAT_CPU records" &&
	refuses 6.1 "c.event(); c.add(200)" "records of type 200" &&
	refuses 5.10 "c.event(WEIGHT_STRUCT)" "structured weights in samples" &&
	test_expect_code 2 pd-cat --for-perf=4.19 new.data &&
	test_expect_code 2 pd-cat --for-perf=6.1junk new.data
'

test_expect_success 'for perf 5.10, build ids move to the table and CPU ranges are spelled out' '
	python_with_capture <<-\EOF &&
	c.event(flags=(18, 34))
	c.add(74, c.pack("HBBHH", 2, 0, 0, 4, 5))
	c.add(82)
	c.mmap(1, GONE, 0x1000, 0x1000, "/bin/app", build_id="ab" * 20)
	c.mmap(1, -1, 0x9000, 0x1000, "[kernel.kallsyms]_text", build_id="cd" * 20, misc=1)
	c.save("new.data")
	EOF
	pd-cat --for-perf=5.10 new.data >old.data &&
	python_with_capture <<-\EOF
	old = Capture.load("old.data")
	assert old.events[0].attr == c.event(size=120).attr
	assert old.records[0] == c.record(74, c.pack("4H", 0, 2, 4, 5)) and len(old.records) == 3
	assert old.kind(old.records[2]) == MMAP and old.records[2][40:].startswith(b"[kernel.kallsyms]_text")
	assert [(id[4:24], path) for _, id, path in old.build_ids()] == [
	    (b"\xab" * 20, b"/bin/app"), (b"\xcd" * 20, b"[kernel.kallsyms]")]
	EOF
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description='What all tools share: event names, deferred call chains and the session'
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# events NAME...: a capture in which event number N has one sample, at time N + 1.
events() {
	python_with_capture "$@" <<-EOF
		for number, _ in enumerate(sys.argv[1:]):
		    c.sample(number + 1, 1, 0, event=c.event(IDENTIFIER | IP | TID | TIME, ids=[number + 1]))
		c.name_events(*sys.argv[1:])
		c.save("in.data", "file")
	EOF
}

sample_times() {
	pd-dump --json --type SAMPLE "$@" | jq -j '.time'
}

# selects NAME TIMES: both tools keep just those samples.
selects() {
	pd-cat --event "$1" in.data >kept.data &&
		is "$1: $(sample_times -i kept.data)" "$1: $2" &&
		is "$1: $(sample_times --event "$1" -i in.data)" "$1: $2"
}

refuses() {
	test_expect_code 2 pd-cat --event "$1" in.data >kept.data &&
		test_expect_code 2 pd-dump --event "$1" -i in.data >text
}

test_expect_success '--event takes a name without its modifiers, in every spelling' '
	events cycles:ppp cycles/period=1000/u cpu_core/cycles/P cpu_atom/cycles:P/ \
		cpu/cycles,period=9/k cycles/no-inherit/ cycles-t &&
	selects cycles 123456 &&
	selects cpu_core/cycles/ 3 && selects cpu_atom/cycles/ 4 && selects cpu/cycles/ 5 &&
	selects cycles/period=1000/ 2 && selects cycles:p 1 &&
	refuses cycle && refuses cycles:k && refuses period
'

test_expect_success '--event takes a whole name alone, a number, or a system of tracepoints' '
	events cycles:u cycles sched:sched_switch sched:sched_waking:k &&
	selects cycles 2 && selects cycles:u 1 && selects 2 3 &&
	selects sched 34 && selects sched:sched_waking 4 &&
	refuses 4 && refuses sched:sched
'

test_expect_success '--event knows an event that the capture does not name' '
	events "" cpu-clocku && selects cpu-clock 1 &&
	events task-clock cpu-clocku && selects cpu-clock 2
'

cat >lib.s <<'EOF'
.irp name, first, second
.globl \name
.type \name, %function
\name: .zero 16
.size \name, 16
.endr
EOF

test_expect_success 'set up samples before and after their deferred call chains' '
	cc -shared -nostdlib -Wl,--build-id -o lib.so lib.s &&
	start=0x$(objdump -h lib.so | awk "\$2 == \".text\" { print \$6 }") &&
	python_with_capture <<-EOF
	first, second, bpf = 0x10004 + $start, 0x10014 + $start, 2**64 - 2**20
	def in_kernel(time, cookie):
	    c.sample(time, 1, bpf, misc=1, chain=[2**64 - 128, bpf, CONTEXT_USER_DEFERRED, cookie])
	def chain(time, cookie, *frames):
	    c.side_band(DEFERRED, c.pack(f"{2 + len(frames)}Q", cookie, len(frames), *frames), time, 1, misc=2)
	def ksymbol(time, flags):
	    c.side_band(17, c.pack("QIHH", bpf, 16, 1, flags) + text("bpf_prog"), time, 1, misc=1)
	c.event(flags=(18, 38))
	c.comm(1, 1, "old")
	c.mmap(1, 1, 0x10000, 0x10000, os.path.abspath("lib.so"), build_id="$(build_id_of lib.so)")
	ksymbol(1, 0)
	in_kernel(2, 7)
	chain(3, 7, first, second)
	in_kernel(4, 7)
	in_kernel(5, 8)
	ksymbol(6, 1)
	c.comm(6, 1, "new")
	chain(7, 8, second)
	in_kernel(8, 9)
	c.save("deferred.data")
	EOF
'

test_expect_success 'a sample gets its deferred frames, and keeps the names of its own time' '
	pd-dump --folded -i deferred.data >folded 2>err &&
	grep "1 of 4 samples have no name" err && has_lines 2 err &&
	cat >expected <<-EOF &&
	new;[unknown] 1
	old;second;bpf_prog 1
	old;second;first;bpf_prog 2
	EOF
	test_cmp expected folded
'

test_expect_success 'pd-cat --for-perf joins the same frames' '
	pd-cat --for-perf=6.1 deferred.data | pd-dump --folded >folded &&
	test_cmp expected folded
'

test_expect_success "the filter in docs/code.md is short, and prints each sample's function" '
	test "$(wc -l <"$PD_BUILD/docs/pd-leaf.c")" -lt 40 &&
	"$PD_BUILD/docs/pd-leaf" --strict -i deferred.data >leaves &&
	is "$(xargs <leaves)" "bpf_prog bpf_prog bpf_prog [unknown]" &&
	python_with_capture <<-EOF &&
	c.event()
	c.mmap(1, 1, 0x10000, 0x10000, os.path.abspath("lib.so"), build_id="$(build_id_of lib.so)")
	c.sample(3, 1, 0x10000 + $start, [0x10010 + $start])
	c.sample(2, 1, 0x10010 + $start)
	c.save("in.data")
	EOF
	is "$("$PD_BUILD/docs/pd-leaf" <in.data | xargs)" "second first"
'

test_done

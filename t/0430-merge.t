#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-cat A B shows the union"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

shows_union() {
	for input; do
		lines_of "$input" || return 1
	done >all && test -s all &&
		sort all >expected &&
		lines_of merged.data | sort >actual &&
		test_cmp expected actual
}

merges() {
	pd-cat --strict "$@" >merged.data &&
		inspect-capture is-sorted merged.data &&
		for_each_perf shows_union "$@"
}

# Once a capture has the vdso's build id, perf looks for the vdso only in its cache.
test_expect_success RECORD 'cache the vdso' '
	python3 - >vdso <<-\EOF &&
	import ctypes, re, sys
	found = re.search(r"^(\w+)-(\w+) .*\[vdso\]$", open("/proc/self/maps").read(), re.M)
	start, end = (int(address, 16) for address in found.groups())
	sys.stdout.buffer.write(ctypes.string_at(start, end - start))
	EOF
	install -D vdso "$(dirname "$(cache_entry .debug vdso)")/vdso"
'

record() {
	name=$1
	shift
	perf record -q -o "$name.data" "$@" -- toy-jit fresh 2 30
}

test_expect_success RECORD 'recordings of one event become one profile' '
	record a -e cpu-clock && record b -e cpu-clock -z &&
	merges b.data a.data &&
	is "$(inspect-capture events merged.data)" 1
'

test_expect_success RECORD 'unlike sample formats and groups coexist' '
	record c -e page-faults -g -d &&
	record d -e "{cpu-clock,page-faults}:S" &&
	record e -e task-clock --call-graph dwarf,1024 --switch-events &&
	merges a.data c.data d.data e.data &&
	perf evlist -g -i merged.data >events &&
	grep "{cpu-clock.*,page-faults.*}" events &&
	perf report -i merged.data --stdio >report.txt
'

test_expect_success RECORD 'clashing ids are renumbered, also inside samples' '
	merges d.data d.data c.data c.data
'

test_expect_success RECORD 'inputs and output may be pipes, and be filtered' '
	pd-cat --comm toy_1 a.data c.data >expected.data &&
	pd-cat --compress gzip a.data | pd-cat --comm toy_1 - c.data | pd-cat >actual.data &&
	inspect-capture same-samples expected.data actual.data
'

test_expect_success RECORD,NEWER_PERF 'recordings of different perfs merge' '
	"$PD_NEWER_PERF" record -q -e cpu-clock -g -o newer.data -- toy-jit fresh 2 30 &&
	pd-cat a.data newer.data >merged.data &&
	perf=$PD_NEWER_PERF && shows_union a.data newer.data
'

test_expect_success RECORD 'two attachments to a process that changed in between' '
	{ sh -c "while [ ! -e stop ]; do :; done; exec toy-jit fresh 1 30000" & } &&
	busy=$! &&
	test_when_finished "kill $busy" &&
	perf record -q -e cpu-clock -p $busy -o first.data -- await-cpu $busy 10 &&
	: >stop && eventually grep -q toy_0 /proc/$busy/comm &&
	perf record -q -e cpu-clock -p $busy -o second.data -- await-cpu $busy 10 &&
	merges first.data second.data
'

test_expect_success RECORD 'two builds at one path keep their own symbols' '
	for build in one three; do
		echo "void $build(void) { for (volatile long i = 0; i < 5000000 * sizeof(\"$build\" \"......\"); i++); }
			int main(void) { $build(); }" >app.c &&
		rm -f app && cc -Wl,--build-id -o app app.c &&
		perf record -q -e cpu-clock -o $build.data -- ./app &&
		perf buildid-cache -a app || return 1
	done &&
	merges one.data three.data &&
	grep -q " one+0x" actual && grep -q " three+0x" actual
'

perf record -q -e sched:sched_process_exit -o probe.data -- true 2>/dev/null && test_set_prereq TRACEPOINTS

test_expect_success TRACEPOINTS 'tracepoints of both inputs stay readable' '
	record exec -e sched:sched_process_exec && record exit -e sched:sched_process_exit &&
	merges exec.data a.data exit.data exec.data &&
	pd-cat exec.data | pd-cat - exit.data | cat >merged.data &&
	for_each_perf shows_union exec.data exit.data
'

# refuses WORDS: merges two made-up captures, the second changed by the Python on stdin.
refuses() {
	{
		cat <<-\EOF
			def make(name, clock=1, host="h", release="6.1", text=0x1000, comm="app", at=0x5000,
			         born=10**7, order="<", aux=False):
			    c = Capture(order)
			    c.event(clock=clock)
			    c.string_feature(3, host)
			    c.string_feature(4, release)
			    c.mmap(0, -1, text, 0x1000, "[kernel.kallsyms]_text", pgoff=text, misc=1)
			    c.comm(born, GONE, comm, is_exec=True)
			    c.mmap(born, GONE, at, 0x1000, "/bin/app")
			    c.sample(10**9, GONE, at)
			    c.records += [c.record(70, bytes(8))] * aux
			    c.save(name)
			make("first.data")
		EOF
		echo "make('second.data', $1)"
	} | python_with_capture &&
		test_expect_code 3 pd-cat first.data second.data -o refused.data 2>err &&
		grep "$2" err &&
		! test -e refused.data.partial
}

test_expect_success 'captures that cannot be reconciled get a message that says why' '
	refuses clock=None "clocks differ" &&
	refuses "host=\"other\"" "recorded on different machines (h and other); .* pd-profile adds up" &&
	refuses "release=\"6.2\"" "kernels differ (6.1 and 6.2)" &&
	refuses text=0x2000 "kernels lie at different addresses" &&
	refuses "order=\">\"" "kernels differ in byte order" &&
	refuses "comm=\"other\"" "pids clash: $GONE is app in one and other in the other" &&
	refuses born=10**8 "pids clash" &&
	refuses at=0x6000 "pids clash" &&
	refuses aux=True "AUX data" &&
	pd-cat first.data first.data >merged.data
'

test_expect_success 'a pid that clashes is found with many inputs in between' '
	python_with_capture <<-\EOF &&
	for number, (comm, start, end) in enumerate([("app", 0, 99), ("other", 50, 51)] +
	                                            [("app", i, i) for i in range(1, 40)]):
	    c = Capture()
	    c.event()
	    c.comm(0, GONE, comm)
	    c.sample(1000 + 10 * start, GONE, 0x5000)
	    c.sample(1001 + 10 * end, GONE, 0x5000)
	    c.save(f"many.{number}")
	EOF
	test_expect_code 3 pd-cat many.* -o refused.data 2>err &&
	grep "many.0 and many.1: their pids clash" err &&
	rm many.1 &&
	pd-cat many.* >merged.data
'

test_expect_success 'a damaged input gives 3, and all whole records of all inputs' '
	head -c -1 first.data >cut.data &&
	test_expect_code 3 pd-cat cut.data first.data >merged.data 2>err &&
	grep "cut.data: offset" err &&
	is "$(inspect-capture samples merged.data)" 1
'

test_done

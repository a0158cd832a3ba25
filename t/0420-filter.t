#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-cat's filters show what perf script's show"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# filters_alike OURS PERFS [OPTION...]: the two select the same lines of in.data, and not all.
filters_alike() {
	pd-cat --strict "$1" in.data >out.data &&
		inspect-capture keeps-rounds-of in.data out.data &&
		lines_of in.data "${@:2}" >expected && test -s expected &&
		lines_of out.data "${@:3}" >actual &&
		test_cmp expected actual &&
		test "$(inspect-capture samples out.data)" -lt "$(inspect-capture samples in.data)"
}

test_expect_success RECORD 'record a shell that forks, execs and renames' '
	cat >work.sh <<-\EOF &&
	toy-jit fresh 3 40 &
	(i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done) &
	echo $! >subshell.pid
	sha1sum "$(command -v perf)"
	wait
	EOF
	perf record -q -e cpu-clock -e page-faults -g --sample-cpu --no-buffering -o raw.data -- sh work.sh &&
	pd-inject-jit -i raw.data -o in.data &&
	subshell=$(cat subshell.pid) &&
	perf script -i in.data -G --ns -F time >times &&
	third=$(($(wc -l <times) / 3)) &&
	start=$(sed -n "${third}s/[ :]//gp" times) && stop=$(sed -n "$((2 * third))s/[ :]//gp" times)
'

test_expect_success RECORD '--pid and --tid keep what a forked process inherited, and no more' '
	for_each_perf filters_alike --tid="$subshell" --tid="$subshell" &&
	for_each_perf filters_alike --pid="1,$subshell" --pid="1,$subshell" &&
	inspect-capture mmaps out.data >mmaps &&
	grep libc mmaps &&
	! grep -E "toy-jit|jitted|sha1sum" mmaps
'

test_expect_success RECORD '--comm goes by the name at the time' '
	for_each_perf filters_alike --comm=toy_1,sha1sum --comms=toy_1,sha1sum &&
	grep -q "toy_1+0x" actual &&
	for_each_perf filters_alike --comm=sh --comms=sh
'

test_expect_success RECORD '--time takes both ends, open ends, several ranges and percentages' '
	for range in "$start,$stop" ",$start" "$stop," "$start,$start $stop,$stop" 10%/2 0%-10%,50%-75% 30%; do
		for_each_perf filters_alike --time="$range" --time="$range" --kallsyms /dev/null || return 1
	done
'

test_expect_success RECORD '--event takes a name with or without its modifiers' '
	perf=perf &&
	pd-cat --event page-faults in.data >out.data &&
	lines_of in.data | grep " page-faults[:u]*: " >expected &&
	lines_of out.data >actual &&
	test_cmp expected actual &&
	test_expect_code 2 pd-cat --event page in.data >out.data 2>err &&
	grep "cpu-clock.* page-faults" err
'

test_expect_success RECORD 'a pipe is filtered like a file' '
	pd-cat --pid "$subshell" in.data >expected.data &&
	pd-cat in.data | pd-cat --pid "$subshell" >actual.data &&
	inspect-capture same expected.data actual.data
'

test_expect_success RECORD 'running totals of a group give the same periods afterwards' '
	perf record -q -e "{cpu-clock,page-faults}:S" -o in.data -- toy-jit fresh 3 40 &&
	for_each_perf filters_alike --comm=toy_1 --comms=toy_1
'

test_expect_success 'set up CPUs, cgroups and deferred call chains' '
	python_with_capture <<-\EOF
	c.event(IP | TID | TIME | CPU | PERIOD | CALLCHAIN | CGROUP)
	c.features[7] = c.pack("II", 4, 4)
	for number, path in enumerate(["/", "/pod", "/pod/app", "/pod2"]):
	    c.side_band(19, c.pack("Q", number) + text(path), 0, 0)
	    c.comm(0, GONE + number, f"näme {number}")
	    c.sample(10 + number, GONE + number, 1, cpu=number, cgroup=number)
	c.save("in.data", "file")
	c.records.clear()
	for cookie in 1, 2:
	    c.sample(10 * cookie, GONE, 1, chain=[CONTEXT_USER_DEFERRED, cookie])
	    c.side_band(DEFERRED, c.pack("3Q", cookie, 1, 0x1000), 100 + cookie, GONE)
	c.save("deferred.data")
	c.events.clear()
	c.records.clear()
	c.event(IP)
	c.sample(1, GONE, 1)
	c.save("bare.data")
	EOF
'

kept_cpus() {
	pd-cat "$@" in.data >out.data &&
		python_with_capture <<-\EOF
			c = Capture.load("out.data")
			print(*(c.field(r, CPU, "I") for r in c.of_kind(SAMPLE)))
		EOF
}

test_expect_success PERF '--cpu takes lists and ranges' '
	for_each_perf filters_alike --cpu=0,2-3 --cpu=0,2-3
'

test_expect_success '--cgroup takes what is below it too; options combine' '
	is "$(kept_cpus --cgroup /pod)" "1 2" &&
	is "$(kept_cpus --cgroup /sys/fs/cgroup/pod/app/ --cgroup pod2)" "2 3" &&
	is "$(kept_cpus --cgroup / --cpu 0-2 --pid $((GONE + 2)),$((GONE + 3)))" 2
'

test_expect_success 'a list of names may be a file, however it was saved' '
	printf "\357\273\277näme 1\r\n\r\n näme 3 " >names.txt &&
	is "$(kept_cpus --comm file://names.txt)" "1 3" &&
	echo "näme 1" | iconv -f UTF-8 -t UTF-16 >names.txt &&
	test_expect_code 2 pd-cat --comm file://names.txt </dev/null 2>err &&
	grep "save it as UTF-8" err
'

test_expect_success 'a deferred call chain goes with its sample, whatever its own time' '
	pd-cat --time ,0.000000015 deferred.data >out.data &&
	python_with_capture <<-\EOF
	assert Capture.load("out.data").records == Capture.load("deferred.data").records[:2]
	EOF
'

test_expect_success "a guest's threads have the guest's names; switches keep theirs" '
	python_with_capture <<-\EOF &&
	host, guest = c.event(IDENTIFIER | IP | TID | TIME | CPU, [1]), c.event(IDENTIFIER | IP | TID | TIME | CPU, [2])
	c.name_events("cpu/event=1,period=2/", "guest")
	c.add(ID_INDEX, c.pack("7Q", 1, 2, 0, 0, 0, 99, 0))
	c.comm(1, GONE, "outer")
	c.side_band(COMM, c.pack("ii", GONE, GONE) + text("inner"), 1, GONE, misc=4, event=guest)
	for cpu, (event, mode) in enumerate([(host, 2), (host, 5), (guest, 5)]):
	    c.sample(2, GONE, 1, event=event, misc=mode, cpu=cpu)
	c.comm(1, GONE + 1, "switcher")
	c.side_band(14, b"", 3, GONE + 1)
	c.save("in.data", "file")
	EOF
	is "$(kept_cpus --comm outer) $(kept_cpus --comm :$GONE) $(kept_cpus --comm inner)" "0 1 2" &&
	is "$(kept_cpus --event cpu/event=1,period=2/)" "0 1" &&
	pd-cat --time ,1 in.data >out.data &&
	grep -q switcher out.data
'

test_expect_success 'where only samples have times, the other records keep their place' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME | CPU, flags=())
	for cpu, name in enumerate(["first", "second"]):
	    c.comm(0, GONE, name)
	    c.sample(cpu + 1, GONE, 1, cpu=cpu)
	c.save("in.data", "file")
	EOF
	is "$(kept_cpus --comm first)" 0 &&
	pd-cat --sort in.data >out.data &&
	test_cmp in.data out.data
'

test_expect_success 'what cannot be judged is refused, with the option to record with' '
	test_expect_code 2 pd-cat --cpu 0 bare.data >out.data 2>err &&
	grep -- --sample-cpu err &&
	test_expect_code 2 pd-cat --cgroup / bare.data >out.data 2>err &&
	grep -- --all-cgroups err &&
	for bad in --pid=x --pid= --cpu=3-1 --time=2,1 --time=1.0000000001 --time=60%/2 "--time=1, 2"; do
		test_expect_code 2 pd-cat "$bad" in.data >out.data || return 1
	done
'

test_expect_success 'an empty result is a warning' '
	test_expect_code 1 pd-cat --strict --comm nobody in.data >out.data 2>err &&
	grep "no sample meets it" err
'

test_expect_success 'a capture with no rounds is sorted in less memory than it takes' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME | RAW)
	with open("big.data", "wb") as out:
	    out.write(c.pipe_bytes())
	    for i in range(50000):
	        out.write(c.record(SAMPLE, c.pack("QiiQI", 1, GONE, GONE, 1 + i * 7919 % 50000, 4060) + bytes(4060)))
	EOF
	ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=0 \
		env time -f %M -o peak pd-cat --sort --pid $GONE big.data >out.data &&
	test "$(cat peak)" -lt 100000 &&
	inspect-capture is-sorted out.data &&
	is "$(inspect-capture samples out.data)" 50000
'

test_done

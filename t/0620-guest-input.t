#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-guest-merge on odd, large, streamed and damaged input"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/guests.sh
. "$lib/guests.sh"

# merges [OPTION...]: g.data, 1 µs behind, into h.data, as a file and as a stream.
merges() {
	pd-guest-merge "$@" --guest-data g.data,100,1000ns <h.data >merged.data 2>err &&
		pd-cat h.data | pd-guest-merge -q "$@" --guest-data g.data,100,1000ns | cat >merged.pipe &&
		inspect-capture same-samples merged.data merged.pipe &&
		inspect-capture keeps-rounds merged.data &&
		inspect-capture keeps-rounds merged.pipe
}

# vcpus_by_perf "VCPU...": those of the guest's samples.
vcpus_by_perf() {
	for merged in merged.data merged.pipe; do
		is "$(guest_lines $merged 100 tid | cut -d " " -f 1 | xargs)" "$1" || return 1
	done
}

vcpus_are() {
	for_each_perf vcpus_by_perf "$@"
}

# threads_are "[TID, ...]" [OPTION...]
threads_are() {
	expected=$1
	shift
	pd-guest-merge "$@" -i h.data --guest-data g.data,100,0ns --report r.json -o merged.data 2>err &&
		is "$(guest_value r.json "[v[\"tid\"] for v in vcpus]")" "$expected"
}

# host_named NAME...
host_named() {
	python_with_guests "$@" <<-\EOF
		h, g = host(sys.argv[1:]), guest()
		h.sample(1, 1, 0x1000), h.sample(SECOND, 1, 0x1000)
		g.sample(10, 5, 0x1000, cpu=0), g.sample(20, 5, 0x1000, cpu=1)
		h.save("h.data"), g.save("g.data")
	EOF
}

test_expect_success 'vCPU threads are known by the names that hypervisors give them' '
	host_named "CPU 1/KVM" "CPU 0/TCG" "CPU 2x" worker && threads_are "[102, 101]" --strict &&
	host_named fc_api "fc_vcpu 0" "fc_vcpu 1" && threads_are "[102, 103]" --strict &&
	host_named vcpu0 vcpu1 vcpu99999 && threads_are "[101, 102]" --strict
'

test_expect_success '--vcpu names them, and overrules a name' '
	host_named qemu qemu && threads_are "[102, 101]" --strict --vcpu 100:0=102 --vcpu=100:1=101 &&
	host_named vcpu0 vcpu1 && threads_are "[101, 7]" --strict --vcpu 100:1=7
'

test_expect_success 'a missing or doubled name is a warning' '
	host_named vcpu0 && threads_are "[101]" &&
	grep "no thread is known for vCPU 1, .*; name it with --vcpu 100:1=TID" err &&
	host_named vcpu0 vcpu1 vcpu0 && threads_are "[101, 102]" &&
	grep "threads 101 and 103 both have its name" err
'

test_expect_success 'a pid with no vCPUs is refused, with those that have some' '
	test_expect_code 2 pd-guest-merge -i h.data --guest-data g.data,99,0 -o refused.data 2>err &&
	grep "no vCPU thread in process 99; these processes have some: 100;.*--vcpu" err &&
	! test -e refused.data.partial &&
	pd-cat --format=pipe h.data >h.pipe &&
	test_expect_code 2 pd-guest-merge --guest-data g.data,99,0 < <(cat h.pipe) >out &&
	test_must_be_empty out
'

# misuse WORDS OPTION...
misuse() {
	words=$1
	shift
	test_expect_code 2 pd-guest-merge "$@" <h.data >out 2>err && grep -e "$words" err
}

test_expect_success 'wrong usage says what is wrong' '
	for value in g.data g.data, ,100 g.data,0 g.data,x g.data,4294967396; do
		misuse "is not PATH,PID" --guest-data $value || return 1
	done &&
	for value in "" ns 5ms 1.5 99999999999999999999; do
		misuse "is not an offset" --guest-data "g.data,100,$value" || return 1
	done &&
	for value in "" 0 0.0 -1 1.2.3 1e 1e99 1,2 nan; do
		misuse "is not a scale" --guest-data "g.data,100,5,$value" || return 1
	done &&
	misuse "goes with an offset in cycles" --guest-data g.data,100,5ns,2 &&
	misuse "named twice" --guest-data g.data,100 --guest-data g.data,100 &&
	misuse "only once" --guest-data -,100 &&
	misuse "is not PID:N=TID" --vcpu 100=5 &&
	misuse "is not PID:N=TID" --vcpu 100:4096=5 &&
	misuse "repeats" --vcpu 100:0=5 --vcpu 100:0=6 &&
	misuse "no --guest-data has the pid 7" --guest-data g.data,100 --vcpu 7:0=5 &&
	misuse "overwrite the input" --guest-data g.data,100 --report g.data
'

test_expect_success 'with no guest, the host is copied, and a message says so' '
	python_with_capture <<-\EOF &&
	c.event()
	c.sample(1, 1, 0x1000)
	c.save("alone.data")
	EOF
	pd-guest-merge <alone.data >out.data 2>err && grep "no --guest-data" err &&
	pd-cat <alone.data >copy.data && cmp copy.data out.data
'

test_expect_success 'a guest that is missing, is no capture, or has another byte order is refused' '
	test_expect_code 4 pd-guest-merge --guest-data missing.data,100 <h.data >out 2>err &&
	grep "missing.data: No such file" err &&
	echo "not a capture at all" >text &&
	test_expect_code 3 pd-guest-merge --guest-data text,100 <h.data >out 2>err &&
	grep "text: .*not a perf.data" err &&
	echo "guest(\">\").save(\"big.data\")" | python_with_guests &&
	test_expect_code 3 pd-guest-merge --guest-data big.data,100 <h.data >out 2>err &&
	grep "big.data: its byte order" err
'

test_expect_success 'damage to a guest or the host gives 3, and loses no whole record' '
	head -c -1 g.data >cut-guest.data &&
	test_expect_code 3 pd-guest-merge -i h.data --guest-data cut-guest.data,100,0ns -o saved.data 2>err &&
	grep "cut-guest.data: offset 0x" err &&
	is "$(inspect-capture samples saved.data.partial)" 3 &&
	head -c -1 h.data >cut-host.data &&
	test_expect_code 3 pd-guest-merge --guest-data g.data,100,0ns <cut-host.data >saved.data 2>err &&
	grep "stdin: offset 0x" err &&
	is "$(inspect-capture samples saved.data)" 3 &&
	head -c -1 h.data | test_expect_code 3 pd-guest-merge --guest-data cut-guest.data,100,0ns >saved.data &&
	is "$(inspect-capture samples saved.data)" 2 &&
	head -c 170 h.data | test_expect_code 3 pd-guest-merge --guest-data g.data,100,0ns >saved.data 2>err &&
	grep "damaged: stdin: offset 0x" err && grep "no vCPU thread" err &&
	test_expect_code 4 pd-guest-merge -i h.data --guest-data g.data,100,0ns -o /dev/full
'

test_expect_success 'any cut or changed byte ends in a status, not a crash' '
	python_with_guests <<-\EOF
	h, g = busy_pair(SECOND, periods=2)
	h.time_conv(31, 878170597, 5), g.time_conv(31, 878170597, 5)
	g.index({1: 0}), g.fork(9, 6, 5), g.build_id_entry("/app", "ab" * 20), g.round()
	chance = random.Random(1)
	for run in range(300):
	    inputs = [bytearray(c.pipe_bytes() if run & 1 else c.file_bytes()) for c in (h, g)]
	    victim = inputs[run >> 1 & 1]
	    for _ in range(3):
	        victim[chance.randrange(len(victim))] = chance.choice((0, 1, 64, 128, 255))
	    del victim[chance.randrange(4 * len(victim)):]
	    open("fuzzed.data", "wb").write(inputs[1])
	    offset = chance.choice(("", ",5", ",5ns"))
	    done = subprocess.run(["pd-guest-merge", f"--guest-data=fuzzed.data,{VM}{offset}"],
	                          input=inputs[0], capture_output=True)
	    assert done.returncode in (0, 2, 3), (run, done.stderr.decode())
	EOF
'

test_expect_success PERF 'neither side needs ids, FINISHED_INIT or rounds, in either byte order' '
	for order in "<" ">"; do
		python_with_guests "$order" <<-\EOF &&
		h = host(order=sys.argv[1], sample_type=IP | TID | TIME, ids=())
		g = guest(sys.argv[1], IP | TID | TIME | CPU, ids=())
		h.sample(1, 1, 0x1000), h.sample(SECOND, 1, 0x1000)
		g.sample(20, 5, 0x1000, cpu=0), g.sample(10, 5, 0x1000, cpu=1)
		h.save("h.data"), g.save("g.data")
		EOF
		merges --strict &&
		python_with_guests <<-\EOF || return 1
		c = Merged.load("merged.data")
		assert [c.kind(r) for r in c.records[2:5]] == [ID_INDEX, COMM, SAMPLE]
		assert [(c.time(r), origin) for r, origin in c.with_origins() if c.kind(r) == SAMPLE] == [
		    (1, (0, 0, 0)), (SECOND, (0, 0, 0)), (1010, (VM, 1, 102)), (1020, (VM, 0, 101))]
		EOF
		test "$order" = ">" || vcpus_are "001 000" || return 1
	done
'

test_expect_success PERF 'a sample that does not tell its vCPU shows -1, unless there is only one' '
	for cpus in 0,1:-01 1,1:001; do
		python_with_guests "${cpus%:*}" <<-\EOF &&
		g = guest(sample_type=IP | TID | TIME, ids=(1, 2))
		g.index(dict(zip((1, 2), eval(sys.argv[1]))))
		g.sample(10, 5, 0x1000)
		host().save("h.data"), g.save("g.data")
		EOF
		merges && vcpus_are "${cpus#*:}" || return 1
	done
'

test_expect_success PERF 'an index of more than 1,364 ids is split' '
	python_with_guests <<-\EOF &&
	ids = range(1, 3001)
	g = guest(ids=ids)
	g.index({n: n % 2 for n in ids[:2000]}), g.index({n: n % 2 for n in ids[2000:]})
	for n in 1, 1364, 1365, 2728, 2729, 3000:
	    g.sample(n, 5, 0x1000, event=Event(g.events[0].attr, [n], "<"), cpu=n % 2)
	host().save("h.data"), g.save("g.data")
	EOF
	merges && vcpus_are "001 000 001 000 001 000" &&
	python_with_guests <<-\EOF
	c = Merged.load("merged.data")
	assert [len(c.announced(r)) for r in c.of_kind(ID_INDEX)] == [1364, 1364, 272]
	EOF
'

test_expect_success 'ids, times and modes inside records are rewritten' '
	python_with_guests <<-\EOF &&
	g = guest(sample_type=FULL | ID | STREAM_ID | CALLCHAIN, ids=(1, 2))
	g.index({1: 0, 2: 1})
	g.fork(10, 6, 5), g.exit(20, 6)
	g.side_band(LOST, g.pack("QQ", 2, 3), 30, 5)
	g.side_band(THROTTLE, g.pack("3Q", 40, 2, 77), 40, 5)
	g.sample(50, 5, 0x1000, [0x2000]), g.sample(60, 5, 0x1000, misc=1 | 0x4000)
	g.add(EVENT_UPDATE, g.pack("QQ", 0, 2) + text("msec"))
	host().save("h.data"), g.save("g.data")
	EOF
	merges &&
	python_with_guests <<-\EOF
	c = Merged.load("merged.data")
	one, two = c.events[1].ids
	comm, fork, end, lost, throttle, user, kernel = c.of_machine(VM)
	assert not {one, two} & {1, 2}
	assert [c.unpack("H", r, 4)[0] for r in (comm, user, kernel)] == [4, 5, 0x4004]
	assert c.unpack("Q", fork, 24) + c.unpack("Q", end, 24) == (1010, 1020)
	assert c.unpack("QQ", lost, 8) == (two, 3) and c.unpack("3Q", throttle, 8) == (1040, two, one)
	assert {c.field(r, f) for r in (fork, user) for f in (ID, STREAM_ID, IDENTIFIER)} == {one}
	assert user.endswith(c.pack("4Q", 3, CONTEXT_USER, 0x1000, 0x2000))
	assert c.unpack("QQ", c.of_kind(EVENT_UPDATE)[0], 8) == (0, two)
	EOF
'

reports() {
	"$perf" report -i merged.data --stdio >report.txt && grep app report.txt
}

test_expect_success PERF 'what perf cannot take from a guest is left out, with a warning' '
	python_with_guests <<-\EOF &&
	g = guest(sample_type=FULL | CGROUP)
	g.side_band(CGROUP_RECORD, g.pack("Q", 9) + text("/service"), 5, 5)
	g.sample(10, 5, 0x1000, cgroup=9), g.sample(20, 5, 0x1000, misc=5)
	g.auxtrace(bytes(16)), g.add(200, bytes(8))
	host().save("h.data"), g.save("g.data")
	EOF
	merges && vcpus_are 000 && for_each_perf reports &&
	for why in "hardware trace" cgroups "own guests" "which machine"; do
		grep "1 records are left out: .*$why" err || return 1
	done
'

test_expect_success '--sideband-only keeps kernel symbols only if they are not BPF programs' '
	python_with_guests <<-\EOF &&
	g = guest()
	for kind in 1, 2:
	    g.side_band(KSYMBOL, g.pack("QIHH", 0x1000, 16, kind, 0) + text("code"), kind, 5)
	g.side_band(THROTTLE, bytes(24), 3, 5), g.sample(4, 5, 0x1000)
	g.save("g.data")
	EOF
	pd-guest-merge --sideband-only --guest-data g.data,100,0ns <h.data >merged.data &&
	python_with_guests <<-\EOF
	c = Merged.load("merged.data")
	assert [(c.kind(r), c.time(r)) for r in c.of_machine(VM)] == [(COMM, 0), (KSYMBOL, 2)]
	EOF
'

traces_are() {
	for merged in merged.data merged.pipe; do
		is "$(lines_of $merged -F trace | xargs)" "$1" || return 1
	done
}

test_expect_success PERF 'a tracepoint id that means something else on the host is renumbered' '
	python_with_guests <<-\EOF &&
	for c, name, field, value in (host(), "h", "outer", 1), (guest(), "g", "inner", 2):
	    event = c.events[0]
	    event.attr = c.pack("IIQQQ", 2, 128, 300, 1, FULL | RAW) + event.attr[32:]
	    event.sample_type |= RAW
	    c.tracing_data(300, field, field), c.name_events(f"toy:{field}")
	    c.sample(value, 5, 0x1000)
	    c.records[-1] = c.records[-1].replace(b"raw!", c.pack("HH", 300, value))
	    c.save(f"{name}.data", "file")
	EOF
	merges && for_each_perf traces_are "outer=1 inner=2" &&
	python_with_guests <<-\EOF
	c = Merged.load("merged.data")
	assert c.of_machine(VM, SAMPLE)[0].endswith(c.pack("HH", 301, 2))
	EOF
'

events_are() {
	"$perf" evlist -i merged.data >events && is "$(sed "s/:.*//" events | xargs)" "$1"
}

test_expect_success PERF 'a host may have a nameless event, in a slot larger than its attr' '
	python_with_guests <<-\EOF &&
	h, g = host(), guest(config=2)
	h.events[0].attr = h.pack("II", 1, 120) + h.events[0].attr[8:]
	g.name_events("faults"), g.sample(10, 5, 0x1000)
	h.save("h.data", "file"), g.save("g.data", "file")
	EOF
	merges && vcpus_are 000 && for_each_perf events_are "cpu-clock page-faults" &&
	grep "its events lose their recorded names" err
'

test_expect_success PERF 'a stream may name its vCPUs, events and build ids late' '
	python_with_guests <<-\EOF &&
	h, g = host([], sample_type=IP | TID | TIME | ID), guest()
	h.add(FINISHED_INIT), h.sample(1, 1, 0x1000), h.round()
	h.comm(2, VM, "vcpu0", tid=101), h.round(), h.comm(3, VM, "vcpu1", tid=102)
	late = h.event(IP | TID | TIME | ID, ids=(2,), config=2)
	h.records.append(h.attr_record(h.events.pop()))
	h.add(BUILD_ID, h.pack("i", -1) + b"x" * 24 + text("/late", 4 + 8)[:12], misc=2)
	h.sample(SECOND, 1, 0x1000, event=late), h.round(2)
	g.sample(10, 5, 0x1000, cpu=0), g.sample(20, 5, 0x1000, cpu=1)
	h.save("h.data"), g.save("g.data")
	EOF
	merges --strict && vcpus_are "000 001" &&
	pd-cat h.data | pd-guest-merge --guest-data g.data,100,1000ns >streamed.data &&
	python_with_guests <<-\EOF
	for c in map(Merged.load, ("merged.data", "merged.pipe", "streamed.data")):
	    assert [origin[2] for r, origin in c.with_origins() if c.kind(r) == SAMPLE] == [0, 0, 101, 102]
	    assert c.event_of(c.of_machine(0, SAMPLE)[1]).ids == [2]
	    assert [entry[2] for entry in c.build_ids()] == [b"/late"]
	EOF
'

test_expect_success 'with a known offset, records come out while the host is still open' '
	python_with_guests <<-\EOF
	import signal
	signal.alarm(60)
	h, g = host(), guest()
	h.sample(100, 1, 0x1000), h.round(), h.sample(300, 1, 0x1000), h.round()
	g.sample(50, 5, 0x600D), g.sample(200, 5, 0xBAD)
	h.wall_clock(7), g.wall_clock(7), g.save("g.data")
	for offset in ",0ns", "":
	    tool = subprocess.Popen(["pd-guest-merge", f"--guest-data=g.data,{VM}{offset}"], bufsize=0,
	                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
	    tool.stdin.write(h.pipe_bytes())
	    early = b""
	    while early.count(h.record(ROUND)) < 2:
	        early += tool.stdout.read(4096)
	    assert h.pack("Qi", 0x600D, 5) in early and h.pack("Qi", 0xBAD, 5) not in early
	    assert h.pack("Qi", 0xBAD, 5) in tool.communicate()[0] and tool.returncode == 0
	EOF
'

test_expect_success 'a guest that outlasts the host, and outgrows memory, gets rounds that are true' '
	python_with_guests <<-\EOF &&
	h, g = host(), guest(sample_type=FULL | CALLCHAIN)
	h.sample(10**4, 1, 0x1000), h.round(), h.sample(10**6, 1, 0x1000), h.round()
	for n in range(20000):
	    g.sample(100 * (n ^ 1023) + 1, 5, 0x1000, range(100))
	h.save("h.data"), g.save("g.data")
	EOF
	merges &&
	python_with_guests <<-\EOF
	c = Merged.load("merged.data")
	assert c.times() == sorted(100 * (n ^ 1023) + 1001 for n in range(20000))
	assert len(c.of_kind(ROUND)) > 20
	EOF
'

test_expect_success 'memory does not follow the length of the captures' '
	python_with_guests <<-\EOF &&
	h, g = busy_pair(SECOND)
	g.records[1:] = [g.record(SAMPLE, sample[8:] + bytes(60000), 2) for sample in g.records[1:]]
	h.sample(101 * SECOND, 1, 0x1000)
	h.records[-1:] = [h.record(SAMPLE, h.records[-1][8:] + bytes(60000), 2)] * 1600
	h.save("h.data"), g.save("g.data")
	EOF
	pd-cat h.data | ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=0 \
		env time -f %M -o peak pd-guest-merge --strict --guest-data g.data,100 --report r.json >/dev/null &&
	test "$(cat peak)" -lt 80000 &&
	is "$(report_value r.json "output[\"samples\"], output[\"bytes\"] > 190e6")" "(3200, True)"
'

test_expect_success CORPUS 'every public capture keeps its samples, as a host and as a guest' '
	python_with_guests <<-\EOF
	import csv, json
	corpus = os.environ["PD_CORPUS"]
	def samples(command, *options):
	    done = subprocess.run([command, "-q", "--report=r.json", "-o/dev/null", *options])
	    return done.returncode, json.load(open("r.json")).get("output", {}).get("samples")
	for order in "<>":
	    host(order=order).save(f"host{order}"), guest(order).save(f"guest{order}")
	for name, *_ in list(csv.reader(open(f"{corpus}/MANIFEST.tsv"), delimiter="\t"))[1:]:
	    path = f"{corpus}/{name}"
	    expected = samples("pd-cat", path)
	    assert expected[0] != 4, path
	    for inputs in (lambda order: (path, f"guest{order}")), (lambda order: (f"host{order}", path)):
	        assert expected in (samples("pd-guest-merge", f"-i{h}", f"--guest-data={g},{VM},0ns",
	                                    f"--vcpu={VM}:0=101") for h, g in map(inputs, "<>")), path
	EOF
'

test_done

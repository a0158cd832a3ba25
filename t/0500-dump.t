#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-dump's text and JSON, on made-up streams"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# json FILE EXPRESSION [OPTION...]: evaluates it with `all` the objects, and each type's in a list.
json() {
	capture=$1 expression=$2
	shift 2
	pd-dump --json -i "$capture" "$@" >out.json && check-json <out.json >/dev/null &&
		python3 -c 'import collections, json, sys
names = collections.defaultdict(list, all=[json.loads(line) for line in open("out.json")], len=len)
for record in names["all"]: names[record["type"]].append(record)
print(*eval(f"({sys.argv[1]},)", dict(names)))' "$expression"
}

cat >every.py <<'EOF'
c = Capture(sys.argv[1])
c.event(IP | TID | TIME | CPU | IDENTIFIER, [7])
full = c.event(2**24 - 1 - READ, [8], config=1)
c.name_events("cpu-clock", "task-clock:u")
c.string_feature(6, "x86_64")
c.features[7] = c.pack("II", 4, 4)
c.add(79, c.pack("5Q2B6x", 31, 5, 2**64 - 9, 0, 255, 1, 0))
c.add(ID_INDEX, c.pack("Q2Q2q", 1, 7, 0, 3, -1))
c.add(73, c.pack("QQ16sQ16s", 2, 10, b"ten", 11, b"eleven"))
c.add(74, c.pack("HH4h4x", 0, 4, 0, 1, 2, 5))
c.add(74, c.pack("HHH4xQ6x", 1, 1, 8, 0b1101))
c.add(74, c.pack("HBxHH", 2, 0, 1, 3))
c.add(EVENT_UPDATE, c.pack("QQd", 1, 7, 0.5))
c.add(75, c.pack("3Q", 1, 1, 100))
c.add(76, c.pack("QII3Q", 7, 0, 0, 1, 2, 3))
c.add(77, c.pack("QQ", 1, 99))
c.add(82)
side = lambda kind, body, time, **rest: c.side_band(kind, body, time, 10, **rest)
c.comm(10, 10, "app", is_exec=True)
c.mmap(11, 10, 0x1000, 0x1000, "/bin/app", inode=(8, 1, 77))
c.mmap(12, 10, 0x3000, 0x1000, "/lib/x.so", build_id="ab" * 20)
side(MMAP, c.pack("ii3Q", 10, 10, 0x5000, 0x1000, 0) + text("/lib/y.so"), 13, misc=2)
c.fork(14, 11, 10)
c.sample(30, 11, 0x1010, event=full, callers=[0x3000], branch=(0x1001, 0x1002), cpu=1)
c.sample(20, 10, 0x3010)
c.round()
side(2, c.pack("QQ", 7, 5), 31)
side(13, c.pack("Q", 3), 32)
side(5, c.pack("3Q", 33, 7, 7), 33)
side(6, c.pack("3Q", 34, 7, 7), 34)
side(11, c.pack("3Q", 16, 32, 5), 35)
side(12, c.pack("ii", 10, 10), 36)
side(14, b"", 37, misc=0x6000)
side(15, c.pack("ii", 12, 13), 38)
side(16, c.pack("iiQ", 10, 10, 7) + c.pack("QQ", 4, 0xf0000001) * 7, 39)
side(17, c.pack("QIHH", 0xffffffffc0000000, 64, 1, 0) + text("bpf_prog_1"), 40)
side(18, c.pack("HHI", 2, 0, 9) + b"tagtagta", 41)
side(19, c.pack("Q", 1) + text("/slice"), 42)
side(21, c.pack("Q", 16), 43)
side(8, c.pack("iiQ", 10, 10, 123), 44)
c.exit(45, 11)
c.round()
c.save("known.data", sys.argv[2])
side(20, padded(c.pack("QHH", 0xffffffff81000000, 1, 2) + b"\x90\xcc\xcc"), 46)
side(DEFERRED, c.pack("3Q", 9, 1, 0x1000), 47)
c.add(70, c.pack("IIQ", 0, 0, 6))
c.auxtrace(b"payload!")
c.add(72, c.pack("6IQQ64sII", 1, 8, 0, 10, 10, 2, 0x1000, 48, b"Lost trace data", 106, 1))
c.add(84, c.pack("512sQ64s256s", b"prog", 1, b"version", b"1.2"))
c.add(85, c.pack("QIH2x6I3Q", 49, 1, 17, *range(9)))
c.add(86, c.pack("QIHH45I4x", 49, 1, 17, 2, *range(45)))
c.add(BUILD_ID, c.pack("i", -1) + bytes(range(20)) + bytes(4) + b"/bin/z\0".ljust(12, b"\0"), 2)
c.add(EVENT_TYPE, c.pack("Q", 5) + text("old", 64))
c.add(40001, b"whatever")
c.save("every.data", sys.argv[2])
EOF

is_as_perfs() {
	"$PD_NEWER_PERF" report -D -i known.data >perf.txt &&
		sed -n "s/: unhandled!$//; /PERF_RECORD_/p" perf.txt >expected &&
		pd-dump -i known.data >ours.txt && grep PERF_RECORD_ ours.txt >actual &&
		test_cmp expected actual
}

test_expect_success NEWER_PERF 'the record lines are those of the newest perf' '
	python_with_capture "<" file <every.py && is_as_perfs &&
	grep -v "^#\|^$\|unhandled!$\|PERF_RECORD_\|SAMPLE events\|^\.\.\. [a-z]*_*[a-z]* *[0-9]*$" perf.txt >details &&
	test "$(wc -l <details)" -gt 200 &&
	! grep -Fxvf ours.txt details
'

for order in "<" ">"; do
	for mode in file pipe; do
		test_expect_success "every type of record is decoded: $mode mode, byte order $order" '
			python_with_capture "$order" $mode <every.py &&
			pd-dump --no-hex -i every.data >text &&
			is "$(grep -c "unhandled\|malformed" text)" 1 &&
			is "$(json every.data "len({r[\"type\"] for r in all})")" 43 &&
			is "$(json every.data "*[r[\"cpus\"] for r in CPU_MAP]")" "[0, 1, 2, 5] [0, 2, 3] [1, 2, 3]" &&
			is "$(json every.data "THREAD_MAP[0][\"threads\"][1][\"comm\"], TIME_CONV[0][\"time_zero\"],
				AUXTRACE_ERROR[0][\"message\"], SCHEDSTAT_DOMAIN[0][\"counters\"][44],
				BPF_METADATA[0][\"entries\"][0][\"value\"], UNKNOWN[0][\"type_id\"]" 2>&1)" \
				"eleven -9 Lost trace data 44 1.2 40001" &&
			is "$(json every.data "*map(SAMPLE[1].get, \"event time pid cpu ip comm dso weight raw\".split())")" \
				"task-clock:u 30 11 1 0x1010 app /bin/app 42 72617721" &&
			is "$(json every.data "SAMPLE[1][\"branches\"][0][\"to\"], SAMPLE[1][\"regs_user\"][\"CX\"],
				SAMPLE[1][\"callchain\"][2], ATTR[1][\"attr\"][\"sample_id_all\"], ATTR[1][\"ids\"]")" \
				"0x1002 0x3 0x3000 1 [8]"
		'
	done
done

test_expect_success 'an offset in JSON is where the record is' '
	at=$(json every.data "UNKNOWN[0][\"offset\"]") &&
	is "$(tail -c +$((at + 9)) every.data)" whatever
'

test_expect_success '--unsorted, --type and --event' '
	is "$(json every.data "*[r[\"time\"] for r in all]" --type sample,PERF_RECORD_EXIT)" "20 30 45" &&
	is "$(json every.data "*[r[\"time\"] for r in all]" --type 9 --unsorted)" "30 20" &&
	for name in task-clock task-clock:u 1; do
		is "$(json every.data "*[r[\"time\"] for r in SAMPLE]" --event $name)" 30 || return 1
	done &&
	test_expect_code 2 pd-dump --type SAMPEL 2>err && grep SAMPEL err &&
	test_expect_code 2 pd-dump --event cycles -i every.data >text 2>err &&
	grep "the capture has cpu-clock, task-clock:u" err
'

test_expect_success RECORD 'a wrong --event is refused at once for a file, and --tee still passes it on' '
	perf record -q -N -e cpu-clock:u -o named.data -- toy-jit fresh 1 20 &&
	test_expect_code 2 pd-dump --json --event cycles -i named.data >text 2>err &&
	grep "the capture has cpu-clock:u" err && test_must_be_empty text &&
	test_expect_code 2 pd-dump --tee text --event cycles -i named.data >passed.data &&
	is "$(inspect-capture samples passed.data)" "$(inspect-capture samples named.data)"
'

test_expect_success '--header and --stats' '
	pd-dump --header -i every.data >text &&
	grep "^# arch : x86_64" text && grep "^# attr : name = task-clock:u" text && ! grep PERF_RECORD text &&
	is "$(json every.data "*[r[\"feature\"] for r in FEATURE]" --header)" "BUILD_ID ARCH NRCPUS EVENT_DESC" &&
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME)
	for time in 10, 20, 5:
	    c.sample(time, 1, 1)
	    c.round()
	c.side_band(2, c.pack("QQ", 0, 5), 30, 1)
	c.side_band(13, c.pack("Q", 3), 30, 1)
	c.save("stats.data")
	EOF
	is "$(json stats.data "*map(STATS[0].get, \"samples lost_records lost_samples out_of_order time_span\".split()),
		*STATS[0][\"types\"][1].values(), STATS[0][\"events\"][0][\"period\"]" --stats)" "3 5 3 1 25 SAMPLE 3 96 3000" &&
	pd-dump --stats -i stats.data | grep "^ *3  *96  cpu-clock, lost 3"
'

test_expect_success '--tee passes the capture on, and refuses to mix the two' '
	pd-dump --tee teed <every.data | cat >copy.data &&
	test_cmp every.data copy.data &&
	pd-dump <every.data >text && test_cmp text teed &&
	test_expect_code 2 pd-dump --tee - <every.data >out &&
	test_expect_code 2 pd-dump --tee every.data -i every.data >out &&
	test_expect_code 4 pd-dump --tee /dev/full <every.data -o whole.data &&
	inspect-capture same-samples every.data whole.data
'

test_expect_success 'a live stream is shown as it comes' '
	python_with_capture <<-\EOF
	c.event()
	c.comm(1, 1, "first")
	c.round(2)
	tool = subprocess.Popen(["timeout", "30", "pd-dump", "--json", "--type", "COMM"], stdin=-1, stdout=-1, bufsize=0)
	tool.stdin.write(c.pipe_bytes())
	assert b"first" in tool.stdout.readline()
	tool.stdin.close()
	assert tool.wait() == 0
	EOF
'

test_expect_success 'all before a cut is printed, then the error; a malformed record is shown as such' '
	head -c -4 every.data >cut.data &&
	test_expect_code 3 pd-dump -i cut.data >text 2>err &&
	grep "RECORD_CALLCHAIN_DEFERRED" text && grep "RECORD_EVENT_TYPE" text && grep "offset 0x" err &&
	python_with_capture <<-\EOF &&
	c.event()
	c.sample(1, 1, 1)
	c.records[0] = c.records[0][:40] + c.pack("Q", 99) + c.records[0][48:]
	c.sample(2, 1, 1)
	c.save("malformed.data")
	EOF
	test_expect_code 3 pd-dump --json -i malformed.data >text 2>err &&
	is "$(check-json <text) $(grep -c malformed text)" "2 1" &&
	grep "offset 0x98: SAMPLE" err
'

test_expect_success 'names stay text in all three forms' '
	python_with_capture <<-\EOF &&
	name = os.fsdecode(b"a\"\n\x1b[2J;\xff\xc2\x9b\xc3\xa9\\")
	c.event()
	c.name_events(name)
	c.string_feature(3, name)
	c.comm(1, 1, name)
	c.mmap(2, 1, 0x1000, 0x1000, "/" + name)
	c.side_band(17, c.pack("QIHH", 2**63, 64, 1, 0) + text(name), 3, 1)
	c.sample(4, 1, 2**63, misc=1, chain=[2**64 - 128, 2**63, CONTEXT_USER, 0x1000])
	c.save("names.data")
	EOF
	for options in --symbols --header --stats --folded "--json --symbols"; do
		# shellcheck disable=SC2086
		pd-dump $options -i names.data >text 2>err &&
		python3 -c "assert all(line.isprintable() for line in (open(\"text\").read() + open(\"err\").read()).split(\"\n\"))" ||
			return 1
	done &&
	escaped="a\"\\x0a\\x1b[2J\\x3b\\xff\\xc2\\x9bé\\" &&
	is "$(pd-dump -q --folded -i names.data)" "$escaped;[unknown];$escaped 1" &&
	is "$(json names.data "SAMPLE[0][\"comm\"].encode().hex()")" 61220a1b5b324a3b5c786666c29bc3a95c
'

test_expect_success 'a quote is escaped wherever it is, in a name of any length' '
	python_with_capture <<-\EOF &&
	c = Capture()
	c.event(IP | TID | TIME, [1])
	for length in range(50):
	    for at in range(length + 1):
	        c.mmap(1, 1, 0x1000, 0x1000, "a" * at + chr(34) + "b" * (length - at))
	c.save("quotes.data")
	EOF
	is "$(json quotes.data "len({record[\"filename\"] for record in MMAP2})")" 1275
'

perf record -q -e sched:sched_process_exec -o - -- true >/dev/null 2>&1 && test_set_prereq TRACEPOINTS

# In a pid namespace, the sample's own pid is not the one in its fields.
test_expect_success TRACEPOINTS 'a tracepoint has named fields' '
	perf record -q -e sched:sched_process_exec -o - -- sh -c "exec /bin/true" >tracepoint.data &&
	is "$(json tracepoint.data "SAMPLE[-1][\"fields\"][\"filename\"], 0 < SAMPLE[-1][\"fields\"][\"pid\"] == SAMPLE[-1][\"fields\"][\"common_pid\"]")" \
		"/bin/true True"
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="Off-CPU samples, late attrs, many ids, large payloads and repeated options"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

folded() {
	pd-dump --strict --folded --weight period "$@" | sort | tr "\n" "|"
}

test_expect_success 'set up off-CPU samples in the forms of perf 6.1 and of 6.15' '
	echo "void blocked(void) {} void caller(void) { blocked(); } int main() { caller(); }" >app.c &&
	cc -no-pie -Wl,--build-id -o app app.c &&
	python_with_capture "$(build_id_of app)" $(nm app | sed -n "s/ T \(blocked\|caller\)$//p") <<-\EOF
	blocked, caller = (int(address, 16) for address in sys.argv[2:])
	chain, MADE_UP = [CONTEXT_USER, blocked + 1, caller + 5], 2**64 - 2**32

	def sample(time, ids, period, misc):
	    if is_new:
	        raw = c.pack("2I6Q", *ids, period, 3, *chain, 7) + bytes(4)
	        body = c.pack("6QI", 1, 0, 0, time, 0, 0, len(raw)) + raw + c.pack("Q", 0)
	    else:
	        body = c.pack("2Q2I8Q", 1, chain[1], *sorted(ids), time, 0, period, 3, *chain, 7)
	    c.add(SAMPLE, body, misc if is_new else 2)

	for is_new in False, True:
	    c = Capture()
	    c.event(IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CGROUP | (RAW if is_new else CALLCHAIN), [1], config=10)
	    c.name_events("offcpu-time")
	    c.features[21] = bytes(16)
	    c.side_band(19, c.pack("Q", 7) + text("/pod"), 0, 0)
	    c.comm(1, GONE, "app")
	    c.mmap(2, GONE, 0x400000, 0x4000, os.path.abspath("app"), build_id=sys.argv[1])
	    c.fork(3, GONE, GONE, tid=GONE + 1)
	    c.comm(4, GONE, "worker", tid=GONE + 1)
	    c.exit(5, GONE)
	    c.exit(6, GONE, GONE + 1)
	    for i in range(1100):
	        c.exit(10 + i, GONE + 2 + i)
	    c.round(3)
	    sample(MADE_UP, (GONE, GONE), 500, 2)
	    sample(MADE_UP + 1, (GONE, GONE + 1), 30, 2)
	    c.save(f"summed-{is_new:d}", "file")
	    del c.records[5:]
	    sample(5, (GONE + 1, GONE), 9000, 1)
	    sample(MADE_UP, (GONE, GONE), 500, 2)
	    c.save(f"direct-{is_new:d}", "file")
	EOF
'

test_expect_success 'off-CPU sums have their stacks and periods, long after their process has gone' '
	for capture in summed-0 summed-1; do
		is "$(folded -i $capture)" "app;caller;blocked 500|worker;caller;blocked 30|" &&
		is "$(pd-cat $capture | folded)" "app;caller;blocked 500|worker;caller;blocked 30|" &&
		is "$(pd-cat --tid $((GONE + 1)) --cgroup /pod $capture | folded)" "worker;caller;blocked 30|" &&
		is "$(pd-cat --comm app $capture | folded)" "app;caller;blocked 500|" &&
		pd-inject-jit -i $capture | pd-buildid --strict --cache $capture.cache >out.data &&
		test_cmp app "$(cache_entry $capture.cache app)" || return 1
	done
'

test_expect_success "a long wait belongs to its own thread, and a made-up time is no capture's end" '
	for capture in direct-0 direct-1; do
		is "$(folded -i $capture)" "app;caller;blocked 500|worker;caller;blocked 9000|" &&
		pd-cat --pid $GONE $capture -o out.data &&
		python_with_capture <<-\EOF || return 1
		c = Capture.load("out.data")
		assert len(c.of_kind(SAMPLE)) == 2 and c.features[21] == c.pack("QQ", 5, 5)
		EOF
	done
'

test_expect_success 'JIT code that only an off-CPU sum hits is named' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME | PERIOD | CALLCHAIN, [1], config=10)
	c.name_events("offcpu-time")
	dump = Dump(GONE, time=1)
	dump.load(5, 0x50000, 64, "waits")
	c.comm(1, GONE, "app")
	c.mmap(2, GONE, 0x40000, 0x1000, dump.path)
	c.mmap(3, GONE, 0x50000, 0x1000, "//anon")
	c.exit(10, GONE)
	c.round(3)
	c.sample(2**64 - 2**32, GONE, 0x50008)
	c.save("jit")
	EOF
	is "$(pd-inject-jit -i jit | folded)" "app;waits 1000|"
'

test_expect_success NEWER_PERF 'perf reads the same off-CPU sample from those bytes' '
	"$PD_NEWER_PERF" script -i direct-1 -F comm,period,ip,sym >script.txt &&
	grep -A 2 "app  *500" script.txt | grep caller
'

test_expect_success 'a header that comes last is moved to the start, in every form' '
	python_with_capture <<-\EOF &&
	event = c.event()
	c.string_feature(3, "host")
	c.mmap(0, GONE, 0x1000, 0x1000, "/app", build_id="aa" * 20)
	header, c.records = c.pipe_bytes(), []
	for time in range(1, 9000):
	    c.sample(time, GONE, 0x1000)
	c.round()
	data, c.records = c.records, []
	c.exit(9000, GONE)
	last = c.records[0]
	open("first", "wb").write(header + b"".join(data) + last)
	open("last", "wb").write(header[:16] + b"".join(data) + header[16:] + last)
	open("never", "wb").write(header[:16] + b"".join(data))
	c.records = data
	c.compress(COMPRESSED, 1000)
	open("packed", "wb").write(header[:16] + b"".join(c.records) + header[16:] + last)
	EOF
	pd-cat --pid $GONE first >expected &&
	for capture in last packed; do
		pd-cat --strict $capture | cmp - first &&
		gzip <$capture | pd-cat --strict --salvage | cmp - first &&
		cat $capture | pd-cat --pid $GONE >actual &&
		cmp expected actual || return 1
	done &&
	pd-dump --json --type SAMPLE -i last >dump &&
	head -n 1 dump | grep "\"offset\":16,"
'

test_expect_success 'records whose attrs never came are kept, with a warning' '
	test_expect_code 1 pd-cat --strict --format=pipe never >out 2>err &&
	grep "does not say which events were recorded" err &&
	cmp never out
'

test_expect_success 'samples that fit no event are counted, whether the attrs come early or late' '
	python_with_capture <<-\EOF &&
	first = c.event(IDENTIFIER | IP | TID | TIME, [1])
	c.sample(5, GONE, 0x1000)
	first.ids = [7]
	c.sample(10, GONE, 0x1000)
	c.sample(11, GONE, 0x1000)
	first.ids = [1]
	c.event(IDENTIFIER | IP | TID | TIME | CPU, [2])
	c.save("early-attr")
	c.records.append(c.attr_record(c.events.pop()))
	c.save("late-attr")
	EOF
	for capture in early-attr late-attr; do
		pd-dump --json --symbols --type SAMPLE -i $capture >out 2>err &&
		is "$(grep -c \"SAMPLE\" out)" 3 &&
		for command in "pd-dump --folded -i" pd-profile; do
			$command $capture >out 2>err &&
			is "$(grep -c "2 samples fit none of the recorded events" err)" 1 || return 1
		done || return 1
	done &&
	test_expect_code 1 pd-unwind --strict -i early-attr -o out 2>err &&
	grep "2 samples fit none" err &&
	is "$(inspect-capture samples out)" 3
'

test_expect_success RECORD,PERF 'JIT code is named under --overwrite and --tail-synthesize' '
	perf=perf &&
	for option in --overwrite --tail-synthesize; do
		perf record -q --no-bpf-event $option -e cpu-clock -o - -- toy-jit fresh 2 40 |
			pd-inject-jit | pd-buildid >out.data &&
		lines_of out.data -F comm,ip,sym,dso >lines &&
		grep "toy_1 .*jitted" lines >/dev/null || return 1
	done
'

events_are_kept() {
	script_is_same many out.data -F event,time,ip &&
		"$perf" report --stats -i out.data >stats &&
		test "$(grep -c "stats:" stats)" -eq 3
}

test_expect_success PERF 'with more ids than a pipe holds, each sample stays under its event' '
	python_with_capture <<-\EOF &&
	for config in 0, 1:
	    event = c.event(IDENTIFIER | IP | TID | TIME, range(9000 * config + 1, 9000 * config + 9001), config=config)
	    for at in range(0, 9000, 1500):
	        ids = event.ids[at:at + 1500]
	        c.add(ID_INDEX, c.pack("Q", 1500) + b"".join(c.pack("4Q", i, 0, 0, i) for i in ids))
	c.name_events("one", "two")
	for ident in range(1, 18001, 100):
	    c.add(SAMPLE, c.pack("2Q2iQ", ident, ident, GONE, GONE, ident), 2)
	c.save("many", "file")
	c.events[1] = c.event(IDENTIFIER | IP | TID | TIME | READ, c.events[1].ids)
	c.events.pop()
	c.save("counters", "file")
	EOF
	pd-cat --format=pipe many >out.data 2>err &&
	grep "two: pipe mode holds only 8174 of its 9000 ids" err &&
	has_lines 2 err &&
	for_each_perf events_are_kept &&
	pd-inject-jit -i many | pd-buildid >out.data &&
	for_each_perf events_are_kept
'

test_expect_success PERF 'samples that need every id are refused for a pipe' '
	test_expect_code 3 pd-cat --format=pipe counters >out.data 2>err &&
	grep "two has 9000 ids.*write to a file" err
'

test_expect_success 'a large AUX payload passes whole, from a file or a pipe' '
	python_with_capture <<-\EOF &&
	c.event()
	c.sample(1, GONE, 1)
	for size in 5 << 20, 4 << 20, (4 << 20) + 8:
	    c.auxtrace(os.urandom(size))
	c.sample(2, GONE, 1)
	c.save("aux")
	EOF
	cat aux | pd-inject-jit | pd-buildid -q | pd-cat --compress=lz4 | pd-cat | cmp - aux &&
	pd-cat --sort aux | pd-cat -z | pd-cat >sorted &&
	pd-cat aux -o file &&
	inspect-capture same aux file &&
	cat aux | pd-dump --json --type AUXTRACE | grep -c "\"size\":5242928" &&
	python_with_capture <<-\EOF
	assert sorted(Capture.load("sorted").of_kind(AUXTRACE)) == sorted(Capture.load("aux").of_kind(AUXTRACE))
	EOF
'

test_expect_success 'a cut inside a large payload keeps the records before it' '
	head -c 3000000 aux >cut &&
	test_expect_code 3 pd-cat cut >from-file 2>err &&
	grep "cut short: it ends 2999[0-9]* bytes into a record" err &&
	cat cut | test_expect_code 3 pd-cat >from-pipe &&
	cmp from-file from-pipe &&
	is "$(inspect-capture samples from-pipe)" 1
'

test_expect_success UNSANITIZED 'a large payload takes no memory' '
	python_with_capture <<-\EOF &&
	c.event()
	c.add(AUXTRACE, c.pack("5Q", 2**27, 0, 0, 0, 0))
	c.save("huge")
	os.truncate("huge", os.path.getsize("huge") + 2**27)
	EOF
	env time -f %M -o peak-1 pd-cat huge | env time -f %M -o peak-2 pd-cat | cmp - huge &&
	test "$(cat peak-1)" -lt 32768 && test "$(cat peak-2)" -lt 32768
'

test_expect_success 'skippable frames may precede lz4 as well as zstd' '
	printf "\120\052\115\030\004\0\0\0abcd\137\052\115\030\050\0\0\0%40s" "" >frames &&
	for codec in lz4 zstd; do
		pd-cat --compress=$codec --format=pipe first | cat frames - | pd-cat | cmp - first || return 1
	done &&
	head -c 30 frames | test_expect_code 3 pd-cat >out 2>err &&
	grep "cut short" err
'

test_expect_success 'pd-cat merges every -i' '
	pd-cat direct-0 summed-0 >expected &&
	pd-cat --strict -idirect-0 --input summed-0 >actual &&
	cmp expected actual &&
	test_expect_code 2 pd-cat -i direct-0 -i summed-0 first >actual
'

test_expect_success 'any other second value is a warning that --strict fails on' '
	test_expect_code 1 pd-dump --strict --stats -i first -i direct-0 >out 2>err &&
	grep -- "--input: .*direct-0. replaces .first" err &&
	test_expect_code 1 pd-buildid --strict --cache a --cache b -i direct-0 >out 2>err &&
	grep -- "--cache: " err &&
	test_expect_code 1 pd-cat --strict -z1 -z2 first >out &&
	pd-cat --strict -o out -o out --pid 1 --pid $GONE first
'

test_expect_success 'a tool that only reads a cache searches every --cache' '
	rm app && mkdir empty &&
	for caches in "empty summed-0.cache" "summed-0.cache empty"; do
		is "$(folded -i direct-0 $(printf -- "--cache %s " $caches))" \
			"app;caller;blocked 500|worker;caller;blocked 9000|" || return 1
	done
'

test_expect_success UNSANITIZED 'an output is synced before its rename, and a failed sync fails the run' '
	echo "#include <errno.h>
	int fsync(int fd) { errno = EIO; return -1; }" >fsync.c &&
	cc -shared -fPIC -o fsync.so fsync.c &&
	echo old >target &&
	cat direct-0 | test_expect_code 4 env LD_PRELOAD=./fsync.so pd-cat -o target 2>err &&
	is "$(inspect-capture samples target.partial)" 2 &&
	grep "cannot write target" err &&
	is "$(cat target)" old
'

test_done

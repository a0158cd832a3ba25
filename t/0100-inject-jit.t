#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-inject-jit on made-up dumps and streams"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# Runs the Python on stdin after a marker for the dump d, at time T; then injects.
scenario() {
	{
		cat <<-EOF
			c, T = Capture("${order:-<}"), 10**9
			c.event()
			c.string_feature(3, os.uname().nodename)
			d = Dump(GONE, order=c.order)
			c.comm(T - 1, GONE, "runtime", is_exec=True)
			c.mmap(T, GONE, 0x7000000, 0x1000, d.path)
			c.mmap(T + 1, GONE, 0x10000, 0x10000, "//anon")
		EOF
		cat
		echo 'c.save("in.data")'
	} | python_with_capture &&
		inject "$@"
}

inject() {
	rm -rf .debug &&
		pd-inject-jit --report r.json "$@" <in.data >out.data 2>err &&
		inspect-capture same-samples in.data out.data &&
		inspect-capture keeps-rounds out.data
}

count() {
	report_value r.json "counts['$1']"
}

for order in ">" "<"; do
	test_expect_success PERF "byte order $order: a complete dump is merged in time, and rounds go on" '
		scenario <<-\EOF &&
		for i in range(1, 6):
		    d.load(T + 100 * i, 0x10000, 0x20, f"f{i}")
		    c.sample(T + 100 * i - 1, GONE, 0x1001f)
		    c.sample(T + 100 * i + 1, GONE, 0x10000)
		    c.round()
		c.sample(T + 900, GONE, 0x10020)
		EOF
		names_are out.data "[unknown] f1 f1 f2 f2 f3 f3 f4 f4 f5 [unknown]" &&
		is "$(inspect-capture rounds out.data) $(count images) $(count functions)" "1 5 5" &&
		is "$(count jit_samples_unnamed) of $(count jit_samples)" "2 of 11"
	'
done

test_expect_success 'a mapping states the image by its real path and build id' '
	inspect-capture mmaps out.data >mmaps &&
	grep -m 1 " 0x20 .*jitted" mmaps >first &&
	read -r time pid start size id path <first &&
	is "$time $pid $start $size" "1000000100 $GONE 0x10000 0x20" &&
	is "$(build_id_of "$path")" "$id" &&
	test_cmp "$path" "$(cache_entry .debug "$path")"
'

test_expect_success 'an image is no more readable than its dump' '
	chmod 600 jit-$GONE.dump &&
	inject &&
	is "$(stat -L -c %a "$path")" 600
'

test_expect_success PERF 'if the marker arrives after samples, the functions that were live then are injected' '
	order=$PD_BYTE_ORDER scenario <<-\EOF &&
	late, c.records[1:] = c.records[1:], []
	c.mmap(T - 1, GONE, 0x100000, 0x100000, "/gone/runtime")
	for i, name in enumerate(["caller", "idle"]):
	    d.load(T + 10, 0x10000 + 0x100 * i, 0x20, name)
	d.load(T + 20, 0x110000, 0x20, "built_in")
	d.load(T + 50, 0x11000, 0x20, "later")
	c.sample(T + 30, GONE, 0x110000, [0x10010])
	c.sample(T + 40, GONE, 0x12000)
	c.records += late
	c.sample(T + 60, GONE, 0x12000)
	EOF
	user_script -i out.data -F ip,sym >stacks &&
	grep built_in stacks && grep caller stacks &&
	is "$(inspect-capture mmaps out.data | grep -c " 0x20 .*jitted") $(count jit_samples_unnamed)" "3 2"
'

test_expect_success PERF 'the samples of another process do not make a mapping too new for a late sample' '
	scenario --strict <<-\EOF &&
	c.mmap(T + 2, GONE + 1, 0x100000, 0x100000, "/gone/native")
	d.load(T + 10, 0x10000, 0x20, "first")
	d.load(T + 11, 0x10100, 0x20, "second")
	for when, pid, ip in (100, GONE, 0x10010), (300, GONE + 1, 0x110000), (400, GONE, 0x10010), (290, GONE, 0x10110):
	    c.sample(T + when, pid, ip)
	    c.round()
	EOF
	names_are out.data "first second [unknown] first"
'

test_expect_success 'a child whose fork arrived before the code it inherits has its callers counted' '
	scenario <<-\EOF &&
	late, c.records[1:] = c.records[1:], []
	c.fork(T + 5, GONE + 1, GONE)
	c.mmap(T + 6, GONE + 1, 0x100000, 0x100000, "/gone/plugin.so")
	c.records += late
	c.round(3)
	c.sample(T + 10, GONE + 1, 0x110000, [0x10010])
	EOF
	is "$(count jit_callers_unnamed)" 1
'

test_expect_success 'a caller counts even if it has the address of its sample' '
	scenario <<-\EOF &&
	d.load(T + 10, 0x10000, 0x20, "recursive")
	c.sample(T + 20, GONE, 0x10010, [0x10010, 0x10010])
	EOF
	is "$(count jit_samples) $(count jit_callers)" "1 2"
'

test_expect_success 'generated hosts: each JIT frame is named, in whatever order the CPUs are read' '
	python3 "$lib/late_mappings.py" names 0 "${PD_SEEDS:-40}"
'

test_expect_success 'generated servers: a repeated caller is named across forks, execs and reused pids' '
	python3 "$lib/late_mappings.py" callers 0 "${PD_SEEDS:-40}"
'

test_expect_success 'equal code under another name gets another build id' '
	scenario <<-\EOF &&
	for i in range(1, 6):
	    d.load(T + 100 * i, 0x10000, 0x20, f"g{i}")
	c.sample(T + 101, GONE, 0x10000)
	EOF
	is "$(count images)" 1 &&
	! test -e "$path"
'

test_expect_success PERF 'a growing anonymous area is kept, and hides nothing' '
	test_when_finished "rm -f /tmp/perf-$GONE.map" &&
	echo "25000 100 from_perf_map" >/tmp/perf-$GONE.map &&
	scenario <<-\EOF &&
	d.load(T + 10, 0x10000, 0x20, "old")
	c.sample(T + 20, GONE, 0x10000)
	c.round(3)
	c.sample(T + 40, GONE, 0x10000)
	c.mmap(T + 30, GONE, 0x10000, 0x20000, "//anon")
	c.sample(T + 50, GONE, 0x25000)
	EOF
	names_are out.data "old old from_perf_map" &&
	inspect-capture mmaps in.data | grep anon >expected &&
	inspect-capture mmaps out.data | grep anon >actual &&
	test_cmp expected actual
'

test_expect_success PERF 'growth in many small steps costs in proportion' '
	test_when_finished "rm -f /tmp/perf-$GONE.map" &&
	echo "0 10000000 from_perf_map" >/tmp/perf-$GONE.map &&
	scenario <<-\EOF &&
	for i in range(1, 2001):
	    c.mmap(T + 10 * i, GONE, 0x10000, 0x8000 * i, "//anon")
	    d.load(T + 10 * i + 1, 0x8000 * (i + 1), 0x20, f"f{i}")
	    c.round()
	for i in 1, 1000, 2000:
	    c.sample(2 * T + i, GONE, 0x8000 * (i + 1))
	    c.sample(2 * T + i, GONE, 0x8000 * (i + 1) + 0x7fff)
	EOF
	names_are out.data "f1 from_perf_map f1000 from_perf_map f2000 from_perf_map" &&
	test "$(count mappings_injected)" -lt 4000 &&
	is "$(inspect-capture mmaps out.data | grep -c anon)" 2001
'

test_expect_success PERF 'so does growth at both ends' '
	scenario <<-\EOF &&
	middle = 1 << 32
	for i in range(1, 501):
	    c.mmap(T + 10 * i, GONE, middle - 0x1000 * i, 0x2000 * i, "//anon")
	    d.load(T + 10 * i + 1, middle - 0x1000 * i, 0x20, f"low{i}")
	    d.load(T + 10 * i + 1, middle + 0x1000 * (i - 1), 0x20, f"high{i}")
	    c.sample(T + 10 * i + 2, GONE, middle - 0x1000)
	    c.sample(T + 10 * i + 3, GONE, middle + 0x1000 * (i - 1))
	    c.round()
	EOF
	names_are out.data "$(seq -s " " -f "low1 high%g" 500)" &&
	test "$(count mappings_injected)" -lt 700
'

test_expect_success PERF 'so does making code writable for each new function' '
	scenario <<-\EOF &&
	for i in range(2000):
	    c.mmap(T + 10 + 10 * i, GONE, 0x10000, 0x10000, "//anon", prot=3)
	    d.load(T + 11 + 10 * i, 0x10000 + 0x10 * i, 0x10, f"f{i}")
	    c.mmap(T + 12 + 10 * i, GONE, 0x10000, 0x10000, "//anon")
	for i in 0, 1999:
	    c.sample(2 * T + i, GONE, 0x10000 + 0x10 * i)
	EOF
	names_are out.data "f0 f1999" &&
	test "$(count mappings_injected)" -lt 8000
'

test_expect_success PERF 'a child inherits code; a file, an exec and a reused pid end it' '
	scenario <<-\EOF &&
	d.load(T + 10, 0x10000, 0x20, "kept")
	d.load(T + 11, 0x11000, 0x20, "covered")
	c.fork(T + 20, GONE + 1, GONE)
	c.mmap(T + 21, GONE + 1, 0x10000, 0x20000, "//anon")
	c.sample(T + 22, GONE + 1, 0x10000)
	c.mmap(T + 30, GONE, 0x11000, 0x1000, "/no/such/library.so")
	c.mmap(T + 31, GONE, 0x10000, 0x10000, "//anon")
	c.sample(T + 32, GONE, 0x11000)
	c.comm(T + 40, GONE, "other", is_exec=True)
	c.mmap(T + 41, GONE, 0x10000, 0x10000, "//anon")
	d.load(T + 42, 0x12000, 0x20, "after_exec")
	c.sample(T + 43, GONE, 0x10000)
	c.sample(T + 44, GONE, 0x12000)
	c.fork(T + 50, GONE + 1, 1)
	c.mmap(T + 51, GONE + 1, 0x10000, 0x10000, "//anon")
	c.sample(T + 52, GONE + 1, 0x10000)
	EOF
	names_are out.data "kept [unknown] [unknown] [unknown] [unknown]"
'

test_expect_success PERF 'moved code keeps its name; other records are skipped' '
	scenario --strict <<-\EOF &&
	d.add(2, T + 5, b"lines")
	d.add(99, T + 6, b"unknown")
	d.load(T + 10, 0x10000, 0x20, "kept")
	d.move(T + 20, 0x10000, 0x18000, 0x20)
	d.add(3, T + 25)
	c.sample(T + 30, GONE, 0x18010)
	EOF
	names_are out.data kept
'

test_expect_success PERF 'a torn or malformed record costs only itself' '
	scenario <<-\EOF &&
	d.add(0, T + 5, b"too short")
	d.load(T + 10, 0x10000, 0x20, "whole")
	d.load(T + 20, 0x11000, 0x20, "torn")
	d.file.truncate(d.file.tell() - 1)
	c.sample(T + 30, GONE, 0x10000)
	c.sample(T + 31, GONE, 0x11000)
	EOF
	names_are out.data "whole [unknown]" &&
	grep "ends inside a record" err &&
	grep "1 malformed" err &&
	test_expect_code 1 pd-inject-jit --strict <in.data >out.data
'

test_expect_success PERF 'so do a bad size, half a record, a wild time and a stranger' '
	cp jit-$GONE.dump torn.dump && cp in.data torn.data &&
	scenario <<-\EOF &&
	for i, damage in enumerate([c.pack("IIQ", 0, 3, T), b"the end of a name", c.pack("IIQ", 0, 2**25, T)]):
	    d.file.write(damage)
	    d.load(T + 10, 0x10000 + 0x100 * i, 0x20, f"f{i}")
	    c.sample(T + 30 + i, GONE, 0x10000 + 0x100 * i)
	d.load(2**62, 0x18000, 0x20, "future")
	d.load(T + 11, 0x1000000, 9 << 20, "fills_an_image")
	d.load(T + 12, 0x19000, 0x20, "after")
	c.sample(T + 40, GONE, 0x19000)
	c.mmap(T, GONE + 1, 0x10000, 0x1000, "/usr/bin/jitted-server")
	c.mmap(T, GONE, 0x50000, 0x1000, "/usr/bin/jitted-server")
	d.load(T + 13, 0x10000, 0x20, "stranger", pid=GONE + 1)
	c.sample(T + 41, GONE + 1, 0x10000)
	EOF
	names_are out.data "f0 f1 f2 after [unknown]" &&
	grep "3 malformed" err &&
	cp torn.dump jit-$GONE.dump && cp torn.data in.data
'

test_expect_success PERF 'a dump that has moved is reported, and found through --jit-dir or --root' '
	mkdir -p elsewhere "root$PWD" &&
	cp jit-$GONE.dump elsewhere && cp jit-$GONE.dump "root$PWD" && rm jit-$GONE.dump &&
	inject &&
	grep "jit-$GONE.dump: No such file.*--jit-dir" err &&
	inject --jit-dir elsewhere &&
	names_are out.data "whole [unknown]" &&
	inject --root $GONE=root &&
	names_are out.data "whole [unknown]"
'

test_expect_success "another run's dump at the same path names nothing" '
	scenario <<-\EOF &&
	os.rename(d.path, "original")
	Dump(GONE).load(100 * T, 0x10000, 0x20, "impostor")
	c.sample(200 * T, GONE, 0x10000)
	EOF
	is "$(count functions)" 0 &&
	grep "no file of this name can be shown" err
'

test_expect_success 'a FIFO in place of a dump is not opened' '
	rm jit-$GONE.dump && mkfifo jit-$GONE.dump &&
	test_when_finished "rm jit-$GONE.dump" &&
	inject &&
	grep "Not a regular file" err
'

test_expect_success PERF 'a capture from elsewhere, on its own clock, is aligned by its marker' '
	python_with_capture <<-\EOF &&
	T, drift = 10**12, 7 * 10**8
	c.event(clock=None)
	c.string_feature(3, "another-host")
	d = Dump(GONE, time=T + drift)
	c.mmap(T, GONE, 0x7000000, 0x1000, d.path)
	for i in 1, 2:
	    d.load(T + drift + 1000 * i, 0x10000, 0x20, f"f{i}")
	    c.sample(T + 1000 * i + 1, GONE, 0x10000)
	c.save("in.data")
	EOF
	inject &&
	names_are out.data "f1 f2"
'

test_expect_success PERF 'while a runtime buffers, records pass at once and only rounds wait' '
	python_with_capture <<-\EOF &&
	from live import *
	runtime = subprocess.Popen(["sleep", "100"])
	try:
	    pid = runtime.pid
	    c.event()
	    d = Dump(pid)
	    c.mmap(now(), pid, 0x7000000, 0x1000, d.path)
	    tool = Live(c, "pd-inject-jit", "--strict")

	    def run_for_five_rounds():
	        began = now()
	        for _ in range(5):
	            c.sample(now(), pid, 0x10000)
	            c.round()
	            tool.sync()
	        return began

	    first = run_for_five_rounds()
	    assert (tool.count(SAMPLE), tool.count(ROUND), tool.count(MMAP2)) == (5, 0, 1)

	    # A later record shows that the dump covers all of that.
	    d.load(first, 0x10000, 0x20, "first")
	    d.load(now(), 0x20000, 0x20, "later")
	    c.round()
	    tool.sync()
	    assert (tool.count(ROUND), tool.count(MMAP2)) == (1, 3)  # The marker, an anchor and "first".

	    second = run_for_five_rounds()
	    assert tool.count(ROUND) == 1
	    d.load(second, 0x10000, 0x20, "second")
	finally:
	    runtime.kill()
	    runtime.wait()
	before = tool.count(ROUND)
	c.round(2)
	tool.sync()
	assert tool.count(ROUND) == before + 2
	assert tool.finish("out.data") == 0, tool.stderr
	EOF
	inspect-capture keeps-rounds out.data &&
	names_are out.data "first first first first first second second second second second"
'

test_expect_success PERF "a child's newer functions do not stand for those that its parent still buffers" '
	python_with_capture <<-\EOF &&
	from live import *
	runtime = subprocess.Popen(["sleep", "100"])
	try:
	    pid = runtime.pid
	    c.event()
	    d = Dump(pid)
	    c.mmap(now(), pid, 0x7000000, 0x1000, d.path)
	    tool = Live(c, "pd-inject-jit", "--strict")
	    first = now()
	    time.sleep(0.02)
	    c.fork(now(), GONE, pid)
	    second = now()
	    c.sample(now(), pid, 0x10000)
	    time.sleep(0.02)
	    compiled = now()
	    c.exit(now(), GONE)
	    for round in range(6):
	        if round == 3:
	            d.load(first, 0x10000, 0x20, "first")
	            d.load(compiled, 0x10000, 0x20, "child", pid=GONE)
	        c.comm(now(), pid, "parent")
	        c.round()
	        tool.sync()
	    d.load(first, 0x10000, 0x20, "first")
	    d.load(second, 0x10000, 0x20, "second")
	finally:
	    runtime.kill()
	    runtime.wait()
	assert tool.finish("out.data") == 0, tool.stderr
	EOF
	names_are out.data second
'

test_expect_success PERF '--max-delay lets rounds go, even while no input comes' '
	python_with_capture <<-\EOF &&
	from live import *
	import select
	pid = os.getpid()
	c.event()
	d = Dump(pid)
	c.mmap(now(), pid, 0x7000000, 0x1000, d.path)
	c.mmap(now(), pid, 0x10000, 0x1000, "//anon")
	tool = Live(c, "pd-inject-jit", "--max-delay=0.5", "--report=r.json")
	began = now()
	for _ in range(4):
	    c.sample(now(), pid, 0x10000)
	    c.round()
	tool.sync()
	while tool.count(ROUND) < 1:
	    assert select.select([tool.process.stdout], [], [], 30)[0]
	    tool.received += os.read(tool.process.stdout.fileno(), 1 << 20)
	assert now() - began > 5 * 10**8
	d.load(began, 0x10000, 0x20, "late")
	c.sample(now(), pid, 0x10000)
	assert tool.finish("out.data") == 0
	EOF
	inspect-capture keeps-rounds out.data &&
	perf script -i out.data -G -F ip,sym | tail -n 1 | grep late &&
	test "$(count jit_samples_unnamed)" -ge 3
'

test_expect_success '--max-unnamed is a check on the samples in JIT code' '
	scenario <<-\EOF &&
	d.load(T + 10, 0x10000, 0x20, "named")
	for i, address in enumerate([0x10000, 0x10000, 0x10000, 0x11000, 0x90000]):
	    c.sample(T + 20 + i, GONE, address)
	EOF
	grep "pid $GONE: 1 of 4 samples in JIT code have no name" err &&
	inject --max-unnamed 25 &&
	test_expect_code 1 pd-inject-jit --max-unnamed=24.9% <in.data >out.data 2>err &&
	grep "25.00%" err &&
	test_expect_code 2 pd-inject-jit --max-unnamed=101 <in.data >out.data
'

test_expect_success 'running it on its own output changes nothing' '
	scenario <<-\EOF &&
	for i in range(1, 20):
	    d.load(T + 100 * i, 0x10000 + 0x10 * i, 0x20, f"f{i}")
	    c.mmap(T + 100 * i + 1, GONE, 0x10000, 0x1000 * i, "//anon")
	    c.sample(T + 100 * i + 2, GONE, 0x10000 + 0x10 * i)
	    c.round()
	EOF
	pd-inject-jit --strict <out.data >again.data &&
	test_cmp out.data again.data
'

test_expect_success PERF 'times in CPU cycles are converted by TIME_CONV, and refused without' '
	cycles() {
		python_with_capture "$1" <<-\EOF && inject
		c.event(clock=None)
		d = Dump(GONE, flags=1)
		c.records += [c.record(79, c.pack("3Q", 31, 2**30, 2**64 - 2**59))] * int(sys.argv[1])
		c.mmap(1000, GONE, 0x7000000, 0x1000, d.path)
		for i in 1, 2:
		    d.load(2**60 + 4000 * i, 0x10000, 0x20, f"f{i}")
		    c.sample(2000 * i + 1, GONE, 0x10000)
		c.save("in.data")
		EOF
	} &&
	cycles 1 && names_are out.data "f1 f2" &&
	is "$(report_value r.json "dumps[0][\"clock_method\"]")" cycles &&
	cycles 0 && grep "no TIME_CONV" err
'

test_expect_success PERF 'a short cycle counter is extended as TIME_CONV says' '
	python_with_capture <<-\EOF &&
	c.event(clock=None)
	d = Dump(GONE, flags=1)
	c.add(79, c.pack("5Q2B6x", 0, 1, 0, 2**32, 2**32 - 1, 1, 1))
	c.mmap(2**32, GONE, 0x7000000, 0x1000, d.path)
	for i in 1, 2:
	    d.load(2000 * i, 0x10000, 0x20, f"f{i}")
	    c.sample(2**32 + 2000 * i + 1, GONE, 0x10000)
	c.save("in.data")
	EOF
	inject && names_are out.data "f1 f2"
'

test_expect_success "another architecture's code gets an image of its class and byte order" '
	python_with_capture <<-\EOF &&
	c.event()
	for i, (order, machine) in enumerate([("<", 40), (">", 22)]):
	    d = Dump(GONE + i, order=order, machine=machine)
	    d.lines(20, 0x10000, [(0x10000, 7, "a.js")])
	    d.load(20, 0x10000, 0x20, "code")
	    c.mmap(10, GONE + i, 0x7000000, 0x1000, d.path)
	    c.sample(30, GONE + i, 0x10000)
	c.save("in.data")
	EOF
	inject &&
	readelf -h --debug-dump=decodedline .debug/.jit/*/pd-jitted-$GONE-*.so >arm 2>&1 &&
	grep ELF32 arm && grep ARM arm && grep "a.js  *7 " arm && ! grep -i warning arm &&
	readelf -h --debug-dump=decodedline .debug/.jit/*/pd-jitted-$((GONE + 1))-*.so >s390 2>&1 &&
	grep "big endian" s390 && grep "S/390" s390 && grep "a.js  *7 " s390
'

lines_by_perf() {
	"$perf" script -i out.data -G -F ip,srcline >script.txt &&
		is "$(grep -v "^ *[0-9a-f]*$" script.txt | grep -v jitted- | xargs)" "$1"
}

test_expect_success PERF "source lines are right, with LLVM's shift undone, and bad ones cost only themselves" '
	for shift in 0 64; do
		scenario <<-EOF &&
		for i, (number, name) in enumerate([(3, "one.js"), (0, "\\1\\2"), (300, "/two.js")]):
		    at = 0x10000 + 0x100 * i
		    d.lines(T + 10, at, [(at + $shift, number, name), (at + $shift + 0x90, number + 1, name)])
		    d.load(T + 10, at, 0x100, f"f{i}")
		    for offset in 0x8f, 0x90:
		        c.sample(T + 20, GONE, at + offset)
		EOF
		names_are out.data "f0 f0 f1 f1 f2 f2" &&
		for_each_perf lines_by_perf "one.js:3 one.js:4 two.js:300 two.js:301" || return 1
	done
'

test_expect_success PERF "Node.js's garbled file names are taken from the function's name" '
	scenario <<-\EOF &&
	noise = "\1\0\2\3\4\5\6\7\0\1"
	for i, (second, end) in enumerate([(noise, ":1:5"), ("\udcff", ":1")]):
	    at = 0x10000 + 0x100 * i
	    d.lines(T + 10, at, [(at, 3, noise), (at + 0x10, 4 + i, second)])
	    d.load(T + 10, at, 0x100, "JS:*f /a b/ap.js" + end)
	    c.sample(T + 20, GONE, at + 0x10)
	EOF
	for_each_perf lines_by_perf "ap.js:4 ap.js:5"
'

test_expect_success PERF 'code from before an attachment does not hide a library' '
	python_with_capture <<-\EOF &&
	c.event()
	d = Dump(GONE)
	d.load(10, 0x10000, 0x20, "dead")
	d.load(10, 0x20000, 0x20, "alive")
	c.mmap(0, GONE, 0x7000000, 0x1000, d.path)
	c.mmap(0, GONE, 0x10000, 0x1000, "/no/such/library.so")
	c.mmap(0, GONE, 0x20000, 0x1000, "//anon")
	c.sample(20, GONE, 0x10000)
	c.sample(21, GONE, 0x20000)
	c.save("in.data")
	EOF
	inject &&
	names_are out.data "[unknown] alive"
'

test_expect_success PERF '200,000 loads at one address make one mapping for each that is hit, or with --all for each' '
	scenario <<-\EOF &&
	for i in range(200000):
	    d.load(T + 10 + 2 * i, 0x10000, 0x10, f"f{i}")
	for i in 0, 199999:
	    c.sample(T + 11 + 2 * i, GONE, 0x10000)
	EOF
	names_are out.data "f0 f199999" &&
	is "$(count mappings_injected) $(count functions_injected) $(count functions)" "2 2 200000" &&
	inject --all &&
	names_are out.data "f0 f199999" &&
	is "$(count mappings_injected)" 200000 &&
	test "$(count images)" -lt 1500
'

test_expect_success PERF 'with --all, 50,000 functions share a few images' '
	scenario --all <<-\EOF &&
	for i in range(50000):
	    d.load(T + 10 + i, 0x100000 + 0x200 * i, 0x200, f"f{i}")
	for i in 0, 25000, 49999:
	    c.sample(2 * T + i, GONE, 0x100000 + 0x200 * i)
	EOF
	names_are out.data "f0 f25000 f49999" &&
	is "$(count images)" 8
'

injected() {
	readelf -sW .debug/.jit/*/elf | awk '$4 == "FUNC" { print $NF }' | sort | xargs
}

test_expect_success 'only what a sample, a caller, a branch or a register hits is injected' '
	scenario <<-\EOF &&
	for i, name in enumerate("leaf caller idle ends_in_a_call below_kernel from to".split()):
	    d.load(T + 10, 0x10000 + 0x100 * i, 0x20, name)
	c.sample(T + 20, GONE, 0x10000, [0x10105, 0x10320])
	c.sample(T + 21, GONE, 2**64 - 2**30, misc=1, chain=[2**64 - 128, 2**64 - 2**30, CONTEXT_USER, 0x10400])
	EOF
	is "$(injected)" "below_kernel caller ends_in_a_call leaf" &&
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME | BRANCH_STACK | REGS_USER)
	d = Dump(GONE)
	c.mmap(1, GONE, 0x7000000, 0x1000, d.path)
	for address, name in (1, "register"), (0x10000, "from"), (0x10100, "to"), (0x10200, "idle"):
	    d.load(10, address, 0x20, name)
	c.sample(20, GONE, 0x400000, branch=(0x10000, 0x10100))
	c.save("in.data")
	EOF
	inject && is "$(injected)" "from register to"
'

test_expect_success PERF "a caller's address that changes hands gets each name" '
	scenario <<-\EOF &&
	for i in range(3):
	    d.load(T + 100 * i + 10, 0x10000, 0x20, f"f{i}")
	    c.sample(T + 100 * i + 20, GONE, 0x400000, [0x10005])
	c.mmap(T + 300, GONE, 0x10000, 0x20000, "//anon")
	c.sample(T + 310, GONE, 0x400000, [0x10005])
	EOF
	is "$(perf script -i out.data -F ip,sym | grep -o "f[0-9]$" | xargs)" "f0 f1 f2 f2"
'

# Prints how many frames in a row perf gives each JIT function's name.
jit_frames() {
	user_script -i out.data -F ip,sym | grep -o "jit_[a-z]*" | uniq -c | xargs
}

test_expect_success PERF 'a caller that was used before its process had JIT code gets each later name' '
	scenario <<-\EOF &&
	pid = GONE + 1
	late = Dump(pid)
	c.comm(T + 10, pid, "late", is_exec=True)
	c.mmap(T + 11, pid, 0x400000, 0x1000, "/gone/late")
	c.sample(T + 20, pid, 0x400000, [0x10005])
	c.mmap(T + 30, pid, 0x10000, 0x1000, "//anon")
	c.mmap(T + 31, pid, 0x7000000, 0x1000, late.path)
	for time, name in (100, "jit_old"), (200, "jit_new"):
	    late.load(T + time, 0x10000, 0x20, name)
	    for i in range(3):
	        c.sample(T + time + 1 + i, pid, 0x400000, [0x10005])
	EOF
	is "$(jit_frames)" "3 jit_old 3 jit_new"
'

test_expect_success PERF 'a caller that an earlier process with the same pid used gets its own name' '
	scenario <<-\EOF &&
	for time, name in (100, "jit_old"), (200, "jit_new"):
	    d.load(T + time, 0x10000, 0x20, name)
	    c.fork(T + time + 1, GONE + 1, GONE)
	    for i in range(3):
	        c.sample(T + time + 2 + i, GONE + 1, 0x400000, [0x10005], misc=1,
	                 chain=[2**64 - 128, 2**64 - 2**30, CONTEXT_USER, 0x10005])
	    c.exit(T + time + 10, GONE + 1)
	EOF
	is "$(jit_frames)" "3 jit_old 3 jit_new"
'

test_expect_success 'a function that is replaced just below a repeated return address is injected' '
	scenario <<-\EOF &&
	for time, name in (100, "old"), (200, "new"):
	    d.load(T + time, 0x10000, 0x20, name)
	    c.sample(T + time + 1, GONE, 0x400000, [0x10020])
	EOF
	is "$(injected)" "new old"
'

for unknown in "c.event(IP | TID | TIME | STACK_USER)" "c.event(); c.add(70, bytes(8))"; do
	test_expect_success "$unknown: what is live during the recording is injected" '
		python_with_capture <<-EOF &&
		$unknown
		d = Dump(GONE)
		for time, address, name in (10, 0, "dead"), (11, 0, "old"), (11, 0x100, "idle"), (30, 0, "new"):
		    d.load(time, 0x10000 + address, 0x20, name)
		c.mmap(0, GONE, 0x7000000, 0x1000, d.path)
		c.mmap(0, GONE, 0x10000, 0x1000, "//anon")
		c.comm(20, GONE, "first")
		c.sample(40, GONE, 0x400000)
		c.save("in.data")
		EOF
		inject && is "$(injected)" "idle new old" &&
		inject --all && is "$(injected)" "dead idle new old"
	'
done

test_expect_success 'callers without a name are counted, apart from the samples and from data' '
	scenario --max-unnamed 0 <<-\EOF &&
	d.load(T + 10, 0x10000, 0x20, "named")
	c.mmap(T + 11, GONE, 0x50000, 0x1000, "[stack]", prot=3)
	for i in range(10):
	    c.sample(T + 20 + i, GONE, 0x10000, [0x10005, 0x11005, 0x11005, 0x50005])
	EOF
	grep "pid $GONE: 20 of 30 callers in JIT code have no name" err &&
	is "$(count jit_callers_unnamed) $(count jit_callers) $(count jit_samples)" "20 30 10" &&
	test_expect_code 1 pd-inject-jit --strict <in.data >out.data
'

test_expect_success PERF 'code that the capture shows to be gone gives no name' '
	for all in "" --all; do
		scenario $all <<-\EOF &&
		c.mmap(T + 2, GONE, 0x20000, 0x1000, "/memfd:code (deleted)", inode=(0, 1, 7))
		c.mmap(T + 2, GONE, 0x30000, 0x1000, "/memfd:code (deleted)", inode=(0, 1, 7), pgoff=0x1000)
		places = dict(freed=0x10000, moved=0x11000, cut=0x12000, outer=0x13000, swapped=0x20000, kept=0x30000)
		for name, address in places.items():
		    d.load(T + 10, address, 0x100, name)
		    c.sample(T + 20, GONE, address + 0x80)
		c.mmap(T + 30, GONE, 0x10000, 0x1000, "//anon", prot=0)
		c.mmap(T + 31, GONE, 0x10000, 0x1000, "//anon")
		d.move(T + 32, 0x11000, 0x18000, 0x100)
		d.load(T + 33, 0x12000, 0x10, "shorter")
		d.load(T + 34, 0x13010, 0x10, "stub")
		c.mmap(T + 35, GONE, 0x20000, 0x1000, "/memfd:code (deleted)", inode=(0, 1, 8))
		c.mmap(T + 36, GONE, 0x30000, 0x1000, "/memfd:code (deleted)", inode=(0, 1, 7), pgoff=0x1000)
		for address in places.values():
		    c.sample(T + 40, GONE, address + 0x80)
		EOF
		names_are out.data "freed moved cut outer swapped kept [unknown] [unknown] [unknown] outer [unknown] kept" &&
		is "$(count jit_samples_unnamed)" 4 || return 1
	done
'

test_expect_success 'a sample that comes after its round is said to be doubtful' '
	python_with_capture <<-\EOF &&
	T, d = 10**9, Dump(GONE)
	c.event()
	c.mmap(T, GONE, 0x7000000, 0x1000, d.path)
	for i in range(1, 4):
	    d.load(T * i + 1, 0x10000, 0x20, f"f{i}")
	c.sample(4 * T, GONE, 0x10000)
	c.round(3)
	c.sample(2 * T + 2, GONE, 0x10000)
	c.save("in.data")
	EOF
	pd-inject-jit -i in.data -o out.data 2>err &&
	grep "samples: 1 in JIT code came after their rounds" err &&
	pd-inject-jit --all --strict -i in.data -o out.data
'

objdump -i | grep -q x86-64 && test_set_prereq X86_OBJDUMP

test_expect_success X86_OBJDUMP 'a disassembler names a callee rightly or not at all' '
	scenario <<-\EOF &&
	calls = b"".join(b"\xe8" + c.pack("i", to - 0x11000 - 5 * i) for i, to in enumerate([0x13000, 0x12000, 0x10800, 0x14000], 1))
	d.add(0, T + 10, c.pack("2I4Q", GONE, GONE, 0x11000, 0x11000, len(calls), 0) + b"caller\0" + calls)
	d.load(T + 10, 0x12000, 0x20, "idle")
	d.load(T + 10, 0x13000, 0x20, "callee")
	c.sample(T + 20, GONE, 0x13000, [0x11005])
	EOF
	objdump --disassemble=caller .debug/.jit/*/elf >code &&
	is "$(sed -n "s/.*call .*<\([^+>-]*\).*/\1/p" code | xargs)" "callee [unknown] [unknown] [unknown]"
'

test_expect_success PERF 'on an endless stream rounds go on, and images stay few' '
	scenario <<-\EOF &&
	for i in range(1, 3001):
	    d.load(T * i // 10 + T, 0x10000 + 0x40 * i, 0x20, f"f{i}")
	    c.sample(T * i // 10 + T + 1, GONE, 0x10000 + 0x40 * i)
	    c.round()
	EOF
	names_are out.data "$(seq -f f%g 3000 | xargs)" &&
	test "$(inspect-capture rounds out.data)" -ge 12 && test "$(count images)" -le 20
'

test_expect_success UNSHARE,PERF 'a full TMPDIR costs the counts, and no sample or name' '
	scenario <<-\EOF &&
	d.load(T + 10, 0x10000, 0x20, "hit")
	c.sample(T + 20, GONE, 0x10000)
	c.records += c.records[-1:] * 150000
	EOF
	mkdir full &&
	unshare -m sh -c "mount -t tmpfs -o size=4k none full && TMPDIR=full pd-inject-jit -i in.data -o out.data" 2>err &&
	grep "No space left.*all live functions were injected" err &&
	is "$(perf script -i out.data -G -F ip,sym | grep -c hit)" 150001
'

test_expect_success UNSANITIZED 'memory follows the live functions and children, while rounds are withheld too' '
	for count in 15000 60000; do
		python_with_capture $count <<-\EOF &&
		pid, T, count = os.getpid(), time.clock_gettime_ns(time.CLOCK_MONOTONIC), int(sys.argv[1])
		c.event()
		d = Dump(pid)
		c.mmap(T, pid, 0x7000000, 0x1000, d.path)
		for i in range(count):
		    d.load(T + 1, 0x10000, 0x20, "f" * 200)
		    c.fork(T + 10 + 10 * i, GONE + i, pid)
		    c.exit(T + 11 + 10 * i, GONE + i)
		    c.round(i % 20 == 0)
		c.save("in.data")
		import subprocess
		subprocess.run(f"env time -f %M -o kib.{count} pd-inject-jit -i in.data -o out.data".split(), check=True)
		EOF
		cat kib.$count || return 1
	done &&
	test "$(cat kib.60000)" -lt $(($(cat kib.15000) + 4096))
'

test_expect_success 'a cache that cannot be written gives 4, and costs no record' '
	scenario <<-\EOF &&
	d.load(T + 10, 0x10000, 0x20, "hit")
	c.sample(T + 20, GONE, 0x10000)
	EOF
	: >not-a-directory &&
	test_expect_code 4 pd-inject-jit --cache not-a-directory <in.data >out.data 2>err &&
	grep "Not a directory" err &&
	inspect-capture same in.data out.data
'

test_done

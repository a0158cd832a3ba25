#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119,SC2120

test_description="pd-inject-jit on made-up perf maps"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

map=/tmp/perf-$GONE.map
cleanup "rm -f $map"

# Runs the Python on stdin just after an exec at time T, with the map's text as its argument.
scenario() {
	{
		cat <<-\EOF
			T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
			c.event()
			c.comm(T, GONE, "runtime", is_exec=True)
			c.mmap(T + 1, GONE, 0x10000, 0x10000, "//anon")
			def samples(*addresses):
			    for i, address in enumerate(addresses):
			        c.sample(T + 1000 + i, GONE, address)
		EOF
		cat
		echo 'c.save("in.data")'
	} | python_with_capture &&
		printf %b "$1" >"$map" &&
		inject
}

# The map is then removed, so that perf can name nothing by itself.
inject() {
	pd-inject-jit --report r.json "$@" <in.data >out.data 2>err &&
		inspect-capture keeps-rounds out.data &&
		rm -f "$map"
}

test_expect_success PERF 'a map covers every kind of anonymous code, and no library' '
	scenario "$(for i in 1 2 3 4 5 6; do printf "%x0000 20 f$i\\\\n" $i; done)" <<-\EOF &&
	areas = "[heap]", "[stack]", "/anon_hugepage (deleted)", "/memfd:jit (deleted)", "/no/library.so"
	for i, area in enumerate(areas, 2):
	    c.round()
	    c.mmap(T + i, GONE, 0x10000 * i, 0x1000, area)
	samples(*range(0x10000, 0x70000, 0x10000))
	EOF
	names_are out.data "f1 f2 f3 f4 f5 [unknown]" &&
	test_must_be_empty err
'

test_expect_success PERF 'it covers a mapped file that is not ELF, judged by its bytes or else by its name' '
	echo "raw code" >code.cache && printf "\177ELF" >elf.dll &&
	scenario "$(for i in 2 3 4 5 6 7; do printf "%x0000 20 f$i\\\\n" $i; done)" <<-\EOF &&
	files = "code.cache", "/gone/Library.dll", "/dev/shm/jit (deleted)", "/gone/shared", "elf.dll", "/gone/program"
	for i, path in enumerate(files, 2):
	    c.mmap(T + i, GONE, 0x10000 * i, 0x1000, os.path.abspath(path), flags=1 if "shared" in path else 2)
	samples(*range(0x20000, 0x80000, 0x10000))
	EOF
	names_are out.data "f2 f3 f4 f5 [unknown] [unknown]"
'

test_expect_success PERF 'only the bytes that had another name are doubtful' '
	scenario "10000 20 one\n1001b 20 one\n10036 20 two\n" <<-\EOF &&
	samples(0x1001c, 0x10030, 0x10037, 0x10040)
	EOF
	names_are out.data "one one two two" &&
	grep ": 1 samples are at addresses" err
'

test_expect_success PERF 'it may be written as people and runtimes write it' '
	scenario "\0357\0273\02770x10000 0X20 first\r\n\r\n  1AB00\t2f\tzwei  mit Leerzeichen \r\n# note\n1c000 0 empty\r1d000 8 最後" <<-\EOF &&
	samples(0x1001f, 0x1ab2e, 0x1d000)
	EOF
	test_must_be_empty err &&
	perf script -i out.data -G -F ip,sym | cut -c 19- >actual &&
	printf "first\nzwei  mit Leerzeichen\n最後\n" >expected &&
	test_cmp expected actual
'

test_expect_success PERF 'a bad line costs only itself; a reused address is said to be doubtful' '
	scenario "10000 20 old\nnonsense\n11000 -1 negative\n10000 20 new\n12000 20 sure\n" <<-\EOF &&
	samples(0x10000, 0x12000)
	EOF
	names_are out.data "new sure" &&
	grep "2 lines are not START SIZE NAME" err &&
	grep "1 samples are at addresses that its perf map lists more than once" err
'

test_expect_success PERF 'it fills in where a dump is cut short' '
	scenario "10000 20 from_map\n11000 20 lost_from_dump\n" <<-\EOF &&
	d = Dump(GONE)
	c.mmap(T + 2, GONE, 0x7000000, 0x1000, d.path)
	d.load(T + 10, 0x10000, 0x20, "from_dump")
	d.load(T + 20, 0x11000, 0x20, "torn")
	d.file.truncate(d.file.tell() - 1)
	samples(0x10000, 0x11000)
	c.round(3)
	EOF
	names_are out.data "from_dump lost_from_dump"
'

test_expect_success PERF "the map of the pid's earlier owner is ignored" '
	scenario "" <<-\EOF &&
	samples(0x10000)
	EOF
	echo "10000 20 stale" >$map && touch -d "1 second ago" -r in.data $map &&
	inject &&
	names_are out.data "[unknown]" &&
	grep "older than the process" err
'

test_expect_success PERF "a container's map is found under its inner pid, and ours only under the outer" '
	mkdir -p root/tmp && echo "10000 20 inside" >root/tmp/perf-1.map &&
	scenario "10000 20 outside\n" <<-\EOF &&
	for at, pid, namespace in (0, GONE - 1, 0xEFFFFFFC), (T, GONE, 77):
	    c.side_band(16, c.pack("iiQ", pid, pid, 4) + bytes(56) + c.pack("Q", namespace), at, pid)
	samples(0x10000)
	EOF
	names_are out.data outside &&
	touch root/tmp/perf-1.map &&
	inject --root root &&
	names_are out.data inside
'

test_expect_success PERF 'a marker that comes rounds later still tells the inner pid' '
	python_with_capture <<-\EOF &&
	T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
	c.event()
	c.mmap(T, GONE, 0x10000, 0x10000, "//anon")
	for i in range(1, 4):
	    c.sample(T + i, GONE - 1, 0x90000)
	    c.round()
	c.mmap(T + 10, GONE, 0x7000000, 0x1000, Dump(7).path)
	c.sample(T + 20, GONE, 0x10000)
	c.save("in.data")
	EOF
	mkdir -p late/tmp && echo "10000 20 inside" >late/tmp/perf-7.map &&
	inject --root late --root / &&
	names_are out.data "[unknown] [unknown] [unknown] inside"
'

test_expect_success PERF "this machine's maps say nothing about a capture from another" '
	scenario "10000 20 ours\n" <<-\EOF &&
	c.string_feature(3, "another-host")
	samples(0x10000)
	EOF
	names_are out.data "[unknown]" &&
	mkdir copied && echo "10000 20 theirs" >copied/perf-$GONE.map &&
	inject --jit-dir copied &&
	names_are out.data theirs
'

test_done

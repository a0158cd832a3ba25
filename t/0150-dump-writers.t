#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119,SC2120

test_description="jitdumps as real runtimes name, map and write them"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# Runs the Python on stdin for a process that has anonymous code from time T; then injects.
scenario() {
	rm -rf dumps && mkdir dumps && {
		cat <<-\EOF
			T = 10**10
			c.event()
			c.comm(T - 1, GONE, "runtime", is_exec=True)
			c.mmap(T, GONE, 0x10000, 0x10000, "//anon")
			def marker(path):
			    c.mmap(T + 1, GONE, 0x7000000, 0x1000, path)
			def run(d, name, address=0x10000):
			    d.load(T + 10, address, 0x20, name)
			    c.sample(T + 20, GONE, address)
		EOF
		cat
		echo 'c.save("in.data")'
	} | python_with_capture &&
		inject "$@"
}

inject() {
	pd-inject-jit --report r.json "$@" <in.data >out.data 2>err &&
		inspect-capture keeps-rounds out.data
}

lines_are() {
	perf script -i out.data -G -F ip,srcline >script.txt &&
		is "$(grep -o '[a-z]*\.c:[0-9]*' script.txt | xargs)" "$1"
}

test_expect_success PERF "JavaScriptCore's file names are markers, and similar names are not" '
	scenario <<-\EOF &&
	names = ["jit-9-%d.dump", "jit-9-%d-xAbtCt", "jit-9-%d-xAbtCt.dump", "jit-9-%d-cache.so", "jit-9-%d"]
	for i, name in enumerate(names):
	    d = Dump(GONE, "dumps")
	    run(d, f"f{i}", 0x10000 + 0x100 * i)
	    path = os.path.abspath("dumps/" + name % GONE)
	    os.rename(d.path, path)
	    c.mmap(T + 1, GONE, 0x7000000 + 0x1000 * i, 0x1000, path)
	EOF
	names_are out.data "f0 f1 f2 [unknown] [unknown]"
'

test_expect_success PERF 'uninitialized flags do not mean CPU cycles' '
	scenario --strict <<-\EOF &&
	d = Dump(GONE, "dumps", flags=0xf5880666c26d)
	marker(d.path)
	run(d, "f")
	EOF
	names_are out.data f
'

test_expect_success PERF 'a header that is written well before the marker does not shift the clock' '
	scenario --strict <<-\EOF &&
	d = Dump(GONE, "dumps", time=T - 10**8)
	marker(d.path)
	run(d, "f")
	EOF
	names_are out.data f
'

test_expect_success PERF "Mono's dump, with no marker and a wrong header size, is found in /tmp" '
	test_when_finished "rm -f /tmp/jit-$GONE.dump" &&
	scenario --strict <<-\EOF &&
	d = Dump(GONE, "/tmp", time=T - 5)
	os.pwrite(d.file.fileno(), c.pack("I", 8), 8)
	run(d, "f")
	EOF
	names_are out.data f
'

test_expect_success PERF 'with no marker, a dump in --jit-dir names the process and its children' '
	scenario --strict --jit-dir dumps <<-\EOF &&
	d = Dump(GONE, "dumps")
	run(d, "parent")
	c.fork(T + 30, GONE + 1, GONE)
	d.load(T + 40, 0x11000, 0x20, "child", pid=GONE + 1)
	c.sample(T + 50, GONE + 1, 0x11000)
	os.rename(d.path, f"dumps/jit-7-{GONE}.dump")
	EOF
	names_are out.data "parent child"
'

test_expect_success PERF 'a marker that comes rounds later does not have the dump read twice' '
	scenario --strict --jit-dir dumps <<-\EOF &&
	d = Dump(GONE, "dumps")
	c.round(3)
	marker(d.path)
	run(d, "f")
	EOF
	names_are out.data f &&
	is "$(report_value r.json "counts[\"dumps\"], counts[\"functions\"]")" "(1, 1)"
'

test_expect_success PERF 'with no marker, a dump with other times or addresses names nothing' '
	scenario --jit-dir dumps <<-\EOF &&
	Dump(GONE, "dumps").load(T // 2, 0x10000, 0x20, "earlier_run")
	c.sample(T + 20, GONE, 0x10000)
	c.mmap(T, GONE + 1, 0x10000, 0x1000, "//anon")
	Dump(GONE + 1, "dumps").load(T + 10, 0x50000, 0x20, "elsewhere")
	c.sample(T + 21, GONE + 1, 0x50000)
	EOF
	names_are out.data "[unknown] [unknown]"
'

test_expect_success PERF '--dump takes any name and inner pid, with or without a marker' '
	scenario --strict --dump $GONE=one --dump $((GONE + 1))=two <<-\EOF &&
	d = Dump(1)
	run(d, "one")
	os.rename(d.path, "one")
	c.mmap(T, GONE + 1, 0x7000000, 0x1000, "/gone/jit-1.dump")
	Dump(1).load(T + 10, 0x10000, 0x20, "two")
	os.rename(d.path, "two")
	c.sample(T + 21, GONE + 1, 0x10000)
	EOF
	names_are out.data "one two"
'

test_expect_success '--dump says what is wrong with its pid or its file' '
	for value in one =one 0=one -1=one 1=absent 1=in.data 1=.; do
		test_expect_code 2 pd-inject-jit --dump "$value" <in.data >out.data || return 1
	done &&
	test_expect_code 2 pd-inject-jit --dump 1=one --dump 1=two <in.data >out.data &&
	test_expect_code 1 pd-inject-jit --strict --dump 1=one <in.data >out.data 2>err &&
	grep "one: the capture shows no JIT code in pid 1" err
'

test_expect_success PERF 'lines may end in a terminator, which also shows that they are not shifted' '
	scenario --strict <<-\EOF &&
	d = Dump(GONE, "dumps")
	marker(d.path)
	d.lines(T + 10, 0x10000, [(0x10040, 3, "a.c"), (0x10080, 4, "a.c"), (0x10100, 0, "")])
	d.load(T + 10, 0x10000, 0x100, "f")
	d.lines(T + 10, 0x11000, [(0x11020, 0, "")])
	run(d, "no_lines", 0x11000)
	for offset in 0x7f, 0x80:
	    c.sample(T + 30, GONE, 0x10000 + offset)
	EOF
	lines_are "a.c:3 a.c:4"
'

test_expect_success PERF "a module's lines may all come before its functions, and are used once" '
	scenario --strict <<-\EOF &&
	d = Dump(GONE, "dumps")
	marker(d.path)
	for i in 0, 2, 3:
	    d.lines(T + 10, 0x10000 + 0x100 * i, [(0x10040 + 0x100 * i, 10 + i, "m.c")])
	for i in range(4):
	    run(d, f"f{i}", 0x10000 + 0x100 * i)
	d.load(T + 30, 0x10300, 0x20, "replacement")
	c.sample(T + 40, GONE, 0x10300)
	EOF
	lines_are "m.c:10 m.c:12 m.c:13"
'

address_of() {
	readelf -s .debug/.jit/*/pd-jitted-*.so | awk -v name="$1" '$NF == name { print $2 }'
}

for width in 4 8; do
	test_expect_success "ORC's table for a module, with $width-byte addresses, is split among its functions" '
		rm -rf .debug &&
		python_with_capture $width <<-\EOF &&
		number, encoding = {"4": ("i", 0x1b), "8": ("q", 0x1c)}[sys.argv[1]]
		def entry(body):
		    return c.pack("I", len(padded(body, 4))) + padded(body, 4)
		table = entry(b"\0\0\0\0\1zR\0\1\x78\x10\1" + bytes([encoding]) + b"\x0c\7\x08\x90\1")
		for address, frame_size in (0x10100, 48), (0x10000, 32):
		    distance = address - (0x20000 + len(table) + 8)
		    table += entry(c.pack("I" + 2 * number, len(table) + 4, distance, 0x20) + bytes([0, 0x0e, frame_size]))
		c.event(IP | TID | TIME | REGS_USER | STACK_USER)
		d = Dump(GONE)
		c.mmap(10, GONE, 0x7000000, 0x1000, d.path)
		d.add(4, 20, c.pack("3Q4BQ", 12 + len(table), 12, 0, 1, 0x0c, 0xff, 0xff, 0x20000) + table)
		for address in 0x10000, 0x10100:
		    d.load(20, address, 0x20, f"f{address}")
		    c.sample(30, GONE, address)
		c.save("in.data")
		EOF
		inject --strict &&
		readelf --debug-dump=frames .debug/.jit/*/pd-jitted-*.so >frames &&
		is "$(grep -oE "pc=[0-9a-f]+|cfa_offset: [0-9]+" frames | xargs)" \
			"pc=$(address_of f65536) cfa_offset: 32 pc=$(address_of f65792) cfa_offset: 48"
	'
done

test_done

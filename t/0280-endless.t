#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-buildid and pd-inject-jit do not wait for the end of a stream"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"

test_expect_success 'set up' 'make_libraries'

test_expect_success 'a hit binary is cached without a round, and one that was not hit is not' '
	python_with_capture "$(cache_entry .debug a.so)" "$(cache_entry .debug c.so)" <<-\EOF &&
	from live import *
	c.event()
	tool = Live(c, "pd-buildid")
	began = now()
	# The child is sampled in a mapping of its parent, and the records come in the worst order.
	c.sample(began + 3, GONE + 1, 0x10000)
	c.fork(began + 2, GONE + 1, GONE)
	c.mmap(began, GONE, 0x10000, 0x1000, os.path.abspath("a.so"))
	c.mmap(began + 1, GONE, 0x20000, 0x1000, os.path.abspath("b.so"))
	tool.sync()
	wait_until(lambda: os.path.exists(sys.argv[1]))

	# Another binary takes a page that was sampled before, and the samples never pause.
	c.mmap(now(), GONE + 1, 0x10000, 0x1000, os.path.abspath("c.so"))
	wait_until(lambda: c.sample(now(), GONE + 1, 0x10000) or tool.sync() or os.path.exists(sys.argv[2]))
	assert tool.finish("out.data") == 0
	EOF
	is "$(cached)" ac
'

test_expect_success 'so are the binaries of a process whose stack was copied, and the vdso' '
	rm -rf .debug &&
	python_with_capture "$(cache_entry .debug b.so)" <<-\EOF
	from live import *
	import glob
	c.event(IP | TID | TIME | REGS_USER | STACK_USER)
	tool = Live(c, "pd-buildid")
	c.mmap(now(), GONE, 0x20000, 0x1000, os.path.abspath("b.so"))
	c.mmap(now(), GONE, 0x7f0000000000, 0x1000, "[vdso]")
	c.sample(now(), GONE, 0x7f0000000000)
	c.round(3)
	tool.sync()
	wait_until(lambda: os.path.exists(sys.argv[1]))
	if "[vdso]" in open("/proc/self/maps").read():
	    assert tool.count(BUILD_ID) == 1
	    wait_until(lambda: glob.glob(".debug/?vdso?/*/vdso"))
	assert tool.finish("out.data") == 0
	EOF
'

# Runs the Python on stdin as a runtime that goes on running. Its map is the file `path`.
running() {
	rm -rf maps && mkdir maps && {
		cat <<-\EOF
			from live import *
			pid = os.getpid()
			path = f"maps/perf-{pid}.map"
			def write(text, mode="a"):
			    with open(path, mode) as out:
			        out.write(text)
			def start(*options):
			    c.mmap(now(), pid, 0x10000, 0x10000, "//anon")
			    return Live(c, "pd-inject-jit", "--jit-dir=maps", "--report=r.json", *options)
			def sample(address, rounds=3):
			    c.sample(now(), pid, address)
			    c.round(rounds)
			    tool.sync()
			def is_mapped(address):
			    tool.sync()
			    return any(c.kind(r) == MMAP2 and b"pd-jitted" in r and c.unpack("Q", r, 16)[0] == address
			               for r in c.split(tool.received[16:]))
			c.event()
		EOF
		cat
		echo 'assert tool.finish("out.data") == 0'
	} | python_with_capture &&
		inspect-capture keeps-rounds out.data
}

test_expect_success PERF "a running process's perf map is read as it grows" '
	running <<-\EOF &&
	write("10000 20 first\n")
	tool = start()
	sample(0x10000)
	wait_until(lambda: is_mapped(0x10000))
	write("11000 20 second\n10000 20 third\n")
	sample(0x11000)
	sample(0x10000)
	wait_until(lambda: is_mapped(0x11000))
	assert tool.count(ROUND)
	EOF
	names_are out.data "first second third"
'

test_expect_success PERF 'rounds still wait for a map that is absent, buffered or an earlier process'\''s' '
	for before in "" "write(\"10000 20 la\")" "write(\"10000 20 stale\\n\"); os.utime(path, (1, 1))"; do
		running <<-EOF &&
		$before
		tool = start()
		for _ in range(4):
		    sample(0x10000)
		assert tool.count(ROUND) <= 1
		write("10000 20 late\\n", "w")
		EOF
		names_are out.data "late late late late" || return 1
	done
'

test_expect_success PERF "a JVM's map names what ran before it was written, each time" '
	running <<-\EOF &&
	c.mmap(now(), pid, 0x900000, 0x1000, "/nowhere/libjvm.so")
	write("10000 20 early\n")
	tool = start()
	time.sleep(0.05)
	sample(0x11000)
	time.sleep(0.05)
	write("11000 20 compiled_since\n10000 20 early\n", "w")
	wait_until(lambda: c.round() or is_mapped(0x11000))
	sample(0x12000)
	os.unlink(path)
	write("12000 20 last\n")
	EOF
	names_are out.data "compiled_since last"
'

test_expect_success PERF 'with --max-delay, the map stands in for a buffered dump, also once no round comes' '
	running <<-\EOF &&
	c.mmap(now(), pid, 0x7000000, 0x1000, Dump(pid).path)
	write("10000 20 from_map\n")
	tool = start("--max-delay=0.1")
	sample(0x10000, rounds=0)
	assert select.select([tool.process.stdout], [], [], 30)[0]
	assert is_mapped(0x10000)
	EOF
	names_are out.data from_map
'

test_expect_success 'what is said of a process that was forgotten early is still counted' '
	python3 -c "import short_processes
short_processes.write_runtimes(\"jit.data\", \"files\", 3000)" &&
	pd-inject-jit -q --root files --report r.json -i jit.data | pd-buildid -q --report b.json >/dev/null &&
	is "$(report_value r.json "[counts[k] for k in (\"dumps\", \"perf_maps\", \"jit_samples\", \"jit_samples_unnamed\")]")" \
		"[1500, 1500, 3060, 3000]" &&
	is "$(report_value b.json "counts[\"binaries_hit\"], sum(\"/job\" in u[\"what\"] for u in unresolved)")" "(3060, 3000)"
'

test_done

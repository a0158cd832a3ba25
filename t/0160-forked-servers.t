#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-inject-jit on servers that fork workers"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# Runs the Python on stdin for a master M and workers A and B, whose files are in "dumps".
scenario() {
	rm -rf dumps && mkdir dumps && {
		cat <<-\EOF
			M, A, B = GONE, GONE + 1, GONE + 2
			c.event()
			def share(time, pid, inode=1):
			    c.mmap(time, pid, 0x10000, 0x1000, "/dev/zero (deleted)", inode=(0, 1, inode), flags=1)
			def start():
			    share(10, M)
			    c.mmap(10, M, 0x20000, 0x1000, "//anon")
			    c.fork(20, A, M)
			    c.fork(21, B, M)
			def perf_map(pid, text):
			    with open(f"dumps/perf-{pid}.map", "w") as out:
			        out.write(text)
			def samples(*pairs):
			    for i, (pid, address) in enumerate(pairs):
			        c.sample(100 + i, pid, address)
		EOF
		cat
		echo 'c.save("in.data")'
	} | python_with_capture &&
		pd-inject-jit --jit-dir dumps <in.data >out.data 2>err &&
		inspect-capture keeps-rounds out.data
}

test_expect_success PERF "a worker's function is named wherever its memory is shared, and nowhere else" '
	scenario <<-\EOF &&
	d = Dump(M, "dumps")
	c.mmap(5, M, 0x7000000, 0x1000, d.path)
	start()
	c.fork(22, B + 1, M)
	share(23, B + 1, inode=2)
	d.load(30, 0x10000, 0x20, "shared", pid=A)
	d.load(31, 0x20000, 0x20, "private", pid=A)
	c.exit(40, A)
	c.fork(50, B + 2, M)
	samples((B, 0x10000), (M, 0x10000), (B + 2, 0x10000), (B + 1, 0x10000), (B, 0x20000))
	EOF
	names_are out.data "shared shared shared [unknown] [unknown]"
'

test_expect_success PERF 'a shared address that one worker reuses changes its name in the others' '
	scenario <<-\EOF &&
	d = Dump(M, "dumps")
	c.mmap(5, M, 0x7000000, 0x1000, d.path)
	start()
	c.exit(25, M)
	d.load(30, 0x10000, 0x20, "old", pid=B)
	c.sample(40, B, 0x10000)
	d.load(50, 0x10000, 0x20, "new", pid=A)
	samples((B, 0x10000))
	EOF
	names_are out.data "old new"
'

test_expect_success PERF 'in a container, workers that cannot be told apart still get shared names' '
	scenario <<-\EOF &&
	d = Dump(1, "dumps")
	c.mmap(5, M, 0x7000000, 0x1000, d.path)
	start()
	d.load(30, 0x10000, 0x20, "shared", pid=7)
	samples((A, 0x10000), (B, 0x10000))
	EOF
	names_are out.data "shared shared" &&
	test_must_be_empty err
'

test_expect_success PERF 'on attaching, workers get what a worker that has gone compiled' '
	scenario <<-\EOF &&
	d = Dump(M, "dumps")
	d.load(5, 0x10000, 0x20, "shared", pid=B + 5)
	for pid in A, B:
	    share(0, pid)
	    c.mmap(0, pid, 0x7000000, 0x1000, d.path)
	samples((A, 0x10000), (B, 0x10000))
	EOF
	names_are out.data "shared shared"
'

test_expect_success PERF "each worker's perf map names the shared buffer for all" '
	scenario <<-\EOF &&
	start()
	perf_map(A, "10000 20 from_a\n20000 20 private\n")
	perf_map(B, "10100 20 from_b\n")
	samples((B, 0x10000), (A, 0x10100), (B, 0x20000))
	EOF
	names_are out.data "from_a from_b [unknown]"
'

test_expect_success PERF "on attaching, an idle master's perf map names its workers' first samples" '
	rm -rf dumps && mkdir dumps &&
	python_with_capture <<-\EOF &&
	from live import now
	master, worker = os.getppid(), os.getpid()
	c.event()
	for pid in master, worker:
	    c.mmap(0, pid, 0x10000, 0x1000, "/dev/zero (deleted)", inode=(0, 1, 1), flags=1)
	for _ in range(4):
	    c.sample(now(), worker, 0x10000)
	    c.round()
	c.save("in.data")
	with open(f"dumps/perf-{master}.map", "w") as out:
	    out.write("10000 20 f\n")
	subprocess.run("pd-inject-jit --strict --jit-dir dumps -i in.data -o out.data".split(), check=True)
	EOF
	names_are out.data "f f f f"
'

test_expect_success PERF "a child's perf map beats its parent's, which still names inherited code" '
	scenario <<-\EOF &&
	start()
	perf_map(M, "20000 20 inherited\n20100 40 parent\n")
	perf_map(A, "20110 20 child\n")
	samples((A, 0x20000), (A, 0x20110), (M, 0x20110))
	EOF
	names_are out.data "inherited child parent" &&
	test_must_be_empty err
'

test_done

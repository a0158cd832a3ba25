#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="What a filter leaves behind, and merges of captures that have been through the pipeline"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

test_expect_success 'set up two tenants that share an ancestor, a pid and a path' '
	python_with_capture <<-\EOF
	c.event(IP | TID | TIME | CALLCHAIN | CGROUP)
	for number, path in enumerate(["/ours", "/secret-pod"]):
	    c.side_band(19, c.pack("Q", number + 1) + text(path), 0, 0)

	def run(time, pid, name, path, build_id, cgroup):
	    c.comm(time, pid, name, is_exec=True)
	    c.mmap(time + 1, pid, 0x1000, 0x1000, path, build_id=build_id.encode().hex())
	    c.build_id_entry(path, build_id.encode().hex())
	    c.sample(time + 2, pid, 0x1000, cgroup=cgroup)

	run(10, GONE, "secret-shell", "/secret/shell", "secret-id-1", 2)
	c.mmap(13, GONE, 0x9000, 0x1000, "/lib/execve.so", inode=(1, 2, 3))
	c.build_id_entry("/lib/execve.so", "cc" * 20)
	c.fork(20, GONE + 1, GONE)
	run(21, GONE + 1, "secret-first", "/app", "secret-id-2", 2)
	c.exit(25, GONE + 1)
	c.fork(30, GONE + 1, GONE)
	c.sample(32, GONE + 1, 2**63, misc=1, chain=[2**64 - 128, 2**63, CONTEXT_USER, 0x9010])
	run(31, GONE + 1, "app", "/app", "our-id", 1)
	c.round(3)
	run(40, GONE + 1, "secret-next", "/secret/next", "secret-id-3", 2)
	c.build_id_entry("[kernel.kallsyms]", "dd" * 20, cpumode=1)
	c.save("tenants", "file")
	c.records.clear(), c.features.clear()
	c.sample(50, GONE + 5, 1, cgroup=1)
	c.save("later", "file")
	EOF
'

test_expect_success 'a filter keeps no name, path, build id or cgroup of the others' '
	for options in "--comm app" "--cgroup /ours" "--time 0.000000031,0.000000035" \
		"--comm app --format=pipe" "--comm app --for-perf=5.10" "--comm app later"; do
		pd-cat --strict $options tenants >out.data &&
		! grep -a secret out.data &&
		for kept in our-id /ours /app kernel.kallsyms; do
			grep -aq $kept out.data || return 1
		done || return 1
	done
'

test_expect_success 'a sample inside an exec keeps the one old mapping that it returns to' '
	pd-cat --comm app tenants >out.data &&
	is "$(inspect-capture mmaps out.data | cut -d " " -f 6 | xargs)" "/lib/execve.so /app" &&
	pd-cat --time 0.000000033,0.000000035 tenants >out.data &&
	! grep -a execve out.data
'

test_expect_success "a filter drops a guest's other processes too" '
	python_with_capture <<-\EOF &&
	c.event(IDENTIFIER | IP | TID | TIME, [1])
	guest = c.guest_event(99, 2, IDENTIFIER | IP | TID | TIME)
	for pid, name in (1, "secret"), (2, "app"):
	    c.side_band(COMM, c.pack("ii", pid, pid) + text(name), 1, pid, misc=4, event=guest)
	    c.mmap(2, pid, 0x1000, 0x1000, f"/bin/{name}", misc=5, event=guest)
	    c.build_id_entry(f"/bin/{name}", "aa" * 20, 99, 5)
	    c.sample(3, pid, 0x1000, event=guest, misc=5)
	c.save("guest", "file")
	EOF
	pd-cat --comm app guest >out.data &&
	! grep -a secret out.data &&
	is "$(grep -ao /bin/app out.data | wc -l)" 2
'

# attaches NAME START...: records one process from each START for 100 ns. At time 1500 it swaps
# a.so for b.so and takes a new name. Its JIT function is as old as the process.
attaches() {
	python_with_capture "$@" <<-\EOF
		dump = Dump(GONE, time=1)
		dump.load(10, 0x50000, 64, "jit")
		for start in map(int, sys.argv[1:]):
		    c = Capture()
		    c.event(IP | TID | TIME)
		    library = "a" if start < 1500 else "b"
		    c.comm(0, GONE, f"with-{library}")
		    c.mmap(0, GONE, 0x1000, 0x1000, "/program", inode=(0, 0, 0))
		    c.mmap(0, GONE, 0x10000, 0x1000, f"/{library}.so", inode=(0, 0, 0))
		    c.mmap(0, GONE, 0x40000, 0x1000, dump.path)
		    c.mmap(0, GONE, 0x50000, 0x1000, "//anon", inode=(0, 0, 0))
		    for time in range(start, start + 100, 20):
		        c.sample(time, GONE, 0x10000)
		        c.sample(time + 1, GONE, 0x50000)
		    c.save(f"raw-{start}")
	EOF
}

shows_the_same() {
	lines_of merged-first -F comm,time,ip,sym,dso | sed "s|(/.*jitted-.*so)|(jitted)|" >expected &&
		lines_of merged-last -F comm,time,ip,sym,dso | sed "s|(/.*jitted-.*so)|(jitted)|" >actual &&
		test_cmp expected actual &&
		is "$(grep -c " jit (jitted" actual)" 10
}

test_expect_success PERF 'merging after the pipeline gives what merging first gives' '
	attaches 1000 1050 2000 &&
	for start in 1000 1050 2000; do
		pd-inject-jit -q -i raw-$start | pd-buildid -q >named-$start || return 1
	done &&
	for second in 2000 1050; do
		pd-cat raw-1000 raw-$second | pd-inject-jit -q >merged-first &&
		pd-cat --strict named-$second named-1000 >merged-last &&
		for_each_perf shows_the_same || return 1
	done
'

test_expect_success PERF "a later capture's snapshot does not hide the names of one that is still running" '
	pd-cat --strict named-1000 raw-1050 >merged-last &&
	for_each_perf shows_the_same
'

test_expect_success "a released pd-inject-jit's early mappings move with their snapshot" '
	python_with_capture <<-\EOF &&
	c = Capture.load("raw-2000")
	c.mmap(0, GONE, 0x50100, 64, f"/cache/jitted-{GONE}.so", build_id="aa" * 20)
	c.mmap(10, GONE, 0x50000, 64, f"/cache/jitted-{GONE}.so", build_id="bb" * 20)
	c.save("released-2000")
	EOF
	pd-cat --strict raw-1000 released-2000 >merged &&
	is "$(inspect-capture mmaps merged | grep -E "anon|\.so" | cut -d " " -f 1,3 | xargs)" \
		"0 0x10000 0 0x50000 1998 0x10000 1998 0x50000 1998 0x50100 1999 0x50000"
'

test_done

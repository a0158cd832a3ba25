#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-buildid on made-up streams"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"

test_expect_success 'set up binaries' make_libraries

for mode in pipe file; do
	test_expect_success "$mode mode: all are stamped; those that samples or callers hit are cached" '
		scenario --strict <<-EOF &&
		mode = "$mode"
		for i, name in enumerate("abc", 1):
		    c.mmap(T, GONE, 0x10000 * i, 0x1000, lib(name))
		c.mmap(T, GONE, 0x40000, 0x1000, lib("d"), prot=1)
		c.mmap(T, GONE, 0x50000, 0x1000, "//anon")
		c.sample(T + 1, GONE, 0x10fff, [0x50000, 0x20000, 0x31000, 0x40000])
		c.mmap(T, GONE + 1, 0x30000, 0x1000, lib("a"))
		c.sample(T + 2, GONE + 1, 0x30000)
		EOF
		is "$(stamped_ids)" "$(build_id_of a.so) $(build_id_of b.so) $(build_id_of c.so) $(build_id_of d.so) - $(build_id_of a.so)" &&
		is "$(cached)" ab
	'
done

test_expect_success 'the cache has the layout of perf, with copies and relative links' '
	id=$(build_id_of a.so) &&
	is "$(readlink "$(dirname "$(cache_entry .debug a.so)")")" "../..$PWD/a.so/$id" &&
	is "$(stat -c %h ".debug$PWD/a.so/$id/elf")" 1
'

test_expect_success PERF 'a file gets a table of what was hit' '
	perf buildid-list -i out.data >ids &&
	is "$(xargs <ids)" "$id $PWD/a.so $(build_id_of b.so) $PWD/b.so"
'

test_expect_success '--all, --cache and --no-cache' '
	stamp --all &&
	is "$(cached)" abc &&
	stamp --cache "other cache" &&
	test -f "$(cache_entry "other cache" a.so)" &&
	stamp --no-cache --strict &&
	! test -e .debug &&
	stamped_ids | grep $id
'

test_expect_success 'every mapping of a binary gets its id; data files get none, and no warning' '
	scenario --strict <<-\EOF &&
	c.events.clear()
	c.event(IP | TID | TIME | REGS_USER | STACK_USER)
	for i, prot in enumerate([1, 5, 3, 0], 1):
	    c.mmap(T, GONE, 0x10000 * i, 0x1000, lib("a"), prot=prot)
	c.mmap(T, GONE, 0x50000, 0x1000, os.path.abspath("a.c"), prot=1)
	c.mmap(T, GONE, 0x60000, 0x1000, "/gone/table.db", prot=3, inode=(1, 2, 3))
	c.sample(T + 1, GONE, 0x20000)
	EOF
	is "$(stamped_ids) $(cached)" "$id $id $id $id - - a"
'

test_expect_success 'a sample may arrive a round before its mapping, and order is kept' '
	scenario <<-\EOF &&
	c.sample(T + 5, GONE + 1, 0x10000)
	c.round()
	c.fork(T + 2, GONE + 1, GONE)
	c.mmap(T + 1, GONE, 0x10000, 0x1000, lib("a"))
	c.mmap(T + 3, GONE, 0x10000, 0x1000, lib("b"))
	c.exit(T + 6, GONE + 1)
	c.round(3)
	EOF
	is "$(cached)" a &&
	python_with_capture <<-\EOF
	before, after = ([(c.kind(r), c.time(r)) for r in c.records]
	                 for c in map(Capture.load, ("in.data", "out.data")))
	assert before == after
	EOF
'

test_expect_success 'a hit goes to what was mapped at the time' '
	scenario <<-\EOF &&
	c.mmap(T + 1, GONE, 0x10000, 0x3000, lib("a"))
	c.mmap(T + 2, GONE, 0x11000, 0x1000, lib("b"))
	c.sample(T + 3, GONE, 0x11000)
	c.mmap(T + 4, GONE, 0x11000, 0x1000, lib("c"))
	c.mmap(T + 5, GONE, 0x20000, 0x1000, lib("d"))
	c.comm(T + 6, GONE, "other", is_exec=True)
	c.sample(T + 7, GONE, 0x20000)
	EOF
	is "$(cached)" b
'

test_expect_success 'a page that was seen already still counts at an earlier time, and at a later' '
	for times in "4, 2" "2, 4"; do
		scenario <<-EOF &&
		c.mmap(T + 1, GONE, 0x10000, 0x1000, lib("a"))
		c.mmap(T + 3, GONE, 0x10000, 0x1000, lib("b"))
		for when in $times:
		    c.sample(T + when, GONE, 0x10000)
		c.round()
		c.sample(T + 6, GONE, 0x10000)
		c.mmap(T + 5, GONE, 0x10000, 0x1000, lib("c"))
		c.sample(T + 8, GONE, 0x20000)
		c.mmap(T + 7, GONE, 0x10000, 0x1000, lib("d"))
		EOF
		is "$(cached)" abc || return 1
	done
'

test_expect_success 'a large binary is hit by a sample or a caller, and by nothing around it' '
	scenario --strict <<-\EOF &&
	for pid, name in enumerate("abc", GONE):
	    c.mmap(T, pid, 0x100000, 0x100000, lib(name))
	    c.mmap(T, pid, 0x10000, 0x1000, lib("d"))
	c.sample(T + 1, GONE, 0x1fffff)
	c.sample(T + 1, GONE + 1, 0x10000, [0x100000])
	c.sample(T + 1, GONE + 2, 0x10000, [0xfffff, 0x200000])
	EOF
	is "$(cached)" abd
'

test_expect_success 'what replaces part of a large binary is hit only by later samples, even if it arrives late' '
	for case in "2 ab" "4 a"; do
		scenario --strict <<-EOF &&
		c.mmap(T, GONE, 0x100000, 0x100000, lib("a"))
		c.sample(T + 1, GONE, 0x110000)
		c.sample(T + 3, GONE, 0x110000)
		c.mmap(T + ${case% *}, GONE, 0x110000, 0x1000, lib("b"))
		EOF
		is "$(cached)" "${case#* }" || return 1
	done
'

test_expect_success 'anonymous code that replaces a large binary is reported only if a sample may be in it' '
	replaced_at() {
		capture_order=$PD_BYTE_ORDER scenario <<-EOF
		c.mmap(T, GONE, 0x100000, 0x100000, lib("a"))
		c.mmap(T, GONE, 0x10000, 0x1000, lib("b"))
		c.sample(T + 2, GONE, 0x110000)
		c.sample(T + 4, GONE, 0x10000, [0x110000])
		c.mmap(T + $1, GONE, 0x110000, 0x80000, "//anon", prot=$2)
		EOF
	} &&
	replaced_at 1 5 && grep "1 sample is in memory that no file backs" err &&
	replaced_at 3 5 && test_must_be_empty err &&
	replaced_at 1 3 && test_must_be_empty err
'

test_expect_success 'a kernel that is mapped with no protection bits, as by newer perf, explains its samples' '
	scenario --no-cache <<-\EOF &&
	K = 2**64 - 2**31
	c.mmap(0, -1, K, 2**24, "[kernel.kallsyms]_text", pgoff=K, build_id="ab" * 20, prot=0, misc=1)
	for i in range(1, 4):
	    c.sample(T + i, GONE, K + 0x1000 * i, misc=1, chain=[])
	EOF
	test_must_be_empty err
'

test_expect_success 'a large binary does not explain the samples after an exec that arrives late' '
	scenario <<-\EOF &&
	c.mmap(T, GONE, 0x100000, 0x100000, lib("a"))
	c.sample(T + 1, GONE, 0x110000)
	c.sample(T + 3, GONE, 0x150000)
	c.comm(T + 2, GONE, "other", is_exec=True)
	EOF
	grep "in no mapping" err && is "$(cached)" a
'

test_expect_success 'generated hosts: no hit is lost, in whatever order the CPUs are read' '
	python3 "$lib/late_mappings.py" hits 0 "${PD_SEEDS:-40}"
'

test_expect_success 'threads keep the mappings after their leader has gone' '
	scenario <<-\EOF &&
	c.mmap(T + 1, GONE, 0x10000, 0x1000, lib("a"))
	c.fork(T + 2, GONE, GONE, tid=GONE + 1)
	c.exit(T + 3, GONE)
	c.round(3)
	c.sample(T + 4, GONE, 0x10000, tid=GONE + 1)
	EOF
	is "$(cached)" a
'

test_expect_success 'branch stacks and deferred call chains hit; a cookie does not' '
	scenario <<-\EOF &&
	c.events.clear()
	c.event(IP | TID | TIME | CALLCHAIN | BRANCH_STACK)
	for i, name in enumerate("abcd", 1):
	    c.mmap(T, GONE, 0x10000 * i, 0x1000, lib(name))
	c.sample(T + 1, GONE, 2**64 - 4096, chain=[CONTEXT_USER_DEFERRED, 0x40000], branch=(0x10000, 0x20000))
	c.side_band(DEFERRED, c.pack("3Q", 0x40000, 1, 0x30000), T + 2, GONE)
	EOF
	is "$(cached)" abc
'

test_expect_success 'with user stacks, all binaries of a sampled process count' '
	scenario <<-\EOF &&
	c.events.clear()
	c.event(IP | TID | TIME | REGS_USER | STACK_USER)
	c.mmap(T, GONE, 0x10000, 0x1000, lib("a"))
	c.mmap(T, GONE + 1, 0x10000, 0x1000, lib("b"))
	c.sample(T + 1, GONE, 0x90000)
	EOF
	is "$(cached)" a
'

test_expect_success 'a binary that was replaced or overwritten is neither stamped nor cached' '
	cp a.so replaced.so && cp a.so overwritten.so &&
	scenario <<-\EOF &&
	c.mmap(T, GONE, 0x10000, 0x1000, lib("replaced"))
	c.mmap(T, GONE, 0x20000, 0x1000, lib("overwritten"))
	c.sample(T + 1, GONE, 0x10000, [0x20000])
	time.sleep(0.05)
	os.system("cp b.so new.so && mv new.so replaced.so && cp -p b.so overwritten.so")
	EOF
	is "$(stamped_ids) $(cached)" "- - " &&
	grep "replaced.so: another file" err &&
	grep "overwritten.so: the file has changed" err &&
	test_expect_code 1 pd-buildid --strict <in.data >out.data
'

test_expect_success 'a stated id is cached only from a file that has it' '
	scenario <<-EOF &&
	mode = "file"
	c.string_feature(3, "another-host")
	c.mmap(T, GONE, 0x10000, 0x1000, lib("a"), build_id="$(build_id_of a.so)")
	c.mmap(T, GONE, 0x20000, 0x1000, lib("b"), build_id="$(build_id_of d.so)")
	c.mmap(T, GONE, 0x30000, 0x1000, lib("c"), inode=(1, 2, 3))
	c.build_id_entry(lib("c"), "$(build_id_of c.so)")
	c.sample(T + 1, GONE, 0x10000, [0x20000, 0x30000])
	EOF
	is "$(cached)" ac &&
	! test -e "$(cache_entry .debug d.so)" &&
	grep "b.so: build id $(build_id_of d.so)" err
'

test_expect_success 'files count for a capture from elsewhere only if the user vouches' '
	scenario <<-\EOF &&
	c.string_feature(3, "another-host")
	c.mmap(T, GONE, 0x10000, 0x1000, lib("a"))
	c.sample(T + 1, GONE, 0x10000)
	EOF
	is "$(stamped_ids)" - &&
	grep "another machine.*--root" err &&
	stamp --strict --root / &&
	is "$(cached)" a
'

test_expect_success 'paths lead neither out of a root nor out of the cache' '
	mkdir -p jail/lib && cp b.so jail/lib/b.so && ln -s "$PWD/a.so" jail/lib/a.so &&
	scenario --root jail <<-\EOF &&
	c.string_feature(3, "another-host")
	c.mmap(T, GONE, 0x10000, 0x1000, "/lib/a.so")
	c.mmap(T, GONE, 0x20000, 0x1000, "/../a.so")
	c.mmap(T, GONE, 0x30000, 0x1000, "/../lib/b.so")
	c.sample(T + 1, GONE, 0x10000, [0x20000, 0x30000])
	EOF
	is "$(cached)" b &&
	! test -e lib
'

test_expect_success 'a hard link or a stripped twin in the cache gives way to a copy' '
	cp a.so linked.so && strip -o stripped.so b.so &&
	for name in linked stripped; do
		entry=$PWD/$name.so/$(build_id_of $name.so) && link=$(dirname "$(cache_entry old $name.so)") &&
		mkdir -p "old$entry" "$(dirname "$link")" && ln -s "../..$entry" "$link" || return 1
	done &&
	ln linked.so "$(cache_entry old linked.so)" && cp stripped.so "$(cache_entry old stripped.so)" &&
	mkdir -p "$(dirname "$(cache_entry old c.so)")" &&
	scenario --cache old --strict <<-\EOF &&
	for i, name in enumerate(["linked", "b", "c"], 1):
	    c.mmap(T, GONE, 0x10000 * i, 0x1000, lib(name))
	c.sample(T + 1, GONE, 0x10000, [0x20000, 0x30000])
	EOF
	stamp --cache old --strict &&
	cp d.so linked.so &&
	for name in a b c; do
		test_cmp $name.so "$(cache_entry old $name.so)" || return 1
	done
'

test_expect_success 'a snapshot of running processes is dated by the records after it' '
	scenario --strict <<-\EOF &&
	c.mmap(0, GONE, 0x10000, 0x1000, lib("a"))
	c.sample(T, GONE, 0x10000)
	EOF
	is "$(stamped_ids) $(cached)" "$(build_id_of a.so) a"
'

test_expect_success 'samples that come before their attr hit their binaries' '
	python_with_capture <<-\EOF &&
	event = c.event()
	T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
	c.sample(T, GONE, 0x10000)
	c.records.append(c.attr_record(event))
	c.mmap(T, GONE, 0x10000, 0x1000, os.path.abspath("a.so"))
	c.events.clear()
	c.save("in.data")
	EOF
	stamp --strict &&
	is "$(cached)" a
'

test_expect_success 'without a cache, a binary with no build id gets none, and is reported' '
	scenario --no-cache <<-\EOF &&
	c.mmap(T, GONE, 0x10000, 0x1000, lib("no-id"))
	c.sample(T + 1, GONE, 0x10000)
	EOF
	is "$(stamped_ids)" - &&
	grep "no-id.so: it has no build id" err
'

test_expect_success 'samples in no binary are reported; a stray caller is not' '
	scenario <<-\EOF &&
	c.mmap(T, GONE, 0x10000, 0x1000, "//anon")
	c.mmap(T, GONE + 1, 0x10000, 0x1000, os.path.abspath("a.c"))
	c.mmap(T, GONE + 2, 0x10000, 0x1000, lib("a"))
	for pid in 0, 0, 1, 2, 3, 3, 3:
	    c.sample(T + 1, GONE + pid, 0x10000, [0x70000])
	c.exit(T + 2, GONE)
	c.round(3)
	c.sample(T + 3, GONE + 2, 2**64 - 2**30, misc=1, chain=[])
	EOF
	grep "process $GONE: 2 samples are in memory that no file backs" err &&
	grep "process $((GONE + 1)): 1 sample is in no binary; .*a.c is not an ELF file" err &&
	grep "process $((GONE + 3)): 3 samples are in no mapping" err &&
	grep "kallsyms.: 1 of the samples" err &&
	has_lines 4 err &&
	test_expect_code 1 pd-buildid --strict <in.data >out.data
'

test_expect_success 'the code of a runtime that writes a jitdump is left to pd-inject-jit' '
	scenario --strict <<-\EOF
	c.mmap(T, GONE, 0x1000, 0x1000, "/gone/jit-1.dump")
	c.mmap(T, GONE, 0x10000, 0x1000, "//anon")
	c.sample(T + 1, GONE, 0x10000)
	EOF
'

test_expect_success 'live: a binary is copied when it is first hit, as it may be overwritten while it runs' '
	rm -rf .debug && cp a.so app.so &&
	python_with_capture <<-EOF &&
	from live import *
	c.event()
	tool = Live(c, "pd-buildid", "--strict")
	c.mmap(now(), GONE, 0x10000, 0x1000, os.path.abspath("app.so"))
	c.sample(now(), GONE, 0x10000)
	c.round(2)
	tool.sync()
	for _ in range(600):
	    time.sleep(0 if os.path.exists("$(cache_entry .debug a.so)") else 0.05)
	os.system("cp b.so app.so")
	assert tool.finish("out.data") == 0, tool.stderr
	EOF
	is "$(cached)" a && rm app.so
'

test_expect_success 'live: a binary may go before it is hit, and its path may be reused' '
	rm -rf .debug && cp a.so app.so &&
	python_with_capture <<-\EOF &&
	from live import *
	c.event()
	tool = Live(c, "pd-buildid", "--strict")
	for pid, then in (GONE, "rm app.so && cp b.so app.so"), (GONE + 1, "rm app.so"):
	    c.mmap(now(), pid, 0x10000, 0x1000, os.path.abspath("app.so"))
	    tool.sync()
	    os.system(then)
	    c.sample(now(), pid, 0x10000)
	assert tool.finish("out.data") == 0, tool.stderr
	EOF
	is "$(stamped_ids) $(cached)" "$(build_id_of a.so) $(build_id_of b.so) ab"
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-buildid's cache: its place, sharing it, checking it and pruning it"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"

test_expect_success 'set up binaries, and a capture that hits them' '
	make_libraries &&
	scenario <<-\EOF
	for i, name in enumerate("abcd", 1):
	    c.mmap(T, GONE, 0x10000 * i, 0x1000, lib(name))
	c.sample(T + 1, GONE, 0x10000, [0x20000, 0x30000, 0x40000])
	EOF
'

goes_to() {
	rm -rf "$1" && stamp && test_cmp a.so "$(cache_entry "$1" a.so)"
}

test_expect_success 'the default is buildid.dir, however the file was saved' '
	printf "[buildid]\n\tdir = %s/plain\n" "$PWD" >.perfconfig && goes_to plain &&
	printf "# perf\r\n[BuildId] ; ids\r\n\r\nDir=\"%s/a #b\" # here\r\n[tui]\r\ndir = x" "$PWD" >.perfconfig &&
	goes_to "a #b" &&
	printf "[buildid] dir = %s/only" "$PWD" >config &&
	(export PERF_CONFIG=config && goes_to only) &&
	(export PERF_CONFIG_NOGLOBAL=1 && goes_to .debug) &&
	printf "[buildid]\ndir = /dev/null\n" >.perfconfig &&
	stamp --strict && ! test -e .debug &&
	test_expect_code 2 pd-inject-jit <in.data >out.data &&
	rm .perfconfig
'

test_expect_success 'eight runs at once leave a cache that verifies' '
	for name in a b c d; do truncate -s +8M $name.so || return 1; done &&
	for round in 1 2 3 4 5; do
		rm -rf .debug && pids= &&
		for run in 1 2 3 4 5 6 7 8; do
			pd-buildid --strict --root / -i in.data -o out$run.data &
			pids="$pids $!"
		done &&
		for pid in $pids; do wait "$pid" || return 1; done &&
		pd-buildid --verify-cache --report r.json >faults &&
		test_must_be_empty faults &&
		is "$(cached) $(report_value r.json "counts[\"entries_checked\"]")" "abcd 4" &&
		is "$(find .debug -type f | wc -l)" 4 || return 1
	done
'

test_expect_success '--verify-cache finds entries that were swapped, cut or removed; a run mends them' '
	cp b.so "$(cache_entry .debug a.so)" &&
	truncate -s 3000 "$(cache_entry .debug b.so)" &&
	rm "$(cache_entry .debug c.so)" &&
	test_expect_code 1 pd-buildid --verify-cache >faults &&
	grep "^$(build_id_of a.so) elf: it has another build id" faults &&
	grep "^$(build_id_of b.so) elf: it is cut short" faults &&
	grep "^$(build_id_of c.so) link: " faults &&
	has_lines 3 faults &&
	pd-buildid --strict --root / <in.data >out.data &&
	pd-buildid --verify-cache &&
	test_expect_code 4 pd-buildid --verify-cache --cache nowhere
'

test_expect_success PERF 'what perf cached verifies, until its hard link is overwritten' '
	cp a.so linked.so &&
	perf --buildid-dir "$PWD/perfs" buildid-cache -a linked.so &&
	pd-buildid --verify-cache --cache perfs &&
	cp b.so linked.so &&
	test_expect_code 1 pd-buildid --verify-cache --cache perfs
'

test_expect_success PERF 'an entry that gives up a hard link keeps its debug file' '
	strip -o linked.so c.so && objcopy --only-keep-debug c.so c.debug &&
	perf --buildid-dir "$PWD/perfs" buildid-cache -a linked.so &&
	entry=$(dirname "$(cache_entry perfs c.so)") && mv c.debug "$entry/debug" &&
	python_with_capture <<-EOF &&
	c.event()
	c.mmap(1, GONE, 0x10000, 0x1000, os.path.abspath("linked.so"), build_id="$(build_id_of c.so)")
	c.sample(2, GONE, 0x10000)
	c.save("linked.data")
	EOF
	pd-buildid --strict --cache perfs <linked.data >out.data &&
	is "$(stat -c %h "$entry/elf" "$entry/debug" | xargs)" "1 1" &&
	cp "$entry/debug" "$entry/elf" &&
	test_expect_code 1 pd-buildid --verify-cache --cache perfs >faults &&
	grep "elf: it is only a debug file" faults
'

test_expect_success '--prune removes old JIT images and abandoned files, and nothing else' '
	for name in old new; do
		python_with_capture <<-EOF && pd-inject-jit --strict -i jit.data -o $name.data || return 1
		c.event()
		T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
		dump = Dump(GONE, time=T)
		c.mmap(T, GONE, 0x1000, 0x1000, dump.path)
		dump.load(T + 1, 0x10000, 16, "$name")
		c.sample(T + 2, GONE, 0x10000)
		c.save("jit.data")
		EOF
	done &&
	old=$(inspect-capture mmaps old.data | awk "/jitted/ { print \$5 }" | sort -u) &&
	new=$(inspect-capture mmaps new.data | awk "/jitted/ { print \$5 }" | sort -u) &&
	: >".debug$PWD/a.so/elf.1.pd-tmp" &&
	find .debug ! -path "*$new*" -exec touch -h -d "10 days ago" {} + &&
	: >".debug$PWD/a.so/elf.2.pd-tmp" &&
	pd-buildid --prune 11 >removed && test_must_be_empty removed &&
	pd-buildid --prune 9.5 >removed &&
	is "$(cat removed) $(ls .debug/.jit) $(cached)" "$old $new abcd" &&
	is "$(find .debug -name "*.pd-tmp" -printf %f)" elf.2.pd-tmp &&
	pd-buildid --verify-cache &&
	test_expect_code 2 pd-buildid --prune soon
'

test_expect_success '--prune spares the images of a running pipeline, until that has ended' '
	python_with_capture <<-\EOF &&
	from live import *
	import glob
	c.event()
	tool = Live(c, "pd-inject-jit", "--cache", "shared")
	dump = Dump(GONE, time=now())
	c.mmap(now(), GONE, 0x1000, 0x1000, dump.path)
	dump.load(now(), 0x10000, 16, "running")
	c.sample(now(), GONE, 0x10000)
	c.exit(now(), GONE)
	for _ in range(600):
	    if images := glob.glob("shared/.jit/*/pd-jitted-*.so"):
	        break
	    c.round()
	    c.comm(now(), GONE + 1, "tick")
	    tool.sync()
	    time.sleep(0.05)
	assert not os.system("pd-buildid --cache shared --prune 0")
	assert os.path.exists(images[0])
	assert tool.finish("out.data") == 0, tool.stderr
	EOF
	pd-buildid --cache shared --prune 0 >removed &&
	has_lines 1 removed
'

test_done

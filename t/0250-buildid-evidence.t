#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-buildid on binaries without ids, links, overlays, memfds and shifted clocks"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"

test_expect_success 'set up binaries' '
	make_libraries &&
	a=$(build_id_of a.so) &&
	cc -g -shared -fPIC -Wl,--build-id=none -o no-id.so a.c &&
	cc -g -shared -fPIC -Wl,--build-id=none -o next.so b.c
'

# hit NAME [OPTION...]: samples the function a() in NAME.so, and runs pd-buildid.
hit() {
	offset=0x$(nm no-id.so | sed -n 's/ T a$//p') name=$1
	shift
	scenario "$@" <<-EOF
		c.comm(T, GONE, "app")
		c.mmap(T, GONE, 0x10000, 0x10000, lib("$name"))
		c.sample(T + 1, GONE, 0x10000 + $offset)
	EOF
}

entry_of_stamped() {
	echo ".debug/.build-id/$(stamped_ids | sed 's|..|&/|')"
}

test_expect_success PERF 'a binary without an id gets one from its contents, and outlives a rebuild' '
	cp no-id.so app.so && hit app --strict && id=$(stamped_ids) &&
	is "$(build_id_of "$(entry_of_stamped)/elf")" "$id" &&
	pd-buildid --verify-cache &&
	cp next.so app.so &&
	names_are out.data a &&
	is "$(pd-dump --strict --folded -i out.data)" "app;a 1" &&
	cp out.data stamped.data &&
	hit app --strict && test "$(stamped_ids)" != "$id" &&
	hit no-id --strict && is "$(stamped_ids)" "$id"
'

test_expect_success PERF 'the original is found by that id, at its path or by --search' '
	rm -r .debug && mkdir shelf && cp no-id.so next.so shelf &&
	test_expect_code 1 pd-buildid --strict <stamped.data >out.data &&
	pd-buildid --strict --search shelf <stamped.data >out.data &&
	names_are out.data a &&
	rm -r .debug && cp no-id.so app.so &&
	is "$(pd-dump --strict --folded -i stamped.data)" "app;a 1"
'

test_expect_success 'its debug file is cached only if the debug link has its checksum' '
	objcopy --only-keep-debug no-id.so app.debug &&
	objcopy -S --add-gnu-debuglink=app.debug no-id.so app.so &&
	hit app --strict &&
	is "$(build_id_of "$(entry_of_stamped)/debug")" "$(stamped_ids)" &&
	mv app.debug shelf && objcopy --only-keep-debug next.so app.debug &&
	hit app --strict && is "$(ls "$(entry_of_stamped)/")" elf &&
	hit app --strict --search shelf && test -f "$(entry_of_stamped)/debug"
'

# after BEFORE AFTER: maps a new copy of a.so between the two commands, and prints its id.
after() {
	rm -rf dir perfs && mkdir dir && cp a.so dir/app.so && sleep 0.02 && eval "$1" &&
		scenario <<-EOF && stamped_ids
			c.mmap(T, GONE, 0x10000, 0x1000, lib("dir/app"))
			c.sample(T + 1, GONE, 0x10000)
			time.sleep(0.05)
			assert not os.system("$2")
		EOF
}

test "$(stat -c %W a.so)" != 0 && test_set_prereq BIRTH_TIME

test_expect_success BIRTH_TIME 'a new hard link is no change' '
	is "$(after : "ln dir/app.so dir/link")" "$a" &&
	is "$(after : "mkdir perfs && ln dir/app.so perfs/link")" "$a"
'

test_expect_success 'a rewritten file is not taken, though it has links and an old mtime' '
	is "$(after : "cp b.so dir/app.so && ln dir/app.so dir/link")" - &&
	is "$(after : "cp -p b.so dir/app.so && ln dir/app.so dir/link")" - &&
	is "$(after "cp b.so dir/new.so" "cp -p dir/new.so dir/app.so && ln dir/app.so dir/link")" - &&
	is "$(after "cp b.so new.so && ln dir/app.so dir/link" "cp -p new.so dir/app.so")" -
'

mkdir lower upper work merged && cp a.so b.so lower &&
	overlay="mount -t overlay none -o 'lowerdir=$PWD/lower,upperdir=upper,workdir=work' merged" &&
	unshare --mount sh -c "$overlay" 2>/dev/null && test_set_prereq OVERLAYFS

test_expect_success OVERLAYFS 'a record may have the inode of the layer below an overlay' '
	scenario <<-\EOF &&
	c.mmap(T, GONE, 0x10000, 0x1000, lib("merged/a"), inode=mapped_inode("lower/a.so"))
	c.mmap(T, GONE, 0x20000, 0x1000, lib("merged/b"), inode=mapped_inode("lower/a.so"))
	c.mmap(T, GONE, 0x30000, 0x1000, lib("merged/a"), inode=(1, 2, mapped_inode("lower/a.so")[2]))
	c.sample(T + 1, GONE, 0x10000)
	EOF
	unshare --mount sh -c "$overlay && pd-buildid <in.data >out.data" &&
	is "$(stamped_ids)" "$a - -"
'

unshare --time --fork true 2>/dev/null && test_set_prereq TIME_NAMESPACE

test_expect_success TIME_NAMESPACE 'our own time namespace does not move the evidence' '
	is "$(after : true)" "$a" &&
	for shift in 100000 -10; do
		unshare --time --monotonic=$shift --boottime=$((shift * 2)) --fork \
			pd-buildid --strict <in.data >out.data || return 1
	done &&
	cp b.so dir/app.so &&
	test_expect_code 1 unshare --time --monotonic=-10 --fork pd-buildid --strict <in.data >out.data
'

test_expect_success 'an image of perf inject --jit is younger than its record, but not than the capture' '
	python_with_capture <<-\EOF &&
	c.event()
	T = time.clock_gettime_ns(time.CLOCK_MONOTONIC) - 10**9
	os.system("cp a.so jitted-7-1.so")
	c.mmap(T, GONE, 0x10000, 0x1000, os.path.abspath("jitted-7-1.so"), prot=0o100600)
	record = c.records.pop()
	c.records.append(record[:56] + c.pack("Q", 1) + record[64:])  # perf makes the generation 1.
	c.sample(T + 1, GONE, 0x10000)
	c.save("in.data")
	EOF
	stamp --strict && is "$(cached)" a &&
	sleep 0.05 && cp b.so jitted-7-1.so &&
	stamp && is "$(stamped_ids)" - &&
	grep "jitted-7-1.so: the image has been written again" err
'

test_expect_success 'a library in a memfd is read from its process' '
	rm -rf .debug &&
	python_with_capture <<-\EOF &&
	c.event()
	memfd = os.memfd_create("plugin")
	os.write(memfd, open("a.so", "rb").read())
	time.sleep(0.05)
	T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
	c.mmap(T, os.getpid(), 0x10000, 0x1000, "/memfd:plugin (deleted)",
	       inode=mapped_inode(f"/proc/self/fd/{memfd}"))
	c.sample(T + 1, os.getpid(), 0x10000)
	c.save("in.data")
	assert not os.system("pd-buildid --strict <in.data >out.data")
	EOF
	is "$(cached)" a &&
	stamp && grep "memfd" err
'

test_expect_success 'a module packed with zstd is cached unpacked, unless it is cut short' '
	zstd -q a.so -o a.ko.zst &&
	scenario --strict <<-EOF &&
	c.mmap(0, -1, 2**64 - 2**30, 0x1000, os.path.abspath("a.ko.zst"), misc=1, build_id="$a")
	c.sample(T, GONE, 2**64 - 2**30, misc=1, chain=[])
	EOF
	is "$(cached)" a &&
	truncate -s -10 a.ko.zst && stamp && grep "a.ko.zst: build id" err
'

test_expect_success 'a vmlinux is found in the places where perf looks' '
	for place in boot/vmlinux-1.2 usr/lib/debug/boot/vmlinux-1.2 lib/modules/1.2/build/vmlinux \
		usr/lib/debug/lib/modules/1.2/vmlinux; do
		rm -rf root && install -D a.so root/$place &&
		scenario --strict --root root <<-EOF && is "$(cached)" a || return 1
		c.string_feature(4, "1.2")
		c.mmap(0, -1, 2**64 - 2**31, 0x1000, "[kernel.kallsyms]_text", misc=1, build_id="$a")
		c.sample(T, GONE, 2**64 - 2**31, misc=1, chain=[])
		EOF
	done
'

echo "int main(void) { return 0; }" | cc -m32 -x c -o i386 - 2>/dev/null && ./i386 && test_set_prereq I386

test_expect_success I386 'the vdso of a 32-bit process is cached after the process has gone' '
	scenario --strict <<-\EOF &&
	c.mmap(T, GONE, 0xf7000000, 0x2000, "[vdso]")
	c.sample(T + 1, GONE, 0xf7000010)
	EOF
	readelf -h .debug/*vdso32*/*/vdso | grep ELF32
'

test_done

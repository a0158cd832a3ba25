#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-buildid finds binaries by id: searches, lists, debug files, kernels and guests"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"

test_expect_success 'set up binaries, and a capture from elsewhere that states three ids' '
	make_libraries &&
	scenario <<-EOF &&
	c.string_feature(3, "another-host")
	for i, id in enumerate("$(build_id_of a.so) $(build_id_of b.so) $(build_id_of c.so)".split(), 1):
	    c.mmap(T, GONE, 0x10000 * i, 0x1000, f"/system/lib{i}.so", build_id=id)
	c.sample(T + 1, GONE, 0x10000, [0x20000])
	EOF
	cp in.data stated.data &&
	grep "lib1.so: build id $(build_id_of a.so): No such file.*--search" err
'

test_expect_success '--search finds what was hit under any name, past links, loops and FIFOs' '
	mkdir -p shelf/deep/er other && mkfifo shelf/fifo && ln -s .. shelf/deep/loop &&
	cp a.so shelf/deep/er/renamed && cp c.so shelf && ln -s ../b.so other/link &&
	head -c 2000 b.so >shelf/cut.so &&
	stamp --strict --search shelf --search other &&
	is "$(cached)" ab &&
	test_expect_code 2 pd-buildid --search nowhere <in.data 2>err &&
	grep "nowhere: No such file" err
'

test_expect_success 'another cache can be searched, and that of perf always is' '
	mv .debug old-cache &&
	stamp --strict --search old-cache &&
	is "$(cached)" ab &&
	pd-buildid --strict --cache bundle <in.data >out.data &&
	test_cmp b.so "$(cache_entry bundle b.so)"
'

test_expect_success 'of an NDK build, the unstripped library is taken' '
	mkdir -p ndk/libs/arm64-v8a ndk/obj/local/arm64-v8a &&
	strip -o ndk/libs/arm64-v8a/liba.so a.so && cp a.so ndk/obj/local/arm64-v8a/liba.so &&
	stamp --search ndk &&
	is "$(cached)" a
'

has_debug_file() {
	entry=$(dirname "$(cache_entry .debug a.so)") &&
		test_cmp root/system/lib1.so "$entry/elf" && test_cmp a.debug "$entry/debug"
}

test_expect_success 'a separate debug file is cached: by id, by debug link, or from a search' '
	mkdir -p root/system && objcopy --only-keep-debug a.so a.debug &&
	objcopy --strip-all --add-gnu-debuglink=a.debug a.so root/system/lib1.so &&
	for place in "usr/lib/debug/.build-id/$(build_id_of a.so | sed "s|..|&/|").debug" \
		system/a.debug system/.debug/a.debug usr/lib/debug/system/a.debug ../debugs/any; do
		install -D a.debug "root/$place" && mkdir -p debugs &&
		stamp --root root --search debugs && has_debug_file && rm "root/$place" || return 1
	done
'

test_expect_success 'the debug file of another build is left, and one without its binary is not enough' '
	objcopy --only-keep-debug b.so root/system/a.debug &&
	stamp --root root &&
	is "$(ls "$(dirname "$(cache_entry .debug a.so)")")" elf &&
	stamp --search root/system/a.debug &&
	grep "lib2.so: .*only its debug file is cached" err
'

test_expect_success 'an id that is stated after its mapping counts' '
	scenario --strict --search shelf <<-EOF &&
	c.mmap(T, GONE, 0x10000, 0x1000, "/system/lib1.so", inode=(1, 2, 3))
	c.round(3)
	c.build_id_entry("/system/lib1.so", "$(build_id_of a.so)")
	c.records.append(c.pack("I", BUILD_ID) + c.features.pop(2)[4:])
	c.sample(T + 1, GONE, 0x10000)
	EOF
	is "$(cached)" a
'

test_expect_success '--list prints ids as perf does, and copies nothing' '
	rm -rf .debug &&
	pd-buildid --list <stated.data >list &&
	printf "%s /system/lib%d.so\n" "$(build_id_of a.so)" 1 "$(build_id_of b.so)" 2 >expected &&
	test_cmp expected list &&
	! test -e .debug &&
	pd-buildid --list --all -i stated.data -o all &&
	has_lines 3 all &&
	test_expect_code 2 pd-buildid --list -i stated.data -o stated.data &&
	test_expect_code 2 pd-buildid --list --missing -i stated.data
'

test_expect_success '--missing lists what was hit and is not cached, with status 1' '
	pd-buildid --search shelf <stated.data >out.data &&
	test_expect_code 1 pd-buildid --missing <out.data >missing &&
	is "$(cat missing)" "$(build_id_of b.so) /system/lib2.so" &&
	pd-buildid --missing --cache bundle <out.data >missing &&
	test_must_be_empty missing
'

a=$(build_id_of a.so) b=$(build_id_of b.so)

known_works() {
	stamp --strict --known-build-ids known --search old-cache &&
		is "$(stamped_ids) $(cached)" "$a $b ab"
}

test_expect_success '--known-build-ids vouches for ids, however the list was saved' '
	scenario <<-\EOF &&
	c.string_feature(3, "another-host")
	c.mmap(T, GONE, 0x10000, 0x1000, "/opt/my app/библиотека.so", inode=(1, 2, 3))
	c.mmap(T, GONE, 0x20000, 0x1000, "/opt/new\nline.so", inode=(1, 2, 4))
	c.sample(T + 1, GONE, 0x10000, [0x20000])
	EOF
	printf "%s\n" "$a /opt/my app/библиотека.so" "$b /opt/new\\x0aline.so" >clean &&
	cp clean known && known_works &&
	pd-buildid --list <out.data >listed && test_cmp clean listed &&
	{ printf "\357\273\277Build ids of /opt\r\n\r\n# a note\r\n" && sed "s/$/\r/" clean; } >known && known_works &&
	sed "s/^[0-9a-f]* /  0X\U&\t/" clean | head -c -1 >known && known_works &&
	{ printf "%40s /no/id\n" "" && cat clean clean; } >known && known_works &&
	tr "\n" "\r" <clean >known && known_works
'

test_expect_success 'a list that cannot be read, or that is ambiguous, says why' '
	{ cat clean && echo "$a"; } >known &&
	test_expect_code 2 pd-buildid --known-build-ids known <in.data 2>err &&
	grep "known: line 3: .*path" err &&
	sed "1s/^./g/" clean >known &&
	test_expect_code 2 pd-buildid --known-build-ids known <in.data 2>err &&
	grep "known: line 1: .*build id" err &&
	iconv -f UTF-8 -t UTF-16 clean >known &&
	test_expect_code 2 pd-buildid --known-build-ids known <in.data 2>err &&
	grep UTF-16 err &&
	{ cat clean && sed -n "1s/^$a/$b/p" clean; } >known &&
	stamp --known-build-ids known &&
	is "$(stamped_ids)" "- $b" &&
	grep "several ids" err
'

test_expect_success 'the file that provably ran goes before the list' '
	echo "$b $PWD/a.so" >known &&
	scenario --known-build-ids known <<-\EOF &&
	c.mmap(T, GONE, 0x10000, 0x1000, lib("a"))
	c.sample(T + 1, GONE, 0x10000)
	EOF
	is "$(stamped_ids)" "$a"
'

test_expect_success 'each guest has its own binary at one path' '
	install -D a.so one/app && install -D b.so two/app && install -D c.so host/app &&
	scenario --strict --root host --guest-root 100=one --guest-root 200=two <<-\EOF &&
	c.events.clear()
	layout = IDENTIFIER | IP | TID | TIME
	events = c.event(layout, [1]), c.guest_event(100, 2, layout), c.guest_event(200, 3, layout)
	for event, misc in zip(events, (2, 5, 5)):
	    c.mmap(T, 7, 0x10000, 0x1000, "/app", inode=(1, 2, 3), event=event, misc=misc)
	for event in events[1:]:
	    c.sample(T + 1, 7, 0x10000, event=event, misc=5)
	EOF
	is "$(stamped_ids) $(cached)" "$(build_id_of c.so) $a $b ab" &&
	python_with_capture <<-EOF &&
	entries = [(c.unpack("H", misc)[0] & 7, c.unpack("i", body)[0], body[4:24].hex())
	           for misc, body, path in Capture.load("out.data").build_ids()]
	assert entries == [(5, 100, "$a"), (5, 200, "$b")], entries
	EOF
	stamp --root one --guest-root 200=two &&
	is "$(cached)" b &&
	grep "/app in guest 100: .*--guest-root" err
'

test_expect_success 'set up a kernel with two modules' '
	mkdir -p kernel/proc kernel/sys/kernel kernel/sys/module/a_mod/notes kernel/sys/module/b/notes kernel/lib &&
	note() { objcopy -O binary -j .note.gnu.build-id "$@"; } &&
	note d.so kernel/sys/kernel/notes &&
	note a.so kernel/sys/module/a_mod/notes/.note.gnu.build-id &&
	note b.so kernel/sys/module/b/notes/.note.gnu.build-id &&
	xz <a.so >kernel/lib/a-mod.ko.xz && cp b.so kernel/lib/b.ko &&
	printf "%s\n" "a_mod 4096 0 - Live 0xffffffffc0000000" \
		"b 8192 1 a_mod, Live 0xffffffffc0010000 (OE)" >kernel/proc/modules &&
	printf "%b\n" "ffffffff81000000 T _text" "ffffffff81001000 T _etext" \
		"ffffffffc0000000 t a\t[a_mod]" >kernel/proc/kallsyms &&
	cat >kernel.py <<-\EOF &&
	c.mmap(0, -1, 0xffffffff81000000, 0x1000, "[kernel.kallsyms]_text", pgoff=0xffffffff81000000, misc=1)
	c.mmap(0, -1, 0xffffffffc0000000, 0x1000, os.path.abspath("kernel/lib/a-mod.ko.xz"), misc=1, inode=(0, 0, 0))
	c.mmap(0, -1, 0xffffffffc0010000, 0x2000, os.path.abspath("kernel/lib/b.ko"), misc=1, inode=(0, 0, 0))
	c.sample(T, GONE, 0xffffffff81000010, misc=1, chain=[2**64 - 128, 0xffffffffc0000010])
	EOF
	kallsyms=$(dirname "$(cache_entry .debug d.so)")/kallsyms
'

# Runs a command that sees kernel/ as the running one. LeakSanitizer needs the rest of /proc.
cat >as-running <<'EOF'
#!/bin/sh
exec unshare --mount sh -ec '
	mkdir -p real-proc && mount --rbind /proc real-proc && mount --bind kernel/sys /sys
	mount -t tmpfs none /proc && cp kernel/proc/* /proc
	ln -s "$PWD/real-proc/self" "$PWD/real-proc/$$" /proc && exec "$@"' sh "$@"
EOF
chmod +x as-running

test_expect_success UNSHARE 'the running kernel gives its kallsyms, and the modules that were hit, unpacked' '
	scenario <kernel.py && rm -rf .debug &&
	./as-running pd-buildid --strict <in.data >out.data &&
	is "$(stamped_ids) $(cached)" "$(build_id_of d.so) $a $b a" &&
	test_cmp kernel/proc/kallsyms "$kallsyms" &&
	is "$(stat -c %a "$kallsyms")" 600
'

test_expect_success UNSHARE '--kernel-maps lists it with its modules' '
	./as-running pd-buildid --kernel-maps >maps &&
	cat >expected <<-EOF &&
	$(build_id_of d.so) ffffffff81000000 ffffffff81001000 [kernel.kallsyms]
	$a ffffffffc0000000 ffffffffc0001000 [a_mod]
	$b ffffffffc0010000 ffffffffc0012000 [b]
	EOF
	test_cmp expected maps
'

test_expect_success UNSHARE 'a module that was loaded again, and a kernel of another boot, are not taken' '
	sed -i s/0xffffffffc0000000/0xffffffffc0f00000/ kernel/proc/modules && rm -rf .debug &&
	./as-running pd-buildid <in.data >out.data 2>err &&
	is "$(stamped_ids)" "$(build_id_of d.so) - $b" &&
	grep "a-mod.ko.xz: " err &&
	sed -i "1s/81000000/80000000/" kernel/proc/kallsyms && rm -rf .debug &&
	./as-running pd-buildid <in.data >out.data 2>err &&
	is "$(stamped_ids)" "- - -" &&
	grep "kernel.kallsyms.: the capture is from another boot" err
'

test_expect_success 'the same kernel in another boot gives its own symbols, but not where modules were' '
	sed -i "1s/81000000/80000000/" kernel/proc/kallsyms &&
	{ cat kernel.py && echo "c.build_id_entry(\"/boot/vmlinux\", \"$(build_id_of d.so)\", cpumode=1)" &&
		echo "c.build_id_entry(\"[a_mod]\", \"$a\", cpumode=1)"; } | scenario --strict --root kernel &&
	is "$(cached)" a &&
	has_lines 2 "$kallsyms" &&
	stamp --strict --search d.so &&
	is "$(cached)" ad
'

test_done

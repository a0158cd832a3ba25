#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="planted files lead nowhere, hang nothing, and are not made public"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/faults.sh
. "$lib/faults.sh"

test_expect_success 'set up' '
	echo "set_up()" | python_with_faults
'

dump=jit-4200000.dump map=tmp/perf-4200000.map

# Prints how many dumps and maps were used from ROOT, binaries cached, and samples named by them.
used_from() {
	rm -rf cache &&
		with_fault pd-inject-jit --root "$1" --cache cache --report r.json <in.data >out 2>err &&
		with_fault pd-buildid --root "$1" --cache cache <in.data >out 2>>err &&
		with_fault pd-dump --root "$1" --srcline <in.data >text 2>>err &&
		echo "$(report_value r.json 'counts["dumps"] + counts["perf_maps"]')" \
			"$(find cache -path "*/app/*/elf" 2>/dev/null | wc -l)" "$(grep -c ' a::b+0x' text)"
}

with_fault() {
	timeout 60 env FAULT="$fault" LD_PRELOAD="$FAULTS" "$@"
}

# plant COMMAND: makes a root called planted, and runs COMMAND for each $file in it.
plant() {
	rm -rf planted && mkdir -p planted/tmp &&
		for file in $dump $map app; do eval "$1" || return 1; done
}

mknod null c 1 3 2>/dev/null && test_set_prereq MKNOD

for fault in none no-openat2; do
	test_expect_success "$fault: links and .. work inside a root" '
		is "$(used_from root)" "2 1 1" &&
		plant "ln -s /../deep/./link/../../real/\$file planted/\$file" &&
		cp -r root planted/real && mkdir planted/deep && ln -s ../real/tmp planted/deep/link &&
		is "$(used_from planted)" "2 1 1" &&
		{ test $fault = none || rm fault.struck; }
	'

	test_expect_success "$fault: no link leads out of it" '
		for target in "$PWD/root" ../root ../../root "/proc/self/cwd/root" "../../../../../../../..$PWD/root"; do
			plant "ln -s \"\$target/\$file\" planted/\$file" &&
			is "$(used_from planted)" "0 0 0" || return 1
		done &&
		plant : && rmdir planted/tmp && ln -s "$PWD/root/tmp" planted/tmp &&
		is "$(used_from planted)" "0 0 0"
	'

	test_expect_success "$fault: nor does .. in a recorded path" '
		plant : &&
		python_with_faults <<-\EOF &&
		c = process()
		c.mmap(12, PID, 0x10000, 0x1000, "/tmp/../../root/app", inode=(1, 2, 3))
		c.save("dots.data")
		EOF
		with_fault pd-buildid --root planted --list <dots.data >list &&
		test_must_be_empty list &&
		cp -r root planted/root &&
		with_fault pd-buildid --root planted --list <dots.data >list &&
		has_lines 1 list
	'

	test_expect_success "$fault: FIFOs, directories and loops are refused by name" '
		plant "mkfifo planted/\$file" && is "$(used_from planted)" "0 0 0" &&
		is "$(grep -c "Not a regular file" err)" 4 &&
		plant "mkdir planted/\$file" && is "$(used_from planted)" "0 0 0" &&
		plant "ln -s /\$file planted/\$file" && is "$(used_from planted)" "0 0 0" &&
		is "$(grep -c "Too many levels" err)" 4
	'

	test_expect_success MKNOD "$fault: so are devices" '
		plant "mknod planted/\$file c 1 5" && is "$(used_from planted)" "0 0 0" &&
		is "$(grep -c "Not a regular file" err)" 4
	'
done

test_expect_success 'a file of /proc is not read for a binary' '
	python_with_faults <<-\EOF
	c = process()
	c.mmap(12, PID, 0x10000, 0x1000, "/proc/self/comm", build_id=APP_ID)
	result = run("pd-buildid --cache empty", c.pipe_bytes())
	assert b"Not a regular file" in result.stderr, result.stderr
	EOF
'

test_expect_success 'a FIFO in a --jit-dir is named as the cause' '
	mkdir volume && mkfifo volume/jit-4200000.dump &&
	timeout 60 pd-inject-jit --jit-dir volume --cache empty <in.data >out 2>err &&
	grep "under --jit-dir: .*regular" err
'

test_expect_success UNSHARE,UNSANITIZED 'without /proc, the warning does not blame the file' '
	for tool in pd-buildid pd-inject-jit; do
		unshare --mount sh -ec "mount -t tmpfs none /proc; $tool --root root --cache empty" <in.data >out 2>err &&
		grep "/proc is not mounted" err || return 1
	done
'

test_expect_success "a FIFO among a directory's data files is damage" '
	mkdir capture && mkfifo capture/data &&
	test_expect_code 3 timeout 60 pd-cat capture >out 2>err &&
	grep "capture/data: not a regular file" err
'

test_expect_success "a binary's link to shared DWARF is followed inside its root, and not to a FIFO" '
	mkdir dwz && mkfifo fifo &&
	cat >both.c <<-\EOF &&
	struct shared { int one, two, three, four; long five, six; };
	int g(struct shared *s) { return s->one + s->six + N; }
	EOF
	for n in 1 2; do
		cc -g -gdwarf-4 -shared -nostdlib -DN=$n -o dwz/$n both.c -Wl,--build-id,--section-start=.text=1000 || return 1
	done &&
	dwz -m shared.debug -M "$PWD/fifo" dwz/1 dwz/2 &&
	python_with_faults <<-\EOF &&
	c = process()
	c.mmap(30, PID, 0x50000, 0x2000, "/1", inode=(1, 2, 3))
	c.sample(31, PID, 0x51000)
	c.save("dwz.data")
	EOF
	timeout 60 pd-dump --root dwz --srcline <dwz.data >text &&
	grep "both.c:2" text && ! grep "$PWD/both.c" text &&
	install -D shared.debug "dwz$PWD/fifo" &&
	timeout 60 pd-dump --root dwz --srcline <dwz.data >text &&
	grep "$PWD/both.c:2" text
'

test_expect_success 'no recorded path breaks the cache, or leaves it' '
	python_with_faults <<-\EOF
	paths = "/../../escape", "/" + "x" * 300, "/long" * 818, f"/app/{APP_ID}/elf/below", "/app"
	ids = [f"{number:040x}" for number in range(1, 5)] + [APP_ID]
	for order in 1, -1:
	    start_afresh()
	    c = process()
	    del c.records[1]
	    for path, ident in list(zip(paths, ids))[::order]:
	        write(f"shelf/{ident}", app().replace(bytes.fromhex(APP_ID), bytes.fromhex(ident)))
	        c.mmap(12, PID, 0x10000, 0x1000, path, build_id=ident)
	    result = run("pd-buildid --all --search shelf --cache cache", c.pipe_bytes())
	    assert result.returncode == 0, result.stderr
	    entries = [os.path.realpath(path) for path in glob.glob("cache/.build-id/*/*/elf")]
	    assert len(entries) == 5 and all(path.startswith(os.path.realpath("cache")) for path in entries)
	    check_cache(result)
	EOF
'

for fault in shrink swap; do
	test_expect_success "a file may $fault at any read" '
		python_with_faults $fault <<-\EOF
		fault = sys.argv[1]
		impostor = app().replace(bytes.fromhex(APP_ID), bytes(range(20))).replace(b"1a1b", b"1X1Y")
		for job, path in (("inject", f"root/jit-{PID}.dump"), ("inject", f"root/tmp/perf-{PID}.map"),
		                  ("buildid", "root/app"), ("dump", "root/app"), ("unwind", "root/app"),
		                  ("merge", "packed.data")):
		    original = read(path)
		    def prepare():
		        start_afresh()
		        write(path, original)
		        write("impostor", impostor)
		    for result in sweep(JOBS[job], fault, prepare, FAULT_FILE=path):
		        assert result.returncode in ((0, 3) if job == "merge" else (0,)), result
		        assert b"X::Y" not in result.stdout, result
		        check_cache(result)
		EOF
	'
done

test_expect_success 'a malformed binary costs only its names' '
	python_with_faults <<-\EOF
	sections, = struct.unpack_from("<Q", app(), 40)
	binaries = [app()[:size] for size in range(0, len(app()), 256)]
	binaries += [app()[:at] + b"\xff\xff\xff\x7f" + app()[at + 4:]
	             for at in (*range(4, 240, 8 * STEP), *range(sections, len(app()), 12 * STEP))]
	for binary in binaries:
	    write("malformed/app", binary)
	    for job in "buildid", "dump", "unwind":
	        start_afresh()
	        result = run(JOBS[job].replace("root root", "root malformed"), read("in.data"))
	        assert result.returncode == 0, result
	        check_cache(result)
	EOF
'

modes_in_cache() {
	fault=none && used_from "$1" >/dev/null && find cache -name elf -printf "%m\n" | xargs
}

test_expect_success 'images and entries are as private as their files, and their directories' '
	umask 022 && chmod -R a+rX root &&
	is "$(modes_in_cache root)" "644 644 644" &&
	cp -r root private && chmod 640 private/$dump private/$map private/app &&
	is "$(modes_in_cache private)" "600 600 600" &&
	mkdir -m 700 closed && cp -r root closed &&
	is "$(modes_in_cache closed/root)" "600 600 600" &&
	chmod 705 closed &&
	is "$(modes_in_cache closed/root)" "600 600 600"
'

# set_acl RIGHTS FILE...: user 1 gets RIGHTS, as a number, and everyone else may read and search.
set_acl() {
	python_with_faults "$@" <<-\EOF
		entries = (1, 7, -1), (2, int(sys.argv[1]), 1), (4, 5, -1), (16, 5, -1), (32, 5, -1)
		acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
		for path in sys.argv[2:]:
		    os.setxattr(path, "system.posix_acl_access", acl)
	EOF
}

mkdir listed && set_acl 5 listed 2>/dev/null && test_set_prereq ACL

test_expect_success ACL 'an ACL that shuts one user out makes them private too' '
	cp -r root listed &&
	is "$(modes_in_cache listed/root)" "644 644 644" &&
	set_acl 4 listed &&
	is "$(modes_in_cache listed/root)" "600 600 600" &&
	set_acl 5 listed && set_acl 0 listed/root/$dump listed/root/$map listed/root/app &&
	is "$(modes_in_cache listed/root)" "600 600 600"
'

has_spool() {
	spool=$(find "/proc/$1/fd" -lname "$TMPDIR/pd-spool.* (deleted)") && test -n "$spool"
}

test_expect_success 'a spool is unlinked, and private' '
	mkfifo feed && { pd-cat feed -o out & } && tool=$! &&
	{
		cat file.data && eventually has_spool $tool && stat -L -c %a "$spool" >mode
	} >feed &&
	wait $tool &&
	is "$(cat mode)" 600
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-redact on made-up captures"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

python_with_redaction() {
	python3 -c 'import sys; from redaction import *; exec(sys.stdin.read())' "$@"
}

test_expect_success 'set up' '
	(umask 077 && echo 00112233445566778899aabbccddeeff >key) &&
	python_with_redaction <<-\EOF
	with open("app", "wb") as out:
	    out.write(app())
	layout(1).save("layout.data", "file")
	c = process()
	c.string_feature(3, "my-host")
	c.string_feature(4, "6.1.0-acme")
	c.side_band(CGROUP_RECORD, c.pack("Q", 9) + text("/pod/box"), 30, PID)
	c.mmap(0, -1, KERNEL, 0x1000, "[kernel.kallsyms]_text", pgoff=KERNEL, misc=1, build_id="ef" * 20)
	c.mmap(0, -1, KERNEL + 0x1000, 0x1000, "/lib/mine.ko", misc=1)
	c.records = c.records[-2:] + c.records[:-2]
	c.save("in.data")
	EOF
'

test_expect_success 'a marker in any string, padding or unknown part of any record or feature is gone' '
	python_with_redaction <<-\EOF
	for seed in range(int(os.environ.get("PD_SEEDS", 24))):
	    marker, c = planted(seed)
	    kinds = {c.kind(record) for record in c.records}
	    assert kinds | {ATTR, TRACING_DATA, BUILD_ID, COMPRESSED, COMPRESSED2} >= {*range(1, 23), *range(64, 87)}
	    assert set(c.features) | {1, 24, 27} >= set(range(1, 35))
	    if seed % 3 == 0:
	        c.compress(COMPRESSED, 1000)
	    data = stream(c, ("pipe", "file")[seed % 2])
	    assert data.count(marker) > 30
	    for mode in "pipe", "file":
	        output = redact(data, f"--format={mode}", "-o", "out", "--report", "r.json") or read("out")
	        assert not any(part in output for part in (marker[:4], marker[2:], marker[3::-1])), (seed, mode)
	        assert len(dump("out", "--type", "SAMPLE")) == 2
	        assert b"x86_64" in output and bytes.fromhex(APP_ID[:16]) in output
	EOF
'

test_expect_success 'the report counts each kind of removal, and unknown parts are named' '
	python_with_redaction <<-\EOF &&
	next(c for _, c in map(planted, range(9)) if 1 in c.features).save("planted.data", "file")
	EOF
	test_expect_code 1 pd-redact -v --strict -i planted.data -o out --report r.json 2>err &&
	is "$(report_value r.json "[key for key, count in counts.items() if not count]")" "['\''data_mappings'\'']" &&
	is "$(report_value r.json "counts[\"stack_copies\"], counts[\"aux_data\"], counts[\"kernel_text\"]")" "(1, 2, 1)" &&
	grep "removed pieces of a hardware trace: 2$" err &&
	grep "the callers of 1 sample were lost" err &&
	grep "records of type 87: 1 left out" err &&
	grep "feature 200: 1 left out" err &&
	grep "fields at the end of SAMPLE" err &&
	grep "put pd-unwind before pd-redact" err
'

test_expect_success 'with one key, runs that differ in layout and uptime give the same bytes' '
	python_with_redaction <<-\EOF
	for order in "<>":
	    inputs = {layout(seed, order).file_bytes() for seed in range(5)}
	    assert len(inputs) == 5 and len({redact(data, "--key", "key") for data in inputs}) == 1
	EOF
'

test_expect_success 'offsets, relative times and cookies stay, though a sample precedes its mappings' '
	pd-redact -q -i layout.data -o out --report r.json &&
	is "$(report_value r.json "counts[\"data_mappings\"]")" 1 &&
	python_with_redaction <<-\EOF
	assert len(addresses_in("layout.data")) > 8 and not addresses_in("layout.data") & words_in(read("out"))
	c = Capture.load("out")
	kernel, module, program, library = (start for _, _, start, *_ in c.mmaps())
	first, second = c.of_kind(SAMPLE)
	assert c.unpack("7Q", first, 56) == (3, CONTEXT_USER, program + APP_CODE, library + 0x10,
	                                     1, library + 0x20, kernel + 0x30)
	assert c.unpack("5Q", second, 64) == (CONTEXT_KERNEL, module + 0x40, kernel + 0x50, CONTEXT_USER_DEFERRED, 77)
	assert c.unpack("3Q", c.of_kind(DEFERRED)[0], 8) == (77, 1, program + APP_CODE)
	assert (c.time(first), c.time(second)) == (10**15, 10**15 + 3) and c.round_violations() == 0
	paths = [path for *_, path in c.mmaps()]
	assert paths[0] == "[kernel.kallsyms]_text"
	assert paths[1] == "/" + c.build_ids()[0][2].decode().strip("[]") + ".ko.xz"
	EOF
'

test_expect_success 'an address follows the mapping of its time, through splits, forks and an exec' '
	python_with_redaction <<-\EOF
	c = Machine()
	c.event(FULL | CALLCHAIN, [1])
	c.mmap(1, PID, 0x10000, 0x3000, "/old", build_id="01" * 20)
	c.fork(2, PID + 1, PID)
	for time, pid, ip in (3, PID, 0x11000), (5, PID, 0x11000), (6, PID, 0x12008), (7, PID + 1, 0x11000):
	    c.sample(time, pid, ip, [0x13000, 0x5EC2E7])
	c.mmap(4, PID, 0x11000, 0x1000, "/new", build_id="02" * 20)
	c.comm(8, PID, "next", is_exec=True)
	c.sample(9, PID, 0x10000, [0x13000, 0x5EC2E7])
	redact(c.pipe_bytes(), "-o", "out")
	c = Capture.load("out")
	old, new = (start for _, _, start, *_ in c.mmaps())
	ips, callers, words = zip(*(c.unpack("3Q", sample, 72) for sample in c.of_kind(SAMPLE)))
	assert ips == (old + 0x1000, new, old + 0x2008, old + 0x1000, old)
	assert set(callers) == {old + 0x3000} and len(set(words)) == 1 and words[0] > 2**62
	EOF
'

test_expect_success 'an off-CPU sample keeps its thread, period, cgroup and stack' '
	python_with_redaction <<-\EOF &&
	c = Machine()
	c.event(FULL | RAW | CGROUP, [1], config=10)
	c.name_events("offcpu-time")
	c.side_band(CGROUP_RECORD, c.pack("Q", 7) + text("/pod"), 0, 0)
	c.comm(1, PID, "app")
	c.mmap(2, PID, 0x7F1234560000, 0x1000, "/app", build_id=APP_ID)
	c.exit(3, PID)
	raw = c.pack("6Q", PID << 32 | PID, 500, 2, CONTEXT_USER, 0x7F1234560000 + APP_CODE, 7) + b"LEFT"
	c.add(SAMPLE, c.fixed(c.events[0], HEAD, 2**64 - 2**32, 0, 0) + c.pack("I", len(raw)) + raw + bytes(8), 2)
	for mode in "pipe", "file":
	    redact(stream(c, mode), "--keep=names", "-o", f"off-{mode}")
	    assert b"LEFT" not in read(f"off-{mode}") and 0x7F1234560000 + APP_CODE not in words_in(read(f"off-{mode}"))
	EOF
	for mode in pipe file; do
		is "$(pd-profile --search . --folded --by cgroup,comm --weight=period off-$mode)" \
			"/pod;app;a::b 500" || return 1
	done
'

test_expect_success "an event's name keeps only the words that perf or the kernel chose" '
	python_with_redaction <<-\EOF
	names = {"cycles:ppp": "cycles:ppp", "cpu_core/cache-misses/u": "cpu_core/cache-misses/u",
	         "sched:sched_switch": "sched:sched_switch", "probe_app:login": "X:X", "mine": "X",
	         "cpu_atom/cycles:ppp/": "cpu_atom/cycles:ppp/",
	         "cpu-clock/period=1000,name=mine/": "cpu-clock/period=1000,name=X/", "mem:0x601040:rw": "mem:X:rw"}
	c = Machine()
	for number in range(len(names)):
	    c.event(FULL, [number + 1])
	c.name_events(*names)
	c.round()
	for options, expected in ((), names.values()), (["--keep=names"], [*list(names)[:-1], "mem:X:rw"]):
	    output = re.sub(rb"e_[0-9a-z]{10}", b"X", redact(c.file_bytes(), *options))
	    assert all(name.encode() + b"\0" in output for name in expected) and b"601040" not in output
	EOF
'

test_expect_success 'each word of --keep keeps its own things, and no others' '
	python_with_redaction <<-\EOF &&
	code, kernel = struct.pack("<Q", 0x10000 + APP_CODE), struct.pack("<Q", KERNEL)
	everything = b"my-host", b"/app", b"\0app", b"/pod/box", b"mine.ko", b"-acme", code, kernel
	for keep, kept in {"host": [b"my-host"], "paths": [b"/app", b"mine.ko"], "names": [b"\0app", b"/pod/box"],
	                   "addresses": [code, kernel], "kernel": [b"mine.ko", b"-acme", kernel],
	                   "host, names": [b"my-host", b"\0app", b"/pod/box"]}.items():
	    output = redact(read("in.data"), "--keep", keep, "--key", "key")
	    assert [part for part in everything if part in output] == kept, keep
	EOF
	test_expect_code 2 pd-redact --keep host,stacks -i in.data -o out 2>err &&
	grep "stacks. is not one of host|paths" err
'

test_expect_success 'stand-ins differ from run to run, unless a key is given; a missing key is made' '
	pd-redact -i in.data -o a && pd-redact -i in.data -o b && ! cmp a b &&
	(umask 0 && pd-redact --key new.key --map map -i in.data -o a 2>err) && grep "made a new key" err &&
	pd-redact --key new.key -i in.data -o b 2>err && test_must_be_empty err && cmp a b &&
	is "$(stat -c %a new.key map | xargs)" "600 600" &&
	chmod 644 new.key && pd-redact --key new.key -i in.data -o b 2>err && grep "others can read" err
'

test_expect_success 'a key means the same on every machine, however its file was saved' '
	pd-redact --key key --map map -i in.data -o expected &&
	python_with_redaction <<-\EOF &&
	import hashlib
	key = hashlib.sha256(read("key").strip()).digest()
	number = int.from_bytes(hashlib.sha256(key + bytes(9) + b"my-host").digest()[:8], "little")
	name = "".join("0123456789abcdefghjkmnpqrstvwxyz"[number >> 5 * place & 31] for place in range(10))
	assert f"host-{name}".encode() in read("expected")
	EOF
	for form in "%s" "%s\r\n" "\xef\xbb\xbf%s\r\n\r\n" "\n  %s \t\n" "# Our key\n%s\n"; do
		printf "$form" "$(tr a-f A-F <key)" >saved.key &&
		pd-redact -q --key saved.key -i in.data -o actual && cmp expected actual || return 1
	done
'

key_is_refused() {
	test_expect_code 2 pd-redact --key bad.key -i in.data -o refused 2>err &&
		grep "$1" err && test ! -e refused
}

test_expect_success 'a key file that is empty, short, ambiguous or not text is refused' '
	: >bad.key && key_is_refused "holds no key" &&
	echo secret >bad.key && key_is_refused "too short" &&
	{ echo "The key for the vendor" && cat key; } >bad.key && key_is_refused "more than one line" &&
	iconv -t UTF-16 key >bad.key && key_is_refused "not printable"
'

test_expect_success 'the map leads back to each name, address and time' '
	python_with_redaction <<-\EOF
	lines = [line.split("\t") for line in read("map").decode().splitlines()]
	back = {(kind, stand_in): original for kind, stand_in, original in lines}
	records = {record["type"]: record for record in dump("expected")}
	assert back["thread", records["COMM"]["comm"]] == "app"
	assert back["path", records["MMAP2"]["filename"]] == "/app"
	assert back["cgroup", records["CGROUP"]["path"]] == "/pod/box"
	start = int(records["MMAP2"]["start"], 16)
	assert back["addresses", f"{start:#x}-{start + 0x1000:#x}"] == f"0x10000-0x11000 {PID}"
	assert back["time", str(10**15)] == "20"
	EOF
'

test_expect_success 'no output may replace the key, and the map may replace nothing' '
	cp key key.before && cp in.data in.before &&
	for options in "-o key" "-o x --map key" "-o x --report key" "-o x --map x" "-o x --map in.data" \
		"-o x --map y --report y" "--map -"; do
		test_expect_code 2 pd-redact --key key -i in.data $options >stdout &&
		test_must_be_empty stdout || return 1
	done &&
	cmp key key.before && cmp in.data in.before && test ! -e x && test ! -e y
'

test_expect_success 'nor may the report replace the key or the map when the input cannot be read' '
	cp map map.before &&
	for input in missing key.before; do
		test_expect_code 2 pd-redact --key key --report key -i $input -o x &&
		test_expect_code 2 pd-redact --map map --report ./map -i $input -o x || return 1
	done &&
	cmp key key.before && cmp map map.before &&
	test_expect_code 2 pd-redact --key - -i in.data -o x <key && test ! -e ./-
'

test_expect_success 'no output may replace a data file of a directory' '
	mkdir threads && pd-cat in.data -o threads/data && : >threads/data.0 &&
	for input in threads threads/data; do
		for option in "-o x --map" "-o x --report" -o; do
			test_expect_code 2 pd-redact -i $input $option threads/data.0 2>err &&
			grep "part of the input" err && test_must_be_empty threads/data.0 || return 1
		done
	done
'

test_expect_success 'a run that fails leaves the map of the earlier output alone' '
	pd-cat --format=pipe in.data -o whole.data && head -c -4 whole.data >cut.data &&
	test_expect_code 3 pd-redact --map map -i cut.data -o cut 2>err && cmp map map.before &&
	grep "map is saved in .*map.partial" err &&
	host=$(grep -ao "host-[0-9a-z]*" cut.partial) && grep "$host.my-host" map.partial &&
	test_expect_code 4 pd-redact --map map -i in.data -o /dev/full && cmp map map.before &&
	pd-redact --map map -i in.data -o a && ! cmp map map.before && is "$(echo map*)" "map map.before map.partial"
'

test_expect_success 'code that can no longer be named is counted, with advice that works' '
	python_with_redaction <<-\EOF &&
	c = layout(1)
	for place, path in enumerate(["/no-id", "//anon", "/listed", "/never-hit"], 1):
	    c.mmap(10**18, PID, place << 16, 0x1000, path)
	c.build_id_entry("/listed", APP_ID)
	c.build_id_entry("[kernel.kallsyms]", APP_ID, cpumode=KERNEL_MODE)
	for place in 1, 1, 2, 3:
	    c.sample(10**18 + 1, PID, place << 16)
	c.sample(10**18 + 2, PID, 0xFFFF800000000000, misc=KERNEL_MODE, chain=[])
	c.save("nameless.data", "file")
	EOF
	test_expect_code 1 pd-redact --strict -i nameless.data -o out 2>err &&
	grep "/no-id: it has no build id, so 2 samples.*pd-buildid" err &&
	grep "a-b.ko.xz: 1 sample,.*--keep kernel" err &&
	grep "anonymous code: 1 sample can.*pd-inject-jit" err &&
	grep "kernel addresses: .* 1 sample there.*--keep kernel" err &&
	has_lines 4 err &&
	pd-redact --strict --keep paths,addresses -i nameless.data -o out
'

test_expect_success 'a binary that has only callers is not said to have 0 samples' '
	python_with_redaction <<-\EOF &&
	c = process()
	c.mmap(30, PID, 0x20000, 0x1000, "/caller")
	c.sample(31, PID, 0x10000, [0x20010])
	c.save("caller.data", "file")
	EOF
	pd-redact -i caller.data -o out 2>err && grep "/caller: it has no build id, so the callers there cannot" err
'

test_expect_success 'warnings never get into the output' '
	python_with_redaction <<-\EOF
	command = ["pd-redact", "-i", "nameless.data"]
	merged = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
	assert merged.returncode == 2 and merged.stdout.startswith(b"pd-redact: stderr goes to the output")
	assert b"/no-id" not in merged.stdout
	subprocess.run([*command, "-o", "out"], preexec_fn=lambda: os.close(2), check=True)
	assert b"/no-id" not in read("out")
	EOF
'

test_expect_success "a tracepoint's sample keeps only the id, which perf report needs to sort by its fields" '
	python_with_redaction <<-\EOF &&
	for order in "><":
	    c = Machine(order)
	    event = c.event(FULL | RAW, [1], config=7)
	    event.attr = c.pack("I", 2) + event.attr[4:]
	    c.tracing_data(7, "tick", "secret")
	    for time in 1, 2:
	        c.add(SAMPLE, c.fixed(event, HEAD, time, PID, PID) + c.pack("IH", 12, 7) + b"SECRETWORD", 2)
	    if order == ">":
	        del c.features[1]
	    redact(c.file_bytes(), "-o", "trace.data")
	    samples = Capture.load("trace.data").of_kind(SAMPLE)
	    assert [sample[-8:] for sample in samples] == [c.pack("IHH", 4, 7, 0)] * 2
	EOF
	for perf in $perfs; do
		"$perf" report --stdio -i trace.data >report.txt && grep "100.00%  (redacted)" report.txt || return 1
	done
'

# modules_are_named FILE "NAME...": by each perf and by pd-dump, from the bundle.
modules_are_named() {
	for perf in $perfs; do
		"$perf" --buildid-dir "$PWD/bundle" script --kallsyms bundle/.build-id/ef/*/kallsyms -i "$1" \
			-F ip,sym >script.txt && is "$(awk '{ print $2 }' script.txt | xargs)" "$2" || return 1
	done
	pd-dump -q --json --symbols --type SAMPLE --cache bundle -i "$1" >samples.json &&
		is "$(sed -E 's/.*"symbol":"([^"]*)".*/\1/; t; s/.*/[unknown]/' samples.json | xargs)" "$2"
}

test_expect_success 'a moved module is named from its file, but from kallsyms only with --keep kernel' '
	echo "int in_file(void) { return 1; }" | cc -c -xc - -o module.o &&
	ld -r --build-id=0x$(printf "ab%.0s" {1..20}) module.o -o module.ko &&
	install -D module.ko "$(cache_entry bundle module.ko)" &&
	python_with_redaction <<-\EOF &&
	MODULES = 0xFFFFFFFFC0000000
	os.makedirs("bundle/[kernel.kallsyms]/" + "ef" * 20)
	os.makedirs("bundle/.build-id/ef")
	os.symlink("../../[kernel.kallsyms]/" + "ef" * 20, "bundle/.build-id/ef/" + "ef" * 19)
	with open("bundle/.build-id/ef/" + "ef" * 19 + "/kallsyms", "w") as out:
	    out.write(f"{KERNEL:x} T _text\n{KERNEL + 16:x} T in_kernel\n{KERNEL + 4096:x} T _etext\n"
	              f"{MODULES:x} t in_file\t[a_b]\n{MODULES + 4096:x} t in_kallsyms\t[other]\n"
	              f"{MODULES + 4200:x} t last\t[other]\n")
	c = Machine()
	c.event(FULL, [1])
	c.string_feature(3, "another-host")
	for start, path, ident in ((KERNEL, "[kernel.kallsyms]", "ef"), (MODULES, "/lib/a-b.ko", "ab"),
	                           (MODULES + 4096, "/lib/other.ko", "cd")):
	    c.mmap(0, -1, start, 4096, path + "_text" * (start == KERNEL), pgoff=start * (start == KERNEL), misc=1)
	    c.build_id_entry(path, ident * 20, cpumode=1)
	for time, ip in enumerate((KERNEL + 20, MODULES + 4, MODULES + 4100), 1):
	    c.sample(time, PID, ip, misc=1)
	c.save("modules.data", "file")
	EOF
	modules_are_named modules.data "in_kernel in_file in_kallsyms" &&
	pd-redact -q -i modules.data -o out && modules_are_named out "in_kernel in_file [unknown]" &&
	pd-redact --strict --keep kernel -i modules.data -o out && modules_are_named out "in_kernel in_file in_kallsyms"
'

test_expect_success 'behind a live recording, a missing build id is mentioned at once' '
	pd-cat nameless.data --format=pipe -o live.data &&
	printf "\x44\0\0\0\0\0\x08\0%.0s" 1 2 3 >>live.data &&
	{ cat live.data && eventually grep -q "/no-id has no build id so far" live.err; } |
		pd-redact -o out 2>live.err
'

test_expect_success 'a malformed record is left out with status 3, and the rest is saved' '
	python_with_redaction <<-\EOF
	c = process()
	c.side_band(COMM, c.pack("ii", PID, PID) + b"UNENDING", 30, PID)
	c.add(SAMPLE, c.fixed(c.events[0], HEAD, 31, PID, PID) + c.pack("Q", 9) + b"OVERRUN!")
	redact(c.pipe_bytes(), "-o", "bad", status=3)
	assert not re.search(b"UNENDING|OVERRUN", read("bad.partial"))
	assert len(Capture.load("bad.partial").of_kind(SAMPLE)) == 3
	EOF
'

test_expect_success 'a record that lost or gained bytes is left out, as text may lie in its numbers' '
	python_with_redaction <<-\EOF
	for order in "<>":
	    c = process(order)
	    c.mmap(30, PID, 0x20000, 0x1000, "/SECRET/app")
	    c.comm(31, PID, "next")
	    whole = c.pipe_bytes()
	    path = whole.index(b"/SECRET")
	    for damaged in whole[:path - 8] + whole[path:], whole[:path - 8] + b"/SECRET/" + whole[path - 8:]:
	        result = subprocess.run("pd-redact", input=damaged, capture_output=True)
	        assert result.returncode == 3 and b"follows it is no record" in result.stderr, result.stderr
	        assert b"SECRET" not in result.stdout
	EOF
'

test_expect_success 'the longest names, and empty features, are redacted like any others' '
	python_with_redaction <<-\EOF
	c = process()
	for prefix in "[", "[kernel.kallsyms.", "/jitted-", "/a.ko":
	    c.mmap(30, PID, 0x20000, 0x1000, prefix + "7" * 60000 + "]")
	c.name_events("7" * 60000)
	c.features.update({number: b"" for number in range(1, 35) if number not in (12, 24)})
	assert b"7" * 20 not in redact(c.file_bytes())
	EOF
'

test_expect_success 'counters or branches of an unknown layout are refused' '
	python_with_redaction <<-\EOF
	for at, bit in (32, 5), (72, 20):
	    c = process("<", ALL_FIELDS)
	    attr = c.events[0].attr
	    c.events[0].attr = attr[:at] + c.pack("Q", 1 << bit) + attr[at + 8:]
	    assert redact(c.file_bytes(), status=3) == b""
	EOF
'

test_expect_success 'samples that are too old for the shifted clock are reported' '
	python_with_redaction <<-\EOF &&
	c = Machine()
	c.event(FULL, [1])
	for time in 10**18, 10**18 - 10**14, 5:
	    c.sample(time, PID, 0)
	c.save("old.data")
	EOF
	pd-redact -i old.data -o out 2>err && grep "time of 1 sample was lost, as it is over 11 days" err &&
	pd-cat --sort old.data | pd-redact --strict -o out
'

test_expect_success 'a record that a later attr leaves without an event is left out, and counted' '
	python_with_capture <<-\EOF &&
	first = c.event(IDENTIFIER | IP | TID | TIME, [1])
	first.ids = [7]
	c.sample(10, GONE, 0x1000)
	first.ids = [1]
	c.records.append(c.attr_record(c.event(IDENTIFIER | IP | TID | TIME | CPU, [2])))
	c.events.pop()
	c.sample(20, GONE, 0x1000)
	c.save("late-attr.data")
	EOF
	pd-redact -i late-attr.data -o out --report r.json 2>err &&
	is "$(report_value r.json "output[\"samples\"]")" 1 &&
	grep "SAMPLE records that fit no event" err
'

test_done

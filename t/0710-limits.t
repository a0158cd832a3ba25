#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="damaged input ends with a message, and input past a limit with a refusal that names it"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/faults.sh
. "$lib/faults.sh"

test_expect_success 'set up' '
	echo "set_up()" | python_with_faults
'

for job in inject buildid dump profile guest; do
	test_expect_success "$job: a capture cut at any byte keeps its whole samples" '
		python_with_faults $job <<-\EOF
		job = sys.argv[1]
		c = process(sample_type=IDENTIFIER | TID | TIME)
		c.features.clear()
		c.comm(0, VM, "CPU 0/KVM", tid=VM + 1)
		c.records.insert(0, c.records.pop())
		for data, step in (c.pipe_bytes(), STEP), (c.file_bytes(), 7 * STEP):
		    for size in range(0, len(data), step):
		        result = run(JOBS[job], data[:size])
		        whole = [sample for sample in c.of_kind(SAMPLE) if sample in data[:size]]
		        # Before its vCPU is named, a host that is cut between records merely has none.
		        assert result.returncode in ((0, 2, 3) if job == "guest" else (0, 3)), result
		        assert result.returncode == 0 or result.stderr, result
		        if job == "dump":
		            assert result.stdout.count(b"{\"type\":\"SAMPLE\"") == len(whole), result
		        elif job == "profile":
		            periods = [int(line.split()[-1]) for line in result.stdout.splitlines()]
		            assert sum(periods) == 1000 * len(whole), result
		        elif job == "profile":
		            assert all_but_names(job, result.stdout) == 1000 * len(whole), result
		        else:
		            assert all(sample in result.stdout for sample in whole), result
		EOF
	'
done

test_expect_success 'a dump or a map cut at any byte keeps its whole functions' '
	python_with_faults <<-\EOF
	import json
	for path in f"root/jit-{PID}.dump", f"root/tmp/perf-{PID}.map":
	    data, counts = read(path), []
	    for size in (*range(0, len(data), STEP), len(data)):
	        write(path, data[:size])
	        result = run(JOBS["inject"] + " --all --report r.json", read("in.data"))
	        assert result.returncode == 0, result
	        counts.append(json.loads(read("r.json"))["counts"]["mappings_injected"])
	    assert counts[0] < counts[-1] and len(set(counts)) > 2, counts
	EOF
'

test_expect_success 'every tool ends mangled captures with a result or a message' '
	python_with_faults <<-\EOF
	chance = random.Random(1)
	specimens = [stream(c, mode) for order in "<>" for mode in ("pipe", "file") for c in captures(order)]
	extremes = [b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0\0\0\x40", b"\0\0\0\0\1\0\0\0"]
	for _ in range(int(os.environ.get("PD_MANGLINGS", 40))):
	    data = bytearray(chance.choice(specimens))
	    for _ in range(chance.randrange(1, 9)):
	        at, value = chance.randrange(len(data)) & ~3, chance.choice(extremes)
	        data[at:at + len(value)] = value
	    write("mangled.data", data)
	    for command in *JOBS.values(), "pd-cat --salvage", "pd-dump", "pd-dump --header", "pd-unwind", SPLIT:
	        result = run(command, data)
	        assert result.returncode == 0 or result.returncode in (2, 3) and result.stderr, result
	EOF
'

# refused TEXT: every tool refuses the file "past", which the Python on stdin writes, saying TEXT.
refused() {
	{
		echo 'c = Capture()'
		cat
		cat <<-\EOF
			for command in JOBS["copy"], JOBS["inject"], JOBS["buildid"], JOBS["guest"], "pd-dump --stats":
			    result = run(command + " -i past", stdout=subprocess.DEVNULL)
			    assert result.returncode == 3 and sys.argv[1].encode() in result.stderr, result
		EOF
	} | python_with_faults "$1" && rm past
}

test_expect_success 'events' '
	refused "more events than the limit of 65536" <<-\EOF
	c.events = [c.event(size=64)] * 65537
	c.save("past")
	EOF
'

test_expect_success 'ids' '
	refused "more event ids than the limit of 4194304" <<-\EOF
	c.event(ids=range(2**22 + 1))
	c.save("past", "file")
	EOF
'

test_expect_success 'as many ids as the limit allows fit in 1 GiB' '
	python_with_faults <<-\EOF
	c = Capture()
	c.event(ids=range(1, 2**22 + 1))
	result = run("pd-cat --format=file", c.file_bytes(), subprocess.DEVNULL)
	assert result.returncode == 3 and b"never finished" in result.stderr, result
	EOF
'

test_expect_success 'an attr' '
	refused "the limits are 64 and 4096" <<-\EOF
	c.event(size=4104)
	c.save("past")
	EOF
'

test_expect_success 'features together' '
	refused "past the limit of 256 MiB" <<-\EOF
	c.event()
	c.round()
	c.features = {100: b"x", 101: b""}
	data = c.file_bytes()
	write("past", data[:-9] + c.pack("Q", 2**28) + data[-1:])
	os.truncate("past", 2**29)
	EOF
'

test_expect_success 'a payload inside a compressed record' '
	refused "a payload past the limit of 4 GiB" <<-\EOF
	c.event()
	c.add(AUXTRACE, c.pack("5Q", 2**32 + 1, 0, 0, 0, 0))
	c.compress(COMPRESSED, 60000)
	c.save("past")
	EOF
'

test_expect_success 'tracing data, before it is read' '
	refused "past the limit of 256 MiB" <<-\EOF
	c.event()
	c.add(TRACING_DATA, c.pack("II", 2**30, 0))
	c.save("past")
	os.truncate("past", 2**31)
	EOF
'

test_expect_success 'unpacking: of a whole capture, of its records, and of both' '
	for form in whole records both; do
		refused "unpacks past the limit of 8192 times its size" <<-EOF || return 1
		c.event()
		c.records = [c.record(200, bytes([1]) * 1016) * 2**17]
		if "$form" == "both":
		    c.records = [c.record(200, bytes(range(256))) * 2**19]
		if "$form" != "whole":
		    c.compress(COMPRESSED, 60000)
		write("past", c.pipe_bytes() if "$form" == "records" else zstd(c.pipe_bytes()))
		EOF
	done
'

test_expect_success 'the window of zstd' '
	refused "a window past the limit of 128 MiB" <<-\EOF
	write("past", zstd(read("in.data"), "--long=28"))
	EOF
'

test_expect_success UNSANITIZED 'a payload that is too large to salvage costs no record before it' '
	python_with_faults <<-\EOF
	c = process()
	c.add(AUXTRACE, c.pack("5Q", 2**31, 0, 0, 0, 0))
	c.save("huge")
	os.truncate("huge", 2**32)
	result = run("pd-cat --salvage huge -o saved")
	assert result.returncode == 4 and b"out of memory for a record" in result.stderr, result
	assert Capture.load("saved.partial").of_kind(SAMPLE) == c.of_kind(SAMPLE)
	EOF
'

test_expect_success 'a dump, a map and a list that go on as a hole of 64 GiB' '
	echo >>root/tmp/perf-4200000.map &&
	truncate -s 64G root/jit-4200000.dump root/tmp/perf-4200000.map known &&
	pd-inject-jit --root root --report r.json <in.data >out 2>err &&
	grep "jit-4200000.dump: .*past the limit of 64 MiB" err &&
	grep "perf-4200000.map: .*a line past the limit of 1 MiB" err &&
	test "$(report_value r.json "dumps[0][\"functions\"]")" -gt 0 &&
	test_expect_code 2 pd-buildid --known-build-ids known <in.data 2>err &&
	grep "known: line 1: a line past the limit of 1 MiB" err &&
	rm -r root known && echo "set_up()" | python_with_faults
'

test_expect_success 'a binary that claims gigabytes of notes or sections' '
	python_with_faults <<-\EOF
	c = process()
	c.mmap(12, PID, 0x10000, 0x1000, "/vast", inode=(1, 2, 3))
	sections, = struct.unpack_from("<Q", app(), 40)
	note = next(at for at in range(sections, len(app()), 64) if app()[at + 4] == 7)
	for changes, limit in (({note + 32: 2**33}, b"notes and names are past the limit of 64 MiB"),
	                       ({56: 64 << 16, sections + 32: 2**27}, b"more sections than the limit")):
	    binary = bytearray(app())
	    for at, value in changes.items():
	        struct.pack_into("<Q", binary, at, value)
	    write("root/vast", binary)
	    os.truncate("root/vast", 2**36)
	    result = run(JOBS["buildid"], c.pipe_bytes())
	    assert result.returncode == 0 and limit in result.stderr, result.stderr
	os.remove("root/vast")
	EOF
'

# Runs the Python on stdin with the means to change the sections of app().
python_with_sections() {
	{
		cat <<-\EOF
			def headers_of(binary):
			    at, count = struct.unpack_from("<Q12xH", binary, 40)
			    return [bytearray(binary[at + 64 * i:][:64]) for i in range(count)]

			def content(header):
			    at, size = struct.unpack_from("<QQ", header, 24)
			    return app()[at:at + size]

			def number_of(name):
			    headers = headers_of(app())
			    names = [content(headers[-1])[struct.unpack_from("<I", h)[0]:] for h in headers]
			    return [rest.split(b"\0")[0].decode() for rest in names].index(name)

			def section(name):
			    return content(headers_of(app())[number_of(name)])

			def with_section(name, data, binary=None, size=None, copies=0):
			    binary = bytearray(padded(binary or app()))
			    headers = headers_of(binary)
			    struct.pack_into("<QQ", headers[number_of(name)], 24, len(binary), size or len(data))
			    headers += [headers[number_of(name)]] * copies
			    binary += padded(data)
			    struct.pack_into("<Q", binary, 40, len(binary))
			    struct.pack_into("<H", binary, 60, len(headers))
			    return binary + b"".join(headers)
		EOF
		cat
	} | python_with_faults
}

test_expect_success 'a binary whose tables are holes, or overlap' '
	python_with_sections <<-\EOF
	binaries = [(with_section(name, b"", size=600 << 20), 2**33)
	            for name in (".symtab", ".strtab", ".rela.plt", ".plt", ".debug_info")]
	binaries.append((with_section(".rela.plt", section(".rela.plt") * 10000, copies=3000), 0))
	for binary, size in binaries:
	    write("vast/app", binary)
	    os.truncate("vast/app", size or len(binary))
	    result = run("pd-dump --root vast --srcline", process().pipe_bytes())
	    assert result.returncode == 0 and b"tables past the limit" in result.stderr, result.stderr
	shutil.rmtree("vast")
	EOF
'

test_expect_success 'a binary whose stubs share a long name' '
	python_with_sections <<-\EOF
	name = b"x" * 100000 + b"\0"
	binary = with_section(".strtab", name)
	irelative = struct.pack("<3Q", 0x9000, 37, APP_CODE)
	write("long/app", with_section(".rela.plt", irelative * 20000, binary))
	result = run("pd-dump --root long --symbols", process().pipe_bytes())
	assert result.returncode == 0 and name[1000:-1] in result.stdout, result.stderr
	EOF
'

test_expect_success 'tracepoint formats' '
	python_with_faults <<-\EOF
	c = list(captures("<"))[-1]
	c.features[1] = c.features[1].replace(c.pack("II", 0, 1) + b"toy", c.pack("I", 16385) + bytes(8 * 16385))
	result = run("pd-dump", c.file_bytes())
	assert b"formats past the limit of 16384" in result.stderr, result.stderr
	EOF
'

test_expect_success UNSANITIZED 'with too few descriptors, a tool says so' '
	python_with_faults <<-\EOF
	for job in JOBS:
	    expected, _ = healthy_output(job)
	    for limit in range(4, 20):
	        start_afresh()
	        result = run(f"prlimit --nofile={limit} {JOBS[job]} -o out", read("in.data"))
	        is_right = result.returncode == 0 and read("out") == expected
	        assert is_right or b"Too many open files" in result.stderr, result
	    assert is_right, result
	EOF
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="damage loses nothing whole"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

test_expect_success 'set up' '
	python_with_capture <<-\EOF
	c.event(IP | TID | TIME)
	c.string_feature(3, "host")
	for i in range(1, 6):
	    c.sample(i, GONE, i)
	c.save("file.data", "file")
	c.features.clear()
	c.save("pipe.data")
	EOF
'

# In pipe.data, five samples of 32 bytes start at offset 152 (0x98).
for tool in pd-cat pd-inject-jit pd-buildid; do
	test_expect_success "$tool: a cut gives 3, the offset, and a finished output" '
		head -c 260 pipe.data | test_expect_code 3 $tool >out.data 2>err &&
		grep "^$tool: stdin: offset 0xf8: the input is cut short" err &&
		is "$(inspect-capture mode out.data) $(inspect-capture samples out.data)" "file 3"
	'
done

test_expect_success PERF 'perf reads what was saved' '
	names_are out.data "[unknown] [unknown] [unknown]"
'

test_expect_success '-o leaves FILE alone and saves FILE.partial' '
	head -c 260 pipe.data >cut.data &&
	echo precious >kept.data &&
	test_expect_code 3 pd-cat cut.data -o kept.data 2>err &&
	grep "saved in .*kept.data.partial" err &&
	is "$(cat kept.data)" precious &&
	is "$(inspect-capture samples kept.data.partial)" 3
'

test_expect_success 'FILE.partial is not replaced when it is the input' '
	cp cut.data again.partial &&
	test_expect_code 3 pd-cat again.partial -o again &&
	test_cmp cut.data again.partial
'

test_expect_success 'a cut at any byte keeps the whole records before it' '
	python_with_capture <<-\EOF
	for name, first in ("pipe.data", 152), ("file.data", 248):
	    data = open(name, "rb").read()
	    for size in range(0, len(data), int(os.environ.get("PD_CUT_STEP", 1))):
	        with open("out.data", "wb") as out:
	            run = subprocess.run("pd-cat", input=data[:size], stdout=out, stderr=subprocess.PIPE)
	        between_records = name == "pipe.data" and (size == 16 or size >= first and (size - first) % 32 == 0)
	        assert run.returncode == (0 if between_records else 3), (name, size, run)
	        assert between_records or b"offset 0x" in run.stderr, (name, size, run)
	        if size >= first:
	            saved = Capture.load("out.data").of_kind(SAMPLE)
	            assert len(saved) == min((size - first) // 32, 5), (name, size)
	EOF
'

test_expect_success 'a killed recording gives 3, and its records' '
	python_with_capture <<-\EOF &&
	data = bytearray(open("file.data", "rb").read()[:248 + 5 * 32])
	data[48:56] = bytes(8)
	open("killed.data", "wb").write(data)
	EOF
	test_expect_code 3 pd-cat killed.data >out.data 2>err &&
	grep "never finished" err &&
	is "$(inspect-capture samples out.data)" 5
'

test_expect_success 'text, zeros and bad zstd in the stream are named' '
	{ cat pipe.data && echo "[ perf record: Woken up 1 times ]"; } >bad.data &&
	test_expect_code 3 pd-cat bad.data >out.data 2>err &&
	grep "offset 0x138: there is text" err &&
	{ cat pipe.data && head -c 64 /dev/zero; } >bad.data &&
	test_expect_code 3 pd-cat bad.data >out.data 2>err &&
	grep "offset 0x138: a record of 0 bytes" err &&
	{ cat pipe.data && printf "Q\0\0\0\0\0\20\0not zstd"; } >bad.data &&
	test_expect_code 3 pd-cat bad.data >out.data 2>err &&
	grep "offset 0x138: COMPRESSED: zstd" err &&
	is "$(inspect-capture samples out.data)" 5
'

test_expect_success 'a record that contradicts itself is named' '
	python_with_capture <<-\EOF &&
	c.event(IP | CALLCHAIN)
	c.sample(1, GONE, 1)
	c.add(SAMPLE, c.pack("QQ", 1, 2**61))
	c.save("chain.data")
	EOF
	test_expect_code 3 pd-buildid -i chain.data >out.data 2>err &&
	grep "chain.data: offset 0xc0: SAMPLE: callchain overruns its record" err &&
	is "$(inspect-capture samples out.data)" 1
'

test_expect_success 'what is not perf.data leaves no file behind' '
	test_expect_code 3 pd-cat -i /dev/null -o none.data 2>err &&
	grep empty err &&
	test_expect_code 3 pd-cat -i "$top/Makefile" -o none.data 2>err &&
	grep "not a perf.data capture" err &&
	is "$(echo none.data*)" "none.data*"
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-cat --salvage"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

test_expect_success 'set up' '
	python_with_capture <<-\EOF
	c.event()
	c.string_feature(3, "host")
	for i in range(1, 2001):
	    c.sample(i, GONE, i * i)
	    c.round(i % 100 == 0)
	    if i % 500 == 0:
	        c.add(200, b"unknown!")
	        c.mmap(i, GONE, 0x1000, 0x1000, "/bin/text in a record")
	c.save("clean.data")
	c.save("clean-file.data", "file")
	EOF
'

# salvages FILE: status 3 and a pointer without the option; all of clean.data with it.
salvages() {
	test_expect_code 3 pd-cat "$1" >out.data 2>err &&
		grep -- --salvage err &&
		pd-cat --salvage --format=pipe --report r.json "$1" >out.data 2>err &&
		test_cmp clean.data out.data
}

test_expect_success 'text of any length between records is skipped, and said' '
	for noise in "\\n" "ok" "ok\\n" "D\\t" "[ perf record: Woken up 1 times to write data ]\\n" "été\\n"; do
		python_with_capture "$noise" <<-\EOF &&
		c = Capture.load("clean.data")
		noise = os.fsencode(sys.argv[1].replace("\\n", "\n").replace("\\t", "\t"))
		for at in len(c.records), 1500, 507, 506, 505, 101, 100, 0:
		    c.records.insert(at, noise)
		c.save("noisy.data")
		EOF
		salvages noisy.data &&
		is "$(grep -c "offset 0x.*skipped" err)" 8 || return 1
	done &&
	test_expect_code 1 pd-cat --salvage --strict noisy.data >out.data
'

test_expect_success 'control characters and zeros do not cost the records between them' '
	for noise in "b\"50%\\b\\b\\b\\a\"" "bytes(5)"; do
		python_with_capture "$noise" <<-\EOF &&
		c = Capture.load("clean.data")
		data, noise = c.pipe_bytes(), eval(sys.argv[1])
		records = list(c.split(data[16:]))
		open("noisy.data", "wb").write(data[:16] + noise + noise.join(records[:50]) + b"".join(records[50:]))
		EOF
		pd-cat -q --salvage --format=pipe noisy.data >out.data &&
		test_cmp clean.data out.data || return 1
	done
'

test_expect_success 'text before the capture, zeros and noise are skipped too' '
	{ echo "Starting..." && cat clean.data; } >noisy.data &&
	pd-cat --salvage --format=pipe <noisy.data >out.data &&
	test_cmp clean.data out.data &&
	python_with_capture <<-\EOF &&
	import random
	random.seed(1)
	c = Capture.load("clean.data")
	c.records.insert(900, random.randbytes(600000))
	c.records.insert(50, bytes(4099))
	c.save("noisy.data")
	EOF
	salvages noisy.data
'

test_expect_success 'a cut stream gives up every whole record' '
	{ cat clean.data && tail -c 200 clean.data | tail -c +2 | head -c 3; } >cut.data &&
	salvages cut.data &&
	head -c 50001 clean-file.data >cut.data &&
	test_expect_code 3 pd-cat cut.data >expected.data &&
	pd-cat --salvage cut.data >out.data 2>err &&
	test_cmp expected.data out.data &&
	grep "bytes of data are missing" err
'

test_expect_success RECORD 'the inside of a cut record is not taken for records' '
	perf record -q -e cpu-clock -g -o - -- toy-jit fresh 1 1 >real.data &&
	python_with_capture <<-\EOF
	data = open("real.data", "rb").read()
	for size in range(200, min(len(data), 12000), 29 * int(os.environ.get("PD_CUT_STEP", 1))):
	    plain, salvaged = (subprocess.run(["pd-cat", *options], input=data[:size], capture_output=True)
	                       for options in ([], ["--salvage"]))
	    assert (salvaged.returncode, salvaged.stdout) == (0, plain.stdout), size
	EOF
'

test_expect_success 'a cut compressed record gives up its whole blocks' '
	python_with_capture <<-\EOF &&
	c.event()
	for _ in range(5000):
	    c.sample(1, GONE, 1)
	c.compress(COMPRESSED, 60000)
	assert len(c.records) == 1
	open("cut.data", "wb").write(c.pipe_bytes()[:-8])
	EOF
	pd-cat --salvage cut.data >out.data &&
	is "$(inspect-capture samples out.data)" $((2 * 128 * 1024 / 64))
'

test_expect_success 'it works with the other options, and says each thing once' '
	pd-cat --salvage --sort --pid $GONE noisy.data >out.data 2>err &&
	inspect-capture same-samples clean.data out.data &&
	is "$(grep -c skipped err)" 2
'

salvages_killed() {
	rm -f killed.data &&
		python_with_capture "$perf" "$@" <<-\EOF &&
			from signal import *
			perf = subprocess.Popen([sys.argv[1], "record", "-q", "-N", "-e", "cpu-clock", "-m", "4",
			    *sys.argv[2:], "-o", "killed.data", "--", "toy-jit", "fresh", "1", "30000"],
			    start_new_session=True)
			while not os.path.exists("killed.data") or os.path.getsize("killed.data") < 30000:
			    assert perf.poll() is None
			    time.sleep(0.05)
			os.killpg(perf.pid, SIGKILL)
			perf.wait()
		EOF
		test_expect_code 3 pd-cat killed.data >out.data 2>err &&
		grep -- --salvage err &&
		pd-cat --salvage killed.data >out.data 2>err &&
		grep "never finished" err &&
		"$perf" script -i out.data -F comm >comms &&
		grep -q toy_0 comms &&
		python_with_capture "$(wc -l <comms)" <<-\EOF
			data = open("killed.data", "rb").read()
			c.records = list(c.whole_records(data[c.unpack("Q", data, 40)[0]:]))
			whole = [c.kind(record) for record in c.inflated(is_cut=True)].count(SAMPLE)
			assert 0 < whole <= len(Capture.load("out.data").of_kind(SAMPLE)) == int(sys.argv[1])
		EOF
}

test_expect_success RECORD 'a recording killed with SIGKILL, plain or compressed' '
	for_each_perf salvages_killed &&
	for_each_perf salvages_killed -z
'

test_done

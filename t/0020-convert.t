#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="file mode and pipe mode, both ways"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

for order in little big; do
	test_expect_success "$order-endian: set up" '
		python_with_capture $order <<-\EOF
		c = Capture("<" if sys.argv[1] == "little" else ">")
		plain = c.event(IDENTIFIER | IP | TID | TIME | PERIOD, ids=[11, 12])
		rich = c.event(IDENTIFIER | IP | TID | TIME | PERIOD | CPU | CALLCHAIN, ids=[21], config=1)
		c.name_events("first", "second")
		c.string_feature(3, "some-host")
		c.features[7] = c.pack("II", 4, 4)
		c.features[15] = b""
		c.build_id_entry("/bin/app", "ab" * 20)
		c.comm(1, GONE, "app")
		c.mmap(2, GONE, 0x1000, 0x1000, "/bin/app")
		for i in range(20000):
		    c.sample(10 + i, GONE, 0x1000 + i % 64, event=rich if i % 3 else plain)
		    c.round(i % 1000 == 0)
		c.save("in.data", "file")
		EOF
	'

	test_expect_success "$order-endian: file to file changes no byte" '
		pd-cat <in.data >out.data &&
		test_cmp in.data out.data &&
		cat in.data | pd-cat >out.data &&
		test_cmp in.data out.data
	'

	test_expect_success "$order-endian: file to pipe to file keeps everything" '
		pd-cat --format=pipe in.data >pipe.data &&
		is "$(inspect-capture mode pipe.data)" pipe &&
		inspect-capture same in.data pipe.data &&
		cat pipe.data | pd-cat >back.data &&
		is "$(inspect-capture mode back.data)" file &&
		inspect-capture same in.data back.data
	'

	test_expect_success PERF "$order-endian: perf agrees" '
		for_each_perf script_is_same in.data back.data -F comm,tid,time,event,ip &&
		grep " second: " after.txt >/dev/null &&
		perf buildid-list -i back.data >ids &&
		grep "^abab.* /bin/app" ids
	'
done

test_expect_success 'the mode suits the destination, unless --format says otherwise' '
	pd-cat in.data | cat >piped.data &&
	is "$(inspect-capture mode piped.data)" pipe &&
	pd-cat in.data >>appended.data &&
	is "$(inspect-capture mode appended.data)" pipe &&
	pd-cat --format=file in.data | cat >forced.data &&
	test_cmp in.data forced.data
'

test_expect_success 'unknown and unaligned records, payloads and attr tails survive' '
	python_with_capture <<-\EOF &&
	c.event(size=152, tail=b"tail")
	c.features[1] = b"tracing"
	c.features[18] = b""
	c.features[201] = b"unknown"
	c.add(40000, b"odd")
	c.auxtrace(b"aux" * 400000)
	c.add(55, b"a later kernel record, perhaps")
	c.auxtrace(b"")
	c.sample(1, GONE, 1)
	c.save("odd.data", "file")
	EOF
	pd-cat odd.data | pd-inject-jit | pd-buildid >back.data &&
	inspect-capture same odd.data back.data &&
	is "$(inspect-capture features back.data)" "1 18 201"
'

test_expect_success 'an all-zero attr tail is trimmed only on the way from a pipe to a file' '
	python_with_capture <<-\EOF &&
	c.event(size=144)
	c.sample(1, GONE, 1)
	c.save("wide-pipe.data")
	c.save("wide-file.data", "file")
	EOF
	pd-cat wide-pipe.data >out.data &&
	is "$(inspect-capture attr-sizes out.data)" 128 &&
	pd-cat wide-file.data >out.data &&
	is "$(inspect-capture attr-sizes out.data)" 144 &&
	pd-cat --format=pipe wide-pipe.data >out.data &&
	test_cmp wide-pipe.data out.data
'

test_expect_success 'an end marker is no feature, and sample times are filled in' '
	python_with_capture <<-\EOF &&
	c.event()
	c.features.update({21: bytes(16), 32: b""})
	for at in (7, 5, 9):
	    c.sample(at, GONE, 1)
	c.save("marked.data")
	EOF
	pd-cat marked.data >out.data &&
	python_with_capture <<-\EOF
	assert Capture.load("out.data").features == {21: c.pack("QQ", 5, 9)}
	EOF
'

test_expect_success PERF 'an event that is announced and named late reaches the file' '
	python_with_capture <<-\EOF &&
	c.event(IDENTIFIER | IP | TID | TIME, ids=[1])
	c.add(EVENT_UPDATE, c.pack("QQ", 2, 1) + text("early"))
	c.sample(1, GONE, 1)
	late = c.event(IDENTIFIER | IP | TID | TIME, ids=[2], size=112)
	c.records.append(c.attr_record(c.events.pop()))
	c.add(EVENT_UPDATE, c.pack("QQ", 2, 2) + text("late"))
	c.sample(2, GONE, 2, event=late)
	c.save("late.data")
	EOF
	pd-cat late.data >out.data &&
	is "$(inspect-capture attr-sizes out.data)" "128 128" &&
	for_each_perf script_is_same late.data out.data -F event,ip &&
	grep "late: *2" after.txt
'

for kind in 81 83; do
	test_expect_success "zstd records of type $kind are unpacked, also where records span them" '
		python_with_capture $kind <<-\EOF &&
		c.event()
		for i in range(30000):
		    c.sample(i, GONE, i * i)
		c.save("plain.data")
		c.compress(int(sys.argv[1]), 1001)
		c.save("z.data")
		EOF
		pd-cat --format=pipe z.data >out.data &&
		test_cmp plain.data out.data
	'
done

test_expect_success 'a capture with no records is still a finished file' '
	python_with_capture <<-\EOF &&
	c.event()
	c.save("empty.data")
	EOF
	pd-cat empty.data >out.data &&
	pd-cat out.data >again.data &&
	is "$(inspect-capture samples again.data)" 0
'

convert_recording() {
	"$perf" record -q -N -e cpu-clock "$@" -o real.data -- toy-jit fresh 2 50 &&
		pd-cat real.data | tee real.pipe | pd-cat >back.data &&
		inspect-capture same real.data back.data &&
		script_is_same real.data back.data &&
		script_is_same real.data real.pipe -F comm,tid,time,event,ip,sym &&
		"$perf" report -i real.pipe --stdio >report.txt &&
		grep toy_0 report.txt
}

test_expect_success RECORD 'real recordings convert, plain and compressed' '
	for_each_perf convert_recording -g &&
	for_each_perf convert_recording -g -z
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="compressed captures and directories"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

test_expect_success 'set up' '
	python_with_capture <<-\EOF
	c.event()
	c.string_feature(3, "host")
	for i in range(1, 30001):
	    c.sample(i, GONE, i * i * i)
	    c.round(i % 5000 == 0)
	c.auxtrace(os.urandom(100000))
	c.features[18] = b""
	c.save("file.data", "file")
	del c.features[18]
	c.save("pipe.data")
	EOF
'

for codec in gzip lz4 zstd; do
	test_expect_success "$codec comes in, in either mode, to every tool" '
		for mode in file pipe; do
			$codec -c <$mode.data >wrapped &&
			pd-cat wrapped >out.data && inspect-capture same $mode.data out.data &&
			cat wrapped | pd-inject-jit >out.data && inspect-capture same $mode.data out.data &&
			pd-buildid -i wrapped >out.data && inspect-capture same $mode.data out.data ||
			return 1
		done
	'

	test_expect_success "$codec: concatenated parts are one stream" '
		{ head -c 1001 pipe.data | $codec -c && tail -c +1002 pipe.data | $codec -c; } >parts &&
		pd-cat --format=pipe parts >out.data &&
		test_cmp pipe.data out.data
	'

	test_expect_success "$codec: a cut, even of the checksum alone, gives 3 and the records" '
		head -c -2 wrapped >cut &&
		test_expect_code 3 pd-cat cut >out.data 2>err &&
		grep "$codec: the input is cut short" err &&
		inspect-capture same-samples pipe.data out.data
	'

	test_expect_success "--compress=$codec gives what $codec unpacks, in the mode that suits" '
		pd-cat file.data >expected &&
		pd-cat --compress=$codec file.data >packed &&
		$codec -dc <packed >actual &&
		test_cmp expected actual &&
		pd-cat --compress=$codec pipe.data | $codec -dc >actual &&
		test_cmp pipe.data actual
	'
done

test_expect_success 'xz is named, with its cure' '
	printf "\3757zXZ\0 and so on, and so on" >x.xz &&
	test_expect_code 3 pd-cat x.xz >out.data 2>err &&
	grep xzcat err
'

test_expect_success '-z writes records of type 81, and keeps rounds and AUX data outside' '
	pd-cat -z19 file.data >z.data &&
	inspect-capture same file.data z.data &&
	python_with_capture <<-\EOF &&
	z = Capture.load("z.data")
	assert {z.kind(r) for r in z.records} == {COMPRESSED, ROUND, AUXTRACE}
	assert z.unpack("3I", z.features[27]) == (0, 1, 19)
	assert os.path.getsize("z.data") < os.path.getsize("file.data") / 2
	EOF
	pd-cat file.data >expected &&
	pd-cat z.data >actual &&
	test_cmp expected actual &&
	test_expect_code 2 pd-cat -z23 file.data
'

test_expect_success '-z takes the largest record, even one that does not shrink' '
	python_with_capture <<-\EOF &&
	c.event()
	for _ in range(3):
	    c.add(55, os.urandom(65520))
	c.save("large.data")
	EOF
	pd-cat -z large.data | pd-cat --format=pipe >out.data &&
	test_cmp large.data out.data
'

reads_our_z() {
	pd-cat -z real.data >z.data &&
		script_is_same real.data z.data &&
		pd-cat -z --format=pipe real.data >z.pipe &&
		script_is_same real.data z.pipe -F comm,tid,time,ip,sym
}

test_expect_success RECORD 'perf reads what -z writes' '
	perf record -q -N -e cpu-clock --call-graph dwarf -o real.data -- toy-jit fresh 2 50 &&
	for_each_perf reads_our_z
'

converts_threads() {
	rm -rf threads &&
		"$perf" record -q -N -e cpu-clock --threads "$@" -o threads -- \
			sh -c 'toy-jit fresh 2 50 & toy-jit fresh 2 50; wait' &&
		test -f threads/data.0 &&
		pd-cat --strict threads >out.data &&
		inspect-capture is-sorted out.data &&
		lines_of threads | sort >expected && test -s expected &&
		lines_of out.data | sort >actual &&
		test_cmp expected actual
}

test_expect_success RECORD 'a directory of perf record --threads is merged in time order' '
	for_each_perf converts_threads -z &&
	for_each_perf converts_threads -g &&
	pd-inject-jit -i threads | pd-buildid >named.data &&
	inspect-capture same-samples out.data named.data &&
	pd-cat --sort threads/data >again.data &&
	inspect-capture same-samples out.data again.data
'

test_expect_success RECORD 'a report or a text does not overwrite a part of a directory' '
	cp threads/data.0 kept &&
	test_expect_code 2 pd-cat threads --report threads/data.0 >out.data &&
	test_expect_code 2 pd-dump -i threads/data -o threads/data.0 &&
	test_cmp kept threads/data.0
'

test_expect_success 'a file made from a pipe is never taken for the header of a directory' '
	python_with_capture <<-\EOF &&
	c.event()
	c.features[24] = c.pack("Q", 1)
	c.sample(10, GONE, 0x1000)
	c.save("claims-directory.data")
	EOF
	pd-cat claims-directory.data >single.data &&
	pd-cat --report r.json single.data >again.data &&
	is "$(report_value r.json "output[\"samples\"]")" 1
'

test_expect_success 'the header of a directory is not taken for the whole' '
	mkdir parts.d &&
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME)
	c.features[24] = c.pack("Q", 1)
	c.comm(0, GONE, "app")
	c.save("parts.d/data", "file")
	for part in 0, 1, 2:
	    c.records.clear()
	    for at in 300, 100, 200:
	        c.sample(at + part, GONE, 1)
	    open(f"parts.d/data.{part}", "wb").write(b"".join(c.records))
	EOF
	test_expect_code 3 pd-cat <parts.d/data >out.data 2>err &&
	grep "name the directory" err &&
	pd-cat parts.d >out.data &&
	inspect-capture is-sorted out.data &&
	is "$(inspect-capture samples out.data) $(inspect-capture features out.data)" "9 "
'

test_expect_success 'damage in one data file costs only its own tail' '
	truncate -s -1 parts.d/data.1 &&
	test_expect_code 3 pd-cat parts.d >out.data 2>err &&
	grep "parts.d/data.1: offset 0x40" err &&
	is "$(inspect-capture samples out.data)" 8 &&
	pd-cat --salvage parts.d >out.data &&
	is "$(inspect-capture samples out.data)" 8
'

test_expect_success 'a data file that is missing, or packed, is noticed' '
	gzip parts.d/data.1 &&
	test_expect_code 3 pd-cat parts.d >out.data 2>err &&
	grep "data.1 is missing" err &&
	grep "data.1.gz: it was not read" err &&
	is "$(inspect-capture samples out.data)" 6
'

test_expect_success 'a kcore_dir is never dropped in silence' '
	mkdir -p kcore.d/kcore_dir && cp file.data kcore.d/data &&
	for input in kcore.d kcore.d/data; do
		test_expect_code 1 pd-cat --strict $input >out.data 2>err &&
		grep "warning: kcore_dir" err &&
		inspect-capture same file.data out.data || return 1
	done
'

counts_in() {
	"$perf" stat report -i "$1" 2>&1 | grep -E "task-clock|cs " | grep -v "counter stats"
}

stat_survives() {
	"$perf" stat record -e task-clock,cs -o - -- true >stat.pipe &&
		pd-cat stat.pipe >back.data &&
		counts_in - <stat.pipe >expected &&
		counts_in back.data >actual &&
		test_cmp expected actual &&
		"$perf" stat record -e task-clock,cs -o stat.data -- true 2>/dev/null &&
		pd-cat stat.data | pd-buildid | pd-cat >back.data &&
		inspect-capture same stat.data back.data &&
		# perf 7.3 cannot read the file that it wrote.
		is "$(counts_in back.data)" "$(counts_in stat.data)"
}

test_expect_success RECORD 'perf stat record survives' '
	for_each_perf stat_survives
'

test_expect_success 'what has been decompressed is passed on while the next frame is incomplete' '
	python_with_capture <<-\EOF &&
	c.event()
	c.sample(1, GONE, 0x10000)
	c.save("first.data")
	rest = zstd(c.records[0])
	open("before", "wb").write(zstd(c.pipe_bytes()) + rest[:8])
	open("after", "wb").write(rest[8:])
	EOF
	rm -f live.data &&
	{ cat before && eventually cmp -s first.data live.data >&2 && cat after; } | pd-cat | cat >live.data &&
	is "$(inspect-capture samples live.data)" 2
'

test_done

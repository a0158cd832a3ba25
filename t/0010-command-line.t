#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="the options, messages and statuses that all tools share"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

test_expect_success 'set up a capture' '
	python_with_capture <<-\EOF
	c.event()
	c.comm(1, GONE, "app")
	c.save("quiet.data")
	c.records.clear()
	c.sample(1, GONE, 0x1000)
	c.save("in.data")
	c.features[200] = bytes(70000)
	c.save("big-feature.data", "file")
	EOF
'

# Both print a line for each option, such as: -i --input VALUE, or: --progress [auto|always|never]
options_in_help() {
	perl -ne '/^  (?:(-\w), |    )(--[\w-]+)(\[=\S+| \S+)?  .*?(\S+\|\S+)?$/ or next;
		($letter, $name, $takes, $value) = ($1, $2, $3, $4 // "VALUE");
		print "$letter $name ", $takes =~ /^\[/ ? "[$value]" : $takes && $value, "\n"' | sort
}

options_in_manual() {
	perl -ne '/^\.It (?:Fl (\w) .*)?Fl -([\w-]+)(.*?)(?: Cm (.*))?$/ or next;
		($letter, $name, $takes, $value) = ($1 && "-$1", $2, $3 || $4, ($4 // "VALUE") =~ tr/ //dr);
		print "$letter --$name ", $takes =~ /^ Ns Op/ ? "[$value]" : $takes && $value, "\n"' | sort -u
}

for tool in $tools; do
	test_expect_success "$tool: --help and the manual list the same options, letters and choices" '
		$tool --help >help 2>err &&
		test_must_be_empty err &&
		options_in_help <help >in-help &&
		cat "$top/man/$tool.1" "$top/man/pd-tools.7" | options_in_manual >in-manual &&
		if test $tool = pd-split; then sed -i "/^-o /d" in-manual; fi &&
		test -s in-help &&
		test_cmp in-manual in-help &&
		$tool --version >version &&
		grep "^$tool (pd-tools) [0-9]" version
	'

	test_expect_success "$tool: wrong usage gives 2 and a hint" '
		test_expect_code 2 $tool --bogus 2>err &&
		grep "^$tool: unknown option .--bogus" err &&
		grep "$tool --help" err &&
		test_expect_code 2 $tool -i 2>err &&
		grep "needs a value" err &&
		test_expect_code 2 $tool --format=tape 2>err &&
		grep "auto|file|pipe" err
	'
done

for tool in pd-cat pd-inject-jit pd-buildid pd-unwind; do
	test_expect_success "$tool: success is quiet; options take values either way" '
		$tool --input=quiet.data --format pipe -o - >out 2>err &&
		test_must_be_empty err &&
		test_cmp quiet.data out
	'

	test_expect_success "$tool: a terminal is refused, at either end" '
		test_expect_code 2 script -qec "$tool -i in.data" /dev/null </dev/null >said &&
		grep "use -o FILE" said &&
		test_expect_code 2 script -qec "$tool -o out" /dev/null </dev/null >said &&
		grep "use -i FILE" said
	'

	test_expect_success "$tool: failures of the system give 4" '
		test_expect_code 4 $tool -i missing.data >out 2>err &&
		grep "missing.data: No such file" err &&
		test_expect_code 4 $tool -i in.data -o /dev/full 2>err &&
		grep "No space left" err
	'
done

test_expect_success '-o gives a private file, and may replace the input' '
	cp in.data self.data &&
	pd-cat -i self.data -o self.data &&
	is "$(stat -c %a self.data)" 600 &&
	is "$(echo self.data*)" self.data &&
	inspect-capture same in.data self.data
'

test_expect_success '-o writes through a link, and into a FIFO' '
	: >target && ln -s target link &&
	pd-cat in.data -o link &&
	test -h link && test -s target &&
	mkfifo fifo &&
	{ cat fifo >from-fifo & } &&
	pd-cat in.data -o fifo &&
	wait &&
	test_cmp in.data from-fifo
'

test_expect_success 'appending to the input is refused' '
	cp in.data grows.data &&
	test_expect_code 2 pd-cat grows.data >>grows.data &&
	test_cmp in.data grows.data
'

test_expect_success 'what is dropped is a warning, a line in the report, and 1 under --strict' '
	pd-cat --format=pipe big-feature.data >out 2>err &&
	grep "warning: feature 200: .* 70000 bytes" err &&
	test_expect_code 1 pd-cat -q --strict --format=pipe --report r.json big-feature.data >out 2>err &&
	test_must_be_empty err &&
	is "$(report_value r.json "status, unresolved[0][\"what\"], input[\"format\"], output[\"samples\"]")" \
		"(1, '\''feature 200'\'', '\''file'\'', 1)" &&
	pd-cat --strict big-feature.data >out
'

test_expect_success 'a report overwrites neither the input nor the output, nor a log' '
	cp in.data victim.data &&
	test_expect_code 2 pd-cat victim.data -o other.data --report victim.data &&
	test_cmp in.data victim.data &&
	test_expect_code 2 pd-cat in.data -o new.data --report ./new.data &&
	test_expect_code 2 pd-cat in.data --report /dev/stdout >out &&
	test_expect_code 2 pd-cat in.data --report out >out &&
	echo earlier >log &&
	pd-cat in.data --report /dev/stderr >out 2>>log &&
	grep earlier log && grep "\"status\": 0" log
'

test_expect_success 'names stay text in messages and reports' '
	name=$(printf "a\033[2J\377b") &&
	echo "not a capture at all" >"$name" &&
	test_expect_code 3 pd-cat --report r.json "$name" >out 2>err &&
	grep -F "a\\x1b[2J\\xffb" err &&
	is "$(report_value r.json "error[\"cause\"]")" "not a perf.data capture"
'

test_expect_success 'many warnings with one cause are summed up, except with -v' '
	python_with_capture <<-\EOF &&
	c.event(IDENTIFIER | IP | TID | TIME, [1])
	c.string_feature(3, "elsewhere")
	for i in range(1, 14):
	    c.mmap(1, GONE, i << 20, 4096, f"/gone/{i}.so", build_id=f"{i:02x}" * 20 if i < 13 else None)
	    c.sample(10 + i, GONE, i << 20)
	c.save("missing.data")
	EOF
	pd-buildid -i missing.data --report r.json >out 2>err &&
	has_lines 3 err &&
	grep "/gone/1.so: build id 0101" err &&
	grep "likewise for /gone/2.so, /gone/3.so and 9 more" err &&
	grep "/gone/13.so: the capture is from another machine" err &&
	is "$(report_value r.json "len(unresolved)")" 13 &&
	pd-buildid -v -i missing.data >out 2>err &&
	is "$(grep -c "warning: /gone/" err)" 13
'

# statuses_are "STATUS..." PIPELINE: runs it with one stderr, err.
statuses_are() {
	is "$(bash -c "$2; echo \${PIPESTATUS[@]}" 2>err)" "$1"
}

test_expect_success 'a failure that leaves a pipe empty gives one message, and every status' '
	statuses_are "1 3 3 3" "false | pd-inject-jit | pd-buildid -q | pd-profile --report r.json" &&
	has_lines 1 err && grep "^pd-inject-jit: .*the input is empty" err &&
	report_value r.json "error[\"cause\"]" | grep "the input is empty" &&
	statuses_are "4 3 3" "pd-cat -q absent | pd-unwind | pd-dump" &&
	has_lines 1 err && grep "cannot open absent" err &&
	statuses_are "4 3" "pd-cat absent | pd-dump -v" && grep "the input is empty" err
'

test_expect_success 'the empty input is reported if the cause went elsewhere, or is another' '
	statuses_are "4 3" "pd-cat absent 2>other | pd-dump" && grep "the input is empty" err &&
	: >empty && statuses_are "4 3" "pd-cat absent | pd-dump -i empty" && grep "empty: .*is empty" err &&
	mkfifo named && { pd-cat absent >named 2>>err & } &&
	test_expect_code 3 pd-dump <named 2>>err && test_expect_code 4 wait $! &&
	grep "stdin: .*is empty" err && test ! named -nt err
'

test_expect_success 'missing binaries are explained once in a pipe, and the stream is the same' '
	pd-buildid -i missing.data --format=pipe >alone.data 2>alone &&
	statuses_are "0 0 1" "pd-buildid -i missing.data | pd-cat | pd-profile --strict --report r.json >out" &&
	grep "^pd-buildid" err >first && test_cmp alone first &&
	is "$(grep -v "^pd-buildid" err | cut -d : -f 3)" " 13 of 13 samples have no name" &&
	is "$(report_value r.json "sum(\"build id\" in u[\"reason\"] for u in unresolved) >= 12")" True &&
	statuses_are "0 0" "pd-buildid -i missing.data | cat >piped.data" && cmp alone.data piped.data &&
	for first in "pd-buildid -q" "pd-buildid 2>other"; do
		statuses_are "0 0" "$first -i missing.data | pd-profile >out" &&
		grep "^pd-profile: warning: /gone/1.so: build id" err || return 1
	done
'

test_expect_success 'a binary that only the later tool misses is explained there' '
	python_with_capture <<-\EOF &&
	c.event(IDENTIFIER | IP | TID | TIME, [1])
	c.mmap(1, GONE, 1 << 20, 4096, "/gone/1.so", build_id="01" * 20)
	c.sample(10, GONE, 1 << 20)
	c.save("one.data")
	EOF
	statuses_are "0 0" "pd-buildid -i one.data | pd-profile - missing.data >out" &&
	grep "^pd-buildid: warning: /gone/1.so: " err && ! grep "^pd-profile: warning: /gone/1.so: " err &&
	grep "^pd-profile: warning: /gone/2.so: build id" err
'

test_expect_success 'a binary that ends stacks has its cause given once, and its cost by each tool' '
	python3 - <<-\EOF &&
	from stacks import *
	c = Stacks(X86_64)
	c.mmap(1, PID, 1 << 20, 4096, "/gone/1.so", build_id="01" * 20)
	c.copy({7: 0x7000, 8: 1 << 20}, bytes(64))
	c.save("stacks.data")
	EOF
	for pipeline in "pd-buildid | pd-unwind | pd-profile" pd-profile; do
		bash -o pipefail -c "$pipeline" <stacks.data >out 2>err &&
		is "$(grep -c "build id 0101" err)" 1 &&
		grep "/gone/1.so: 1 of 1 stacks end at this missing binary$" err || return 1
	done
'

test_expect_success 'no output of any tool replaces a part of the directory that it reads' '
	mkdir threads && pd-cat in.data -o threads/data && echo records >threads/data.0 &&
	ln -s threads/data.0 part && cp -r threads kept &&
	for tool in $tools; do
		case $tool in
		pd-guest-merge) options="--guest-data in.data,1,0ns" outputs="-o --report" ;;
		pd-split) options= outputs=--report ;;
		*) options= outputs="-o --report" ;;
		esac &&
		for output in $outputs; do
			for names in "threads threads/data.0" "threads/data part"; do
				test_expect_code 2 $tool $options -i ${names% *} $output ${names#* } >out 2>err &&
				grep "${names#* } is a part of the input" err || return 1
			done
		done
	done &&
	test_expect_code 2 pd-guest-merge -i in.data --guest-data threads,1,0ns -o part &&
	test_expect_code 2 pd-profile --base threads in.data -o part &&
	test_expect_code 2 pd-profile threads -o threads/data &&
	test_expect_code 2 pd-profile threads absent --report part &&
	diff -r kept threads
'

test_expect_success 'an earlier output that is merely called data.1 is replaced' '
	cp in.data data && pd-cat data -o data.1 && pd-cat data -o data.1
'

test_expect_success '--progress shows bytes, rate and a bar' '
	pd-cat --progress in.data >out 2>err &&
	grep "MiB/s \[#*\] 100%" err
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="scripts and files of past releases still work; see t/fixtures/released/README.md"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

PATH=$top/examples:$PATH
released=$top/t/fixtures/released

parallel --version 2>/dev/null | grep "GNU parallel" >/dev/null && command -v jq >/dev/null &&
	test_set_prereq PARALLEL
pd-buildid --debuginfod=none --version >/dev/null 2>&1 && test_set_prereq DEBUGINFOD_CLIENT

replay() {
	"$released/transcript.py" "$folder/$1.txt"
}

# Options are read in order, so a tool reaches --help only if it took what came before.
accepts_options() {
	test -s "$folder/options" &&
		while read -r line; do
			case $line in *--debuginfod*) test_have_prereq DEBUGINFOD_CLIENT || continue ;; esac
			DEBUGINFOD_URLS=file:///none $line --help </dev/null >help || {
				echo "refused: $line"
				return 1
			}
		done <"$folder/options"
}

perf_reads_captures() {
	test -s "$folder/samples" &&
		while read -r capture count; do
			"$perf" script -i "$capture" -G -F tid,time </dev/null >samples &&
				has_lines "$count" samples || return 1
		done <"$folder/samples"
}

perf_uses_bundle() {
	"$perf" --buildid-dir "$PWD/stored/bundle" script -i stored/named.data -G -F ip,sym,srcline >names &&
		is "$(grep -oE 'a::b|from_the_[a-z]+|a\.js:[0-9]+' names | xargs)" \
			"a::b from_the_dump a.js:4 from_the_dump a.js:5 from_the_map"
}

for archive in "$released"/*/files.tar.gz; do
	folder=${archive%/*}
	release=${folder##*/}

	test_expect_success "$release: its files are unpacked" '
		rm -rf in stored && tar -xzf "$archive"
	'
	test_expect_success "$release: every option is accepted" 'accepts_options'
	test_expect_success "$release: options have their effects, and reports their fields" 'replay results'
	test_expect_success "$release: exit statuses mean what they did" 'replay statuses'
	test_expect_success "$release: records, the header and statistics have their JSON fields" 'replay json'
	test_expect_success "$release: its captures are read whole" 'replay stored'
	test_expect_success "$release: its bundle gives names and lines, and is verified and pruned" 'replay bundle'
	test_expect_success PARALLEL "$release: the examples take its arguments and its reports" 'replay examples'
	test_expect_success RECORD "$release: the examples that record leave the same files" 'replay recording'
	test_expect_success PERF "$release: perf reads its captures whole" 'for_each_perf perf_reads_captures'
	test_expect_success PERF "$release: perf takes names and JIT lines from its bundle" 'for_each_perf perf_uses_bundle'
done

test_done

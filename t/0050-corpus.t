#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="public captures from other perfs and machines"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

if ! test_have_prereq CORPUS; then
	skip_all="PD_CORPUS does not name a corpus"
	test_done
fi

# From a pipe, perf makes up event names that the capture does not announce; a file has them.
without_modifiers() {
	sed -e 's/cycles:H:/cycles:/' -e 's/  */ /g' "$1"
}

perf_sees_the_same() {
	"$perf" script -i "$file" >before.txt 2>/dev/null || return 0
	without_modifiers before.txt >expected &&
		"$perf" buildid-list -i "$file" >ids-before.txt &&
		for copy in direct.data piped.data; do
			"$perf" script -i $copy >after.txt &&
				without_modifiers after.txt >actual &&
				test_cmp expected actual &&
				if test "$mode" = file; then
					"$perf" buildid-list -i $copy >ids-after.txt &&
						test_cmp ids-before.txt ids-after.txt
				fi || return 1
		done
}

tab=$(printf '\t')
while IFS=$tab read -r name expect _ _ _ _ mode _ _ samples _ <&8; do
	file=$PD_CORPUS/$name
	case $expect in
	copy)
		test_expect_success "$name is copied without loss" '
			pd-cat --strict <"$file" >direct.data &&
			inspect-capture same "$file" direct.data &&
			cat "$file" | pd-cat | pd-cat >piped.data &&
			inspect-capture same "$file" piped.data &&
			pd-inject-jit <"$file" | pd-buildid --report r.json >out.data &&
			is "$(report_value r.json "status, output[\"samples\"]")" "(0, $samples)"
		'
		test_expect_success PERF "$name looks the same to each perf that reads it" '
			for_each_perf perf_sees_the_same
		'
		;;
	salvage)
		test_expect_success "$name is reported as damaged" '
			test_expect_code 3 pd-cat "$file" >out.data &&
			pd-cat out.data >again.data
		'
		;;
	"copy or refuse")
		test_expect_success "$name is copied or clearly refused" '
			pd-cat "$file" >out.data 2>err || { is $? 3 && grep "offset 0x" err; }
		'
		;;
	esac
done 8<"$PD_CORPUS/MANIFEST.tsv"

test_done

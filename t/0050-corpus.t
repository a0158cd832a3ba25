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

# A perf that cannot read the original is no judge of the copies.
judge_by_each_perf() {
	judge=0
	for perf in $perfs; do
		judge=$((judge + 1)) readable=READABLE_ORIGINAL
		"$perf" script -i "$file" >before.txt 2>/dev/null && readable=PERF
		test_expect_success $readable "$name looks the same to $("$perf" --version)" '
			perf_sees_the_same && if test -s expected; then echo "$name" >>judged-$judge; fi
		'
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
		if test_have_prereq REFERENCE; then
			test_expect_success "$name is copied as by the build that perf judges" '
				"$PD_REFERENCE/bin/pd-cat" <"$file" >expected.data &&
				cmp expected.data direct.data &&
				cat "$file" | "$PD_REFERENCE/bin/pd-cat" | "$PD_REFERENCE/bin/pd-cat" >expected.data &&
				cmp expected.data piped.data
			'
		else
			judge_by_each_perf
		fi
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

test_have_prereq REFERENCE || test_expect_success PERF 'each perf showed samples of most captures' '
	copies=$(cut -f 2 "$PD_CORPUS/MANIFEST.tsv" | grep -cx copy) &&
	for judge in $(seq "$judge"); do
		wc -l judged-$judge &&
		test "$(wc -l <judged-$judge)" -ge $((copies * 3 / 4)) || return 1
	done
'

test_done

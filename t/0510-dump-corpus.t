#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-dump on public captures"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

if ! test_have_prereq CORPUS; then
	skip_all="PD_CORPUS does not name a corpus"
	test_done
fi

# Undoes the differences that docs/dump.md lists.
record_lines() {
	grep -a PERF_RECORD_ "$1" | grep -av PERF_RECORD_UNKNOWN |
		sed -E -e 's/: unhandled!$//' -e 's/(config = 0x[0-9a-f]+) \([a-z0-9_]+:[^)]*\)/\1/' \
			-e "${2:+s/^[0-9]+ //}"
}

lines_agree() {
	pd-dump -i "$file" >ours.txt &&
		pd-dump --header -i "$file" >header.txt &&
		without_cpu=$(grep -q "^# nrcpus" header.txt || echo yes) &&
		record_lines perf.txt "$without_cpu" >expected &&
		record_lines ours.txt "$without_cpu" >actual &&
		test -s expected && test_cmp expected actual
}

tab=$(printf '\t')
while IFS=$tab read -r name expect _ _ _ _ _ _ _ samples _ <&8; do
	file=$PD_CORPUS/$name
	test "$expect" = copy || continue

	test_expect_success "$name gives valid JSON, with every sample" '
		pd-dump -q --json --srcline -i "$file" >out.json &&
		count=$(check-json <out.json) && is "$count" "$samples" &&
		pd-dump --json --header --stats -i "$file" >out.json && check-json <out.json &&
		! grep "\"feature\":\"[^U][A-Z_]*\",\"data\":\"[^\"]" out.json &&
		pd-dump -q --folded -i "$file" >folded
	'

	if test_have_prereq REFERENCE; then
		test_expect_success "$name is dumped as by the build that perf judges" '
			"$PD_REFERENCE/bin/pd-dump" -i "$file" >expected &&
			pd-dump -i "$file" >actual &&
			cmp expected actual
		'
		continue
	fi

	dumped=DUMPED_BY_NEWER_PERF
	test_have_prereq NEWER_PERF && "$PD_NEWER_PERF" report -D -f -i "$file" >perf.txt 2>/dev/null &&
		grep -aq "^Aggregated stats" perf.txt && dumped=NEWER_PERF
	test_expect_success $dumped "$name has the record lines of the newest perf" '
		lines_agree && echo "$name" >>judged
	'
done 8<"$PD_CORPUS/MANIFEST.tsv"

test_have_prereq REFERENCE || test_expect_success NEWER_PERF 'the newest perf dumped most captures' '
	copies=$(cut -f 2 "$PD_CORPUS/MANIFEST.tsv" | grep -cx copy) &&
	test "$(wc -l <judged)" -ge $((copies * 3 / 4))
'

test_done

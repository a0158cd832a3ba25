#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-profile --no-inline gives every function the cost that perf report does"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

cat >work.c <<\EOF
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* This has work of its own. A mere call of strcmp() is one jump, which a recording can miss. */
static int compare(const void *a, const void *b)
{
	for (volatile int i = 0; i < 20; i++)
		;
	return strcmp(a, b);
}
int main(void)
{
	static char lines[2000][16];

	while (clock() < CLOCKS_PER_SEC / 8) {
		for (int i = 0; i < 2000; i++)
			snprintf(lines[i], sizeof(*lines), "%d", rand());
		qsort(lines, 2000, sizeof(*lines), compare);
		for (int i = 0; i < 100; i++)
			close(open("/dev/null", O_RDONLY));
	}
}
EOF

# agrees CAPTURE [ROOT]: prints the functions that were compared.
agrees() {
	python3 -c 'import sys; from profiles import *
print(*compare_with_report(*sys.argv[1:]), sep="\n")' "$perf" "$@"
}

agrees_on_work() {
	agrees work.data >functions && grep -x compare functions
}

for options in "" -g "-g --user-callchains" "--call-graph dwarf,1024" "-e task-clock -e page-faults"; do
	test_expect_success RECORD "on a recording made with '$options'" '
		{ test -e work || cc -O2 -g -Wl,--build-id -o work work.c; } &&
		perf record -q --no-bpf-event -e cpu-clock -F 5000 $options -o work.data ./work &&
		for_each_perf agrees_on_work
	'
done

# A perf that cannot read a capture gives no functions.
agrees_on_public() {
	agrees "$PD_CORPUS/$name" "$PWD/root" >functions &&
		if grep -q ^at_ functions; then echo "$name" >>"judged by ${perf//\//-}"; fi
}

judged_most() {
	test "$(wc -l <"judged by ${perf//\//-}")" -ge $((nr_captures * 2 / 3))
}

nr_captures=0
test_have_prereq CORPUS && while IFS=$'\t' read -r name expect _ _ _ _ _ _ _ samples _ <&8; do
	[[ $expect == copy && $samples != 0 ]] || continue
	nr_captures=$((nr_captures + 1))
	test_expect_success PERF "on $name, with made-up symbols" '
		rm -rf root &&
		python3 -c "import sys, made_up_symbols; made_up_symbols.write_root(*sys.argv[1:])" \
			"$PD_CORPUS/$name" root &&
		for_each_perf agrees_on_public
	'
done 8<"$PD_CORPUS/MANIFEST.tsv"

test_expect_success CORPUS,PERF 'each perf named functions in most of the public captures' '
	for_each_perf judged_most
'

test_done

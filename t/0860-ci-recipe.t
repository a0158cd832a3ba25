#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="the CI recipe, examples/pd-ci-profile"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

PATH=$top/examples:$PATH
export TMPDIR="$PWD/tmp"
mkdir tmp
unset GITHUB_STEP_SUMMARY

# Spins for a third of a second of its own time, and exits with its argument.
cat >job.c <<'EOF'
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
__attribute__((noinline)) static void spin(void) { for (volatile int i = 0; i < 5000000; i++); }
int main(int argc, char **argv)
{
	while (clock() < CLOCKS_PER_SEC / 3)
		spin();
	puts("to stdout");
	fputs("to stderr\n", stderr);
	return argc > 1 ? atoi(argv[1]) : 0;
}
EOF

# profile [--max-unnamed=PERCENT] JOB...: user space only, as not everyone may see the kernel.
profile() {
	case $1 in --*) option=$1 && shift ;; *) option= ;; esac
	pd-ci-profile ${option:+"$option"} "the artifacts" -q -e cpu-clock --all-user --user-callchains -- "$@" >out 2>err
}

# has_artifacts PATTERN: a whole capture, stacks that add up to it and match, and a bundle.
has_artifacts() {
	is "$(cd "the artifacts" && echo *)" \
		"bundle.tar flame.svg out.data profile.pb.gz stacks.folded summary.md" &&
		gzip -t "the artifacts/profile.pb.gz" && grep -q "</svg>" "the artifacts/flame.svg" &&
		is "$(inspect-capture mode "the artifacts/out.data")" file &&
		is "$(awk '{ sum += $NF } END { print sum }' "the artifacts/stacks.folded")" \
			"$(inspect-capture samples "the artifacts/out.data")" &&
		grep -q "$1" "the artifacts/stacks.folded" &&
		tar -tf "the artifacts/bundle.tar" | grep "/elf$" &&
		is "$(ls -A tmp)" ""
}

test_expect_success 'set up a job, and one without symbols' '
	cc -O0 -Wl,--build-id -o "my job" job.c && cc -O1 -s -Wl,--build-id -o stripped job.c
'

test_expect_success RECORD 'a good job passes, with its output where it would be' '
	profile "./my job" &&
	is "$(cat out)" "to stdout" && grep -x "to stderr" err &&
	grep "of [1-9][0-9]* samples have no name; the limit is 5%" err &&
	has_artifacts ";main;spin "
'

serves_perf() {
	"$perf" --buildid-dir "$PWD/elsewhere/bundle" report -i elsewhere/out.data --stdio \
		--no-children -g none --sort symbol >hottest &&
		grep -m 1 "^[^#]" hottest | grep -w spin
}

test_expect_success RECORD 'the artifacts serve perf report elsewhere, with the binary gone' '
	mv "the artifacts" elsewhere && rm -rf "my job" .debug &&
	perf=perf && ! serves_perf &&
	tar -C elsewhere -xf elsewhere/bundle.tar && for_each_perf serves_perf &&
	cc -O0 -Wl,--build-id -o job job.c
'

test_expect_success RECORD 'the job gets its arguments and our stdin' '
	echo input | profile --max-unnamed=100 sh -c "./job && cat && printf \"<%s>\" \"\$@\"" sh "a  b" "" -- &&
	is "$(tail -n 2 out)" "input
<a  b><><-->"
'

test_expect_success RECORD "the job's failure is passed on, before any other, and the artifacts stay" '
	test_expect_code 42 profile ./job 42 && grep "job failed with status 42" err &&
	has_artifacts ";spin " &&
	test_expect_code 1 profile ./stripped 1 && has_artifacts "^stripped;" &&
	test_expect_code 137 profile sh -c "./job; kill -KILL \$\$" && has_artifacts ";spin " &&
	test_expect_code 127 profile ./absent && grep "^pd-ci-profile: .*absent" err
'

test_expect_success RECORD 'too many unnamed samples fail, and the artifacts stay' '
	test_expect_code 123 profile ./stripped && grep "samples have no name" err &&
	has_artifacts "^stripped;.*unknown] " &&
	test_expect_code 123 profile --max-unnamed=10.5 sh -c "./job; ./stripped" &&
	profile --max-unnamed=90% sh -c "./job; ./stripped"
'

test_expect_success RECORD 'warnings are shown, and --search names a stripped job' '
	cc -O1 -Wl,--build-id -o full job.c && strip -o bare full && mkdir symbols && mv full symbols &&
	GITHUB_STEP_SUMMARY=step test_expect_code 123 profile ./bare &&
	grep "warning: .*bare: .* it is stripped" err && grep "it is stripped" step &&
	profile --search=symbols ./bare && grep "^|.* .bare. | .spin. |$" err
'

test_expect_success RECORD 'a baseline is compared through its bundle, and a regression gives 122' '
	sed "s/CLOCKS_PER_SEC . 3/CLOCKS_PER_SEC \/ 50/" job.c >quick.c && cc -O0 -Wl,--build-id -o quick quick.c &&
	gate() {
		pd-ci-profile --max-unnamed 100 --base runs --fail-above 100 "$1" \
			-q --no-bpf-event -e cpu-clock -c 250000 -- "$2" >out 2>err
	} &&
	gate runs/1 ./quick && grep "there is no baseline in runs, .* --runs 5 runs -- JOB" err && rm quick &&
	test_expect_code 122 gate runs/2 ./job && grep "spin in job has grown by" err &&
	grep "a single run .* use --runs 5" err &&
	tail -n 1 err | grep "failed, as a function has grown by more than 100%" &&
	grep "| slower | .job. | .spin. |" runs/2/summary.md && grep -q "by growth" runs/2/growth.svg
'

# repeat RUNS DIR [OPTION...] -- JOB...
repeat() {
	local runs=$1 dir=$2 options=()

	shift 2
	while [ "$1" != -- ]; do options+=("$1") && shift; done
	pd-ci-profile --max-unnamed 100 --runs "$runs" "${options[@]}" "$dir" \
		-q --no-bpf-event -e cpu-clock -c 250000 "$@" >out 2>err
}

test_expect_success RECORD '--runs records each run, sums them, and compares them all' '
	cc -O0 -Wl,--build-id -o quick quick.c &&
	repeat 3 before -- ./quick && has_lines 3 out && rm quick &&
	is "$(cd before && echo *.data)" "out.data out.run2.data out.run3.data" &&
	is "$(awk "{ sum += \$NF } END { print sum }" before/stacks.folded)" \
		"$(for run in before/*.data; do inspect-capture samples $run; done | awk "{ sum += \$1 } END { print sum }")" &&
	is "$(sed "s/ [0-9]*$//" before/stacks.folded | sort | uniq -d)" "" &&
	test_expect_code 122 repeat 3 after --base before --fail-above 100 -- ./job &&
	grep "| slower | .job. | .spin. |" after/summary.md && ! grep "a single run" err &&
	repeat 1 again --base after --fail-above 100000 -- ./job &&
	tail -n 1 err | grep "passed, as no function"
'

test_expect_success RECORD 'the runs end at a failure or a signal, and no earlier run stays' '
	test_expect_code 9 repeat 5 before -- sh -c "test ! -e once || exit 9; touch once" &&
	is "$(cd before && echo *.data)" "out.data out.run2.data" &&
	{ setsid pd-ci-profile --runs 5 before -q --no-bpf-event -e cpu-clock -- \
		sh -c "trap \"exit 0\" TERM; touch running; while :; do :; done" >out 2>err & } &&
	eventually test -e running && kill -TERM -$! &&
	test_expect_code 143 wait $! && is "$(cd before && echo *.data)" out.data
'

test_expect_success RECORD 'a profile without samples fails' '
	test_expect_code 123 pd-ci-profile none -q -e cpu-clock --user-callchains -c 100000000000 -- true 2>err &&
	grep "0 of 0 samples" err && tail -n 1 err | grep "failed, as there are no samples"
'

test_expect_success RECORD 'JIT code is named, and its images are in the bundle' '
	profile --max-unnamed=100 toy-jit fresh 5 40 one && has_artifacts ";one_1 " &&
	mv "the artifacts" jit && rm jit-*.dump && tar -C jit -xf jit/bundle.tar &&
	perf --buildid-dir "$PWD/jit/bundle" script -i jit/out.data -G -F ip,sym >found &&
	grep -q " one_1$" found
'

test_expect_success RECORD 'a job that is cancelled leaves its artifacts' '
	{ setsid pd-ci-profile "the artifacts" -q -e cpu-clock --all-user --user-callchains -- \
		sh -c "./job; touch waiting; exec sleep 100" >out 2>err & } &&
	eventually test -e waiting && kill -TERM -$! &&
	test_expect_code 143 wait $! && has_artifacts ";spin "
'

test_expect_success RECORD 'if perf cannot start, the job does not run, and no old artifact stays' '
	test_expect_code 125 pd-ci-profile "the artifacts" -e no-such-event -- touch ran 2>err &&
	grep "perf did not run the job" err && test ! -e ran &&
	is "$(ls "the artifacts")" ""
'

test_expect_success 'wrong usage runs nothing' '
	for arguments in "" dir "dir --" "dir touch ran" "-- touch ran" "--wrong dir -- touch ran" \
		"--max-unnamed=many dir -- touch ran" "--max-unnamed 101 dir -- touch ran" --max-unnamed; do
		test_expect_code 125 pd-ci-profile $arguments 2>err &&
		grep "^Usage: \|not from 0 to 100" err || return 1
	done &&
	test_expect_code 125 pd-ci-profile dir --max-unnamed=2 -- touch ran 2>err &&
	grep "goes before the directory" err &&
	test_expect_code 125 pd-ci-profile --wrong dir -- touch ran 2>err && grep "unknown option --wrong" err &&
	test_expect_code 125 pd-ci-profile --runs 0 dir -- touch ran 2>err && grep "not from 1 to" err &&
	test ! -e ran && test ! -e dir &&
	pd-ci-profile --help | grep "^Usage: "
'

test_done

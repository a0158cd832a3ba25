# shellcheck shell=bash
# Every shell test starts here. See t/README.md.

[ -n "$BASH_VERSION" ] || exec bash "$0" "$@"

lib=$(cd "$(dirname "$0")/lib" && pwd)
top=$(dirname "$(dirname "$lib")")
: "${PD_BUILD:=$top/build}"
PATH=$PD_BUILD/bin:$PD_BUILD/t/helper:$PD_BUILD/t/python:$lib:$PATH
# shellcheck disable=SC2034
tools=$(cd "$top/src" && echo pd-*)

# Python starts thousands of times, and a version manager's shim makes each start far slower.
if [ -x /usr/bin/python3 ] && [ ! -e "$PD_BUILD/t/python/python3" ]; then
	mkdir -p "$PD_BUILD/t/python" && ln -s /usr/bin/python3 "$PD_BUILD/t/python" 2>/dev/null
fi
export PYTHONPATH="$lib" PYTHONPYCACHEPREFIX=$PD_BUILD/t/python/cache
unset PYTHONDONTWRITEBYTECODE

# Some distributions set this for every shell, and perf would then ask their servers.
unset DEBUGINFOD_URLS

# No tool exits with this, so a sanitizer's finding cannot pass for an expected failure.
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1

# Where sharness keeps its results, and the test's directory, which is also its HOME.
# shellcheck disable=SC2034
root=$PD_BUILD/t SHARNESS_TEST_DIRECTORY=$PD_BUILD/t
# shellcheck source=/dev/null
. "${SHARNESS:-/usr/share/sharness/sharness.sh}"
# shellcheck source=t/lib/failure.sh
. "$lib/failure.sh"

# A tool that fails on the left of a pipe fails its test.
set -o pipefail

# perf would hard-link system libraries into its cache. That changes their ctime, and pd-buildid in
# a script that runs at the same time would rightly doubt them.
printf '[record]\n\tbuild-id = no-cache\n' >.perfconfig

# Ubuntu's perf is a wrapper that wants a build for the running kernel, though any will do.
perf --version >/dev/null 2>&1 ||
	for directory in /usr/lib/linux-tools/*; do PATH=$directory:$PATH; done

# Without --no-bpf-event, perf waits a second for its side-band thread to end.
can_record() {
	perf record -q --no-bpf-event -e cpu-clock -g "$@" -o - -- true >/dev/null 2>&1
}

if can_record; then
	test_set_prereq RECORD
elif can_record --user-callchains; then
	test_set_prereq RECORD
	REAL_PERF=$(command -v perf)
	export REAL_PERF REAL_NEWER_PERF="$PD_NEWER_PERF"
	PATH=$lib/unprivileged:$PATH PD_NEWER_PERF=${PD_NEWER_PERF:+$lib/unprivileged/newer-perf}
fi

# Stack copies fill perf's usual buffers in a few hundredths of a second, and a JIT's mappings would
# be lost if the pipeline paused for longer. Prints the option for larger ones, if they are allowed.
large_buffers() {
	! can_record --user-callchains -m 16M || echo --mmap-pages=16M
}

perfs=
for candidate in perf ${PD_NEWER_PERF:+"$PD_NEWER_PERF"}; do
	"$candidate" --version >/dev/null 2>&1 && perfs="$perfs $candidate"
done
# Most of a test's time is perf's, so a run may leave one of the two judges to another run.
case $PD_JUDGE in
older) perfs=${perfs%" $PD_NEWER_PERF"} ;;
newer) perfs=${perfs##* } ;;
esac
test -n "$perfs" && test_set_prereq PERF
test -n "$PD_NEWER_PERF" && test_set_prereq NEWER_PERF
command -v node >/dev/null && test_set_prereq NODE
unshare --mount --pid --fork true 2>/dev/null && test_set_prereq UNSHARE
test -n "$PD_CORPUS" && test_set_prereq CORPUS
test -n "$PD_REFERENCE" && test_set_prereq REFERENCE
if grep -q __asan_init "$PD_BUILD/bin/pd-cat"; then
	export SANITIZED=1
else
	test_set_prereq UNSANITIZED
fi

# A pid that no process can have, and whose map in /tmp no other test has.
export GONE=$((4200000 + $$ * 10))

# node's arguments for the demo's program, with its seconds counted in CPU time.
# shellcheck disable=SC2034
node_app=(-r "$top/t/runtimes/cpu-time.js" "$top/demo/app.js")

# Runs the Python on stdin with t/lib/perfdata.py, GONE, and an empty Capture called c.
python_with_capture() {
	python3 -c "import sys, time; from perfdata import *; GONE = $GONE; c = Capture('${capture_order:-<}')
exec(sys.stdin.read())" "$@"
}

# Runs a command once for each perf, with $perf set.
for_each_perf() {
	for perf in $perfs; do
		"$@" || {
			echo "failed with $perf: $*"
			return 1
		}
	done
}

# is ACTUAL EXPECTED
is() {
	test "$1" = "$2" || {
		echo "got '$1', expected '$2'"
		return 1
	}
}

# has_lines COUNT FILE
has_lines() {
	is "$(wc -l <"$2")" "$1"
}

# report_value FILE EXPRESSION: evaluates it in Python, with the report's fields as variables.
report_value() {
	python3 -c 'import json, sys; print(eval(sys.argv[2], json.load(open(sys.argv[1]))))' "$@"
}

# perf script for a test that asks for no kernel symbol. Reading them is most of perf's time.
user_script() {
	"$perf" script --kallsyms /dev/null "$@"
}

# script_is_same BEFORE AFTER [OPTION...]
script_is_same() {
	before=$1 after=$2
	shift 2
	"$perf" script -i "$before" "$@" >before.txt &&
		"$perf" script -i "$after" "$@" >after.txt &&
		test -s before.txt &&
		test_cmp before.txt after.txt
}

# lines_of FILE [OPTION...]: each sample as one line, whatever the widths of perf's columns.
lines_of() {
	capture=$1
	shift
	"$perf" script -i "$capture" --ns "$@" >lines.txt &&
		python3 -c 'import re, sys
for sample in re.split(r"\n(?=[^\t])", sys.stdin.buffer.read().decode("latin-1")):
    if sample.strip(): print(ascii(" ".join(sample.split())))' <lines.txt
}

names_by_perf() {
	"$perf" script --no-demangle -i "$1" -G -F ip,sym >script.txt 2>script.err &&
		! grep "out of order" script.err &&
		is "$(awk '{ printf "%s%s", (NR > 1 ? " " : ""), $2 }' script.txt)" "$2"
}

# names_are FILE "NAME...": every perf gives the samples these symbols.
names_are() {
	for_each_perf names_by_perf "$@"
}

build_id_of() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

# cache_entry CACHE BINARY: where perf looks for it.
cache_entry() {
	echo "$1/.build-id/$(build_id_of "$2" | sed 's|..|&/|')/elf"
}

# Polls until the command succeeds, for at most 30 seconds.
eventually() {
	tries=300
	until "$@"; do
		tries=$((tries - 1))
		test "$tries" -gt 0 || return 1
		sleep 0.1
	done
}

# held_until CONDITION COMMAND...: for a program that must still be there when a filter looks for it,
# however late that is. The program reads descriptor 9 before it exits, which ends when CONDITION does.
held_until() {
	rm -f raw.data out.data &&
		HELD=1 "${@:2}" 9< <(eval "$1")
}

# passed FILE TEXT...: waits until the growing file has each text.
passed() {
	for text in "${@:2}"; do
		eventually grep -qsaF "$text" "$1" || return 1
	done
}

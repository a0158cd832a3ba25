# shellcheck shell=bash disable=SC2034,SC2154
# Makes a failing test say what it ran and what it got. Sharness discards both without -v, and prove
# shows only stderr. The two functions whose names end in "_" replace those of sharness.

test_log=$PD_BUILD/t/$this_test.log
test_start=$PD_BUILD/t/$this_test.start
[ -n "$verbose" ] || exec 3>>"$test_log" 4>&3

# The trace has its own descriptor, so that it stays out of a test's "2>err".
BASH_XTRACEFD=4

run_traced() {
	local -
	eval "set -x; $*"
}

test_eval_() {
	# Sharness also calls this to clean up after a test, which must not erase that test's log.
	if [ "$logged_test" != "$test_count" ]; then
		logged_test=$test_count
		: >"$test_log" 2>"$test_start"
	fi
	if [ "$*" != : ]; then
		run_traced "$@" </dev/null >&3 2>&4
	fi
}

# Prints the end of each text file that the test wrote, as a failed grep does not show its input.
show_new_files() {
	local file
	for file in *; do
		if [ -f "$file" ] && [ ! "$file" -ot "$test_start" ] && head -c 4096 "$file" | grep -Iq .; then
			echo "--- the end of the file $file"
			tail -c 4096 "$file" | tail -n 8
		fi
	done
}

describe_failure() {
	echo "FAILED: $this_test, test $test_count: $1"
	echo "$2"
	echo "--- the last commands and their output"
	tail -n 60 "$test_log"
	show_new_files
	cp "$test_log" "$PD_BUILD/t/$this_test.$test_count.log"
	echo "--- the whole log is $PD_BUILD/t/$this_test.$test_count.log"
}

test_failure_() {
	local description
	test_failure=$((test_failure + 1))
	say_color error "not ok $test_count - $1"
	# It is printed at once, so that the lines of scripts that run in parallel do not mix.
	description=$(describe_failure "$@" | cut -c 1-1000 | cat -v | sed 's/^/# /')
	printf '\n%s\n' "$description" >&2
	if [ -n "$immediate" ]; then
		EXIT_OK=t
		exit 1
	fi
}

#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="Memory follows the live processes in every tool"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

test_expect_success UNSANITIZED 'set up 200,000 short processes' '
	python3 -c "import short_processes
short_processes.write(\"in\", 200000)
short_processes.write(\"other\", 10, first_pid=1000)"
'

for command in "pd-cat --comm job" "pd-cat -i other" pd-inject-jit pd-buildid "pd-dump --folded" \
	pd-unwind pd-redact pd-profile pd-split; do
	test_expect_success UNSANITIZED "$command stays under 32 MiB" '
		env time -f %M -o peak $command -q --report r.json -i in >/dev/null &&
		cat peak &&
		test "$(report_value r.json "input[\"samples\"]")" -ge 250000 &&
		test "$(cat peak)" -le 32768
	'
done

test_expect_success UNSANITIZED 'so do the filters when each of 60,000 has a binary and JIT files of its own' '
	python3 -c "import short_processes
short_processes.write_runtimes(\"jit.data\", \"files\", 60000)" &&
	(ulimit -n 1024 && env time -f %M -o jit-peak pd-inject-jit -q --root files --report r.json -i jit.data) |
	env time -f %M -o buildid-peak pd-buildid -q | cat >/dev/null &&
	is "$(report_value r.json "counts[\"dumps\"], counts[\"perf_maps\"]")" "(30000, 30000)" &&
	cat jit-peak buildid-peak &&
	test "$(cat jit-peak)" -le 32768 &&
	test "$(cat buildid-peak)" -le 32768
'

test_done

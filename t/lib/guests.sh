# shellcheck shell=bash disable=SC2034,SC2154
# For the tests of pd-guest-merge, after harness.sh.

fixtures=$top/t/fixtures/guest

# The guests' pids and offsets, as t/fixtures/guest/README.md has them.
FIRST=106,0xffffffeacc15db23
SECOND=200,-221731392321

unpack_fixtures() {
	for packed in "$fixtures"/*.data.zst; do
		zstd -qdc "$packed" >"$(basename "$packed" .zst)" || return 1
	done
}

# Runs the Python on stdin with t/lib/guests.py.
python_with_guests() {
	python3 -c 'import sys; from guests import *; exec(sys.stdin.read())' "$@"
}

# guest_value REPORT EXPRESSION: as report_value, with the first guest's fields.
guest_value() {
	report_value "$1" "eval('''$2''', guests[0])"
}

# guest_lines MERGED PID FIELDS: that guest's samples, each starting with its vCPU.
guest_lines() {
	lines_of "$1" -F "machine_pid,vcpu,$3" >all-lines &&
		sed -n "s/^'VM: *$2 VCPU:\([-0-9]*\) /\1 /p" all-lines
}

# shows_guest MERGED PID OWN: its samples are those in its own capture, whose CPUs are its vCPUs.
shows_guest() {
	lines_of "$3" -F comm,tid,cpu,ip >own-lines &&
		sed "s/^'\(.*\) \[\([0-9]*\)\]/\2 \1/" own-lines | sort >expected &&
		test -s expected &&
		guest_lines "$1" "$2" comm,tid,ip | sort >actual &&
		test_cmp expected actual
}

# shows_host MERGED OWN: perf shows what the host took in guest mode only once it knows of guests.
shows_host() {
	lines_of "$2" -F comm,pid,tid,cpu,time,period,event,ip,dso >expected &&
		test -s expected &&
		lines_of "$1" -F machine_pid,comm,pid,tid,cpu,time,period,event,ip,dso >all-lines &&
		awk 'NR == FNR { own[$0]; next } $0 in own' expected all-lines >actual &&
		test_cmp expected actual &&
		python_with_guests "$1" "$2" <<-\EOF
			merged, own = map(Merged.load, sys.argv[1:])
			assert merged.fields(0) == own.fields(0)
			assert merged.round_violations() == 0
		EOF
}

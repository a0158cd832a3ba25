#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-guest-merge on real hosts and guests, as perf reads them"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/guests.sh
. "$lib/guests.sh"

test_expect_success 'a host and two guests merge quietly, into a file and into a pipe' '
	unpack_fixtures &&
	both="--strict --guest-data=guest.data,$FIRST --guest-data guest2.data,$SECOND" &&
	pd-guest-merge $both --report r.json <host.data >two.data 2>err &&
	test_must_be_empty err &&
	pd-cat host.data | pd-guest-merge $both | cat >two.pipe &&
	is "$(inspect-capture mode two.data) $(inspect-capture mode two.pipe)" "file pipe" &&
	is "$(report_value r.json "[(g[\"pid\"], g[\"samples\"]) for g in guests], output[\"samples\"]")" \
		"([(106, 411), (200, 333)], 6044)" &&
	is "$(guest_value r.json "[v[\"tid\"] for v in vcpus]")" "[116, 118]"
'

test_expect_success PERF 'perf shows all their samples, with machines, vCPUs and call chains' '
	for merged in two.data two.pipe; do
		for_each_perf shows_guest $merged 106 guest.data &&
		for_each_perf shows_guest $merged 200 guest2.data &&
		for_each_perf shows_host $merged host.data || return 1
	done
'

test_expect_success 'the records of a host with identifiers stay, byte for byte' '
	python_with_guests <<-\EOF
	merged, own = Merged.load("two.data"), Merged.load("host.data")
	assert merged.of_machine(0) == own.of_machine(0)
	assert [e.attr for e in merged.events[:2]] == [e.attr for e in own.events]
	assert all(merged.features[n] == own.features[n] for n in own.features if n not in (2, 12, 21))
	start_up = merged.records[:merged.records.index(merged.record(FINISHED_INIT))]
	assert all(r in start_up for r in merged.of_machine(200) if not merged.time(r))
	EOF
'

# merges_pair HOST GUEST
merges_pair() {
	pd-guest-merge --strict --guest-data "$2,$FIRST" <"$1" >pair.data &&
		for_each_perf shows_guest pair.data 106 "$2" &&
		for_each_perf shows_host pair.data "$1"
}

test_expect_success PERF 'captures made with default options merge' '
	merges_pair host-plain.data guest-plain.data &&
	is "$(wc -l <expected)" "$(perf=perf && lines_of host-plain.data | wc -l)"
'

test_expect_success PERF 'captures in pipe mode merge' '
	merges_pair host-pipe.data guest-pipe.data
'

test_expect_success 'inputs may come in any form' '
	pd-guest-merge -i host.data --guest-data "guest.data,$FIRST" -o plain.data &&
	pd-guest-merge --guest-data "$fixtures/guest.data.zst,$FIRST" <"$fixtures/host.data.zst" >packed.data &&
	test_cmp plain.data packed.data &&
	pd-cat -z guest.data | pd-guest-merge -i host.data --guest-data "-,$FIRST" -o piped.data &&
	inspect-capture same-samples plain.data piped.data &&
	pd-guest-merge -i host.data --guest-data "guest-z.data,$FIRST" --report r.json -o z.data &&
	is "$(guest_value r.json samples)" 154
'

keeps_names() {
	"$perf" evlist -i two.data >names &&
		is "$(xargs <names)" "cpu-clock:HG dummy:HG cpu-clock dummy:HG cpu-clock dummy:HG" &&
		"$perf" report -i two.data --stdio >report.txt &&
		grep "Samples: 333 .*cpu-clock" report.txt
}

test_expect_success PERF 'events keep their names' '
	for_each_perf keeps_names
'

test_expect_success 'every build id is kept, under its machine' '
	python_with_guests <<-\EOF
	def ids(path, machine=-1, mode=0):
	    c = Capture.load(path)
	    return [(c.unpack("H", misc)[0] + mode, body[4:], name) for misc, body, name in c.build_ids()
	            if c.unpack("i", body)[0] == machine]
	assert ids("two.data") == ids("host.data")
	assert ids("two.data", 106) == ids("guest.data", mode=3) and len(ids("guest.data")) == 33
	assert ids("two.data", 200) == ids("guest2.data", mode=3)
	EOF
'

# counts_are PID "SYMBOL=COUNT..."
counts_are() {
	for pair in $2; do
		is "${pair%=*}=$(grep -c "^VM: *$1 .* ${pair%=*}\$" symbols)" "$pair" || return 1
	done
}

names_symbols() {
	"$perf" --buildid-dir "$PWD/cache" script -i "$1" --guestmount "$PWD/roots" -G \
		-F machine_pid,ip,sym >symbols &&
		counts_are 106 "guest_apricot=57 guest_bramble=56 libspin_walnut=38 clear_user_erms=54" &&
		counts_are 200 "second_apricot=60 second_bramble=49 libspin_walnut=27 clear_user_erms=50"
}

test_expect_success PERF 'with their binaries and kallsyms, perf names the guests'\'' functions' '
	mkdir -p roots/106/proc roots/200/proc &&
	gzip -dc "$fixtures/guest.kallsyms.gz" >roots/106/proc/kallsyms &&
	gzip -dc "$fixtures/guest2.kallsyms.gz" >roots/200/proc/kallsyms &&
	cp -R "$fixtures/bin" . &&
	perf --buildid-dir "$PWD/cache" buildid-cache -a bin/guestwork,bin/guestwork.guest2,bin/libspin.so &&
	for_each_perf names_symbols two.data &&
	for_each_perf names_symbols two.pipe
'

side_band_lines() {
	"$perf" script -i "$1" --ns -F machine_pid,vcpu,comm,pid,tid,cpu,time --show-task-events \
		--show-mmap-events --show-switch-events >lines &&
		grep ^VM: lines
}

# perf takes a vCPU's host CPU from the wrong thread of a switch, and so lags after a migration.
matches_perf_inject() {
	side_band_lines merged-6.1.data >theirs &&
		side_band_lines side-band.data >ours &&
		is "$(wc -l <ours)" 1159 &&
		is "$(diff theirs ours | grep -c "^>")" 4 &&
		sed "/ 165\.01[23]/s/\[001\]/[000]/" theirs >corrected &&
		test_cmp corrected ours
}

test_expect_success PERF '--sideband-only gives the lines of perf inject, with the right CPUs' '
	pd-guest-merge --strict --sideband-only --guest-data "guest.data,$FIRST" <host.data >side-band.data &&
	for_each_perf matches_perf_inject &&
	inspect-capture same-samples host.data side-band.data
'

test_expect_success 'each guest record is on the CPU that last took its vCPU' '
	python_with_guests <<-\EOF
	c, where, checked = Merged.load("two.data"), {}, 0
	for record, (machine, _, tid) in sorted(c.with_origins(), key=lambda pair: c.time(pair[0])):
	    if not machine and c.kind(record) == SWITCH_CPU_WIDE:
	        where[c.field(record, TID) >> 32] = c.field(record, CPU)
	    elif machine and c.time(record):
	        assert c.field(record, CPU) == where[tid]
	        checked += 1
	assert checked == 1392 + 1100
	EOF
'

shows_tracepoints() {
	lines_of guest-tp.data -F comm,tid,event,trace | cut -c2- >expected &&
		is "$(grep -c "sched_switch: prev_comm" expected)" 102 &&
		guest_lines "$1" 106 comm,tid,event,trace | cut -c5- >actual &&
		test_cmp expected actual
}

test_expect_success PERF 'tracepoints stay readable' '
	pd-guest-merge -q -i host.data --guest-data "guest-tp.data,$FIRST" -o tp.data &&
	for_each_perf shows_tracepoints tp.data &&
	pd-guest-merge -q -i host.data --guest-data "guest-tp.data,$FIRST" --format pipe -o tp.pipe &&
	for_each_perf shows_tracepoints tp.pipe
'

test_expect_success PERF 'merges chain, but take no guest twice' '
	pd-guest-merge --guest-data "guest.data,$FIRST" <host.data |
	pd-guest-merge --strict --guest-data guest2.data,200 >chained.data &&
	for_each_perf shows_guest chained.data 106 guest.data &&
	for_each_perf shows_guest chained.data 200 guest2.data &&
	for_each_perf shows_host chained.data host.data &&
	test_expect_code 2 pd-guest-merge --guest-data "guest.data,$FIRST" <chained.data >out 2>err &&
	grep "holds guest 106 already" err
'

# A recording of this machine stands in for a guest's. FIELDS
shows_stand_in() {
	lines_of own.data -F "$1" | cut -c2- | sort >expected &&
		test -s expected &&
		guest_lines merged.data 106 "$1" | cut -d " " -f 2- | sort >actual &&
		test_cmp expected actual &&
		"$perf" report -i merged.data --stdio >report.txt
}

merges_stand_in() {
	rm -rf own.data &&
		perf record -q -o own.data "$@" -- toy-jit fresh 2 30 &&
		pd-guest-merge -i host-plain.data --guest-data own.data,106,0ns -o merged.data 2>err &&
		for_each_perf shows_stand_in comm,tid,event,period,ip
}

test_expect_success RECORD 'a per-task capture, whose records have no ids, merges' '
	merges_stand_in -e cpu-clock &&
	python_with_guests <<-\EOF &&
	assert not Capture.load("own.data").events[0].sample_type & (ID | IDENTIFIER | CPU)
	EOF
	{ test "$(getconf _NPROCESSORS_ONLN)" = 1 || grep "do not say which vCPU" err; }
'

test_expect_success RECORD 'with --sample-cpu it has its vCPUs, also if recorded by thread' '
	merges_stand_in -e cpu-clock --sample-cpu &&
	for_each_perf shows_guest merged.data 106 own.data &&
	merges_stand_in -e cpu-clock --sample-cpu --per-thread -T &&
	for_each_perf shows_guest merged.data 106 own.data
'

test_expect_success RECORD 'groups keep their members and their counts' '
	merges_stand_in -e "{cpu-clock,page-faults}:S" &&
	perf evlist -g -i merged.data >events &&
	grep "{cpu-clock.*,page-faults.*}" events
'

test_expect_success RECORD 'a guest may be a directory, or have no times' '
	merges_stand_in -e cpu-clock --threads &&
	merges_stand_in -e cpu-clock --per-thread &&
	grep "samples have no time" err
'

test_expect_success RECORD,NEWER_PERF 'the host'\''s perf reads a merge with a newer perf'\''s guest' '
	"$PD_NEWER_PERF" record -q -e cpu-clock -o newer.data -- toy-jit fresh 2 30 &&
	pd-guest-merge -q -i host.data --guest-data newer.data,106,0ns -o merged.data &&
	is "$(perf=perf && guest_lines merged.data 106 tid | wc -l)" "$(inspect-capture samples newer.data)"
'

test_expect_success 'vCPU threads that never ran are reported' '
	test_expect_code 1 pd-guest-merge --strict --guest-data guest.data,4242,-91065296093 \
		--vcpu 4242:0=9999 --vcpu 4242:1=9998 <host.data >out.data 2>err &&
	grep "never ran.*tids" err
'

test_done

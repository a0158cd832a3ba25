#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-dump's symbols, source lines and folded stacks"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/guests.sh
. "$lib/guests.sh"

cat >work.c <<'EOF'
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
volatile long sink;
void leaf(void) { for (int i = 0; i < 50000; i++) sink += i; }
void middle(void) { leaf(); for (int i = 0; i < 200; i++) getppid(); }
void child(void) { leaf(); }
int main(int argc, char **argv)
{
	int is_child = argc > 1 && !fork();
	while (clock() < CLOCKS_PER_SEC / 4)
		is_child ? child() : middle();
	wait(NULL);
}
EOF

# Sums the stacks that match $compared, after $renamed has made alike what the perfs spell differently.
comparable() {
	sed -E -e "$renamed" -e 's/;[^;]*@plt([; ])/;[unknown]\1/g' "$1" | grep -E "$compared" |
		awk '{ count = $NF; $NF = ""; sum[$0] += count } END { for (s in sum) print s sum[s] }' | sort
}

folds_as_perf() {
	compared=$1 renamed=$2
	"$perf" script -i out.data -F comm,ip,sym --no-inline >script.txt &&
		fold-script <script.txt >perfs && comparable perfs >expected && test -s expected &&
		pd-dump --folded -i out.data >folded && comparable folded >actual &&
		test_cmp expected actual &&
		is "$(total folded)" "$(total perfs)"
}

total() {
	awk '{ sum += $NF } END { print sum }' "$1"
}

record() {
	perf record -q --no-bpf-event -e cpu-clock -o - "$@" | pd-inject-jit | pd-buildid --root / >out.data
}

test_expect_success RECORD 'folded stacks are those of perf script, for a native program' '
	cc -g -O0 -Wl,--build-id -o work work.c &&
	record -- ./work && for_each_perf folds_as_perf ";(main|middle|leaf|getppid) " &&
	record -g -- ./work && for_each_perf folds_as_perf ";main[; ]" &&
	grep "^work;.*;main;middle;leaf [0-9]*$" folded
'

test_expect_success RECORD '... for one that forks' '
	record -g -- ./work fork && for_each_perf folds_as_perf ";main[; ]" &&
	grep ";main;child;leaf " folded && grep ";main;middle;leaf " folded
'

test_expect_success RECORD '--weight=period adds up periods' '
	pd-dump --folded --weight=period -i out.data >by-period &&
	is "$(total by-period)" \
		"$(perf script -i out.data -G -F period | awk "{ sum += \$1 } END { print sum }")"
'

command -v jq >/dev/null && test_set_prereq JQ

# documented NUMBER: runs that check of docs/ci.md.
documented() {
	awk -v RS= -v wanted="$1" '/^    pd-dump/ && ++count == wanted' "$top/docs/ci.md" >check &&
		test -s check && bash -o pipefail check
}

test_expect_success RECORD,JQ 'the checks in the documentation pass and fail' '
	documented 1 && documented 2 && documented 3 &&
	sed s/leaf/malloc/g work.c | sed "s/void malloc(void)/static &/; /stdlib/d" |
		cc -x c -fno-builtin -o greedy - &&
	mkdir greedy-job && (cd greedy-job && record -g -- ../greedy fork && test_expect_code 1 documented 3) &&
	strip greedy &&
	(cd greedy-job && rm -r ../.debug && test_expect_code 1 documented 2) &&
	pd-buildid <out.data >/dev/null
'

test_expect_success RECORD '--srcline gives lines, a caller that of its call, or symbol+offset' '
	pd-dump --folded --srcline -i out.data >lines &&
	grep ";main (work.c:13);child (work.c:8);leaf (work.c:6) " lines &&
	pd-dump --json --srcline -i out.data >out.json &&
	grep -q "\"symbol\":\"leaf\",\"symbol_offset\":\"0x[0-9a-f]*\",\"srcline\":\"[^\"]*work.c:6\"" out.json &&
	strip -g work && rm -rf .debug &&
	pd-dump --folded --srcline -i out.data >lines &&
	grep ";child+0x[0-9a-f]*;leaf+0x[0-9a-f]* " lines
'

test_expect_success RECORD 'a file with another build id names nothing; the cache and --search do' '
	pd-buildid --cache bundle <out.data >/dev/null && mkdir old && mv work old &&
	sed s/leaf/wrong/g work.c | cc -x c -Wl,--build-id -o work - &&
	test_expect_code 1 pd-dump --folded --strict -i out.data >folded 2>err &&
	! grep -w "leaf\|wrong" folded && grep "/work: build id" err &&
	pd-dump --folded --cache bundle -i out.data >folded && grep -q ";leaf " folded &&
	pd-dump --folded --cache absent -i out.data >folded 2>err && grep "absent: No such" err &&
	pd-dump --folded --search old -i out.data >folded && grep -q ";leaf " folded
'

# The toy's code calls nothing, so a stack in which it does is only stale words on the stack.
test_expect_success RECORD '... and for injected JIT code' '
	record -g -- toy-jit reuse 10 20 toy && for_each_perf folds_as_perf ";toy_[0-9]+( |;asm_)" &&
	grep "^toy_3;.*toy_3 " folded
'

test_expect_success RECORD,NODE '... and for Node.js' '
	record -g -k mono -- node --perf-prof "${node_app[@]}" 0.5 &&
	for_each_perf folds_as_perf "fibonacci[^;]*$" "s/;[^;]*::[^;]*;/;C++;/g; s//;C++;/g"
'

"$PD_NEWER_PERF" record -q -e cpu-clock --call-graph fp,defer -o - -- true >/dev/null 2>&1 &&
	test_set_prereq DEFER

test_expect_success DEFER 'deferred call chains are joined' '
	"$PD_NEWER_PERF" record -q -N -e cpu-clock --call-graph fp,defer -o out.data -- old/work &&
	pd-dump --json --type CALLCHAIN_DEFERRED -i out.data | grep -c cookie &&
	perf=$PD_NEWER_PERF && folds_as_perf ";main[; ]"
'

test_expect_success RECORD 'samples without times have their names' '
	perf record -q -N -e cpu-clock --per-thread -o out.data -- old/work &&
	pd-dump --folded -i out.data | grep "^work;leaf "
'

test_expect_success RECORD 'each member of a sampled group has its stacks and its periods' '
	perf record -q -N -e "{cpu-clock,task-clock}:S" -o out.data -- old/work &&
	pd-dump --folded --event task-clock --weight period -i out.data >folded &&
	perf script -i out.data -F period,event | sed -n "s/ *task-clock.*//p" >periods &&
	is "$(total folded)" "$(total periods)"
'

test_expect_success RECORD 'copies of user stacks are unwound' '
	record --call-graph dwarf -- old/work &&
	pd-dump --folded -i out.data >folded 2>err &&
	grep "^work;_start;.*;main;middle;leaf " folded
'

# library NAME... makes lib.so with a function of 16 bytes for each, from $start.
library() {
	for name; do
		printf '.globl "%s"\n.type "%s", %%function\n"%s": .zero 16\n.size "%s", 16\n' \
			"$name" "$name" "$name" "$name"
	done >lib.s &&
		cc -shared -nostdlib -Wl,--build-id -o lib.so lib.s &&
		start=0x$(objdump -h lib.so | awk '$2 == ".text" { print $6 }')
}

test_expect_success 'C++, Rust and Java names are demangled' '
	library _ZN5space5Thing4workEi _ZN4core3fmt5write17h0123456789abcdefE _RNvCs1234_7mycrate4spin \
		"Ljava/lang/String;indexOf([[ILjava/lang/Object;J)V" Lonely &&
	python_with_capture <<-EOF &&
	c.event()
	c.mmap(1, 1, 0x10000, 0x10000, os.path.abspath("lib.so"), build_id="$(build_id_of lib.so)")
	c.sample(2, 1, 0, chain=[CONTEXT_USER, *(0x10004 + $start + 16 * i for i in range(6))])
	c.save("in.data")
	EOF
	is "$(pd-dump --folded --strict -i in.data)" \
		":1;[unknown];Lonely;java.lang.String.indexOf(int[][], java.lang.Object, long);mycrate::spin;core::fmt::write;space::Thing::work 1"
'

stays_mangled() {
	library "$1" &&
		python_with_capture <<-EOF &&
			c.event()
			c.mmap(1, 1, 0x10000, 0x10000, os.path.abspath("lib.so"), build_id="$(build_id_of lib.so)")
			c.sample(2, 1, 0x10000 + $start)
			c.save("in.data")
		EOF
		is "$(timeout -s KILL 60 pd-dump --folded -i in.data)" ":1;$1 1"
}

test_expect_success 'a name that doubles with each back reference stays mangled' '
	doubling=_Z1fI1A1BIS0_S0_E &&
	for n in 2 3 4 5 6 7 8 9 A B C D E F G H I J K L M N O P Q R S T U V W X Y Z; do
		doubling=${doubling}S1_IS${n}_S${n}_E
	done &&
	stays_mangled "${doubling}Evv"
'

test_expect_success 'so does one that makes the demangler loop without output' '
	stays_mangled _RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE
'

test_expect_success 'a kernel is moved by its anchor; a module is named by its file, or by kallsyms of its boot' '
	library _text kernel_work && mv lib.so vmlinux &&
	echo "void first(void) {} void module_work(void) {}" | cc -x c -c -o module.o - &&
	ld -r --build-id -o a.ko module.o && offset=0x$(nm a.ko | awk "/module_work/ { print \$1 }") &&
	mkdir shelf && xz <a.ko >shelf/a.ko.xz && mv vmlinux shelf &&
	python_with_capture <<-EOF &&
	c.event()
	text = 0xffffffff91000000
	c.mmap(0, -1, text, 0x1000, "[kernel.kallsyms]_text", pgoff=text, misc=1, build_id="$(build_id_of shelf/vmlinux)")
	c.mmap(0, -1, 0xffffffffc0000000, 0x1000, "/lib/modules/a.ko.xz", misc=1, build_id="$(build_id_of a.ko)")
	c.sample(2, 0, 0, misc=1, chain=[2**64 - 128, 0xffffffffc0000000 + $offset, text + 20])
	c.save("in.data")
	EOF
	is "$(pd-dump --folded --strict --search shelf -i in.data)" "swapper;kernel_work;module_work 1" &&
	entry=$(dirname "$(cache_entry cache shelf/vmlinux)") && mkdir -p "$entry" &&
	printf "%b\n" "ffffffff91000000 T _text" "ffffffff91000010 t listed" "ffffffffc0000000 t in_module\t[a]" >"$entry/kallsyms" &&
	is "$(pd-dump --folded --strict --cache cache -i in.data)" "swapper;listed;in_module 1" &&
	sed -i s/^ffffffff91/ffffffff81/ "$entry/kallsyms" &&
	is "$(pd-dump -q --folded --cache cache -i in.data)" "swapper;listed;[unknown] 1"
'

test_expect_success "--search takes another host's kallsyms from its bundle, unless they are cut" '
	entry="hosts/bundle/[kernel.kallsyms]/$(build_id_of shelf/vmlinux)" && mkdir -p "$entry" &&
	printf "%b\n" "ffffffff91000000 T _text" "ffffffff91000010 t bundled" "ffffffffc0000000 t in_module\t[a]" >"$entry/kallsyms" &&
	is "$(pd-dump --folded --strict --search hosts -i in.data)" "swapper;bundled;in_module 1" &&
	pd-buildid -q --search hosts --cache filled -i in.data >/dev/null &&
	is "$(pd-dump --folded --strict --cache filled -i in.data)" "swapper;bundled;in_module 1" &&
	truncate -s -1 "$entry/kallsyms" &&
	is "$(pd-dump -q --folded --search hosts -i in.data)" "swapper;[unknown];[unknown] 1"
'

test_expect_success 'events are not added up' '
	python_with_capture <<-\EOF &&
	events = [c.event(IDENTIFIER | IP | TID | TIME, [i], config=i) for i in range(1, 4)]
	for time, event in enumerate([events[2], events[1], events[2]], 1):
	    c.sample(time, 1, 1, event=event)
	c.save("in.data")
	EOF
	is "$(pd-dump --folded -i in.data 2>err)" ":1;[unknown] 1" &&
	grep "stacks of page-faults; .* context-switches, use --event" err &&
	is "$(pd-dump --folded --event context-switches -i in.data)" ":1;[unknown] 2"
'

# counts GUEST SYMBOL...: the samples whose leaf each is, in "folded".
counts() {
	guest=$1
	shift
	for symbol; do
		awk -v pattern="^guest-$guest;.*;$symbol [0-9]+$" '$0 ~ pattern { sum += $NF } END { print sum + 0 }' folded
	done | xargs
}

guests_are_named() {
	pd-dump -q --folded -i merged.data "$@" >folded &&
		is "$(counts 106 guest_apricot guest_bramble libspin_walnut clear_user_erms)" "57 56 38 54" &&
		is "$(counts 200 second_apricot second_bramble libspin_walnut clear_user_erms)" "60 49 27 50" &&
		is "$(awk '{ sum[/^guest-/] += $NF } END { print sum[0], sum[1] }' folded)" "5300 744" &&
		is "$(awk '/;\[guest\] / { sum += $NF } END { print sum }' folded)" 3785
}

test_expect_success 'guests are named from their roots, and apart from the host' '
	unpack_fixtures && rm -rf .debug &&
	pd-guest-merge -q --guest-data guest.data,$FIRST --guest-data guest2.data,$SECOND <host.data >merged.data &&
	for guest in 106:guest:guestwork 200:guest2:guestwork.guest2; do
		pid=${guest%%:*} && guest=${guest#*:} && mkdir -p $pid/proc &&
		gunzip <"$fixtures/${guest%:*}.kallsyms.gz" >$pid/proc/kallsyms &&
		install -D "$fixtures/bin/${guest#*:}" $pid/usr/bin/guestwork &&
		install -D "$fixtures/bin/libspin.so" $pid/usr/lib/libspin.so || return 1
	done &&
	for event in cpu-clock cpu-clock:HG; do
		guests_are_named --guest-root 106=106 --guest-root 200=200 --event $event || return 1
	done &&
	pd-dump --no-hex --type SAMPLE -i merged.data >text &&
	is "$(grep -c "machine_pid: 106  vcpu: [01]$" text)" 411
'

perf_names_guests() {
	"$perf" script -i merged.data --guestmount . -G -F machine_pid,ip,sym >script.txt &&
		is "$(grep -c "106 .*guest_apricot" script.txt) $(grep -c "200 .*second_apricot" script.txt)" "57 60"
}

test_expect_success 'pd-buildid caches what they need, for pd-dump and for perf' '
	pd-buildid -q --guest-root 106=106 --guest-root 200=200 -i merged.data -o merged.data &&
	rm -r 106/usr 200/usr &&
	guests_are_named &&
	for_each_perf perf_names_guests
'

test_done

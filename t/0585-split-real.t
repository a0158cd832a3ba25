#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="each piece of a real recording says what the uncut recording says"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

command -v javac >/dev/null && test_set_prereq JAVA
test_have_prereq RECORD,NEWER_PERF &&
	"$PD_NEWER_PERF" record -q --no-bpf-event -e cpu-clock --call-graph fp,defer -o probe.data -- true 2>/dev/null &&
	test_set_prereq DEFER

filters='pd-inject-jit -q | pd-buildid -q'

record() {
	"$recorder" record -q --no-bpf-event -e cpu-clock -F 499 -m 8 -o - "$@"
}

# Each piece has JIT images of its own, so their names and the offsets in them differ.
samples_of() {
	for capture; do
		user_script -i "$capture" --ns --no-inline --no-demangle -F comm,tid,time,period,ip,sym,symoff,dso ||
			return 1
	done | perl -ne 's|^\t *\w+ (.*) \(/.*jitted-.*|\t$1|; print "\n" if /^[^\t\n]/; chomp; s/ +/ /g; print' | sort
}

# pieces_agree NAME: with out.data, which has samples in the function NAME.
pieces_agree() {
	samples_of out.data >expected &&
		samples_of p/*.data >actual &&
		echo "figures: $(comm -12 expected actual | wc -l) of $(wc -l <expected) in $(find p -name "*.data" | wc -l) pieces" &&
		grep -c "$1" expected &&
		test -e p/000001.data &&
		test_cmp expected actual
}

# split_last NAME RECORD-ARGUMENT...
split_last() {
	name=$1 && shift && rm -rf p && mkdir p &&
		record "$@" | pd-inject-jit -q | pd-buildid -q | tee out.data | pd-split --every 0.25 --strict p/ &&
		remove_perf_maps &&
		for_each_perf pieces_agree "$name"
}

# split_afterwards NAME RECORD-ARGUMENT...: for names that come only at exit, however late that is.
split_afterwards() {
	name=$1 && shift && rm -rf p && mkdir p &&
		record "$@" | pd-inject-jit -q | pd-buildid -q >out.data &&
		pd-split --size $(($(wc -c <out.data) / 3)) --strict -i out.data p/ &&
		remove_perf_maps &&
		for_each_perf pieces_agree "$name"
}

# split_first NAME RECORD-ARGUMENT...
split_first() {
	name=$1 && shift && rm -rf p && mkdir p &&
		record "$@" | tee raw.data | pd-split --every 0.25 --strict --filter "$filters >\$FILE" p/ &&
		pd-inject-jit -q <raw.data | pd-buildid -q >out.data &&
		remove_perf_maps &&
		for_each_perf pieces_agree "$name"
}

# attached ORDER NAME COMMAND...
attached() {
	order=$1 name=$2
	shift 2
	"$@" &
	service=$!
	await-cpu $service 40 && $order "$name" -g -p $service -- await-cpu $service 50
	status=$?
	kill $service
	wait $service
	return $status
}

test_expect_success RECORD 'set up a native program, whose parent leaves a child behind' '
	cat >spin.c <<-\EOF &&
	#include <stdlib.h>
	#include <time.h>
	#include <unistd.h>
	void spin(long ticks) { while (clock() < ticks) for (volatile int i = 0; i < 9999; i++); }
	int main(int argc, char **argv) { if (argc > 1 || !fork()) spin(argc > 1 ? 1e9 : 5e5); }
	EOF
	cc -o spin spin.c
'

test_expect_success RECORD 'native code, launched and attached to' '
	split_first spin -g -- sh -c "./spin | cat" &&
	attached split_last spin ./spin forever
'

test_expect_success RECORD 'counters that a group reads' '
	{ ./spin forever & } && service=$! && test_when_finished "kill $service" &&
	split_last spin -e "{cpu-clock,task-clock}:S" -p $service -- await-cpu $service 50
'

test_expect_success DEFER 'deferred call chains' '
	recorder=$PD_NEWER_PERF perfs=$PD_NEWER_PERF split_last spin --call-graph fp,defer -- sh -c "./spin | cat"
'

test_expect_success RECORD "pd-cat --context completes perf's own pieces" '
	rm -rf p && mkdir p own &&
	perf record -q --no-bpf-event -e cpu-clock -F 999 -m 2 --switch-output=8K -o own/piece -- sh -c "./spin | cat" &&
	set -- own/piece.* && before=p/000000.data number=0 && cp "$1" $before && shift &&
	for piece; do
		printf -v after p/%06d.data $((++number)) &&
		pd-cat --context $before "$piece" -o $after &&
		before=$after || return 1
	done &&
	perf=perf samples_of p/*.data >actual &&
	for piece; do
		inspect-capture mmaps "$piece" | grep /spin || echo "$piece" >>without-mapping
	done &&
	perf=perf samples_of $(cat without-mapping) >alone &&
	is "$(grep -c "spin+0x" alone)" 0 &&
	pd-cat own/piece.* >out.data &&
	for_each_perf pieces_agree spin
'

test_expect_success RECORD,NODE 'Node.js from its dump, with pd-split last' '
	split_afterwards fibonacci -g -- node --perf-prof "${node_app[@]}" 0.5
'

test_expect_success RECORD,NODE 'a running Node.js from its perf map, in both orders' '
	attached split_first fibonacci node --perf-basic-prof "${node_app[@]}" 100 &&
	attached split_last fibonacci node --perf-basic-prof "${node_app[@]}" 100
'

test_expect_success RECORD,JAVA 'the JVM, from the map that it writes at exit' '
	javac -d . "$top/t/runtimes/Work.java" &&
	split_afterwards fibonacci -g -- java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit Work
'

test_expect_success RECORD,JAVA 'a running JVM, from the map that jcmd asks for' '
	{ java -XX:+PreserveFramePointer Work forever >said & } && jvm=$! &&
	test_when_finished "kill $jvm" &&
	eventually grep -q warm said &&
	jcmd $jvm Compiler.perfmap &&
	split_first fibonacci -g -p $jvm -- await-cpu $jvm 50
'

test_done

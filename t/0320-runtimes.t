#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="real runtimes, with the command lines in docs/runtimes.md"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

programs=$top/t/runtimes

# has_version MINIMUM COMMAND...: the first number that the command prints is at least that.
has_version() {
	minimum=$1
	shift
	version=$("$@" 2>/dev/null | grep -Eo -m 1 '[0-9]+\.[0-9]+' | sed -n 1p) &&
		printf '%s\n' "$minimum" "$version" | sort -CV
}

postgres_bin=$(find /usr/lib/postgresql/*/lib -name llvmjit.so -printf '%h/../bin\n' 2>/dev/null | tail -n 1)
qemu=${PD_QEMU:-qemu-$(uname -m)}

command -v javac >/dev/null && test_set_prereq JAVA
test -n "$PD_JVMTI_AGENT" && test_set_prereq JVMTI
python3.13 --version >/dev/null 2>&1 && test_set_prereq CPYTHON
command -v erlc >/dev/null && test_set_prereq ERLANG
command -v dotnet >/dev/null && test_set_prereq DOTNET
command -v deno >/dev/null && test_set_prereq DENO
has_version 1.3 bun --version && test_set_prereq BUN
command -v julia >/dev/null && test_set_prereq JULIA
has_version 3.3 ruby --yjit --version && test_set_prereq RUBY
has_version 8.0 php --version && test_set_prereq PHP
test -n "$postgres_bin" && test_set_prereq POSTGRES
has_version 8.0 "$qemu" --version && test_set_prereq QEMU

# stacks_are HOT OUTERMOST: prints the figures of docs/runtimes.md, and checks them. A sample in
# JIT code is named if all its JIT frames are. A stack through HOT is whole if it reaches
# OUTERMOST, which is "none" for a runtime whose code cannot be unwound.
stacks_are() {
	user_script -i out.data -F ip,sym,dso --no-inline >stacks &&
		awk -v hot="$1" -v outermost="$2" 'BEGIN { RS = ""; FS = "\n" }
			{ in_jit = unnamed = 0
			  for (i = 1; i <= NF; i++)
				if ($i ~ /jitted-[0-9a-f-]+\.so|\/perf-[0-9]+\.map|\/memfd:|\/dev\/zero|\.dll\)/) {
					in_jit = 1; unnamed += $i ~ /\[unknown\]/ }
			  jit += in_jit; named += in_jit && !unnamed }
			$0 ~ hot { stacks++; whole += $0 ~ outermost }
			END { print "figures:", named + 0, "of", jit + 0, "named;", whole + 0, "of", stacks + 0, "whole"
			      exit stacks < 20 || jit - named > 2 + jit / 50 ||
				   (outermost != "none" && whole < 0.8 * stacks) }' stacks
}

# recipe HOT OUTERMOST RECORD-ARGUMENT...
recipe() {
	hot=$1 outermost=$2
	shift 2
	pipeline -F 999 "$@" && for_each_perf stacks_are "$hot" "$outermost"
}

# No sample of the last recipe lacks a name that the runtime gave.
loses_no_name() {
	mapfile -t sources < <(find . -name "jit-*.dump" -o -name "perf-*.map") &&
		for_each_perf runtime_is_named "${sources[@]}" &&
		rm "${sources[@]}"
}

test_expect_success RECORD,NODE 'Node.js, from its dump and from its perf map' '
	for option in --perf-prof --perf-basic-prof; do
		recipe fibonacci outermost -g -- \
			node $option --interpreted-frames-native-stack "$programs/work.js" &&
		loses_no_name || return 1
	done
'

# whole_stacks CAPTURE: the times of the samples that unwind from fibonacci to the start of node.
whole_stacks() {
	user_script -i "$1" --ns -F time,ip,sym --no-inline |
		awk -v RS= '/fibonacci/ && /__libc_start|node::Start/ { print $1 }' | sort
}

# After an epilogue's pop, V8's table has the frame pointer below the captured stack. How many
# stacks are cut there depends on the CPU, so perf inject on the same recording sets the standard.
unwind_by_perf_inject() {
	rm -rf theirs && mkdir theirs &&
		pd-cat --for-perf="$(perf --version | grep -o '[0-9]*\.[0-9]*' | sed -n 1p)" raw.data -o theirs/raw.data &&
		perf --buildid-dir /dev/null inject --jit -i theirs/raw.data -o theirs/out.data &&
		perf=perf whole_stacks theirs/out.data >theirs/whole &&
		find . -maxdepth 1 -name "jitted-*.so" -delete
}

reaches_native_frames() {
	whole_stacks out.data >whole &&
		test "$(wc -l <whole)" -ge 20 &&
		comm -13 whole theirs/whole >lost &&
		test_must_be_empty lost
}

# In app.js, fibonacci is on lines 5 to 7 and countPrimes on lines 10 to 19.
has_right_lines() {
	# The lines of node's own binary would take addr2line a minute.
	images=$(inspect-capture mmaps out.data | grep -o "pd-jitted-[0-9a-f-]*\.so$" | sort -u | paste -sd ,) &&
		user_script -i out.data -G --no-demangle -F ip,sym,srcline --dsos "$images" >lines &&
		awk '/^ *[0-9a-f]+ / { low = /:\*fibonacci/ ? 5 : /:\*countPrimes/ ? 10 : 0; next }
			low { split($1, at, ":"); all++; seen[at[2]]
			      right += at[1] == "app.js" && at[2] >= low && at[2] <= (low == 5 ? 7 : 19) }
			END { print right + 0, "of", all; exit all < 20 || right < all || !(16 in seen) }' lines
}

annotates() {
	symbol=$(grep -m 1 -o '[A-Za-z]*:\*countPrimes.*' lines) &&
		"$perf" annotate -i out.data --stdio --symbol "$symbol" >annotated &&
		grep -Eq "^ +[0-9]+\.[0-9]+ +: +[0-9a-f]+: +(mov|cmp|add|j)" annotated
}

for recorder in ${perfs:-perf}; do
	test_expect_success RECORD,NODE "$("$recorder" --version): Node.js has whole stacks, lines and code" '
		pipeline -k mono -F 500 --call-graph dwarf,16384 $(large_buffers) -- \
			node --perf-prof "${node_app[@]}" 1 &&
		unwind_by_perf_inject &&
		for_each_perf reaches_native_frames &&
		for_each_perf has_right_lines &&
		test "$(du -sm cache/.jit | cut -f 1)" -lt 20 &&
		pipeline -- node --perf-prof "${node_app[@]}" 1 &&
		for_each_perf has_right_lines &&
		for_each_perf annotates &&
		rm jit-*.dump
	'
done
recorder=perf

test_expect_success RECORD,DENO 'Deno' '
	recipe fibonacci outermost -g -- env DENO_NO_UPDATE_CHECK=1 \
		deno run --v8-flags=--perf-prof,--interpreted-frames-native-stack "$programs/work.js"
'

# The interpreter's frames have no names, so a whole stack is one that reaches the VM's entry.
test_expect_success RECORD,BUN 'Bun' '
	recipe fibonacci "vmEntryToJavaScript|__libc_start" -g -- \
		env DO_NOT_TRACK=1 BUN_JSC_useJITDump=1 bun "$programs/work.js" &&
	rm "$(report_value r.json "dumps[0][\"path\"]")"
'

test_expect_success RECORD,JAVA 'the JVM, from its perf map' '
	javac -d . "$programs/Work.java" &&
	recipe fibonacci JavaMain -g -- java -XX:+PreserveFramePointer \
		-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Work &&
	loses_no_name
'

test_expect_success RECORD,JAVA,JVMTI "the JVM, from the dump of perf's agent" '
	recipe fibonacci JavaMain -g -- java -XX:+PreserveFramePointer -agentpath:"$PD_JVMTI_AGENT" Work
'

test_expect_success RECORD,JAVA 'a JVM that was started with no flags, through jcmd' '
	{ java Work forever >said & } &&
	jvm=$! &&
	test_when_finished "kill $jvm" &&
	eventually grep -q warm said &&
	recipe fibonacci none -g -p $jvm -- sh -c "await-cpu $jvm 50; jcmd $jvm Compiler.perfmap"
'

test_expect_success RECORD,CPYTHON 'CPython 3.13' '
	recipe py::fibonacci py::outermost --call-graph dwarf,16384 $(large_buffers) -- \
		python3.13 -X perf_jit "$programs/work.py"
'

test_expect_success RECORD,ERLANG 'Erlang' '
	erlc "$programs/work.erl" &&
	recipe fibonacci "work:main" -g -- erl +JPperf true -noshell -s work main
'

test_expect_success RECORD,DOTNET '.NET' '
	export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 \
		DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 &&
	cp "$programs/Work.cs" "$programs/work.csproj" "$programs/nuget.config" . &&
	dotnet build -c Release -o built --disable-build-servers work.csproj &&
	recipe fibonacci Work::Main -g -- \
		env DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2 \
		DOTNET_EnableWriteXorExecute=0 dotnet built/work.dll
'

test_expect_success RECORD,JULIA 'Julia' '
	recipe fibonacci outermost -g -- env ENABLE_JITPROFILING=1 julia "$programs/work.jl"
'

test_expect_success RECORD,RUBY 'Ruby, with no word of conflicts' '
	recipe fibonacci none -g -- ruby --yjit-perf "$programs/work.rb" &&
	! grep "more than once" err
'

test_expect_success RECORD,PHP "PHP's workers, from the dump and from the perf map" '
	for output in 0x20 0x10; do
		recipe fibonacci none -g -- php -d opcache.enable_cli=1 -d opcache.jit=tracing \
			-d opcache.jit_buffer_size=32M -d opcache.file_update_protection=0 \
			-d opcache.jit_debug=$output "$programs/work.php" || return 1
	done
'

# The server refuses to run as root. It listens only on a socket in its own directory.
test_expect_success RECORD,POSTGRES 'PostgreSQL' '
	data=$(mktemp -d /tmp/pd-postgres.XXXXXX) &&
	test_when_finished "rm -rf $data" &&
	as_user="env -C $data HOME=$data PGHOST=$data PATH=$postgres_bin:$PATH" &&
	if [ "$(id -u)" = 0 ]; then
		chown nobody "$data" && as_user="setpriv --reuid=nobody $as_user"
	fi &&
	$as_user initdb --no-sync --no-locale -D db >/dev/null &&
	recipe evalexpr PostgresMain --call-graph dwarf $(large_buffers) -- $as_user sh -c "
		pg_ctl -D db -l log -o \"-k $data -c listen_addresses= -c jit_above_cost=0\" start &&
		PGOPTIONS=\"-c jit_profiling_support=on\" psql -X postgres -c \"\$0\"
		pg_ctl -D db -m fast stop" "$(cat "$programs/work.sql")"
'

# A QEMU that was built without libdw names code by its guest address.
test_expect_success RECORD,QEMU 'QEMU' '
	${PD_QEMU_CC:-cc} -g -static -o guest "$programs/guest.c" &&
	recipe "fibonacci|guest-0x" none -g -- "$qemu" -jitdump ./guest
'

test_done

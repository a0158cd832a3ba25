#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="real runtimes, with the command lines in docs/runtimes.md"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

programs=$top/t/runtimes

command -v javac >/dev/null && test_set_prereq JAVA
test -n "$PD_JVMTI_AGENT" && test_set_prereq JVMTI
python3.13 --version >/dev/null 2>&1 && test_set_prereq CPYTHON
command -v erlc >/dev/null && test_set_prereq ERLANG
command -v dotnet >/dev/null && test_set_prereq DOTNET

is_named() {
	pipeline -- "$@" && for_each_perf runtime_is_named
}

test_expect_success RECORD,NODE 'Node.js, from its perf map' '
	is_named node --perf-basic-prof "$top/demo/app.js" 1
'

# After an epilogue's pop, V8's table has the frame pointer below the captured stack. Such a stack
# ends at the caller, and how many there are depends on the CPU.
reaches_native_frames() {
	"$perf" script -i out.data -F ip,sym --no-inline >stacks &&
		awk 'BEGIN { RS = ""; FS = "\n" }
			/fibonacci/ { all++; whole += /__libc_start|node::Start/; popped += NF == 2 }
			END { print whole + 0, "and", popped + 0, "of", all
			      exit all < 20 || whole < 0.75 * all || whole + popped < 0.95 * all }' stacks
}

# In app.js, fibonacci is on lines 5 to 7 and countPrimes on lines 10 to 19.
has_right_lines() {
	"$perf" script -i out.data -G -F ip,sym,srcline >lines &&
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
		pipeline -F 500 --call-graph dwarf,16384 -- node --perf-prof "$top/demo/app.js" 1 &&
		for_each_perf reaches_native_frames &&
		for_each_perf has_right_lines &&
		test "$(du -sm cache/.jit | cut -f 1)" -lt 20 &&
		pipeline -- node --perf-prof "$top/demo/app.js" 1 &&
		for_each_perf has_right_lines &&
		for_each_perf annotates
	'
done
recorder=perf

test_expect_success RECORD,JAVA 'the JVM, from its perf map' '
	javac -d . "$programs/Work.java" &&
	is_named java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Work
'

test_expect_success RECORD,JAVA,JVMTI "the JVM, from the dump of perf's agent" '
	is_named java -agentpath:"$PD_JVMTI_AGENT" Work
'

test_expect_success RECORD,CPYTHON 'CPython 3.13, from its dump and from its perf map' '
	is_named python3.13 -X perf_jit "$programs/work.py" &&
	is_named python3.13 -X perf "$programs/work.py"
'

test_expect_success RECORD,ERLANG 'Erlang' '
	erlc "$programs/work.erl" &&
	is_named erl +JPperf true -noshell -s work main
'

test_expect_success RECORD,DOTNET '.NET' '
	export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 \
		DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 &&
	cp "$programs/Work.cs" "$programs/work.csproj" "$programs/nuget.config" . &&
	dotnet build -c Release -o built --disable-build-servers work.csproj &&
	is_named env DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2 dotnet built/work.dll
'

test_done

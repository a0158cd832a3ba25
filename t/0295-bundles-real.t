#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="Real programs have the same profile from a --symbols-only bundle"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

command -v go >/dev/null && test_set_prereq GO

perf_agrees() {
	for cache in whole small; do
		"$perf" --buildid-dir "$PWD/$cache" script --kallsyms /dev/null --no-inline -i out.data \
			-F ip,sym,symoff >$cache.txt || return 1
	done &&
		test_cmp whole.txt small.txt
}

# same_profile FUNCTION CALL-GRAPH ARGUMENT...: records ./program, which is then removed.
same_profile() {
	function=$1 graph=$2
	shift 2
	rm -rf whole small && buffers=$(large_buffers) &&
		perf record -q --no-bpf-event -e cpu-clock:u -F 499 -k mono --call-graph "$graph" \
			${buffers:+"$buffers"} -o - -- ./program "$@" |
		pd-inject-jit | pd-buildid --cache whole >out.data &&
		pd-buildid --symbols-only --cache small -i out.data >/dev/null &&
		rm -rf program .debug &&
		tar -cSf small.tar small &&
		pd-profile --folded --lines --cache whole out.data >expected &&
		pd-profile --folded --lines --cache small.tar out.data >actual &&
		grep -q "$function" actual &&
		test_cmp expected actual &&
		for_each_perf perf_agrees
}

for graph in fp dwarf; do
	test_expect_success RECORD,NODE "Node.js, with --call-graph $graph" '
		cp "$(command -v node)" program &&
		same_profile "app\.js" $graph --perf-prof "${node_app[@]}" 0.2 &&
		du -sk whole small &&
		test "$(du -sk whole | cut -f 1)" -gt "$(($(du -sk small | cut -f 1) * 2))"
	'
done

test_expect_success RECORD,GO 'a stripped Go program keeps its names, lines and inlined calls' '
	cp "$top/t/programs/inlined.go" . &&
	GOCACHE=$PD_BUILD/t/go-cache go build -ldflags "-s -w" -o program inlined.go &&
	same_profile "main\.hot" fp
'

# perf archive fails on a cache with a space in its path, as the test's directory has.
test_expect_success RECORD "perf archive's tar file is a bundle" '
	printf "#include <time.h>\nint main(void) { while (clock() < 200000) for (volatile int i = 0; i < 99999; i++); }" |
	cc -g -static -x c -o program - &&
	cache=$(mktemp -d) && test_when_finished "rm -rf $cache" &&
	perf record -q --no-bpf-event -e cpu-clock:u -o - -- ./program | pd-buildid --cache $cache >perf.data &&
	pd-profile --folded perf.data >expected &&
	perf --buildid-dir $cache archive &&
	rm program &&
	pd-profile --strict --folded perf.data >actual &&
	grep main actual &&
	test_cmp expected actual
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-unwind on real programs, judged by their own backtraces and by perf"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# build NAME COMPILER [OPTION...]
build() {
	name=$1
	shift
	"$@" -O2 -pthread -Wl,--build-id -o "$name" "$top/t/programs/hard-stacks.c"
}

emulate_arm64="qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"
case $(cc -dumpmachine) in x86_64-*) test_set_prereq X86_64 ;; esac
build hard32 cc -m32 2>/dev/null && ./hard32 && test_set_prereq I386
command -v qemu-aarch64 >/dev/null &&
	build hard-arm64 aarch64-linux-gnu-gcc -mbranch-protection=pac-ret 2>/dev/null &&
	test_set_prereq ARM64
command -v go >/dev/null && test_set_prereq GO

with_stacks() {
	python3 -c 'import sys; from stacks import *; exec(sys.stdin.read())'
}

# sample_self ARCH COMMAND...: makes self.data from the program's samples of itself.
sample_self() {
	arch=$1
	shift
	rm -rf vdso && mkdir vdso &&
		"$@" 300 samples >maps &&
		echo "capture_self_samples($arch, 'samples', 'maps').save('self.data')" | with_stacks &&
		{ test ! -e vdso.so || mv vdso.so vdso; }
}

matches_backtraces() {
	pd-unwind --search vdso "$@" -i self.data -o out.data &&
		echo "check_against_backtraces($arch, 'samples', 'out.data')" | with_stacks
}

record() {
	perf record -q -N --no-bpf-event -e cpu-clock -F 2000 --call-graph dwarf -o - -- "$@"
}

test_expect_success X86_64 "x86-64: the chains are the program's own backtraces" '
	build hard cc && sample_self X86_64 ./hard && matches_backtraces
'

test_expect_success I386 "i386: the chains are the program's own backtraces" '
	sample_self I386 ./hard32 && matches_backtraces
'

test_expect_success ARM64 "arm64: the chains are the program's own backtraces, through signed addresses" '
	sample_self ARM64 $emulate_arm64 ./hard-arm64 && matches_backtraces &&
	with_stacks <<-\EOF
	assert any(0 < word >> 48 < 128 and word & 2**48 - 1 in frames
	           for _, stack, frames in self_samples(ARM64, "samples")
	           for word, in struct.iter_unpack("<Q", stack))
	EOF
'

test_expect_success ARM64 "arm64 with -g: a leaf's caller comes from the link register, and only a leaf's" '
	with_stacks <<-\EOF &&
	symbols = subprocess.run(["nm", "hard-arm64"], capture_output=True, text=True).stdout
	at = {name: 0x400000 + int(address, 16) for address, name in re.findall(r"(\w+) t (\w+)", symbols)}
	c = Stacks(ARM64, fields=COPIES & ~STACK_USER, mask=1 << 30)
	c.map_file("hard-arm64", 0x400000)
	signed = 0x2a << 48
	c.copy({30: signed + at["handler"] + 24}, chain=[CONTEXT_USER, at["leaf"], at["interrupt"] + 8])
	c.copy({30: at["sort"] + 8}, chain=[CONTEXT_USER, at["leaf"], at["sort"] + 8])
	c.copy({30: at["sort"] + 8}, chain=[CONTEXT_USER, at["handler"] + 24, at["interrupt"] + 8])
	c.save("fp.data")
	EOF
	pd-dump --folded -i fp.data >folded &&
	is "$(LC_ALL=C sort folded | xargs)" "app;interrupt;handler 1 app;interrupt;handler;leaf 1 app;sort;leaf 1"
'

# The program is built once, and loses its .eh_frame only after it has taken its backtraces.
test_expect_success X86_64 '.debug_frame is read from a separate, compressed debug file' '
	cc -O2 -g -S -o both.s "$top/t/programs/hard-stacks.c" &&
	{ echo ".cfi_sections .eh_frame, .debug_frame" && cat both.s; } | cc -pthread -Wl,--build-id -xassembler - -o both &&
	sample_self X86_64 ./both &&
	mkdir debug && objcopy --only-keep-debug --compress-debug-sections both debug/both.debug &&
	objcopy --strip-debug --rename-section .eh_frame=.hidden both &&
	pd-unwind --search vdso -i self.data -o out.data 2>err && grep "neither an unwinding table" err &&
	matches_backtraces --search debug
'

# Only a sample in an exec, or on a page of the stack that is still to be faulted in, has no way up.
reaches_the_start() {
	is "$(report_value r.json 'counts["binary_missing"], counts["bad_table"], counts["whole"] > 0')" "(0, 0, True)" &&
		pd-dump --folded -i out.data "$@" >folded &&
		grep -E ";(leaf|recurse)[; ]" folded >inner &&
		! grep -vE ";run_rounds;run_round;" inner
}

same_as_perf() {
	for capture in raw out; do
		"$perf" script -i $capture.data --no-inline -F tid,time,ip,sym >$capture.txt || return 1
	done &&
		python3 - <<-\EOF
			theirs, ours = ([[line.split()[1] for line in sample.strip().split("\n")[1:]]
			                 for sample in open(name).read().split("\n\n")] for name in ("raw.txt", "out.txt"))
			assert len(theirs) == len(ours)
			# perf misnames a signal trampoline, and the caller of a function that never returns.
			pairs = [(a, b) for a, b in zip(theirs, ours) if b[:1] == ["leaf"] and b[1] not in ("handler", "never_return")]
			assert pairs and all(a == b[:len(a)] for a, b in pairs), pairs
		EOF
}

test_expect_success X86_64,RECORD 'live in the pipeline: stacks are whole, and both perfs read them' '
	record ./hard 30000 | tee raw.data | pd-inject-jit | pd-buildid --cache bundle |
		pd-unwind --report r.json >out.data &&
	reaches_the_start &&
	inspect-capture keeps-rounds-of raw.data out.data &&
	for_each_perf same_as_perf
'

test_expect_success X86_64,RECORD 'a bundle has all that unwinding needs' '
	record ./hard 30000 | pd-buildid --cache bundle >raw.data &&
	pd-unwind -i raw.data -o here.data &&
	with_stacks <<-\EOF &&
	c = Capture.load("raw.data")
	c.string_feature(3, "elsewhere")
	c.records = [r[:73] + b"%" + r[74:] if c.kind(r) == MMAP2 and r[72:73] == b"/" else r for r in c.records]
	c.save("moved.data")
	EOF
	pd-unwind --cache bundle --report r.json -i moved.data -o out.data &&
	reaches_the_start --cache bundle &&
	echo "assert list(chains(\"here.data\")) == list(chains(\"out.data\"))" | with_stacks
'

test_expect_success X86_64 'a binary is opened when its mapping arrives, which is passed on at once' '
	cp hard brief &&
	sample_self X86_64 ./brief &&
	with_stacks <<-\EOF &&
	c = Capture.load("self.data")
	first = next(at for at, record in enumerate(c.records) if c.kind(record) == SAMPLE)
	samples, c.records = c.records[first:], c.records[:first]
	tool = subprocess.Popen("pd-unwind --search vdso".split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
	tool.stdin.write(c.pipe_bytes())
	out = b""
	while not out.endswith(c.records[-1]):
	    out += tool.stdout.read(65536) or sys.exit("the output ended")
	os.remove("brief")
	open("out.data", "wb").write(out + tool.communicate(b"".join(samples))[0])
	check_against_backtraces(X86_64, "samples", "out.data")
	EOF
	test ! -e brief
'

# The process waits until pd-buildid has passed its vdso on.
test_expect_success I386,RECORD "a 32-bit process's vdso is taken from the process" '
	cat >wait.c <<-\EOF &&
	#include <unistd.h>
	int main(void) { while (access("seen", F_OK)) continue; }
	EOF
	cc -m32 -O2 wait.c -o wait32 &&
	{
		perf record -q -N --no-bpf-event --no-buffering -e cpu-clock -F 500 --call-graph dwarf -o - -- ./wait32 |
			pd-buildid --cache bundle32 | tee live.data | pd-unwind --report r.json >out.data &
	} &&
	{ eventually grep -qsF "[vdso32]" live.data; status=$?; } &&
	touch seen && wait $! && is $status 0 &&
	is "$(report_value r.json "counts[\"binary_missing\"]")" 0
'

test_expect_success X86_64,RECORD,GO "Go: a goroutine's stack is whole at runtime.goexit" '
	cat >fib.go <<-\EOF &&
	package main
	func fib(n int) int { if n < 2 { return n }; return fib(n-1) + fib(n-2) }
	func main() { println(fib(37)) }
	EOF
	GOCACHE=$PD_BUILD/t/go-cache go build fib.go &&
	record ./fib | pd-unwind --report r.json >out.data &&
	pd-dump --folded --root / -i out.data >folded &&
	grep ";main.fib [0-9]*$" folded >inner &&
	! grep -v "^fib;runtime.goexit[.abi0]*;runtime.main;main.main;main.fib" inner &&
	test "$(report_value r.json "counts[\"whole\"]")" -ge "$(awk "{ n += \$NF } END { print n }" inner)" &&
	GOCACHE=$PD_BUILD/t/go-cache go build -ldflags="-s -w" -o stripped fib.go &&
	record ./stripped | pd-unwind --report r.json >out.data &&
	is "$(report_value r.json "counts[\"by_frame_pointer\"] > 0 < counts[\"whole\"]")" True
'

test_done

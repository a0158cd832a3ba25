#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description='Inlined calls, unusual binaries, hybrid events and samples without a name'
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/names.sh
. "$lib/names.sh"

objcopy --help | grep "compress-debug-sections.*zstd" >/dev/null && test_set_prereq OBJCOPY_ZSTD

# address BINARY SYMBOL [OFFSET]
address() {
	echo $((0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }') + ${3:-0}))
}

# library NAME... makes lib.so with a function of 16 bytes for each.
library() {
	for name; do
		printf '.type "%s", %%function\n"%s": .zero 16\n.size "%s", 16\n' "$name" "$name" "$name"
	done >lib.s && cc -shared -nostdlib -Wl,--build-id -o lib.so lib.s
}

# The labels are in a section of data, so that they tell addresses without naming any code.
cat >inlined.c <<'EOF'
#define MARK(name) __asm__ volatile("1: .zero 8\n.pushsection .data\n" #name ": .dc.a 1b\n.popsection")
#define INLINE static inline __attribute__((always_inline))
INLINE void inner(void) { MARK(in_inner); }
INLINE void middle(void) { inner();
	MARK(in_middle); }
void outer(void) { middle();
	MARK(in_outer); }
int _start;
EOF

# mark NAME: the address of that MARK() in "inlined".
mark() {
	objcopy -O binary -j .data inlined marks &&
		od -An -tu8 -N8 -j $(($(address inlined "$1") - $(address inlined in_inner))) marks | xargs
}

build_inlined() {
	cc -O2 -static -nostdlib -Wl,--build-id "$@" -o inlined inlined.c &&
		samples_in inlined "$(mark in_inner)" "$(mark in_outer) $(mark in_middle)"
}

has_inlined_frames() {
	cat >expected <<-EOF &&
		app;outer (inlined.c:6);middle (inlined.c:4);inner (inlined.c:3) 1
		app;outer (inlined.c:6);middle (inlined.c:4);inner (inlined.c:3);outer (inlined.c:7) 1
	EOF
		pd-dump --folded --inline --srcline --strict -i in.data "$@" >folded &&
		test_cmp expected folded
}

test_expect_success 'inlined calls become frames, and a caller is looked up at its call' '
	for options in -gdwarf-2 -gdwarf-4 "-gdwarf-5 -gz" "-g -flto -Wl,-u,outer"; do
		build_inlined $options && has_inlined_frames || return 1
	done &&
	is "$(pd-dump --folded --inline -i in.data | xargs)" \
		"app;outer;middle;inner 1 app;outer;middle;inner;outer 1" &&
	is "$(pd-dump --folded -i in.data | xargs)" "app;outer 1 app;outer;outer 1"
'

test_expect_success '... in JSON and in text too' '
	pd-dump --json --inline --srcline --type SAMPLE -i in.data | head -1 >out.json &&
	is "$(jq -c "[.symbol, (.frames[] | [.symbol, .inlined, .srcline, has(\"symbol_offset\")])]" out.json)" \
		"[\"outer\",[\"inner\",true,\"$PWD/inlined.c:3\",false],[\"middle\",true,\"$PWD/inlined.c:4\",false],[\"outer\",null,\"$PWD/inlined.c:6\",true]]" &&
	pd-dump --no-hex --inline -i in.data >text &&
	grep "frame 1: [0-9a-f]* middle (inlined) in .*/inlined$" text
'

test_expect_success '... and in a JIT image whose DWARF has them' '
	cp inlined jitted-1-2.so && samples_in jitted-1-2.so "$(mark in_inner)" &&
	is "$(pd-profile --json in.data | jq -c "[.rows[] | .binary + .function] | sort")" \
		"[\"[jit]inner\",\"[jit]middle\",\"[jit]outer\"]" &&
	is "$(pd-profile --folded --weight samples in.data)" "outer;middle;inner 1"
'

test_expect_success OBJCOPY_ZSTD 'debug sections may be compressed with zstd' '
	build_inlined -g3 && objcopy --compress-debug-sections=zstd inlined &&
	readelf -t inlined | grep -c ZSTD && has_inlined_frames
'

# spoil_packed_section OFFSET BYTES: overwrites part of .debug_info, whose header has 24 bytes.
spoil_packed_section() {
	build_inlined -g -gz && printf %b "$2" | dd of=inlined bs=1 conv=notrunc \
		seek=$((0x$(readelf -WS inlined | sed -n 's/.*\.debug_info *[A-Z]* *[0-9a-f]* \([0-9a-f]*\).*/\1/p') + $1)) &&
		test_expect_code 1 pd-dump --folded --inline --strict -i in.data >folded 2>err &&
		is "$(xargs <folded)" "app;outer 1 app;outer;outer 1"
}

test_expect_success 'DWARF that cannot be unpacked is warned of, and the symbols remain' '
	spoil_packed_section 24 garbage && grep "inlined: lines .* missing .* damaged" err &&
	spoil_packed_section 0 "\x09\x00\x00\x09" && grep "neither zlib nor zstd" err &&
	spoil_packed_section 8 "\x01\x01\x01\x01\x01\x01\x01\x01" && grep "past the limit" err
'

test_expect_success '... and so is DWARF whose last string has no end, however it is compressed' '
	for section in .debug_str .debug_line_str; do
		for packing in none zlib-gabi zlib-gnu; do
			build_inlined -gdwarf-5 && objcopy --dump-section $section=strings inlined &&
			printf "%0999d\0" 0 >>strings && objcopy --update-section $section=strings inlined &&
			cp inlined plain && objcopy --compress-debug-sections=$packing inlined &&
			has_inlined_frames &&
			printf x >>strings && objcopy --update-section $section=strings plain &&
			objcopy --compress-debug-sections=$packing plain inlined &&
			pd-dump --folded --inline -i in.data >folded 2>err && grep "strings is cut short" err &&
			is "$(xargs <folded)" "app;outer 1 app;outer;outer 1" || return 1
		done
	done
'

test_expect_success 'a binary without a build id has its debug file by the link, if the checksum agrees' '
	build_inlined -g -Wl,--build-id=none && objcopy --only-keep-debug inlined inlined.debug &&
	objcopy --strip-all --add-gnu-debuglink=inlined.debug inlined &&
	has_inlined_frames --root / &&
	mkdir -p .debug && mv inlined.debug .debug && has_inlined_frames --root / &&
	mkdir shelf && mv .debug/inlined.debug shelf && has_inlined_frames --root / --search shelf &&
	{ cat shelf/inlined.debug && echo other; } >inlined.debug &&
	is "$(pd-dump -q --folded --root / -i in.data | xargs)" "app;[unknown] 1 app;[unknown];[unknown] 1"
'

test_expect_success 'a call that ends its function, or the code, belongs to that function' '
	library leaf caller next __restore_rt last &&
	leaf=$(address lib.so leaf) &&
	samples_in lib.so "$leaf $(address lib.so next) $(address lib.so __restore_rt) $(address lib.so last 16)" &&
	is "$(pd-dump --folded -i in.data)" "app;last;__restore_rt;caller;leaf 1" &&
	is "$(pd-dump --json --symbols --type SAMPLE -i in.data | jq -r ".frames[1].symbol_offset")" 0x10
'

test_expect_success '... and to its mapping, as a JIT function has one to itself' '
	python_with_capture <<-EOF &&
	c.event()
	for start, name in (0x1000, "caller"), (0x1010, "next"):
	    c.mmap(1, 1, start, 16, "/" + name)
	c.sample(2, 1, 0x1010, [0x1010])
	c.save("in.data")
	EOF
	is "$(pd-dump -q --json --symbols --type SAMPLE -i in.data | jq -r ".frames[].dso" | xargs)" "/next /caller"
'

# is_shown_as SYMBOL NAME
is_shown_as() {
	library "$1" && samples_in lib.so "$(address lib.so "$1")" &&
		is "$(pd-dump --folded -i in.data)" "app;$2 1"
}

test_expect_success "OCaml's names are demangled, but not its runtime's" '
	is_shown_as camlStdlib__List__map_123 Stdlib.List.map_123 &&
	is_shown_as "camlMain.\$3e\$3e\$3d_45\$4" "Main.>>=_45\$4" &&
	is_shown_as caml_call__gc caml_call__gc
'

test_expect_success 'a long C++ name is demangled; one that nests without end is survived' '
	is_shown_as "_ZN4packIJ$(printf "20Option%014d" $(seq 900))EE3runEv" \
		"pack<$(printf "Option%014d, " $(seq 899))Option00000000000900>::run" &&
	for deep in "_Z1fI$(printf "P%.0s" $(seq 60000))iEvv" "_Z1fI$(printf "1aIRT_%.0s" $(seq 9000))"; do
		is_shown_as "$deep" "$deep" || return 1
	done
'

test_expect_success "kallsyms' labels name nothing, and an interrupted function is not its padding" '
	mkdir -p root/proc &&
	printf "ffffffff810000%s\n" "00 T _text" "10 T work" "20 t .L123" "30 t L0" "40 t \$x" "50 t .klp.sym.a.b,0" \
		"60 T __pfx_entered" "70 T entered" "80 T _etext" >root/proc/kallsyms &&
	python_with_capture <<-\EOF &&
	text = 0xffffffff81000000
	c.event()
	c.mmap(0, -1, text, 0x1000, "[kernel.kallsyms]_text", pgoff=text, misc=1)
	c.sample(2, 0, 0, misc=1, chain=[2**64 - 128, *(text + at for at in (0x24, 0x34, 0x44, 0x60, 0x70))])
	c.save("in.data")
	EOF
	is "$(pd-dump --folded --root root -i in.data)" "swapper;entered;work;work;work;work 1"
'

test_expect_success 'without padding, a kernel caller at the start of a function was interrupted, or is in an exit' '
	printf "ffffffff810000%s\n" "00 T _text" "10 T work" "20 T entered" "30 T __x64_sys_exit_group" "40 T other" \
		"50 T __pfx_do_exit" "60 T do_exit" "80 T _etext" >root/proc/kallsyms &&
	python_with_capture <<-\EOF &&
	text = 0xffffffff81000000
	c.event()
	c.mmap(0, -1, text, 0x1000, "[kernel.kallsyms]_text", pgoff=text, misc=1)
	c.sample(2, 0, 0, misc=1, chain=[2**64 - 128, *(text + at for at in (0x14, 0x20, 0x60, 0x40))])
	c.save("in.data")
	EOF
	is "$(pd-dump --folded --root root -i in.data)" "swapper;__x64_sys_exit_group;do_exit;entered;work 1"
'

# hybrid NAME...: makes in.data with those events. The first has 1 sample, the next 2, then 4, and so on.
hybrid() {
	python_with_capture "$@" <<-\EOF
		for index, name in enumerate(sys.argv[1:]):
		    c.event(IDENTIFIER | IP | TID | TIME, [index + 1])
		c.name_events(*sys.argv[1:])
		for index, event in reversed(list(enumerate(c.events))):
		    for _ in range(1 << index):
		        c.sample(1, 1, 1, event=event)
		c.save("in.data", "file")
	EOF
}

folds_to() {
	count=$1 && shift && is "$(pd-dump --folded -i in.data "$@" 2>err)" ":1;[unknown] $count"
}

test_expect_success "the parts of a hybrid CPU's event are one event" '
	hybrid cpu_atom/cycles/P cpu_core/cycles/P && folds_to 3 && ! grep -e --event err &&
	folds_to 3 --event cycles && folds_to 3 --event cycles:P && folds_to 2 --event cpu_core/cycles/ &&
	hybrid cpu_core/cycles:u/ cpu_core/instructions:u/ cpu_atom/cycles:u/ cpu_atom/instructions:u/ &&
	folds_to 5 && grep "stacks of cycles:u; .* instructions:u, use --event" err &&
	folds_to 10 --event instructions &&
	hybrid cpu_atom/cycles,period=9/ cpu_core/cycles,period=9/ cpu_lowpower/cycles,period=9/ && folds_to 7 &&
	hybrid armv8_cortex_a53/cycles/ armv8_cortex_a72/cycles/ && folds_to 3
'

test_expect_success '... also if only their attrs say so' '
	python_with_capture <<-\EOF &&
	for pmu in 4, 10:
	    event = c.event(IDENTIFIER | IP | TID | TIME, [pmu], config=pmu << 32)
	    event.attr = bytes(4) + event.attr[4:]
	    c.sample(1, 1, 1, event=event)
	c.save("in.data")
	EOF
	folds_to 2 && folds_to 2 --event cycles
'

test_expect_success '... but not raw codes, other modifiers, other PMUs, or an event that was given twice' '
	hybrid cpu_atom/event=0x3c/ cpu_core/event=0x3c/ && folds_to 1 &&
	hybrid cpu_atom/cycles/u cpu_core/cycles/k && folds_to 1 &&
	hybrid uncore_0/cycles/ uncore_1/cycles/ && folds_to 1 &&
	hybrid cpu_atom/cycles/ cpu_core/cycles/ cpu_atom/cycles/ cpu_core/cycles/ && folds_to 3
'

# with_unnamed COUNT: makes in.data with 200 samples, of which so many are in a stripped function.
with_unnamed() {
	echo "static void hidden(void) {} void shown(void) { hidden(); }" |
		cc -x c -shared -nostdlib -Wl,--build-id -o lean.so - &&
		hidden=$(address lean.so hidden) && shown=$(address lean.so shown) && strip lean.so &&
		mapfile -t stacks < <(seq "$1" | sed "s/.*/$hidden/" && seq "$1" 199 | sed "s/.*/$shown $((hidden + 1))/") &&
		samples_in lean.so "${stacks[@]}"
}

test_expect_success 'more than a trace of unnamed samples is warned of, with the binary and the cure' '
	with_unnamed 2 && pd-dump --folded --strict -i in.data >folded 2>err && test_must_be_empty err &&
	with_unnamed 10 &&
	for mode in --folded --symbols "--json --inline"; do
		pd-dump $mode --report report.json -i in.data >out 2>err &&
		grep "10 of 200 samples have no name: 10 in $PWD/lean.so$" err &&
		grep "lean.so: 10 samples have no name: it is stripped; .* --search" err &&
		is "$(jq -c "[.counts.samples_named, .counts.samples_unnamed, .unnamed]" report.json)" \
			"[190,10,[{\"binary\":\"$PWD/lean.so\",\"samples\":10}]]" &&
		test_expect_code 1 pd-dump $mode --strict -i in.data >out || return 1
	done &&
	pd-dump --strict -i in.data >out
'

test_expect_success '--max-unnamed fails on them, after all is printed' '
	pd-dump --folded --max-unnamed 5 -i in.data >expected &&
	test_expect_code 1 pd-dump -q --folded --max-unnamed 4.9% -i in.data >folded 2>err &&
	test_cmp expected folded && grep "5.00% of the samples have no name" err && has_lines 1 err &&
	test_expect_code 1 pd-dump --max-unnamed 0 -i in.data >out &&
	test_expect_code 2 pd-dump --max-unnamed 101 -i in.data &&
	test_expect_code 2 pd-dump --stats --max-unnamed 1 -i in.data
'

test_expect_success 'a missing binary is counted too, and is explained only once' '
	rm lean.so && pd-dump --folded -i in.data >folded 2>err &&
	grep "200 of 200 samples have no name" err && grep "lean.so: build id" err && has_lines 2 err
'

test_done

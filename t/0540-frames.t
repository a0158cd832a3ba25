#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="Inlined frames and lines in optimised programs, judged by llvm-symbolizer, and in stripped Go"
# The harness changes HOME, under which rustup keeps its toolchains.
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/names.sh
. "$lib/names.sh"

command -v llvm-symbolizer >/dev/null && test_set_prereq LLVM
command -v g++ >/dev/null && test_set_prereq GXX
command -v clang++ >/dev/null && test_set_prereq CLANGXX
command -v go >/dev/null && test_set_prereq GO
rustc --version >/dev/null 2>&1 && test_set_prereq RUST

ask_llvm() {
	judge-frames prepare app 10000 &&
		llvm-symbolizer --obj=app --no-demangle --output-style=JSON <frames.addresses >theirs
}

# At least 99.5% of the addresses must agree, and a tenth must be in inlined code.
agrees() {
	pd-dump --json --type SAMPLE --inline --srcline -i frames.data >ours &&
		judge-frames compare ours theirs >counts && read -r agreed all inlined <counts &&
		is "$all" 10000 && test "$agreed" -ge 9950 && test "$inlined" -ge 1000
}

test_expect_success LLVM,GXX 'C++ from gcc' '
	g++ -g -O2 -Wl,--build-id -o app "$top/t/programs/inlined.cc" && ask_llvm && agrees
'

test_expect_success LLVM,GXX,CLANGXX 'C++ from clang, with unused functions dropped' '
	clang++ -g -O2 -ffunction-sections -Wl,--build-id,--gc-sections -o app "$top/t/programs/inlined.cc" &&
	ask_llvm && agrees
'

test_expect_success LLVM,RUST 'Rust' '
	rustc -g -O -C link-arg=-Wl,--build-id -o app "$top/t/programs/inlined.rs" && ask_llvm && agrees
'

test_expect_success LLVM,GO 'Go, and the same program stripped' '
	go build -ldflags="-B 0x0123456789abcdef" -o app "$top/t/programs/inlined.go" &&
	ask_llvm && agrees && strip app && agrees
'

# build_go FLAG...: builds "stripped", and samples each byte of its main.hot().
build_go() {
	go build -ldflags="-B 0x0123456789abcdef" "$@" -o whole "$top/t/programs/inlined.go" &&
		go build -ldflags="-B 0x0123456789abcdef -s -w" "$@" -o stripped "$top/t/programs/inlined.go" &&
		read -r start size _ < <(nm -S whole | grep " main.hot$") &&
		mapfile -t addresses < <(seq $((0x$start)) $((0x$start + 0x$size - 1))) &&
		samples_in whole "${addresses[@]}" && pd-dump --folded --inline --srcline -i in.data >expected &&
		samples_in stripped "${addresses[@]}"
}

test_expect_success GO 'a stripped Go program has the names, lines and inlined calls of its DWARF' '
	for mode in pie exe; do
		build_go -buildmode=$mode &&
		pd-dump --folded --inline --srcline --strict -i in.data >folded &&
		test_cmp expected folded &&
		grep "^app;main.hot (inlined.go:9);main.mix (inlined.go:4) " folded || return 1
	done &&
	is "$(pd-dump --folded -i in.data)" "app;main.hot ${#addresses[@]}"
'

test_expect_success GO '... and damage to its table is survived' '
	read -r size offset < <(objdump -h stripped | awk "\$2 == \".gopclntab\" { print \$3, \$6 }") &&
	samples_in stripped $(seq $((0x$start - 300000)) 1000 $((0x$start))) &&
	python3 - <<-EOF
	import random, subprocess
	whole = open("stripped", "rb").read()
	for seed in range(24):
	    damaged, chance = bytearray(whole), random.Random(seed)
	    for _ in range(5000 if seed % 2 else 2):
	        damaged[0x$offset + chance.randrange(8, 0x$size if seed % 2 else 72)] = chance.choice([0, 1, 127, 255])
	    open("stripped", "wb").write(damaged)
	    subprocess.run("pd-dump -q --folded --inline --srcline -i in.data -o folded".split(), check=True)
	EOF
'

test_done

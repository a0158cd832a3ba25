# shellcheck shell=bash disable=SC2154
# Compares what perf gets from a raw capture with what it gets from the pipeline's output.

mkdir sources
cat >sources/spin.c <<'EOF'
#include <time.h>
volatile long sink;
__attribute__((noinline)) void hot(void) { for (int i = 0; i < 1000000; i++) sink += i; }
__attribute__((noinline)) void middle(void) { hot(); sink++; }
int main(void) { for (int i = 0; i < 15 || clock() < CLOCKS_PER_SEC / 40; i++) middle(); }
EOF
cat >sources/spin.go <<'EOF'
package main

var sink int

//go:noinline
func hot() { for i := 0; i < 80000000; i++ { sink += i } }

func main() { hot() }
EOF
cat >sources/spin.rs <<'EOF'
#[inline(never)]
fn hot(sink: &mut u64) { for i in 0..200000000 { unsafe { std::ptr::write_volatile(sink, i) } } }
fn main() { hot(&mut 0) }
EOF

for linker in bfd gold lld mold; do
	command -v ld.$linker >/dev/null && test_set_prereq "LD_${linker^^}"
done
command -v go >/dev/null && test_set_prereq GO
# rustup finds its compilers through the real home, which sharness has replaced.
RUSTUP_HOME=${RUSTUP_HOME:-$(getent passwd "$(id -u)" | cut -d : -f 6)/.rustup}
export RUSTUP_HOME
rustc --version >/dev/null 2>&1 && test_set_prereq RUST

# build_c LINKER pie|no-pie|static|stripped sha1|none
build_c() {
	cc -g -O1 -fno-omit-frame-pointer -fuse-ld="$1" -Wl,--build-id="$3" "-${2/stripped/pie}" \
		-o bin/app sources/spin.c &&
		if [ "$2" = stripped ]; then
			objcopy --only-keep-debug bin/app bin/app.debug &&
				objcopy -S --add-gnu-debuglink=bin/app.debug bin/app
		fi
}

build_go() {
	go build -o bin/app sources/spin.go
}

build_rust() {
	rustc -g -O -C force-frame-pointers=yes -o bin/app sources/spin.rs
}

# frames CAPTURE [OPTION...]: prints each sample's frames, with their symbols and offsets.
frames() {
	"$perf" "${@:2}" script -i "$1" --no-inline -F time,ip,sym,symoff,dso 2>/dev/null
}

# lines CAPTURE [OPTION...]: prints the program's source lines, as libc's would take seconds.
lines() {
	"$perf" "${@:2}" script -i "$1" -G --dsos app -F time,ip,dso,srcline 2>/dev/null
}

# keeps_all RAW OUTPUT: each line of RAW that names something is also in OUTPUT, as often.
keeps_all() {
	grep -v '\[unknown\]\|??' "$1" | sort >expected && sort "$2" >actual &&
		comm -23 expected actual >lost && test_must_be_empty lost
}

# perf 7.3 unwinds nothing in lld's fixed-address programs, so lines alone may prove a recording good.
loses_nothing_with_perf() {
	rm -rf .debug bundle &&
		"$perf" record -q --no-bpf-event -e cpu-clock:u -F 499 --call-graph "$1" -o - bin/app >raw.data &&
		frames raw.data >raw.frames && lines raw.data >raw.lines &&
		grep -qE 'hot|spin\.[a-z]+:[1-9]' raw.frames raw.lines &&
		pd-inject-jit <raw.data | pd-buildid | cat >pipe.data &&
		pd-inject-jit <raw.data | pd-buildid --cache bundle >file.data &&
		for output in pipe.data file.data; do
			frames $output >out.frames && keeps_all raw.frames out.frames || return 1
		done &&
		lines pipe.data >out.lines && keeps_all raw.lines out.lines &&
		rm -r .debug && mv bin gone &&
		frames file.data --buildid-dir "$PWD/bundle" >out.frames &&
		lines file.data --buildid-dir "$PWD/bundle" >out.lines &&
		mv gone bin && keeps_all raw.frames out.frames && keeps_all raw.lines out.lines
}

# loses_nothing "STACK..." BUILD...: holds for each perf and each kind of stack.
loses_nothing() {
	rm -rf bin gone && mkdir bin && "${@:2}" &&
		for stacks in $1; do
			for_each_perf loses_nothing_with_perf "${stacks/dwarf/dwarf,2048}" || return 1
		done
}

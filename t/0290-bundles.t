#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="Smaller bundles: --symbols-only, --skip-ids and tar files"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"

# capture_of BINARY [stacks]: a sample in the first bytes of some functions and of an x86-64 PLT stub, as in.data.
capture_of() {
	python_with_capture "$@" <<-\EOF
		T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
		c.event(IP | TID | TIME | PERIOD | (REGS_USER | STACK_USER if sys.argv[2:] else 0))
		words = lambda *command: map(str.split, subprocess.check_output([*command, sys.argv[1]], text=True).splitlines())
		offset, address, size = next([int(w[i], 16) for i in (1, 2, 5)] for w in words("readelf", "-lW") if w[:1] == ["LOAD"] and "E" in w)
		c.mmap(T, GONE, 0x10000000 + offset, size, os.path.abspath(sys.argv[1]), pgoff=offset)
		is_x86_64 = any("X86-64" in w for w in words("readelf", "-h"))
		for symbol in words("nm", "-n", "--synthetic"):
		    if symbol[-1] in ("_start", "hot", "main") or is_x86_64 and symbol[-1] == "puts@plt":
		        c.sample(T + 1, GONE, 0x10000000 + offset + int(symbol[0], 16) - address + 1)
		c.save("in.data")
	EOF
}

fill() {
	pd-buildid --strict -i in.data -o out.data --root / --cache "$@"
}

entry() {
	echo "$1"/.build-id/*/*/"${2:-elf}"
}

frames() {
	pd-dump --strict --folded --inline --srcline -i out.data "$@"
}

# Runs a command while the program is not at its path.
without_program() {
	mv big big.away || return 1
	"$@"
	status=$?
	mv big.away big
	return $status
}

perf_lines() {
	"$perf" --buildid-dir "$PWD/$1" script --kallsyms /dev/null -i out.data -F ip,sym,symoff,srcline
}

# perf 7.3 finds no lines in this program if it is position-independent, even in the original.
perf_agrees() {
	perf_lines whole >expected && perf_lines small >actual &&
		grep "hot+0x1" actual && test_cmp expected actual &&
		{ grep "big.c:4" actual || { test "$perf" = "$PD_NEWER_PERF" && [[ $flags != -no-pie* ]]; }; }
}

cat >big.c <<\EOF
#include <stdio.h>
const char data[1 << 20] = "a secret in the data";
static inline __attribute__((always_inline)) int mix(int i) { return i * 31 ^ data[i]; }
int hot(int i) { return mix(i); }
int main(int argc, char **argv) { return puts(data) + hot(argc); }
EOF

command -v ld.lld >/dev/null && test_set_prereq LD_LLD
cc -m32 -o big big.c 2>/dev/null && test_set_prereq I386

# lld puts the PLT after the code. The later tests use the program that is built last.
for build in :-Wl,--build-id=none ":-no-pie -Wl,--build-id,-z,noseparate-code" \
	"LD_LLD:-fuse-ld=lld -Wl,--build-id" "I386:-m32 -Wl,--build-id" :-Wl,--build-id; do
	flags=${build#*:}
	test_expect_success "${build%%:*}" "with $flags, a copy has no code or data, and the same names and lines" '
		rm -rf whole small && cc -g $flags -o big big.c && capture_of big &&
		fill whole && fill small --symbols-only &&
		test "$(du -k "$(entry small)" | cut -f 1)" -lt 200 &&
		! grep -q "a secret" "$(entry small)" &&
		pd-buildid --verify-cache -v --cache small 2>err &&
		grep "has only symbols" err &&
		frames --cache whole >expected &&
		without_program frames --cache small >actual &&
		grep "hot" actual && test_cmp expected actual &&
		without_program for_each_perf perf_agrees
	'
done

says_what_it_is() {
	"$perf" --buildid-dir "$PWD/small" annotate --stdio -i out.data hot >out &&
		grep "no code: this copy was made by pd-buildid --symbols-only" out
}

test_expect_success PERF 'perf annotate says what the copy is' '
	without_program for_each_perf says_what_it_is
'

test_expect_success 'a copy is replaced only by a fuller one' '
	offset_of_tables() { readelf -SW "$1" | sed -n "s/.* \.eh_frame  *\w*  *\w* \(\w*\).*/\1/p" | grep .; } &&
	test "$(wc -c <"$(entry small)")" -lt 50000 &&
	cp -a small store &&
	test "$(offset_of_tables "$(entry store)")" != "$(offset_of_tables big)" &&
	capture_of big stacks && fill store --symbols-only &&
	is "$(offset_of_tables "$(entry store)")" "$(offset_of_tables big)" &&
	cp "$(entry store)" sparse &&
	capture_of big && fill store --symbols-only && cmp sparse "$(entry store)" &&
	fill store && cmp big "$(entry store)" &&
	fill store --symbols-only && cmp big "$(entry store)" &&
	without_program pd-buildid --strict --cache store --search small -i out.data >/dev/null &&
	cmp big "$(entry store)"
'

test_expect_success 'a search prefers the whole binary, even a stripped one, and loses no line' '
	mkdir stripped && strip -o stripped/big big &&
	cp -a small upgraded &&
	for cache in upgraded new; do
		without_program pd-buildid --strict --cache $cache --search small --search stripped \
			-i out.data >/dev/null &&
		cmp stripped/big "$(entry $cache)" &&
		frames --cache whole >expected &&
		without_program frames --cache $cache >actual &&
		test_cmp expected actual || return 1
	done
'

test_expect_success 'of two tar files, the whole binary and the lines of the other are both taken' '
	without_program pd-buildid --strict --cache bare --search stripped -i out.data >/dev/null &&
	tar -cf bare.tar bare && tar -cf small.tar small &&
	frames --cache whole >expected &&
	for order in "bare.tar --search small.tar" "small.tar --search bare.tar"; do
		rm -rf both &&
		without_program pd-buildid --strict --cache both --search $order -i out.data >/dev/null &&
		cmp stripped/big "$(entry both)" &&
		without_program frames --cache both >actual &&
		test_cmp expected actual || return 1
	done
'

# The test holds the lock that a run takes to replace a binary, and stores the whole one meanwhile.
test_expect_success 'a whole binary that arrives while a copy is being made stays' '
	cp -a whole shared && place=$(readlink -f "$(entry shared)") && rm "$place" &&
	exec 8<"$(echo shared/.build-id/*)" && flock 8 &&
	{ fill shared --symbols-only 8<&- & } &&
	for _ in $(seq 600); do
		compgen -G "$place.*.pd-tmp" && break
		sleep 0.05
	done &&
	compgen -G "$place.*.pd-tmp" &&
	cp big "$place" && exec 8<&- && wait $! &&
	cmp big "$place" && cmp big "$(entry shared)"
'

test_expect_success "perf's hard link gives way to a whole copy, which outlives an overwritten original" '
	cp -a whole linked && cp big original && ln -f original "$(entry linked)" &&
	fill linked --symbols-only && : >original &&
	cmp big "$(entry linked)"
'

test_expect_success 'a capture with stack copies gets a warning if there is only a packed copy' '
	capture_of big stacks && fill sparse-only --symbols-only &&
	without_program test_expect_code 1 pd-buildid --strict --symbols-only --cache packed \
		--search small -i out.data >/dev/null 2>err &&
	grep "cannot unwind through it" err &&
	capture_of big && fill whole
'

test_expect_success 'a bundle may be a tar file, compressed or not' '
	frames --cache whole >expected &&
	tar -cf b.tar small && tar -C whole -czf b.tgz . && tar -cSjf b.tbz store &&
	xz -0 -k b.tar && zstd -q b.tar && lz4 -q b.tar b.tar.lz4 &&
	for file in b.t*; do
		for option in --cache --search; do
			without_program frames $option $file >actual &&
			test_cmp expected actual || return 1
		done
	done &&
	pd-buildid --missing --cache b.tgz -i out.data &&
	pd-buildid --verify-cache --cache b.tgz --report r.json &&
	is "$(report_value r.json "counts[\"entries_checked\"]")" 1 &&
	test_expect_code 2 pd-buildid --prune 1 --cache b.tgz &&
	without_program pd-buildid --strict --cache from-tar --search b.tar --search b.tgz -i out.data >/dev/null &&
	cmp big "$(entry from-tar)"
'

test_expect_success 'hard links, joined archives, padding and pipes lose nothing' '
	frames --cache whole >expected &&
	cp -a whole hard && ln "$(entry hard)" program && tar -czf hard.tgz program hard &&
	tar -cf first.tar big.c && cat first.tar b.tar >joined.tar &&
	gzip <first.tar | cat - b.tgz >joined.tgz &&
	head -c 70000 /dev/zero | cat b.tgz - >padded.tgz &&
	for file in hard.tgz joined.tar joined.tgz padded.tgz <(cat b.tgz); do
		without_program frames --cache $file >actual &&
		test_cmp expected actual || return 1
	done &&
	test_expect_code 1 pd-buildid --verify-cache --cache <(cat hard.tgz) 2>err &&
	grep "hard links, which cannot be followed in a pipe" err
'

test_expect_success '--verify-cache finds what a tar file lacks' '
	tar -cf links.tar small/.build-id &&
	test_expect_code 1 pd-buildid --verify-cache --cache links.tar >out &&
	grep "$(build_id_of big) link: it leads to nothing" out &&
	test_expect_code 1 pd-buildid --verify-cache --cache first.tar &&
	tar -b 1 -cf unclosed.tar small && truncate -s -1024 unclosed.tar &&
	test_expect_code 1 pd-buildid --verify-cache --cache unclosed.tar 2>err &&
	grep "cut short.*only the files before that are used" err
'

# gzip's level 0 keeps the bytes as they are, so a name can be changed in place.
test_expect_success 'a wrong checksum gives no name, even if it comes long after the binary' '
	head -c 400000 /dev/urandom >noise && tar -cf noisy.tar small noise &&
	python3 - <<-\EOF &&
	import bz2, gzip, lzma, subprocess
	tar = open("noisy.tar", "rb").read()
	open("bad.gz", "wb").write(gzip.compress(tar, 0).replace(b"hot\0", b"hop\0"))
	run = lambda tool: subprocess.check_output([tool, "-c"], input=tar)
	for name, data in dict(bz2=bz2.compress(tar, 1), xz=lzma.compress(tar, preset=0), zst=run("zstd"), lz4=run("lz4")).items():
	    open("bad." + name, "wb").write(data[:-3] + bytes([data[-3] ^ 1]) + data[-2:])
	EOF
	for file in bad.*; do
		without_program test_expect_code 1 frames --cache $file >actual 2>err &&
		grep "$file: it is damaged.*none of its files is used" err &&
		! grep "ho[pt]" actual || return 1
	done &&
	without_program test_expect_code 1 frames --search bad.gz --search b.tar >actual &&
	test_cmp expected actual
'

test_expect_success 'a tar file is not filled, and cannot be read without libarchive' '
	cp b.tar before.tar &&
	test_expect_code 4 pd-buildid --cache b.tar -i out.data >/dev/null 2>err &&
	grep "must be a directory, not a tar file" err && cmp before.tar b.tar &&
	mkdir broken && : >broken/libarchive.so.13 &&
	test_expect_code 1 env LD_LIBRARY_PATH=broken pd-buildid --verify-cache --cache b.tar 2>err &&
	grep "takes libarchive.*install that, or unpack" err
'

test_expect_success 'a bundle from which everything was skipped can be packed and read' '
	pd-buildid --list -i out.data >stored &&
	rm -rf host && mkdir host && fill bundle --skip-ids stored &&
	tar -czf host/bundle.tar.gz bundle && cp out.data host &&
	pd-buildid --strict --verify-cache --cache host/bundle.tar.gz &&
	without_program pd-profile --strict --folded --cache host/bundle.tar.gz --cache small host >actual &&
	grep "^hot " actual
'

test_expect_success 'a stripped copy in one --cache does not hide the symbols in the next' '
	rm -rf bare && cp -a whole bare && strip $(entry bare) &&
	without_program pd-dump -q --folded --cache bare -i out.data >actual && ! grep ";hot " actual &&
	without_program pd-dump --strict --folded --cache bare --cache whole -i out.data >actual &&
	grep ";hot " actual
'

test_expect_success 'pd-profile finds a tar file beside a capture' '
	for name in bundle.tar.gz out.data.tar.bz2; do
		rm -rf host && mkdir host && cp out.data host && tar -caf host/$name small &&
		without_program pd-profile --strict --folded host >actual &&
		grep "^hot " actual || return 1
	done
'

test_expect_success 'a damaged tar file gets a warning, and what is whole in it is used' '
	cp big.c text.tar && : >empty.tar && tar -cf other.tar big.c &&
	head -c 2000 b.tgz >cut.tgz &&
	for file in text.tar empty.tar other.tar cut.tgz; do
		without_program test_expect_code 1 frames --cache $file >actual 2>err &&
		grep "$file: \(it is damaged\|this tar file holds no build-id cache\)" err &&
		! grep hot actual || return 1
	done &&
	test_expect_code 1 pd-buildid --verify-cache --cache cut.tgz &&
	tar -cf long.tar small big && truncate -s -500000 long.tar &&
	without_program test_expect_code 1 frames --search long.tar >actual 2>err &&
	grep "only the files before that are used" err &&
	test_cmp expected actual
'

test_expect_success 'a member is not believed by its name, makes no file, and has limits' '
	make_libraries &&
	python3 - "$(build_id_of big)" <<-\EOF &&
	import io, lzma, os, sys, tarfile
	part = sys.argv[1] + "/elf"
	with tarfile.open("odd.tar", "w") as tar:
	    for name in "../escaped/", os.getcwd() + "/escaped/":
	        info = tarfile.TarInfo(name + part)
	        info.size = os.path.getsize("a.so")
	        tar.addfile(info, open("a.so", "rb"))
	    info = tarfile.TarInfo("link/" + part)
	    info.type, info.linkname = tarfile.SYMTYPE, os.path.abspath("big.away")
	    tar.addfile(info)
	info = tarfile.TarInfo(part)
	info.size = 1 << 40
	open("huge.tar", "wb").write(info.tobuf() + bytes(10240))
	info.size = 200 << 20
	open("bomb.tar", "wb").write(lzma.compress(info.tobuf()) + 200 * lzma.compress(b"x" * (1 << 20)))
	EOF
	without_program test_expect_code 1 frames --cache odd.tar >actual &&
	! grep hot actual && test ! -e escaped && test ! -e ../escaped &&
	test_expect_code 1 pd-buildid --verify-cache --cache odd.tar >out &&
	grep "it has another build id" out &&
	test_expect_code 1 pd-buildid --verify-cache --cache huge.tar 2>err &&
	grep "limit of 64 GiB" err &&
	test_expect_code 1 pd-buildid --verify-cache --cache bomb.tar 2>err &&
	grep "limit of 200 times" err
'

test_expect_success '--skip-ids leaves binaries out, and their mappings still get ids' '
	printf "Build ID\tPath\r\n\r\n%s\r\n" "$(build_id_of a.so | tr a-f A-F)" >skipped &&
	echo "$(build_id_of c.so) /any/other path" >more &&
	scenario --strict --skip-ids skipped --skip-ids more --report r.json <<-\EOF &&
	for i, name in enumerate("abc", 1):
	    c.mmap(T, GONE, 0x10000 * i, 0x1000, lib(name))
	    c.sample(T + 1, GONE, 0x10000 * i)
	EOF
	is "$(cached)" b &&
	is "$(stamped_ids)" "$(build_id_of a.so) $(build_id_of b.so) $(build_id_of c.so)" &&
	is "$(report_value r.json "counts[\"binaries_skipped\"]")" 2 &&
	test_expect_code 1 pd-buildid --missing --skip-ids skipped -i out.data >out &&
	is "$(cat out)" "$(build_id_of c.so) $PWD/c.so" &&
	echo "0123456789abcdeg /typo" >>more &&
	test_expect_code 2 pd-buildid --skip-ids more -i out.data 2>err &&
	grep "more: line 2" err
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="the pipeline's output in hotspot and samply, and pd-cat --for-viewer"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

for candidate in /usr/lib/*/libexec/hotspot-perfparser /usr/libexec/hotspot-perfparser; do
	test -x "$candidate" && perfparser=$candidate && test_set_prereq HOTSPOT
done

viewers=$perfparser
for candidate in ${PD_VIEWERS:+"$PD_VIEWERS"/hotspot-perfparser "$PD_VIEWERS"/samply}; do
	viewers="$viewers $candidate"
done
test -n "$viewers" && test_set_prereq VIEWER
test -n "$PD_VIEWERS" && test_set_prereq NEWER_VIEWERS

# hotspot_folds CAPTURE: into hotspot.txt.
hotspot_folds() {
	"$perfparser" --input "$1" --output parsed 2>parser.err &&
		fold-hotspot <parsed >hotspot.txt
}

# leaves PATTERN FOLDED-STACKS: the samples of each function that matches.
leaves() {
	awk -v pattern="$1" '{ count = $NF; sub(/ [0-9]+$/, ""); sub(/.*;/, "") }
		$0 ~ pattern { samples[$0] += count }
		END { for (name in samples) print name, samples[name] }' "$2" | sort
}

total() {
	awk '{ sum += $NF } END { print sum }' "$1"
}

whole_stacks() {
	awk '/node::Start/ { sum += $NF } END { print sum + 0 }' "$1"
}

# jit_frames PATTERN FOLDED-STACKS: how many samples have each sequence of matching frames.
jit_frames() {
	awk -v pattern="$1" '{ count = $NF; sub(/ [0-9]+$/, ""); stack = ""
			for (i = split($0, frames, ";"); i; i--) if (frames[i] ~ pattern) stack = stack ";" frames[i]
			if (stack) samples[stack] += count }
		END { for (stack in samples) print stack, samples[stack] }' "$2" | sort
}

# viewers_agree PATTERN [leaves]: each viewer has perf's samples in out.data, and its whole stacks and
# its frames for the functions that match; or only its leaves for those.
viewers_agree() {
	# samply would read a dump itself.
	rm -f jit-*.dump &&
		perf script --kallsyms /dev/null -i out.data --no-inline --max-stack 1024 -F comm,ip,sym |
		fold-script | cut -d ";" -f 2- >perf.txt &&
		"${2:-jit_frames}" "$1" perf.txt >expected &&
		test "$(wc -l <expected)" -ge 2 || return 1
	for viewer in $viewers; do
		case $viewer in
		*samply) fold-samply "$viewer" out.data ;;
		*) "$viewer" --input out.data --max-frames 1024 2>parser.err | fold-hotspot &&
			! grep "violation of MMAP" parser.err ;;
		esac >viewer.txt &&
			is "$(total viewer.txt)" "$(total perf.txt)" &&
			"${2:-jit_frames}" "$1" viewer.txt >actual &&
			test_cmp expected actual &&
			{ test -n "$2" || test "$(whole_stacks viewer.txt)" -ge "$(whole_stacks perf.txt)"; } ||
			return 1
	done
}

# made_up SAMPLE-TYPE IMAGE: into out.data, with functions in anonymous memory, inside a binary
# that is mapped twice, inside one that is mapped once, and inside a shared file.
made_up() {
	python_with_capture "$@" <<-\EOF
		c.event(eval(sys.argv[1]))
		c.mmap(1, GONE, 0x10000, 0x10000, "//anon")
		c.mmap(2, GONE, 0x400000, 0x10000, "/runtime")
		c.mmap(3, GONE, 0x800000, 0x10000, "/runtime")
		c.mmap(4, GONE, 0xa00000, 0x10000, "/library")
		c.mmap(5, GONE, 0xc00000, 0x10000, "/code", flags=1)
		for i, address in enumerate([0x10000, 0x10100, 0x801000, 0xa01000, 0xc00000], 1):
		    c.mmap(10 * i, GONE, address, 0x20, "/.jit/ab/" + sys.argv[2], 0x100 * i, "ab" * 20)
		c.save("out.data")
	EOF
}

image_starts() {
	inspect-capture mmaps "$1" | awk '/jitted/ { print $3 }' | xargs
}

image_paths() {
	inspect-capture mmaps "$1" | grep -o "/\.jit/.*" | sort -u >paths
}

test_expect_success 'for hotspot, each function of an old image has a path, and none splits a binary' '
	made_up "IP | TID | TIME" jitted-1.so &&
	pd-cat --for-viewer=hotspot out.data -o hotspot.data --report r.json &&
	is "$(report_value r.json "counts[\"records_left_out\"]")" 2 &&
	is "$(image_starts hotspot.data)" "0x10000 0x10100 0xc00000" &&
	image_paths hotspot.data &&
	has_lines 3 paths
'

test_expect_success 'for samply, the paths stay' '
	pd-cat --for-viewer=samply out.data -o samply.data &&
	is "$(image_starts samply.data)" "0x10000 0x10100 0xc00000" &&
	image_paths samply.data &&
	has_lines 1 paths
'

test_expect_success 'a new image keeps its path, and its functions over a second copy' '
	made_up "IP | TID | TIME" pd-jitted-1-ab.so &&
	pd-cat --for-viewer=hotspot out.data -o hotspot.data &&
	is "$(image_starts hotspot.data)" "0x10000 0x10100 0x801000 0xc00000" &&
	image_paths hotspot.data &&
	has_lines 1 paths
'

test_expect_success HOTSPOT "a capture of 4db1b9a gets its names in hotspot" '
	tar -xzf "$top/t/fixtures/released/4db1b9a/files.tar.gz" &&
	mkdir -p sysroot/mnt && mv stored sysroot/mnt &&
	pd-cat --for-viewer=hotspot sysroot/mnt/stored/named.data -o hotspot.data &&
	"$perfparser" --sysroot "$PWD/sysroot" --input hotspot.data 2>parser.err | fold-hotspot >hotspot.txt &&
	grep from_the_dump hotspot.txt && grep from_the_map hotspot.txt
'

test_expect_success 'an unknown viewer is refused, with the known ones' '
	test_expect_code 2 pd-cat --for-viewer=gecko out.data -o gecko.data 2>err &&
	grep "hotspot|samply" err
'

test_expect_success 'with user stacks, the unwinder keeps every function' '
	made_up "IP | TID | TIME | STACK_USER" jitted-1.so &&
	pd-cat --for-viewer=samply out.data -o samply.data &&
	inspect-capture mmaps samply.data >mmaps &&
	grep "801000.*jitted-" mmaps
'

test_expect_success NEWER_VIEWERS 'the newer hotspot and samply judge the tests below too' '
	"$PD_VIEWERS/hotspot-perfparser" --version && "$PD_VIEWERS/samply" --version
'

test_expect_success VIEWER,PERF 'functions that touch, overlap and are announced again keep their names' '
	python_with_capture <<-\EOF &&
	import random
	random.seed(17)
	T, AREA, d, live = 10**9, 0x7f0000000000, Dump(GONE), {}
	c.event()
	c.string_feature(3, os.uname().nodename)
	c.string_feature(5, "6.1")
	c.string_feature(6, "x86_64")
	c.comm(T, GONE, "runtime", is_exec=True)
	c.mmap(T + 1, GONE, 0x7000000, 0x1000, d.path)
	c.mmap(T + 2, GONE, AREA, 0x2000, "//anon")
	for i in range(1, 600):
	    now = T + 10**7 * i
	    start = AREA + 16 * random.randrange(64 if i % 2 else 480)
	    end = start + 16 * random.randint(1, 8)
	    live = {a: b for a, b in live.items() if b <= start or end <= a} | {start: end}
	    d.load(now, start, end - start, f"toy_{i}")
	    if i % 50 == 0:
	        c.mmap(now + 1, GONE, AREA + 0x1000 * (i // 50 % 2), 0x1000, "//anon")
	    for j in range(3):
	        leaf, caller = (a + 1 + random.randrange(b - a - 1) for a, b in random.choices([*live.items()], k=2))
	        c.sample(now + 10**6 * (j + 1), GONE, leaf, [caller])
	    c.round(i % 7 == 0)
	c.save("in.data")
	EOF
	pd-inject-jit --strict -i in.data -o out.data &&
	viewers_agree "^toy_[0-9]"
'

# With --no-buffering a round has a sample or two, so a few records decide what half of it is.
test_expect_success HOTSPOT 'after rounds of a few records, no mapping is too late for hotspot' '
	python_with_capture <<-\EOF &&
	import random
	random.seed(1)
	AREA = 0x7f0000000000
	for number in range(10):
	    c, pid, now = Capture(), GONE + number, 10**9
	    d = Dump(pid)
	    c.event()
	    c.string_feature(3, os.uname().nodename)
	    c.string_feature(5, "6.1")
	    c.string_feature(6, "x86_64")
	    c.comm(now, pid, "runtime", is_exec=True)
	    c.mmap(now + 1, pid, 0x7000000, 0x1000, d.path)
	    for i in range(40):
	        now += 10**9
	        c.mmap(now, pid, AREA + 0x1000 * i, 0x1000, "//anon")
	        c.round(random.random() < 0.3)
	        d.load(now + 10**6, AREA + 0x1000 * i, 0x20, f"toy_{i}")
	        c.comm(now + 2 * 10**6, pid, f"toy_{i}")
	        for j in range(random.randint(1, 9)):
	            c.sample(now + (3 + j) * 10**6, pid, AREA + 0x1000 * random.choice([i, i, i // 2]))
	            c.round(random.random() < 0.8)
	    c.save(f"short-{number}.data")
	EOF
	for capture in short-*.data; do
		pd-inject-jit -i $capture -o out.data &&
		for viewer in ${viewers%"$PD_VIEWERS/samply"}; do
			"$viewer" --input out.data --output parsed 2>parser.err &&
			! grep "violation of MMAP" parser.err && fold-hotspot <parsed >hotspot.txt &&
			! grep -v "^toy_" hotspot.txt || return 1
		done || return 1
	done &&
	rm jit-*.dump
'

# Only user space is sampled: under an interrupt, a viewer may take the innermost user frame for a
# return address, and so lose a function that was interrupted at its first byte.
test_expect_success VIEWER,RECORD,NODE 'the viewers name Node.js, and its stacks' '
	pipeline --all-user -F 2000 -g -- node --perf-prof "${node_app[@]}" 0.5 &&
	viewers_agree "^JS:.*(fibonacci|countPrimes|longestCollatz)"
'

# Each unwinder loses a few stacks in prologues, by luck, so only the leaves are compared.
test_expect_success VIEWER,RECORD,NODE 'they name it with user stacks too' '
	pipeline -F 300 --call-graph dwarf,16384 $(large_buffers) -- \
		node --perf-prof --perf-prof-unwinding-info "${node_app[@]}" 0.5 &&
	viewers_agree "^JS:.*(fibonacci|countPrimes|longestCollatz)" leaves
'

for mode in fresh reuse move map; do
	test_expect_success VIEWER,RECORD "the viewers follow toy-jit $mode" '
		pipeline --no-buffering -- toy-jit $mode 10 10 &&
		perf=perf toy_is_right && viewers_agree "^toy_[0-9]"
	'
done

test_expect_success HOTSPOT,RECORD 'as it is, the output gives hotspot every sample, and a deleted program' '
	echo "int main(void) { for (volatile long i = 0; i < 100000000; i++); }" >spin.c &&
	cc -Wl,--build-id -o spin spin.c &&
	pipeline -g -- ./spin &&
	rm spin && rm -rf .debug && mv cache .debug &&
	hotspot_folds out.data &&
	pd-dump --folded -i out.data >ours.txt &&
	is "$(total hotspot.txt)" "$(total ours.txt)" &&
	leaves "^main$" hotspot.txt >actual &&
	grep main actual &&
	is "$(cat actual)" "$(leaves "^main$" ours.txt)"
'

test_done

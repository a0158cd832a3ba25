#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="the pipeline's output in hotspot, and pd-cat --for-viewer"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

for candidate in /usr/lib/*/libexec/hotspot-perfparser /usr/libexec/hotspot-perfparser; do
	test -x "$candidate" && perfparser=$candidate && test_set_prereq HOTSPOT
done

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

# hotspot_agrees PATTERN: it has all the samples of out.data, and ours for these functions.
hotspot_agrees() {
	pd-cat --for-viewer=hotspot out.data -o hotspot.data &&
		hotspot_folds hotspot.data &&
		! grep "order violation" parser.err &&
		pd-dump -q --folded -i out.data >ours.txt &&
		is "$(total hotspot.txt)" "$(total ours.txt)" &&
		leaves "$1" ours.txt >expected &&
		leaves "$1" hotspot.txt >actual &&
		test "$(wc -l <expected)" -ge 2 &&
		test_cmp expected actual
}

# made_up SAMPLE-TYPE: into out.data, with a function inside a binary and one inside a shared file.
made_up() {
	python_with_capture "$1" <<-\EOF &&
		T, d = 10**9, Dump(GONE)
		c.event(eval(sys.argv[1]))
		c.string_feature(3, os.uname().nodename)
		c.mmap(T, GONE, 0x7000000, 0x1000, d.path)
		c.mmap(T + 1, GONE, 0x10000, 0x10000, "//anon")
		c.mmap(T + 2, GONE, 0x400000, 0x10000, "/runtime")
		c.mmap(T + 3, GONE, 0x800000, 0x10000, "/runtime")
		c.mmap(T + 4, GONE, 0xc00000, 0x10000, "/code")
		c.records[-1] = c.records[-1][:68] + c.pack("I", 1) + c.records[-1][72:]  # MAP_SHARED
		for i, address in enumerate([0x10000, 0x10100, 0x10000, 0x401000, 0xc00000]):
		    d.load(T + 100 * i + 10, address, 0x20, f"f{i}")
		    if not c.events[0].sample_type & STACK_USER:
		        c.sample(T + 100 * i + 20, GONE, address)
		c.comm(T + 1000, GONE, "last")
		c.save("in.data")
	EOF
		pd-inject-jit -i in.data -o out.data
}

image_paths() {
	inspect-capture mmaps "$1" | grep -o "/\.jit/.*" | sort -u >paths
}

test_expect_success PERF 'for hotspot, each function has a path, and none splits a binary' '
	made_up "IP | TID | TIME" &&
	names_are out.data "f0 f1 f2 f3 f4" &&
	pd-cat --for-viewer=hotspot out.data -o hotspot.data --report r.json &&
	is "$(report_value r.json "counts[\"records_left_out\"]")" 1 &&
	names_are hotspot.data "f0 f1 f2 [unknown] f4" &&
	image_paths hotspot.data &&
	has_lines 4 paths
'

test_expect_success PERF 'for samply, the paths stay' '
	pd-cat --for-viewer=samply out.data -o samply.data &&
	names_are samply.data "f0 f1 f2 [unknown] f4" &&
	image_paths samply.data &&
	has_lines 1 paths
'

test_expect_success 'an unknown viewer is refused, with the known ones' '
	test_expect_code 2 pd-cat --for-viewer=gecko out.data -o gecko.data 2>err &&
	grep "hotspot|samply" err
'

test_expect_success 'with user stacks, the unwinder keeps every function' '
	made_up "IP | TID | TIME | STACK_USER" &&
	pd-cat --for-viewer=samply out.data -o samply.data &&
	inspect-capture mmaps samply.data >mmaps &&
	grep "801000.*jitted-" mmaps
'

for recorder in ${perfs:-perf}; do
	label=$("$recorder" --version 2>/dev/null)
	for options in "-g" "-F 500 --call-graph dwarf"; do
		test_expect_success HOTSPOT,RECORD,NODE "$label record $options: hotspot names Node.js" '
			pipeline $options -- node --perf-prof "${node_app[@]}" 0.5 &&
			hotspot_agrees "^JS:.*(fibonacci|countPrimes|longestCollatz)"
		'
	done
done

recorder=perf

test_expect_success HOTSPOT,RECORD 'hotspot follows code that is new or moved, or is in a perf map' '
	for mode in fresh move map; do
		pipeline --no-buffering -- toy-jit $mode 10 15 &&
		hotspot_agrees "^toy_[0-9]" || return 1
	done
'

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

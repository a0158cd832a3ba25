#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-unwind on made-up stacks, whose right answers are known"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

case $(cc -dumpmachine) in x86_64-*) ;; *)
	skip_all="the tables are written for an x86-64 assembler"
	test_done
	;;
esac

cat >prelude.py <<'EOF'
import json, sys
from stacks import *
c = with_library()
plain, outermost, JIT, GONE = inside("plain"), inside("outermost"), 0x10008, 0x20008

def unwind(*options, mode="pipe", status=0):
    """Unwinds c into out.data. Returns the counts that are not 0, and the messages."""
    c.save("in.data", mode)
    run = subprocess.run(["pd-unwind", "-i", "in.data", "-o", "out.data", "--report", "r.json",
                          *(options or ["--search", "bin"])], stderr=subprocess.PIPE, text=True)
    assert run.returncode == status, run
    counts = json.load(open("r.json"))["counts"]
    return {name: count for name, count in counts.items() if count and name != "unresolved"}, run.stderr

def chain(ip, *returns):
    return [CONTEXT_USER, ip, *(address - 1 for address in returns)]

def gives(end, *frames, message=""):
    """The last sample has these frames, and its stack ends for this reason."""
    global c
    counts, messages = unwind()
    assert list(chains("out.data")) == [chain(*frames)], [list(map(hex, x)) for x in chains("out.data")]
    assert counts.get(end) == 1 and message in messages and bool(messages) == (end != "whole"), (counts, messages)
    c = with_library()
EOF

with_stacks() {
	python3 -c 'exec(open("prelude.py").read()); exec(sys.stdin.read())'
}

test_expect_success 'set up' '
	mkdir bin && echo "open(\"bin/rules.so\", \"wb\").write(library()[0])" | with_stacks
'

test_expect_success 'rules: saved and popped registers, other CFA registers, remembered rows, expressions' '
	with_stacks <<-\EOF
	c.words(inside("saves_rbx"), [0x7020, inside("by_rbx"), 1, 2, outermost])
	gives("whole", inside("saves_rbx"), inside("by_rbx"), outermost)
	c.copy({8: inside("has_popped_rbx"), 7: 0x7000, 1: 0x7010}, c.pack("3Q", inside("by_rbx"), 1, outermost))
	gives("whole", inside("has_popped_rbx"), inside("by_rbx"), outermost)
	c.words(inside("remembers"), [inside("computes"), outermost])
	gives("whole", inside("remembers"), inside("computes"), outermost)
	EOF
'

test_expect_success 'a call at the very end of a function is unwound by that function' '
	with_stacks <<-\EOF
	c.words(plain, [plain + 8, outermost])
	gives("whole", plain, plain + 8, outermost)
	EOF
'

test_expect_success 'around a signal, and at a goroutine start, addresses stay inside their functions' '
	with_stacks <<-\EOF
	trampoline = inside("trampoline")
	c.words(plain, [trampoline, plain, trampoline, plain - 8, outermost - 7])
	unwind()
	assert list(chains("out.data")) == [[CONTEXT_USER, plain, trampoline, plain, trampoline, plain - 7, outermost - 7]]
	EOF
'

test_expect_success 'frame pointers lead through JIT code and code without a table' '
	with_stacks <<-\EOF
	c.words(JIT, [1, 0x7018, inside("no_table"), 0x7030, inside("by_rbp"), 2, 0, outermost], fp=0x7008)
	gives("whole", JIT, inside("no_table"), inside("by_rbp"), outermost)
	c.words(JIT, [0, JIT + 8], fp=0x7000)
	gives("whole", JIT, JIT + 8)
	EOF
'

test_expect_success 'no frame is invented, and each cause is named' '
	with_stacks <<-\EOF
	c.words(plain, [plain])
	gives("copy_too_short", plain, plain, message="--call-graph dwarf,SIZE")
	c.copy({8: plain, 7: 0x7000}, c.pack("Q", plain), unused=8)
	gives("outside_copy", plain, plain, message="another stack")
	c.words(plain, [0x1234, outermost])
	gives("no_mapping", plain, message="no recorded code")
	c.words(plain, [GONE, 0, outermost], fp=0x7008)
	gives("binary_missing", plain, GONE, message="/gone.so: 1 of 1 stacks end at this missing binary")
	for fp, word in (0, outermost), (0x7001, outermost), (0x7000, 0x1234), (0x7000, plain - 8):
	    c.words(inside("no_table"), [0, word, outermost], fp=fp)
	    gives("no_table", inside("no_table"), message="in /rules.so")
	c.words(JIT, [0, inside("by_rbx"), outermost], fp=0x7000)
	gives("register_missing", JIT, inside("by_rbx"))
	EOF
'

test_expect_success 'bytes that the kernel did not fill are not read' '
	with_stacks <<-\EOF
	c.words(plain, [plain, outermost])
	c.records[-1] = c.records[-1][:-8] + c.pack("Q", 8)
	gives("outside_copy", plain, plain)
	EOF
'

test_expect_success 'bad tables, loops and huge depths end' '
	with_stacks <<-\EOF
	for name in "loops", "divides_by_zero", "underflows", "stands_still", "never_reads", "unknown_opcode":
	    c.words(plain, [inside(name)] * 4)
	    gives("bad_table", plain, inside(name))
	c.words(JIT, [0x7000, JIT], fp=0x7000)
	gives("no_table", JIT, JIT)
	c.words(plain, [plain] * 7998 + [outermost])
	gives("whole", *[plain] * 7999, outermost)
	c.words(plain, [plain] * 8100)
	gives("too_deep", *[plain] * 8000)
	EOF
'

test_expect_success 'a binary with another build id, or with a cut table, is not used' '
	with_stacks <<-\EOF
	c.words(plain, [outermost])
	os.makedirs("root")
	open("root/rules.so", "wb").write(library()[0].replace(bytes.fromhex(LIBRARY_ID), bytes(range(20))))
	counts, messages = unwind("--root", "root")
	assert counts == {"stacks": 1, "binary_missing": 1} and "another build" in messages, messages
	data = bytearray(library()[0])
	table, = struct.unpack_from("<Q", data, 40)
	listing = subprocess.run("readelf -SW bin/rules.so".split(), capture_output=True, text=True).stdout
	struct.pack_into("<Q", data, table + 64 * int(re.search(r"(\d+)\] .eh_frame ", listing)[1]) + 32, 2**40)
	open("root/rules.so", "wb").write(data)
	counts, messages = unwind("--root", "root")
	assert counts == {"stacks": 1, "binary_missing": 1} and "damaged" in messages, messages
	EOF
'

test_expect_success 'the kernel chain and every other field and record stay, in both modes and byte orders' '
	with_stacks <<-\EOF
	kernel = [CONTEXT_KERNEL, 2**63 + 1, 2**63 + 2]
	for order in "<>":
	    for mode in "pipe", "file":
	        c = with_library(order=order, fields=COPIES | IDENTIFIER | WEIGHT)
	        other = c.event(IDENTIFIER | IP | TID | TIME | CALLCHAIN | REGS_USER, ids=[2])
	        c.name_events("copies", "other")
	        c.sample(50, PID, plain, event=other)
	        c.add(200, b"unknown!")
	        before = list(c.records)
	        c.words(plain, [outermost], chain=kernel, misc=1, after=c.pack("Q", 77))
	        c.copy({}, chain=kernel, misc=1, abi=0, after=c.pack("Q", 78))
	        assert unwind(mode=mode) == ({"stacks": 1, "whole": 1}, "")
	        out = Capture.load("out.data")
	        assert out.order == order and out.records[:-2] == before
	        assert list(chains("out.data"))[1:] == [kernel + chain(plain, outermost), kernel]
	        assert [out.unpack("Q", r, len(r) - 8)[0] for r in out.records[-2:]] == [77, 78]
	        assert [r[8:48] for r in out.records[-2:]] == [r[8:48] for r in c.records[-2:]]
	        attr = out.events[0].attr
	        assert out.events[0].sample_type == (COPIES | IDENTIFIER | WEIGHT) & ~(REGS_USER | STACK_USER)
	        assert attr[80:92] == bytes(12) and not attr[42] & (64 if order == "<" else 2)
	        assert out.events[1].attr == other.attr and out.features[12][8:].startswith(attr)
	EOF
'

test_expect_success 'an event without a call chain gets one, and a longer recorded chain is kept' '
	with_stacks <<-\EOF
	c = with_library(fields=COPIES & ~CALLCHAIN)
	c.words(plain, [outermost], chain=[0, 2**63], misc=1)
	unwind()
	assert list(chains("out.data")) == [[CONTEXT_KERNEL, 2**63] + chain(plain, outermost)]
	c = with_library()
	c.words(GONE, [0], chain=[CONTEXT_USER, GONE, 1, 2])
	c.words(plain, [outermost], chain=[CONTEXT_USER, plain, 1, 2])
	unwind()
	assert list(chains("out.data")) == [[CONTEXT_USER, GONE, 1, 2], chain(plain, outermost)]
	EOF
'

test_expect_success 'other architectures, and copies without registers, pass untouched with a warning' '
	with_stacks <<-\EOF
	for c, message in ((with_library(Arch("armv7l", 1, 0xFFFF, 15, 13, 11)), "x86-64, i386 and arm64"),
	                   (with_library(mask=0x100), "lack the user")):
	    c.words(plain, [outermost])
	    for mode in "pipe", "file":
	        assert message in unwind(mode=mode)[1]
	        subprocess.run("inspect-capture same in.data out.data".split(), check=True)
	EOF
'

test_expect_success 'a capture without stack copies passes, with advice that --strict allows' '
	with_stacks <<-\EOF &&
	c.words(plain, [outermost])
	gives("whole", plain, outermost)
	EOF
	pd-unwind --strict -i out.data -o again.data 2>err && cmp out.data again.data &&
	grep "no stack copies.*--call-graph dwarf" err
'

test_expect_success 'a mapping that arrives a round late is used, and the rounds stay true' '
	with_stacks <<-\EOF
	c = Stacks()
	c.words(plain, [outermost])
	c.round()
	c.mmap(50, PID, LIBRARY_AT, 0x1000, "/rules.so", build_id=LIBRARY_ID)
	for _ in range(5):
	    c.words(plain, [outermost])
	    c.comm(c.now + 1, PID, "renamed")
	    c.now += 1
	    c.round()
	assert unwind()[0] == {"stacks": 6, "whole": 6}
	out = Capture.load("out.data")
	assert not out.round_violations() and len(out.of_kind(ROUND)) == 6
	EOF
'

test_expect_success 'a build id that is stated late, but before the samples, is used' '
	with_stacks <<-\EOF
	c = Stacks()
	c.mmap(2, PID, LIBRARY_AT, 0x1000, "/rules.so")
	for _ in range(6):
	    c.words(plain, [outermost])
	c.round(2)
	c.build_id_entry("/rules.so", LIBRARY_ID)
	c.records.append(c.pack("I", BUILD_ID) + c.features.pop(2)[4:])
	c.words(plain, [outermost])
	assert unwind()[0] == {"stacks": 7, "whole": 1, "binary_missing": 6}
	EOF
'

test_expect_success 'behind withheld rounds, samples wait in the spool' '
	with_stacks <<-\EOF &&
	c = Stacks()
	for _ in range(1000):
	    c.words(plain, [outermost] * 1024)
	c.mmap(50, PID, LIBRARY_AT, 0x1000, "/rules.so", build_id=LIBRARY_ID)
	assert unwind()[0] == {"stacks": 1000, "whole": 1000}
	EOF
	test_expect_code 4 env TMPDIR=/nonexistent pd-unwind -i in.data -o out.data
'

test_expect_success '--keep-unfinished keeps those samples whole, and a later run finishes them' '
	with_stacks <<-\EOF
	c.words(JIT, [0, JIT], fp=0x7000)
	c.words(plain, [outermost])
	unwind()
	at_once, unfinished = Capture.load("out.data"), c.records[-1]
	counts, _ = unwind("--keep-unfinished")
	assert (counts["whole"], counts["copies_kept"]) == (1, 1), counts
	c = Capture.load("out.data")
	assert c.records[-1] == unfinished and len(c.records[-2]) < 100
	assert unwind()[0] == {"stacks": 2, "whole": 2}
	assert Capture.load("out.data").records == at_once.records
	EOF
'

test_expect_success '--max-unfinished and --strict give 1, and the output is written' '
	with_stacks <<-\EOF
	c.words(plain, [outermost])
	c.words(GONE, [0])
	unwind("--search=bin", "--max-unfinished=50%")
	os.remove("out.data")
	assert "50.00%" in unwind("--search=bin", "--max-unfinished=49", status=1)[1]
	assert len(list(chains("out.data"))) == 2
	unwind("--search=bin", "--strict", status=1)
	EOF
'

test_expect_success 'a malformed sample gives 3, and the others are saved' '
	with_stacks <<-\EOF
	for _ in range(3):
	    c.words(plain, [outermost])
	c.records[-2] = c.records[-2][:-8] + c.pack("Q", 16)
	assert "stack_user overruns" in unwind(status=3)[1]
	assert list(chains("out.data.partial")) == [chain(plain, outermost)] * 2
	EOF
'

test_expect_success 'a sample that a later attr leaves without an event is kept as it is, with a warning' '
	with_stacks <<-\EOF
	c = with_library(fields=COPIES | IDENTIFIER)
	c.events[0].ids = [7]
	c.words(plain, [outermost])
	c.events[0].ids, odd = [1], c.records[-1]
	c.records.append(c.attr_record(c.event(IDENTIFIER | IP | TID | TIME | CPU, [2])))
	c.events.pop()
	c.words(plain, [outermost])
	counts, messages = unwind()
	assert counts["whole"] == counts["stacks"] == 1 and "1 sample fits none" in messages, (counts, messages)
	assert open("out.data", "rb").read().count(odd) == 1
	EOF
'

test_expect_success 'pd-dump gives the same frames and warnings before and after pd-unwind' '
	echo "every_rule().save(\"in.data\")" | with_stacks &&
	pd-unwind --search bin -i in.data -o out.data 2>unwind.err &&
	pd-dump --search bin --folded -i in.data >before 2>dump.err &&
	pd-dump --search bin --folded -i out.data >after &&
	grep "^app;outermost;saves_rbx;plain;plain " before &&
	test_cmp before after &&
	sed s/pd-unwind/pd-dump/ unwind.err >expected && test -s expected &&
	is "$(grep -cFf expected dump.err)" "$(wc -l <expected)" &&
	for capture in in out; do
		pd-dump --search bin --json --symbols --type SAMPLE -i $capture.data >json &&
		grep -o "\"frames\":.*" json >$capture.frames || return 1
	done &&
	test_cmp in.frames out.frames
'

test_done

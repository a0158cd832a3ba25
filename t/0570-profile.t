#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-profile: sums, weights, names and comparisons"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

with_profiles() {
	python3 -c 'import sys; from profiles import *; exec(sys.stdin.read())' "$@"
}

test_expect_success 'set up two hosts, with different rates, byte orders and forms' '
	mkdir -p fleet/deeper fleet/.copying && with_profiles <<-\EOF &&
	Run(host="one").add("main a b a", 3, 4000).add("main b", 1, 4000).save("fleet/one.data", "file")
	Run("cpu-clock:u", "two", ">").add("main a", 8, 1000).save("fleet/deeper/two")
	Run().add("hidden").save("fleet/.copying/out.data")
	EOF
	gzip fleet/deeper/two && echo notes | gzip >fleet/notes.gz
'

test_expect_success 'the table weighs by period, and counts a recursive function once' '
	pd-profile --strict fleet >out 2>err && test_must_be_empty err &&
	cat >expected <<-\EOF &&
	cpu-clock:u: 24.0 us in 12 samples from 2 captures

	   Self  Self%    Total  Total%  Binary  Function
	20.0 us  83.3%  20.0 us   83.3%  [bpf]   a
	4.00 us  16.7%  16.0 us   66.7%  [bpf]   b
	      0   0.0%  24.0 us  100.0%  [bpf]   main
	EOF
	test_cmp expected out
'

test_expect_success '--by gives root frames and members of rows; --weight samples counts' '
	is "$(pd-profile --folded --by dc,host --label dc=east --weight samples fleet | paste -s -d ,)" \
		"east;one;main;a;b;a 3,east;one;main;b 1,east;two;main;a 8" &&
	pd-profile --json --top=1 --by comm,pid <fleet/one.data >out &&
	is "$(report_value out "unit, total, [list(row.values()) for row in rows]" | tr -d "'\''")" \
		"(nanoseconds, 16000, [[a, [bpf], app, 4200000, 12000, 12000, 12000]])"
'

test_expect_success 'unlike events are never added, and what is left out is named' '
	with_profiles <<-\EOF &&
	Run("faults").add("f", 5, 1).save("faults.data")
	result = profile("faults.data", "fleet")
	assert result["total"] == 24000 and "--event: faults" in result["messages"], result
	assert "faults.data: it is left out" in result["messages"], result
	result = profile("--event", "faults", "faults.data", "fleet")
	assert (result["total"], result["unit"]) == (5, "count"), result
	EOF
	pd-profile --strict --folded --by event --report report faults.data fleet >out &&
	is "$(paste -s -d , out)" "cpu-clock;main;a 8000,cpu-clock;main;a;b;a 12000,cpu-clock;main;b 4000,faults;f 5" &&
	is "$(report_value report "[event[\"samples\"] for event in events]")" "[12, 5]" &&
	test_expect_code 2 pd-profile --by event faults.data fleet 2>err && grep "needs --folded" err &&
	test_expect_code 2 pd-profile --event cycles fleet 2>err && grep "no cycles; .* has cpu-clock" err &&
	test_expect_code 2 pd-profile --base faults.data fleet 2>err && grep "no event has samples on both" err
'

test_expect_success 'a damaged capture gives what it has; alone or in a comparison it gives 3' '
	mkdir damaged && : >damaged/empty.data && with_profiles <<-\EOF
	open("damaged/cut.data", "wb").write(Run().add("main a", 5).pipe_bytes()[:-8])
	result = profile("fleet", "damaged")
	assert result["total"] == 28000 and "cut.data: " in result["messages"], result
	assert "empty.data: offset 0x0: the input is empty" in result["messages"], result
	assert profile("damaged/cut.data", status=3)["total"] == 4000
	profile("--strict", "fleet", "damaged", status=1)
	profile("--base", "damaged/cut.data", "fleet", status=3)
	EOF
'

test_expect_success 'wrong usage gives 2, and no input is overwritten' '
	for arguments in "--folded --flame" "--json --pprof" --top=0 "--by moon" "--label self=1" "--label x" \
		"--fail-above 5" "--weight off-cpu --event x" "-o fleet/one.data" "--report fleet/one.data"; do
		test_expect_code 2 pd-profile $arguments fleet || return 1
	done &&
	mkdir none && test_expect_code 3 pd-profile none && test_expect_code 4 pd-profile fleet absent
'

test_expect_success 'hostile names stay text, and long ones fit the terminal' '
	with_profiles <<-\EOF &&
	Run().add(["a;b\n\x1b|`\"", "x" * 500 + "end"]).save("hostile.data")
	assert "a;b\\x0a\\x1b|`\"" in costs(profile("hostile.data"), "total")
	EOF
	pd-profile --folded hostile.data >out && grep -F "a\\x3bb\\x0a\\x1b" out &&
	pd-profile --markdown hostile.data >out && grep -F "\\x1b\\|\\x60" out &&
	COLUMNS=72 pd-profile hostile.data >out && is "$(wc -L <out)" 72 && grep "x\.\.x*end$" out
'

test_expect_success 'a function matches across JIT tiers and processes; unnamed code shows its binary' '
	with_profiles <<-\EOF &&
	for pid, names in (PID, ["JS:~f /a/app.js:1:2", "JS:*f /a/app.js:1:2"]), (PID + 1, ["JS:^f /b/app.js:7:2"]):
	    c, dump = Capture(), Dump(pid)
	    c.event()
	    c.mmap(1, pid, 0x1000, 0x1000, dump.path)
	    c.mmap(1, pid, 0x100000, 0x10000, "//anon", prot=7)
	    c.mmap(1, pid, 0x200000, 0x1000, f"/gone/{pid}/libfoo.so", build_id="ab" * 20)
	    for at, name in enumerate(names):
	        dump.load(2, 0x100000 + 64 * at, 64, name)
	        c.sample(3, pid, 0x100008 + 64 * at, [0x200010])
	    c.save(f"jit-{pid - PID}.data")
	EOF
	for n in 0 1; do
		mkdir -p jit/$n && pd-inject-jit --root / --jit-dir . --cache jit/$n/bundle <jit-$n.data >jit/$n/out.data || return 1
	done &&
	mv jit moved && is "$(pd-profile --folded moved)" "[libfoo.so];JS:f app.js 3000"
'

test_expect_success 'time off the CPU comes from SWITCH records or sched_switch, without preemption' '
	with_profiles <<-\EOF
	run = Run("context-switches")
	for stack, start, length, misc in ("main read", 100, 50, OUT), ("main spin", 200, 70, OUT | PREEMPTED), \
	        ("main sleep", 300, 400, OUT), ("main read", 800, 5, OUT):
	    run.add(stack, time=start - 1).switch(start, misc)
	    run.switch(start + length)
	run.save("switch.data")
	result = profile("--strict", "--weight", "off-cpu", "switch.data")
	assert costs(result) == {"sleep": 400, "read": 55} and result["unit"] == "nanoseconds", result

	run = Run("sched:sched_switch", fields=RAW)
	for stack, time, tid, state, following in ("read", 100, 7, 1, 8), ("spin", 130, 8, 0x100, 7), ("exit", 190, 7, 16, 8):
	    run.add(stack, time=time, tid=tid, raw=run.pack("32xQ16xi8x", state, following))
	run.save("sched.data")
	assert costs(profile("--strict", "--weight", "off-cpu", "sched.data")) == {"read": 30}
	assert "--switch-events" in profile("--strict", "--weight", "off-cpu", "fleet", status=1)["messages"]
	EOF
'

test_expect_success 'a comparison is of cost per run, in every output' '
	mkdir before after && with_profiles <<-\EOF &&
	for number in range(5):
	    Run().add("main slow", 500).add("main same", 1000).save(f"before/{number}.data")
	for number in range(3):
	    Run().add("main slow", 2000, 500).add("main same", 2000, 500).save(f"after/{number}.data")
	result = profile("--base", "before", "--fail-above", "10", "after", status=1)
	assert [(row["function"], row["base_self"], row["self"], row["regressed"]) for row in result["rows"]] == \
	    [("slow", 500000, 1000000, True), ("main", 0, 0, False), ("same", 1000000, 1000000, False)], result
	assert "slow in [bpf] has grown by 100.0%, from 500 us to 1.00 ms;" in result["messages"], result
	profile("--base", "before", "--fail-above", "150", "after")
	profile("--base", "after", "--fail-above", "10", "before")
	EOF
	is "$(pd-profile --folded --base before after | xargs)" "main;same 1000000 1000000 main;slow 500000 1000000" &&
	pd-profile --flame --base before after >out && grep -A 2 "<title>slow" out | grep "+100.0%.*#f46054"
'

test_expect_success 'growth within the spread of the runs, or of a few samples, is not a regression' '
	mkdir calm wild && with_profiles <<-\EOF
	for number, count in enumerate([1000, 3000, 1200, 2500, 1100]):
	    Run().add("f", count).save(f"calm/{number}.data")
	    Run().add("f", count + 500).save(f"wild/{number}.data")
	messages = profile("--base", "calm", "--fail-above", "10", "wild")["messages"]
	assert "too few" in messages and "runs differ too much" in messages and "-F" not in messages, messages
	Run().add("f", 3520).save("twice.data")
	messages = profile("--base", "calm", "--fail-above", "10", "twice.data")["messages"]
	assert "too few" in messages and "f has grown from 1.76 ms to 3.52 ms, but" in messages, messages
	Run().add("f", 6).save("six.data")
	Run().add("f", 11).save("eleven.data")
	messages = profile("--base", "six.data", "--fail-above", "10", "eleven.data")["messages"]
	assert "too few samples" in messages and "higher -F" in messages, messages
	EOF
'

test_expect_success 'light functions that come in bursts do not hide the growth of a steady one' '
	mkdir quick slow && with_profiles <<-\EOF
	for side, hot, warm in ("quick", 3000, 300), ("slow", 4000, 450):
	    for number, burst in enumerate([2, 40, 5, 1, 25]):
	        run = Run().add("hot", hot + 10 * number).add("warm", warm + number)
	        for interrupt in range(9):
	            run.add(f"interrupt{interrupt}", burst)
	        run.save(f"{side}/{number}.data")
	result = profile("--base", "quick", "--fail-above", "10", "slow", status=1)
	assert set(costs(result, "regressed")) == {"hot", "warm"}, result
	EOF
'

test_expect_success 'anonymous functions that an edit has renumbered are matched by cost' '
	with_profiles <<-\EOF
	def save(side, counts):
	    os.makedirs(side, exist_ok=True)
	    for number in range(5):
	        run = Run().add("other", 2000)
	        for index, count in enumerate(counts):
	            run.add(f"main.func{index + 8}", count and count + number)
	        run.save(f"{side}/{number}.data")

	save("numbered", (3000, 900, 20, 0))
	for counts, grown, is_renumbered in (((0, 3000, 900, 20), set(), True), ((0, 3000, 1400, 20), {10}, True),
	                                     ((900, 3000, 0, 0), {9}, False), ((900, 3000, 0, 20), {9}, True)):
	    save("edited", counts)
	    result = profile("--base", "numbered", "--fail-above", "10", "edited", status=int(bool(grown)))
	    assert set(costs(result, "regressed")) == {f"main.func{number}" for number in grown}, result
	    assert ("main.func: an edit seems to have renumbered" in result["messages"]) == is_renumbered, result
	    assert grown or costs(result, "base_self") == costs(result), result
	EOF
'

test_expect_success 'several private functions may move into one inlined name, or out of it' '
	mkdir apart together && with_profiles <<-\EOF
	for number in range(5):
	    Run().add("a::run", 1000).add("b::run", 2000).add("run", 500).add("c::stop", 1000).save(f"apart/{number}.data")
	    Run().add("run", 3500).add("stop", 10).save(f"together/{number}.data")
	for base, current, grown in ("apart", "together", "stop"), ("together", "apart", "c::stop"):
	    result = profile("--base", base, "--fail-above", "10", current, status=1)
	    assert set(costs(result, "regressed")) == {grown} and costs(result, "base_self")["run"] == 3500000, result
	EOF
'

cat >two-builds.c <<'EOF'
#include <time.h>
static volatile unsigned sink;
static inline __attribute__((always_inline)) void checksum(void)
{
	for (int i = 0; i < 1000000; i++)
		sink += i;
}
int main(void)
{
	while (clock() < CLOCKS_PER_SEC / DIVISOR)
		checksum();
}
EOF

test_expect_success 'a small growth in a single run may be a stall, and in five runs it is not' '
	mkdir steady stalled && with_profiles <<-\EOF
	for side, light in ("steady", 20), ("stalled", 150):
	    for number in range(5):
	        Run().add("heavy", 10000).add("light", light).save(f"{side}/{number}.data")
	messages = profile("--base", "steady", "--fail-above", "10", "stalled/0.data")["messages"]
	assert "light has grown from 20.0 us to 150 us, but that may be noise" in messages, messages
	profile("--base", "steady", "--fail-above", "10", "stalled", status=1)
	EOF
'

test_expect_success RECORD 'in real recordings of two builds, a slower inlined function is named' '
	for build in old:100 new:5; do
		cc -O2 -g -Wl,--build-id -DDIVISOR=${build#*:} -o ${build%:*} two-builds.c &&
		perf record -q --no-bpf-event -e cpu-clock:u -c 250000 -o ${build%:*}.data ./${build%:*} || return 1
	done &&
	test_expect_code 1 pd-profile --base old.data --fail-above 10 new.data 2>err &&
	grep "checksum in new has grown by" err &&
	pd-profile --lines --folded new.data >out && grep "^main (two-builds.c:11);checksum (two-builds.c:[56]) " out &&
	pd-profile --json --by build_id --top=1 new.data >out && grep "$(build_id_of new)" out
'

test_expect_success 'a sample counts at its own ip, wherever its call chain starts' '
	with_profiles <<-\EOF &&
	run, kernel, user = Run(), 2**64 - 128, 2**64 - 512
	run.mmap(2, PID, 0x1000, 0x1000, "/nowhere/exact")
	run.mmap(2, PID, 0x2000, 0x1000, "/nowhere/late")
	run.mmap(2, PID, 0x3000, 0x1000, "/nowhere/caller")
	exact, late, entry = (run.address(name) for name in ("exact", "late", "entry"))
	for period, misc, ip, chain in ((1, 1, exact, [kernel, late, entry, user, 0x3008]),
	                                (2, 1, exact, [user, 0x2008, 0x3008]),
	                                (4, 2, 0x1008, [user, 0x2008, 0x3008]),
	                                (8, 2, 0x1008, [kernel, late, entry, user, 0x2008, 0x3008])):
	    run.add(SAMPLE, run.pack(f"QiiQQQ{len(chain)}Q", ip, PID, PID, 10, period, len(chain), *chain), misc)
	run.save("skid.data")
	EOF
	is "$(pd-profile -q --folded skid.data | paste -s -d ,)" \
		"[caller];[exact] 12,[caller];[late];exact 2,[caller];entry;exact 1"
'

test_expect_success 'a kernel that another mapping splits keeps its names' '
	mkdir -p root/proc &&
	printf "ffffffff81000%s\n" "000 T _text" "010 T first" "310 T second" "400 T _etext" >root/proc/kallsyms &&
	with_profiles <<-\EOF &&
	run, start = Run(), 0xffffffff81000000
	run.mmap(0, -1, start, 0x1000, "[kernel.kallsyms]_text", pgoff=start, misc=1)
	run.side_band(KSYMBOL, run.pack("QIHH", start + 0x200, 0x100, 1, 0) + text("between"), 2, PID)
	run.addresses = {"first": start + 0x10, "second": start + 0x310}
	run.add("first").add("second", 2).save("split.data")
	EOF
	is "$(pd-profile --folded --weight samples --root root split.data | paste -s -d ,)" "first 1,second 2"
'

test_expect_success 'pd-dump --folded counts many distinct stacks, and sorts them by their bytes' '
	with_profiles <<-\EOF &&
	rng, run, counts = random.Random(1), Run(), collections.Counter()
	for _ in range(5000):
	    stack = rng.choices(["f", "f 1", "f(", "f<", "ff", "~", "eight_by", "eight_bytes"], k=rng.randint(1, 6))
	    run.add(stack)
	    counts[";".join(["app", *stack])] += 1
	run.save("many.data")
	open("expected", "w").writelines(sorted(f"{stack} {count}\n" for stack, count in counts.items()))
	EOF
	pd-dump --folded -i many.data >out && test_cmp expected out
'

test_done

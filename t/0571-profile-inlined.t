#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="a helper that is inlined everywhere hides no function's growth"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

command -v jq >/dev/null && test_set_prereq JQ

# The code never runs. Each use of mix() takes 256 bytes, so that a sample's place is known.
cat >app.c <<'EOF'
#define INLINE static inline __attribute__((always_inline))
MIX void mix(void) { __asm__ volatile(".skip 256"); }
INLINE void checksum(void) { mix(); }
INLINE void compress(void) { mix(); }
void (*also_a_symbol)(void) = mix;
void parse(void) { mix(); }
void serve(void) { compress(); checksum(); __asm__ volatile(".skip 256"); }
EOF

cat >runs.py <<'EOF'
from profiles import *

PLACES = {"parse": ("parse", 128), "compress": ("serve", 128), "checksum": ("serve", 384),
          "serve": ("serve", 640), "mix": ("mix", 128)}


def save_runs(directory, binary, runs=5, host="one", **counts):
    """The samples have no callers, as in a program without frame pointers."""
    symbols = dict(line.split()[2::-2] for line in subprocess.getoutput(f"nm --defined-only {binary}").splitlines())
    build_id = re.search("Build ID: (.*)", subprocess.getoutput(f"readelf -n {binary}"))[1]
    os.makedirs(directory, exist_ok=True)
    for number in range(runs):
        run = Run(host=host)
        run.mmap(2, PID, 2**32, 2**20, os.path.abspath(binary), build_id=build_id)
        for place, count in counts.items():
            symbol, offset = PLACES[place]
            ip = 2**32 + int(symbols[symbol], 16) + offset
            run.add(SAMPLE, run.pack("QiiQQQ", ip, PID, PID, 10, 1000, 0), 2)
            run.records[-1] *= count + number
        run.save(f"{directory}/{host}-{number}.data")
EOF

with_runs() {
	python3 -c 'import sys; from runs import *; exec(sys.stdin.read())'
}

test_expect_success 'set up' '
	mkdir calls &&
	cc -O1 -g -shared -fPIC -Wl,--build-id -DMIX=INLINE -o app app.c &&
	cc -O1 -g -shared -fPIC -Wl,--build-id -DMIX="static __attribute__((noinline))" -o calls/app app.c &&
	cp calls/app old-name && with_runs <<-\EOF
	save_runs("base", "app", parse=9000, compress=8000, checksum=1000, serve=100)
	save_runs("slower", "app", parse=9000, compress=8000, checksum=1500, serve=100)
	EOF
'

test_expect_success 'a row has its cost with the code that was inlined into it' '
	with_runs <<-\EOF &&
	result = profile("--strict", "--weight", "samples", "base/one-0.data")
	assert costs(result) == {"mix": 18000, "serve": 100}, result
	assert costs(result, "with_inlined") == \
	    {"mix": 18000, "parse": 9000, "compress": 8000, "checksum": 1000, "serve": 9100}, result
	EOF
	pd-profile base >out && tail -n 1 out | grep "Most of the cost is in inlined functions; --no-inline" &&
	pd-profile --no-inline base >out && ! grep inlined out
'

test_expect_success 'the gate names a function whose growth is all in a shared helper' '
	with_runs <<-\EOF &&
	result = profile("--base", "base", "--fail-above", "10", "slower", status=1)
	assert set(costs(result, "regressed")) == {"checksum"}, result
	assert costs(result, "base_with_inlined")["checksum"] == 1002000, result
	assert "checksum in app, with the code inlined into it, has grown by 49.9%, from 1.00 ms to 1.50 ms" in \
	    result["messages"], result
	profile("--strict", "--base", "base", "--fail-above", "60", "slower")
	EOF
	pd-profile --top=1 --base base slower >out &&
	grep -E "^1.00 ms +1.50 ms +\+49.9% +1.50 ms +slower with inlined +app +checksum$" out
'

test_expect_success 'a build that merely inlines a helper, or stops inlining it, is no slower' '
	with_runs <<-\EOF
	for binary in "calls/app", "old-name":
	    save_runs("called", binary, mix=18000)
	    save_runs("inlined", "app", parse=9000, compress=8000, checksum=1000)
	    profile("--strict", "--base", "called", "--fail-above", "10", "inlined")
	    profile("--strict", "--base", "inlined", "--fail-above", "10", "called")
	EOF
'

test_expect_success 'a few calls of the helper do not excuse its growth where it is inlined' '
	with_runs <<-\EOF
	for side, checksum in ("few-calls", 1000), ("few-calls-slower", 1500):
	    save_runs(side, "app", parse=9000, checksum=checksum, mix=20)
	result = profile("--base", "few-calls", "--fail-above", "10", "few-calls-slower", status=1)
	assert "checksum" in costs(result, "regressed"), result
	EOF
'

test_expect_success JQ 'such a function makes its host the odd one' '
	with_runs <<-\EOF &&
	for number in range(9):
	    save_runs("fleet", "app", 1, f"web{number}", parse=900, compress=800 + number, checksum=400 if number == 4 else 100)
	EOF
	"$top/examples/pd-fleet-rank" fleet >ranked 2>err && test_must_be_empty err &&
	sed -n 2p ranked | grep "web4  checksum (app), with inlined code$"
'

test_done

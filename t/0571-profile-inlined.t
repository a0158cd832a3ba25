#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="a helper that is inlined everywhere hides no function's growth"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

command -v jq >/dev/null && test_set_prereq JQ
command -v g++ >/dev/null && test_set_prereq GXX

# The code never runs. Each use of CODE takes 256 bytes, so that a sample's place is known.
cat >app.c <<'EOF'
#define CODE __asm__ volatile(".skip 256")
#define INLINE static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))
HELPER void mix(void) { CODE; }
HELPER void pad(void) { CODE; mix(); }
INLINE void checksum(void) { mix(); }
INLINE void compress(void) { mix(); }
void (*also_a_symbol)(void) = mix;
void parse(void) { mix(); }
void serve(void) { compress(); checksum(); CODE; }
void reply(void) { pad(); }
EOF

cat >private.cc <<'EOF'
namespace lib { static HELPER void mix() { __asm__ volatile(".skip 256"); } }
extern "C" void parse() { lib::mix(); }
EOF

cat >runs.py <<'EOF'
from profiles import *

PLACES = {"parse": ("parse", 128), "compress": ("serve", 128), "checksum": ("serve", 384),
          "serve": ("serve", 640), "mix": ("mix", 128), "pad": ("pad", 128), "pad_in_reply": ("reply", 128),
          "mix_in_reply": ("reply", 384), "private": ("_ZN3libL3mixEv", 128)}


def regressed(base, current, *options):
    result = profile("--base", base, "--fail-above", "10", *options, current, status=None)
    assert result["status"] == bool(costs(result, "regressed")), result
    return set(costs(result, "regressed"))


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
	cc -O1 -g -shared -fPIC -Wl,--build-id -DHELPER=INLINE -o app app.c &&
	cc -O1 -g -shared -fPIC -Wl,--build-id -DHELPER=CALLED -o calls/app app.c &&
	cp calls/app old-name && cp app renamed && with_runs <<-\EOF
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
	pd-profile --top=1 --base base slower >out && ! grep -e --no-inline out &&
	grep -E "^1.00 ms +1.50 ms +\+49.9% +1.50 ms +slower with inlined +app +checksum$" out
'

test_expect_success 'a build that merely inlines its helpers, or stops inlining them, is no slower' '
	with_runs <<-\EOF
	for binary in "calls/app", "old-name":
	    save_runs("called", binary, mix=18000)
	    save_runs("inlined", "app", parse=9000, compress=8000, checksum=1000)
	    assert not regressed("called", "inlined") and not regressed("inlined", "called")
	    save_runs("called", binary, pad=4000, mix=3000)
	    save_runs("inlined", "app", pad_in_reply=4000, mix_in_reply=3000)
	    assert not regressed("called", "inlined") and not regressed("inlined", "called")
	EOF
'

test_expect_success 'growth is excused by what the symbol of the helper has lost, and by noise' '
	with_runs <<-\EOF
	for base_binary in "app", "renamed":
	    save_runs("some-calls", base_binary, parse=30000, checksum=1000, mix=400)
	    for calls, checksum, expected in (400, 1500, {"checksum"}), (0, 1580, set()), (0, 1900, {"checksum"}):
	        save_runs("changed", "app", parse=30000, checksum=checksum, mix=calls)
	        assert regressed("some-calls", "changed") - {"serve"} == expected, (base_binary, calls, checksum)
	EOF
'

test_expect_success 'what a helper has lost on one host excuses nothing on another' '
	with_runs <<-\EOF
	save_runs("hosts", "app", host="one", parse=30000, checksum=1000)
	save_runs("hosts", "app", host="two", parse=20000, mix=10000)
	save_runs("hosts-later", "app", host="one", parse=30000, checksum=1500)
	save_runs("hosts-later", "app", host="two", parse=30000)
	assert regressed("hosts", "hosts-later", "--by", "host") == {"checksum", "serve"}
	EOF
'

test_expect_success GXX 'a private C++ function is the same one once it is inlined' '
	g++ -O1 -g -shared -fPIC -Wl,--build-id -DHELPER="__attribute__((noinline))" -o calls/private private.cc &&
	g++ -O1 -g -shared -fPIC -Wl,--build-id -DHELPER="inline __attribute__((always_inline))" -o private private.cc &&
	with_runs <<-\EOF
	save_runs("called", "calls/private", private=5000)
	save_runs("inlined", "private", parse=5000)
	assert not regressed("called", "inlined") and not regressed("inlined", "called")
	save_runs("inlined", "private", parse=7000)
	assert regressed("called", "inlined") in ({"mix"}, {"lib::mix"})
	EOF
'

test_expect_success 'a comparison by line warns if a function has lines in some runs only' '
	cc -O1 -shared -fPIC -Wl,--build-id -DHELPER=INLINE -o calls/plain app.c &&
	cp app plain && with_runs <<-\EOF
	save_runs("lines", "plain", serve=1000)
	save_runs("no-lines", "calls/plain", serve=1000)
	assert "only some samples of serve have lines" in profile("--lines", "--base", "lines", "no-lines")["messages"]
	profile("--strict", "--lines", "--base", "lines", "lines")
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

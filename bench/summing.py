#!/usr/bin/env python3
"""Times pd-profile and pd-dump --folded beside perf script, and checks the memory and the regression gate."""

import json
import sys
from pathlib import Path

from measure import PERFS, Contender, Verdicts, output_of, race, remove, require, run_parts
from ratios import APP, record, record_node, stats

TOP = Path(__file__).resolve().parent.parent
sys.path.append(str(TOP / "t" / "lib"))
import profiles  # type: ignore[import]

RECORD = "perf record -q --no-bpf-event -N -e cpu-clock -k mono -g -m 8M -o -"
NR_CAPTURES = 300
MAX_MEMORY_GROWTH = 1.25

# perf takes minutes over all the captures, so it reads one in this many.
PERF_STEP = 30

SERVICE = """
import json, re, sys, time
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
while time.process_time() < float(sys.argv[1]):
    table = json.loads(json.dumps({str(i): [i] * 3 for i in range(2000)}))
    sorted(table, key=lambda key: re.sub("1", "x", key))
    fibonacci(18)
"""


def cut_into_pieces(capture: str) -> None:
    """Keeps the first NR_CAPTURES, as an always-on recording of a service would give them."""
    counts = stats(capture)
    seconds = (counts["last_time"] - counts["first_time"]) / 1e9 / (NR_CAPTURES + 5)
    output_of(f"mkdir out && pd-inject-jit -i {capture} | pd-buildid --root / | pd-split --every {seconds:.6f} out/")
    pieces = sorted(Path("out").iterdir())
    require(len(pieces) >= NR_CAPTURES, "there are too few pieces")
    Path("pieces").mkdir()
    for number, piece in enumerate(pieces[:NR_CAPTURES]):
        piece.rename(f"pieces/{number}.data")
    remove("out")


def set_up() -> None:
    """A capture of either service has about 1,000 samples, as ten seconds at 99 Hz would give."""
    Path("service.py").write_text(SERVICE)
    Path("fleet").mkdir(exist_ok=True)
    if not Path("large").exists():
        record_node("raw", 2_000_000)
        output_of("pd-inject-jit -i raw | pd-buildid --root / -o large")
        remove("raw", "jit-*.dump")
    if not Path("brief").exists():
        output_of(f"{RECORD} -F 1000 -- node -e 'while (process.cpuUsage().user < 150e3) JSON.parse(\"[1, 2]\")'"
                  " | pd-buildid -q --root / -o brief")
    if not Path("paths").exists():
        output_of(f"cc -O1 -fno-omit-frame-pointer {TOP}/bench/random-paths.c -o random-paths")
        record("raw", 50_000, "-g -- ./random-paths SECONDS")
        output_of("pd-buildid -q -i raw -o paths")
        remove("raw")
    if not Path("pieces").exists():
        record("raw", 1000 * NR_CAPTURES, f"-g -- node --perf-prof {APP} SECONDS")
        cut_into_pieces("raw")
        remove("raw", "jit-*.dump")
    for number in range(NR_CAPTURES):
        if not Path(f"fleet/{number}.data").exists():
            output_of(f"{RECORD} -F 20000 -- /usr/bin/python3 service.py 0.05 | pd-buildid -q -o fleet/{number}.data")


def count_samples(captures: str) -> int:
    return int(json.loads(output_of(f"pd-profile -q --json --top=1 --weight samples {captures}"))["total"])


def speed(runs: int) -> bool:
    """The floor is what it takes to read the captures, and to read the binaries that they have once."""
    table = Verdicts("Work", "Ours, s", "Floor, s", "Each perf's `script`, s", "Times as fast (goal)")
    some = "{%d..%d..%d}.data" % (PERF_STEP // 2, NR_CAPTURES - 1, PERF_STEP)
    for title, captures, one, for_perf, scale, goal in (
            ("one capture of Node.js", "large", "brief", "large", 1, 20),
            (f"{NR_CAPTURES} captures of Node.js", "pieces/*", "brief", f"pieces/{some}", PERF_STEP, 300),
            # perf reads CPython's few symbols so quickly that the floor itself is only 200 to 350 times as fast.
            (f"{NR_CAPTURES} captures of CPython", "fleet/*", "fleet/0.data", f"fleet/{some}", PERF_STEP, 0)):
        ours = Contender(f"pd-profile -q --folded {captures} > out")
        floor = Contender(f"cat {captures} > /dev/null; pd-profile -q --folded {one} > out")
        perfs = [Contender(f"for c in {for_perf}; do {perf} script -i $c > out 2> /dev/null; done", is_slow=True)
                 for perf in PERFS]
        race([*perfs, floor, ours], runs)
        require(";" in Path("out").read_text(), "there are no stacks")
        speedup = scale * min(perf.median for perf in perfs) / ours.median
        table.row(f"`pd-profile --folded`, {title}; {count_samples(captures):,} samples", f"{ours.median:.3f}",
                  f"{floor.median:.3f}", ", ".join(f"{scale * perf.median:.1f}" for perf in perfs),
                  f"{speedup:.0f} ({goal or 'none'})", holds=speedup >= goal)
    return table.all_hold


def folding(runs: int) -> bool:
    """Times pd-dump where sorting lines or reading symbols is most of the work, beside a command that does only that."""
    table = Verdicts("`pd-dump --folded` on", "Ours, s", "Plain command, s", "Each perf's `script`, s",
                     "Times as fast (goal)")
    output_of("pd-dump -q --folded -i paths | shuf > out.shuffled")
    for title, capture, home, part, goal in (
            ("random call paths", "paths", ".", "LC_ALL=C sort --parallel=1 out.shuffled", 10),
            ("a moment of Node.js", "brief", ".", "", 10),
            ("... with an empty cache", "brief", "empty", "cat /proc/kallsyms", 5)):
        ours = Contender(f"HOME=$PWD/{home} pd-dump -q --folded -i {capture} > out")
        alone = Contender(f"{part} > out")
        perfs = [Contender(f"HOME=$PWD/{home} {perf} script -F comm,ip,sym -i {capture} > out 2> /dev/null", is_slow=True)
                 for perf in PERFS]
        race([*perfs, alone, ours], 9 * runs)
        samples = count_samples(capture)
        require(sum(int(line.split()[-1]) for line in open("out")) == samples, "samples are missing")
        speedup = min(perf.median for perf in perfs) / ours.median
        table.row(f"{title}; {samples:,} samples", f"{ours.median:.3f}", f"{alone.median:.3f}" if part else "",
                  ", ".join(f"{perf.median:.2f}" for perf in perfs), f"{speedup:.1f} ({goal})", holds=speedup >= goal)
    return table.all_hold


def memory(runs: int) -> bool:
    table = Verdicts("`pd-profile` on", "Peak MiB", f"With ten times the captures (at most {MAX_MEMORY_GROWTH} times)")
    for title, captures in ("two large captures", "large large "), (f"{NR_CAPTURES} captures", "fleet "):
        few, many = (int(output_of(f"command time -f %M pd-profile -q {captures * count} 2>&1 > out")) / 1024
                     for count in (1, 10))
        table.row(title, f"{few:.1f}", f"{many:.1f}", holds=many <= MAX_MEMORY_GROWTH * few)
    return table.all_hold


def gate(runs: int) -> bool:
    table = Verdicts("Samples a run", "Noise of a run", "... and of a function", "False alarms (under 2%)",
                     "Found (over 95%)")
    trials = 1000
    for samples, shared, own in (10000, 0.03, 0.03), (4000, 0.02, 0.02), (20000, 0.05, 0.02):
        false_alarms, found = profiles.gate_counts(trials, samples=samples, shared=shared, own=own)
        table.row(f"{samples:,}", f"{shared:.0%}", f"{own:.0%}", f"{false_alarms / trials:.1%}", f"{found / trials:.1%}",
                  holds=false_alarms < 0.02 * trials and found > 0.95 * trials)
    remove("base", "same", "grown")
    return table.all_hold


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, set_up, (speed, folding, memory, gate), runs=3))

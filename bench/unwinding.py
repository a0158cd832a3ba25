#!/usr/bin/env python3
"""Times pd-unwind beside perf inject, samply and cat, and checks its memory and its live losses."""

import array
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Optional

from measure import PERFS, Contender, Verdicts, output_of, race, require, run_parts

TOP = Path(__file__).resolve().parent.parent
sys.path.append(str(TOP / "t" / "lib"))
import stacks  # type: ignore[import]

RECORD = "perf record -q --no-bpf-event -N -e cpu-clock -F 4000 --call-graph dwarf"
INJECT_GOAL, SAMPLY_GOAL, CAT_GOAL, SIZE_GOAL = 8, 3, 8, 20
MAX_MIB = 32

PYTHON = """
import json, re, time
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
while time.process_time() < 5:
    table = json.loads(json.dumps({str(i): [i] * 3 for i in range(2000)}))
    sorted(table, key=lambda key: re.sub("1", "x", key))
    fibonacci(18)
"""

# Each has a title, perf record's arguments, and whether the goals for time apply.
WORKLOADS = {
    "hard": ("`t/programs/hard-stacks.c`", "-- ./hard-stacks 600000", True),
    "python": ("CPython", "-- /usr/bin/python3 work.py", True),
    "cc1plus": ("cc1plus", "-- c++ -O1 -S work.cc -o /dev/null", True),
    "spooled": ("CPython with `-m 16M`, whose rounds need the spool", "-m 16M -- /usr/bin/python3 work.py", False),
}


def set_up() -> None:
    output_of(f"cc -O2 -pthread {TOP}/t/programs/hard-stacks.c -o hard-stacks")
    Path("work.py").write_text(PYTHON)
    Path("work.cc").write_text("#include <regex>\n"
                               "int main(int, char **v) { return std::regex_match(v[1], std::regex(v[2])); }\n")
    for name, (_, arguments, _) in WORKLOADS.items():
        if not Path(name).exists():
            output_of(f"{RECORD} -o - {arguments} | pd-buildid -o {name}")


def converter() -> Optional[str]:
    """Returns a perf that has inject --convert-callchain."""
    return next((perf for perf in PERFS if "convert-callchain" in output_of(f"{perf} inject -h 2>&1 || true")), None)


def speed(runs: int) -> bool:
    table = Verdicts("Work", "Ours, s", f"Times as fast as `inject` ({INJECT_GOAL})", f"... as samply ({SAMPLY_GOAL})",
                     f"Times `cat` (at most {CAT_GOAL})", f"Times smaller ({SIZE_GOAL})", "Whole stacks")
    perf, samply = converter(), shutil.which(os.environ.get("PD_SAMPLY", "samply"))
    for name, (title, _, has_goals) in WORKLOADS.items():
        ours = Contender(f"pd-unwind -q --report report -i {name} > out")
        cat = Contender(f"cat {name} > /dev/null")
        inject = Contender(f"{perf} inject --convert-callchain -i {name} -o out > /dev/null 2>&1", is_slow=True)
        importer = Contender(f"{samply} import --save-only -o out.json {name} > /dev/null 2>&1", ["out.json"], True)
        race([*([inject] if perf else []), *([importer] if samply else []), cat, ours], runs)

        report = json.loads(Path("report").read_text())
        samples, counts = report["output"]["samples"], report["counts"]
        require(samples == report["input"]["samples"] and counts["whole"] > 0.8 * samples, "stacks are unfinished")
        rivals = [(rival.median / ours.median if rival.seconds else None, goal)
                  for rival, goal in ((inject, INJECT_GOAL), (importer, SAMPLY_GOAL))]
        cost, shrinkage = ours.median / cat.median, Path(name).stat().st_size / Path("out").stat().st_size
        is_fast = cost <= CAT_GOAL and all(ratio >= goal for ratio, goal in rivals if ratio)
        table.row(f"{title}; {samples:,} samples", f"{ours.median:.3f}",
                  *(f"{ratio:.1f}" if ratio else "not installed" for ratio, _ in rivals), f"{cost:.1f}",
                  f"{shrinkage:.0f}", f"{counts['whole'] / counts['stacks']:.1%}",
                  holds=shrinkage >= SIZE_GOAL and (is_fast or not has_goals))
    return table.all_hold


def peak_mib(megabytes: int) -> float:
    """Feeds made-up samples with 8 KB copies, in rounds of 1 MB."""
    c, count = stacks.with_library(), 128
    tool = subprocess.Popen("command time -f %M -o peak pd-unwind --search bin --max-unfinished 0 > /dev/null",
                            shell=True, stdin=subprocess.PIPE)
    assert tool.stdin
    tool.stdin.write(c.pipe_bytes())
    c.records.clear()
    c.words(stacks.inside("plain"), [stacks.inside("plain")] * 30 + [stacks.inside("outermost")] * 994)
    words, stride = array.array("Q", c.records[0] * count), len(c.records[0]) // 8
    for start in range(1000, 1000 + megabytes * 10**6 // (8 * stride), count):
        words[3::stride] = array.array("Q", range(start, start + count))
        tool.stdin.write(words.tobytes() + c.record(stacks.ROUND))
    tool.stdin.close()
    require(not tool.wait(), "stacks are unfinished")
    return int(Path("peak").read_text()) / 1024


def memory(runs: int) -> bool:
    table = Verdicts("Tool", f"Peak MiB at 300 MB (at most {MAX_MIB})", "At 3 GB")
    Path("bin").mkdir(exist_ok=True)
    Path("bin/rules.so").write_bytes(stacks.library()[0])
    peaks = [peak_mib(megabytes) for megabytes in (300, 3000)]
    table.row("`pd-unwind`", *(f"{peak:.1f}" for peak in peaks), holds=max(peaks) <= MAX_MIB)
    return table.all_hold


def live(runs: int) -> bool:
    """Records at 4,000 Hz with perf's default buffers, three times for each reader in turn."""
    table = Verdicts("Work", "Samples lost behind `cat`", "Behind `pd-unwind`")
    for name in "python", "cc1plus":
        lost = {"cat": 0, "pd-unwind -q": 0}
        for reader in [*lost] * 3:
            output_of(f"{RECORD} -o - {WORKLOADS[name][1]} | {reader} > out")
            counts = json.loads(output_of("pd-dump --json --stats -i out"))
            lost[reader] += counts["lost_records"]
        table.row(WORKLOADS[name][0], *map(str, lost.values()), holds=lost["pd-unwind -q"] <= lost["cat"])
    return table.all_hold


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, set_up, (speed, memory, live), runs=9))

#!/usr/bin/env python3
"""Times the tools beside perf and beside plain copies, on real recordings."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, Optional

from measure import (BASELINE_COLUMN, PERFS, Comparison, Contender, Verdicts, enter, output_of, parse_arguments, race,
                     remove, require)

APP = Path(__file__).resolve().parent.parent / "demo" / "app.js"
RECORD = "perf record -q -e cpu-clock -k mono -m 8M -o -"
# perf inject links the libraries into its cache, after which they must be vouched for.
PIPELINE = "pd-inject-jit | pd-buildid --root / > out"
COLD = ("out", "jitted-*.so", ".debug")


def stats(capture: str) -> Any:
    return json.loads(output_of(f"pd-dump --json --stats -i {capture}"))


def record(capture: str, samples: int, command: str) -> None:
    """Runs the command for longer each time, until there are enough. SECONDS stands for how long."""
    seconds = samples / 50_000
    while not Path(capture).exists() or (found := stats(capture)["samples"]) < samples:
        if Path(capture).exists():
            seconds *= 1.03 * samples / found
        output_of(f"{RECORD} -F 50000 {command.replace('SECONDS', str(seconds))} > {capture}")


def record_node(capture: str, samples: int) -> None:
    record(capture, samples, f"--call-graph fp,12 -- node --perf-prof {APP} SECONDS")


def record_toy(capture: str, arguments: str) -> None:
    if not Path(capture).exists():
        output_of(f"{RECORD} {arguments} > {capture}")


RECORDINGS: dict[str, Callable[[str], None]] = {
    "large": lambda name: record_node(name, 2_000_000),
    "dense": lambda name: record_toy(name, "-- toy-jit dense 20000 10"),
    "spread": lambda name: record_toy(name, "-F 500 -- toy-jit fresh 20000 1"),
    "small.pipe": lambda name: record_node(name, 74_000),
}


def need(*captures: str) -> None:
    for capture in captures:
        RECORDINGS[capture](capture)


def check_names(capture: str, least_in_jit: int) -> None:
    """perf must read every sample of "out", and name 99% of those in JIT code."""
    lines = output_of("perf script -i out -G -F ip,sym,dso").splitlines()
    in_jit = [line for line in lines if "jitted-" in line or "/tmp/perf-" in line]
    require(len(lines) == stats(capture)["samples"], "samples are missing")
    require(len(in_jit) >= least_in_jit, "too few samples are in JIT code")
    require(sum("[unknown]" in line for line in in_jit) <= len(in_jit) / 100, "JIT code is unnamed")


class Table(Verdicts):
    def __init__(self, runs: int, baseline: Optional[Path], with_perf: bool) -> None:
        columns = ["Ours, s", "Each perf, s", "Times as fast (goal)", "Times a copy (goal)"]
        if baseline:
            columns.append(BASELINE_COLUMN)
        super().__init__("Work", *(columns if with_perf else Comparison.COLUMNS))
        self.runs, self.baseline, self.with_perf = runs, baseline, with_perf

    def check(self, capture: str, least_in_jit: int) -> None:
        if self.with_perf:
            check_names(capture, least_in_jit)
        else:
            require(stats("out")["samples"] == stats(capture)["samples"], "samples are missing")

    def compare(self, work: str, ours: Contender, perfs: list[Contender], goal: float,
                copy: Optional[Contender] = None, copy_goal: float = 0, baseline_command: Optional[str] = None) -> None:
        beside = Comparison(ours, self.baseline, baseline_command) if self.baseline else None
        if beside and not self.with_perf:
            self.row(work, *beside.cells, holds=beside.holds)
            return
        race([*(perf for perf in perfs if not perf.seconds), *([copy] if copy else []), ours], self.runs)
        speedup = min(perf.median for perf in perfs) / ours.median
        cost = ours.median / copy.median if copy else 0
        self.row(work, f"{ours.median:.3f}", ", ".join(f"{perf.median:.2f}" for perf in perfs),
                 f"{speedup:.1f} ({goal or 'none'})", f"{cost:.2f} ({copy_goal or 'none'})" if copy else "",
                 *([beside.verdict] if beside else []),
                 holds=speedup >= goal and (not copy_goal or cost <= copy_goal) and (not beside or beside.holds))


def each_perf(command: str) -> list[Contender]:
    return [Contender(command.replace("PERF", perf), is_slow=True) for perf in PERFS]


def inject(capture: str) -> list[Contender]:
    return each_perf(f"cat {capture} | PERF inject -j -i - -o - | PERF inject -b -i - -o - > out")


def copying(table: Table) -> None:
    need("large")
    output_of("pd-cat large -o large.file")
    size = f"{Path('large').stat().st_size / 1e6:.0f} MB, {stats('large')['samples'] / 1e6:.2f} million samples"
    table.compare(f"`pd-cat`, file to file; {size}", Contender("pd-cat large.file > out"),
                  each_perf("PERF inject -i large.file -o out"), 8,
                  Contender("dd if=large.file of=out bs=256K status=none"), 1.3)
    output_of("cmp large.file out")
    remove("large.file")

    perfs = inject("large")
    output_of(f"cat large | {PIPELINE}")
    table.compare("the pipeline, on the same", Contender(f"cat large | {PIPELINE}"), perfs, 0)
    table.check("large", 1_000_000)
    table.compare("... with an empty cache", Contender(f"cat large | {PIPELINE}", COLD), perfs, 0)
    table.check("large", 1_000_000)


def many_functions(table: Table) -> None:
    need("dense", "spread")
    for name, work, goal in (("dense", "the pipeline, 20,000 JIT functions", 30),
                             ("spread", "... each with an MMAP2 and a COMM of its own", 0)):
        output_of(f"cat {name} | {PIPELINE}")
        table.compare(work,
                      Contender(f"cat {name} | {PIPELINE}", ("out", "jitted-*.so", ".debug/.jit")), inject(name), goal)
        table.check(name, 1000)
    if not table.with_perf:
        return

    # Both keep their images, under different names.
    output_of("mv out ours && perf inject -j -i - -o - < spread | pd-cat > theirs")
    if table.baseline:
        output_of(f"cat spread | {PIPELINE} && mv out baseline", table.baseline)
    report = "PERF report --stdio -i {} > out"
    for perf in PERFS:
        version = output_of(f"{perf} --version").split()[-1]
        table.compare(f"perf {version} `report` on that, against its time on `inject -j`'s",
                      Contender(report.replace("PERF", perf).format("ours"), ["out"]),
                      [Contender(report.replace("PERF", perf).format("theirs"), ["out"], is_slow=True)], 1,
                      baseline_command=report.replace("PERF", perf).format("baseline"))
        require("jitted-" in Path("out").read_text(), "the report has no JIT code")
    remove("jitted-*.so", "ours", "theirs", "baseline")


def attaching(table: Table) -> None:
    """Two seconds of a Node.js that has compiled 20,000 functions, and goes on calling 50."""
    if not table.with_perf:
        return
    remove("attached")
    with subprocess.Popen(["node", "--perf-prof", "--interpreted-frames-native-stack",
                           Path(__file__).with_name("attach.js"), "50"],
                          stdout=subprocess.PIPE) as node:
        try:
            require(bool(node.stdout and node.stdout.readline()), "Node.js did not start")
            output_of(f"{RECORD} -F 99 -g -p {node.pid} -- sleep 2 | tee attach | pd-inject-jit --cache attached > out")
        finally:
            node.kill()
    check_names("attach", 50)
    growth = Path("out").stat().st_size / Path("attach").stat().st_size
    cache = int(output_of("du -sk attached").split()[0])
    table.row(f"attached to 20,000 functions, the output is {growth:.2f} times the input (2), "
              f"and the cache takes {cache} KiB (512)", "", "", "", "", *([""] if table.baseline else []),
              holds=growth <= 2 and cache <= 512)
    remove("attach", "attached", f"jit-{node.pid}.dump")


def dumping(table: Table) -> None:
    need("small.pipe")
    output_of("cat small.pipe | pd-inject-jit | pd-buildid --root / > small")
    samples = stats("small")["samples"]
    table.compare(f"`pd-dump`, {samples:,} samples; `report -D`", Contender("pd-dump -i small > out"),
                  each_perf("PERF report -D -i small > out"), 25)
    require(int(output_of("grep -c PERF_RECORD_SAMPLE out")) == samples, "samples are missing")
    table.compare("`pd-dump --json`; `data convert --to-json`", Contender("pd-dump --json -i small > out"),
                  each_perf("PERF data convert --to-json out -i small > /dev/null 2>&1"), 10)
    require(sum(json.loads(line)["type"] == "SAMPLE" for line in open("out")) == samples, "samples are missing")
    table.compare("`pd-dump --folded`; `script -F comm,ip,sym`", Contender("pd-dump -q --folded -i small > out"),
                  each_perf("PERF script -F comm,ip,sym -i small > out"), 10)
    require(sum(int(line.split()[-1]) for line in open("out")) == samples, "samples are missing")
    require("fibonacci" in Path("out").read_text(), "JIT code is unnamed")


def live(table: Table) -> None:
    """At the highest rate at which cat loses nothing, and with perf's default buffers.

    A slow reader fills the buffers, which LOST records count. LOST_SAMPLES also count losses with no reader at all.
    """
    def losses(rate: int, reader: str) -> int:
        output_of(f"perf record -q -e cpu-clock -k mono -g -F {rate} -o - -- node --perf-prof {APP} 3 | {reader}")
        return int(stats("out")["lost_records"])

    if not table.with_perf:
        return
    rate = next(rate for rate in (50_000, 25_000, 10_000, 4000, 100)
                if not any(losses(rate, "cat > out") for _ in range(3)))
    remove(".debug")
    lost = sum(losses(rate, PIPELINE) for _ in range(3))
    table.row(f"the live pipeline at {rate:,} Hz, where `cat` loses nothing, loses {lost}", "", "", "", "",
              holds=not lost)


def main() -> int:
    parts = {part.__name__: part for part in (copying, many_functions, attaching, dumping, live)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="scratch space, where the recordings are kept")
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--only", choices=parts)
    args = parse_arguments(parser)

    enter(args.directory)
    if args.inputs_only:
        need(*RECORDINGS)
        return 0
    table = Table(args.runs, args.baseline, with_perf=not args.baseline_only)
    for part in [parts[args.only]] if args.only else parts.values():
        part(table)
    remove("out", "out.old")
    return 0 if table.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs shell commands in turn, and takes the CPU time of all their processes."""

import argparse
import dataclasses
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, Optional, Sequence

PERFS = [perf for perf in ("perf", os.environ.get("PD_NEWER_PERF")) if perf]
MAX_SLOWDOWN = 1.1
BASELINE_COLUMN = f"Times the baseline (at most {MAX_SLOWDOWN})"
MOST_PAIRS = 40
RISK = 0.02
ABOVE_FLOOR = 1.15


def build_directory(name: str) -> Path:
    if not Path(name, "bin", "pd-cat").exists():
        raise argparse.ArgumentTypeError(f"{name} has no bin/pd-cat")
    return Path(name).resolve()


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the options that both benchmarks have."""
    parser.add_argument("--baseline", type=build_directory, metavar="BUILD", help="compare with this build too")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--baseline-only", action="store_true", help="compare with nothing else")
    mode.add_argument("--inputs-only", action="store_true", help="make the inputs and keep them; time nothing")
    args = parser.parse_args()
    if args.baseline_only and not args.baseline:
        parser.error("--baseline-only needs --baseline")
    return args


def enter(directory: Path) -> None:
    """Makes it the working directory and the home, so that the build-id cache is there."""
    directory.mkdir(parents=True, exist_ok=True)
    os.chdir(directory)
    os.environ["HOME"] = os.getcwd()


def remove(*patterns: str) -> None:
    for path in (path for pattern in patterns for path in Path().glob(pattern)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def run_parts(description: str, set_up: Callable[[], None], parts: Sequence[Callable[[int], bool]], runs: int) -> int:
    """The main() of a benchmark that has no baseline. Each part takes the number of runs, and says if its goals hold."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("directory", type=Path, help="scratch space, where the recordings are kept")
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--only", choices=[part.__name__ for part in parts])
    args = parse_arguments(parser)

    if args.baseline_only:
        return 0
    enter(args.directory)
    set_up()
    if args.inputs_only:
        return 0
    verdicts = [part(args.runs) for part in parts if args.only in (None, part.__name__)]
    remove("out", "out.*")
    return 0 if all(verdicts) else 1


def environment(build: Optional[Path]) -> dict[str, str]:
    """It finds that build's tools first, or ours for None. A tool that the build lacks is ours."""
    return {**os.environ, "PATH": f"{build}/bin:{os.environ['PATH']}"} if build else dict(os.environ)


def output_of(command: str, build: Optional[Path] = None) -> str:
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], stdout=subprocess.PIPE, check=True,
                          text=True, env=environment(build)).stdout


def require(condition: object, failure: str) -> None:
    if not condition:
        sys.exit(f"the output is wrong: {failure}")


def cpu_seconds(command: str, build: Optional[Path]) -> float:
    shell = subprocess.Popen(["bash", "-o", "pipefail", "-c", command], env=environment(build))
    _, status, usage = os.wait4(shell.pid, 0)
    shell.returncode = status
    require(status == 0, f"{command} failed")
    return float(usage.ru_utime + usage.ru_stime)


@dataclasses.dataclass
class Contender:
    command: str
    leaves: Sequence[str] = ("out", "jitted-*.so")
    """What is removed before each run, untimed."""
    is_slow: bool = False
    """It gets a third of the runs."""
    build: Optional[Path] = None
    seconds: list[float] = dataclasses.field(default_factory=list)
    wall_seconds: list[float] = dataclasses.field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def wall_median(self) -> float:
        return statistics.median(self.wall_seconds)

    def run(self) -> None:
        remove(*self.leaves)
        start = time.monotonic()
        self.seconds.append(cpu_seconds(self.command, self.build))
        self.wall_seconds.append(time.monotonic() - start)


def race(contenders: Sequence[Contender], runs: int) -> None:
    """Interleaves them, as copy times drift. The last one's output stays, for checking."""
    for run in range(runs):
        for contender in contenders:
            if run % 3 == 0 or not contender.is_slow:
                contender.run()


def race_shuffled(contenders: Sequence[Contender], runs: int) -> None:
    """Changes the order each time, since what one command leaves for the kernel to do can slow the next."""
    rng = random.Random(1)
    for _ in range(runs - 1):
        race(rng.sample(contenders, len(contenders)), 1)
    race(contenders, 1)


def reachable(goal: float, floor: float) -> float:
    """Raises a limit on cost to just above the floor of the same run, if the floor leaves no room under it."""
    return round(max(goal, ABOVE_FLOOR * floor), 2)


class Comparison:
    """Times a command with our tools and with a baseline's, in pairs. Our output stays, for checking."""

    COLUMNS = "Ours, s", "Baseline, s", BASELINE_COLUMN

    def __init__(self, ours: Contender, baseline: Path, baseline_command: Optional[str] = None) -> None:
        self.ours = Contender(ours.command, ours.leaves)
        self.theirs = Contender(baseline_command or ours.command, ours.leaves, build=baseline)
        # The first runs fill the page cache, so they do not count.
        for contender in self.ours, self.theirs:
            contender.run()
            contender.seconds.clear()
        while len(self.ratios) < MOST_PAIRS and not self.is_settled:
            # Each goes first equally often, since a run can leave work for the next one.
            for contender in self.ours, self.theirs, self.theirs, self.ours:
                contender.run()

    @property
    def ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.ours.seconds, self.theirs.seconds)]

    @property
    def is_settled(self) -> bool:
        """A sign test: would the pairs rarely be this one-sided if the true ratio were at the limit?"""
        pairs, above = len(self.ratios), sum(ratio > MAX_SLOWDOWN for ratio in self.ratios)
        return sum(math.comb(pairs, count) for count in range(min(above, pairs - above) + 1)) < RISK * (1 << pairs)

    @property
    def holds(self) -> bool:
        return statistics.median(self.ratios) <= MAX_SLOWDOWN

    @property
    def verdict(self) -> str:
        doubt = "" if self.is_settled else ", unsettled"
        return f"{statistics.median(self.ratios):.3f} ({len(self.ratios)} pairs{doubt})"

    @property
    def cells(self) -> tuple[str, str, str]:
        return f"{self.ours.median:.3f}", f"{self.theirs.median:.3f}", self.verdict


class Verdicts:
    """Prints a Markdown table's rows, and remembers whether every goal held."""

    def __init__(self, *columns: str) -> None:
        self.all_hold = True
        print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)

    def row(self, *cells: str, holds: bool = True) -> None:
        self.all_hold &= holds
        print(f"| {' | '.join(cells)}{'' if holds else ' MISSED'} |", flush=True)

#!/usr/bin/env python3
"""Shows that time is in proportion to the input, and that memory is not, on made-up captures."""

import argparse
import array
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import IO, Any, Callable, Iterator

from measure import Comparison, Contender, Verdicts, enter, output_of, parse_arguments, race, remove, require

sys.path.append(str(Path(__file__).resolve().parent.parent / "t" / "lib"))
import perfdata as pd  # type: ignore[import]
import short_processes  # type: ignore[import]

SMALL, LARGE = 1, 10
ALLOWED_GROWTH = 15
MAX_MIB = 32
PID = 4_200_000
GUEST = f"--guest-data guest,{PID},0ns --vcpu {PID}:0={PID}"
STREAMERS = ["pd-cat", "pd-inject-jit", "pd-buildid", "pd-dump --json --symbols", "pd-dump --folded"]
EVERY_TOOL = [*STREAMERS, "pd-cat --comm job", "pd-cat --sort", "pd-dump --no-hex", "pd-unwind", "pd-profile",
              "pd-redact", f"pd-guest-merge {GUEST}"]
LAYOUT = pd.IDENTIFIER | pd.IP | pd.TID | pd.TIME | pd.CPU | pd.PERIOD


def begin(layout: int = LAYOUT | pd.CALLCHAIN) -> Any:
    c = pd.Capture()
    c.event(layout, [1])
    c.string_feature(3, "elsewhere")
    c.mmap(0, PID, 0x10000, 0x100000, "/app", build_id="aa" * 20)
    return c


def fill(c: Any, count: int, add: Callable[[int, int], object], name: str = "in") -> None:
    """Calls add(i, time) with rounds between."""
    for i in range(count):
        add(i, 1000 + 10 * i)
        if i % 500 == 499:
            c.round()
    c.save(name)


def forks(count: int) -> None:
    """All stay alive, and each changes the 50 mappings that it inherits."""
    c = begin()
    for i in range(50):
        c.mmap(0, PID, (i + 2) << 24, 0x1000, f"/lib/{i}.so", build_id=f"{i + 1:040x}")
    fill(c, count, lambda i, time: (c.fork(time, PID + 1 + i, PID),
                                    c.mmap(time + 1, PID + 1 + i, 1 << 40, 0x1000, "//anon", inode=(0, 0, 0)),
                                    c.sample(time + 2, PID + 1 + i, 0x10000, [2 << 24])))


def mappings(count: int, step: int) -> None:
    """Above a hundred others, as a process has its program and heap below its libraries."""
    c = begin()
    for i in range(100):
        c.mmap(0, PID, (i + 2) << 24, 0x1000, "/app", build_id="aa" * 20)
    fill(c, count, lambda i, time: (c.mmap(time, PID, (1 << 40) + step * i, 0x1000, f"/lib/{i % 1000}.so",
                                           build_id=f"{i % 1000 + 1:040x}"),
                                    c.sample(time + 1, PID, (1 << 40) + step * i)))


def events(count: int) -> None:
    """With 64 ids each."""
    c = begin()
    more = [c.event(LAYOUT, range(64 * i + 2, 64 * i + 66), config=i + 100) for i in range(count)]
    fill(c, 10 * count, lambda i, time: c.sample(time, PID, 0x10000, event=more[i % count]))


def functions(count: int, step: int) -> None:
    c = begin()
    dump = pd.Dump(PID, time=1)
    c.mmap(1, PID, 0x1000, 0x1000, dump.path)
    fill(c, count, lambda i, time: (dump.load(time, (1 << 32) + step * i, 32, f"function_{i}"),
                                    c.sample(time + 1, PID, (1 << 32) + step * i)))


def growing_area(count: int) -> None:
    """The kernel reports the whole area after each step, and old functions go on running."""
    c = begin()
    dump = pd.Dump(PID, time=1)
    c.mmap(1, PID, 0x1000, 0x1000, dump.path)

    def grow(i: int, time: int) -> None:
        low, high = (1 << 40) - 0x1000 * (i + 1), (1 << 40) + 0x1000 * i
        c.mmap(time, PID, low, high + 0x1000 - low, "//anon", inode=(0, 0, 0))
        for address in low, high:
            dump.load(time + 1, address, 32, f"function_{address:x}")
        for address in low, high, (1 << 40) + 0x1000 * (i // 2):
            c.sample(time + 2, PID, address)

    fill(c, count, grow)


def inputs(count: int) -> None:
    for number in range(count):
        c = begin()
        fill(c, 500, lambda i, time: c.sample(time, PID, 0x10000 + number), f"in.{number}")


def user_stacks(count: int) -> None:
    c = begin(LAYOUT | pd.STACK_USER)
    stack = c.pack("Q", 8192) + bytes(8192) + c.pack("Q", 8192)
    fill(c, count, lambda i, time: c.add(
        pd.SAMPLE, c.fixed(c.events[0], pd.HEAD, time, PID, PID, 0x10000) + stack, 2))


def samples(count: int, name: str = "in") -> None:
    c = begin()
    fill(c, count, lambda i, time: c.sample(time, PID, 0x10000 + i % 4096, [0x20000, 0x30000]), name)


def compressed(count: int) -> None:
    samples(count, "plain")
    output_of("pd-cat -z plain > in && rm plain")


def guest(count: int) -> None:
    samples(count)
    samples(count, "guest")


def each(commands: list[str]) -> list[str]:
    return [f"{command} -i in" for command in commands]


CASES: list[tuple[str, int, Callable[[int], None], list[str]]] = [
    ("forks", 10_000, forks, each([*STREAMERS, "pd-cat --comm app"])),
    ("mappings in one process, rising", 100_000, lambda count: mappings(count, 0x1000), each(STREAMERS)),
    ("mappings in one process, falling", 100_000, lambda count: mappings(count, -0x1000), each(STREAMERS)),
    ("events, 64 ids each", 1000, events, [*each(STREAMERS), "pd-cat in in"]),
    ("JIT functions", 20_000, lambda count: functions(count, 64), each(["pd-inject-jit"])),
    ("JIT functions at one address", 20_000, lambda count: functions(count, 0), each(["pd-inject-jit"])),
    ("steps of a code area that grows at both ends", 2000, growing_area, each(["pd-inject-jit"])),
    ("merge inputs", 100, inputs, ["pd-cat in.*"]),
    ("DWARF-stack samples", 4000, user_stacks, each(STREAMERS)),
    ("compressed samples", 100_000, compressed, each(STREAMERS)),
    ("samples in a host and in its guest", 100_000, guest, each([f"pd-guest-merge {GUEST}"])),
]


def make_in(directory: str, make: Callable[[int], None], count: int) -> None:
    """The file "kept" marks an input that --inputs-only has finished."""
    if not Path(directory, "kept").exists():
        remove(directory)
        os.mkdir(directory)
        os.chdir(directory)
        make(count)
        os.chdir("..")


def prepared(only: str, *factors: int) -> Iterator[tuple[str, int, list[str], list[str]]]:
    """Yields each case's name, count and commands, and a directory with its input at each size."""
    for name, count, make, commands in (case for case in CASES if only in case[0]):
        directories = [re.sub(r"\W+", "-", f"{factor * count} {name}") for factor in factors]
        for directory, factor in zip(directories, factors):
            make_in(directory, make, factor * count)
        yield name, count, commands, directories
        remove(*(directory for directory in directories if not Path(directory, "kept").exists()))


def keep_inputs(only: str) -> None:
    for *_, directories in prepared(only, SMALL, LARGE):
        for directory in directories:
            Path(directory, "kept").touch()


def contender(command: str, directory: str) -> Contender:
    return Contender(f"cd {directory} && {command} -q --report report > /dev/null", [".debug"])


def check_report(command: str, directory: str) -> None:
    report = json.loads(Path(directory, "report").read_text())
    require(report["input"]["samples"] and report["counts"].get("jit_samples_unnamed", 0) == 0, command)


def short_name(command: str) -> str:
    return f"`{' '.join(command.split(' -i in')[0].split()[:2])}`"


def time_both_sizes(command: str, directories: list[str], runs: int) -> tuple[float, float]:
    small, large = (contender(command, directory) for directory in directories)
    race([small, large], runs)
    for directory in directories:
        check_report(command, directory)
    return small.median, large.median


def growth(runs: int, only: str) -> bool:
    table = Verdicts("Input", "Tool whose time grows most", "Seconds", "At ten times the size",
                     f"Ratio (at most {ALLOWED_GROWTH})")
    for name, count, commands, directories in prepared(only, SMALL, LARGE):
        times = {command: time_both_sizes(command, directories, runs) for command in commands}
        ratio, small, large, command = max((large / small, small, large, command)
                                           for command, (small, large) in times.items())
        table.row(f"{count:,} {name}", short_name(command), f"{small:.3f}", f"{large:.3f}", f"{ratio:.1f}",
                  holds=ratio <= ALLOWED_GROWTH)
    return table.all_hold


def beside(baseline: Path, only: str) -> bool:
    table = Verdicts("Input", "Tool", *Comparison.COLUMNS)
    for name, count, commands, (directory,) in prepared(only, LARGE):
        for command in commands:
            comparison = Comparison(contender(command, directory), baseline)
            check_report(command, directory)
            table.row(f"{LARGE * count:,} {name}", short_name(command), *comparison.cells, holds=comparison.holds)
    return table.all_hold


def pour(out: IO[bytes], megabytes: int) -> int:
    """Writes a JIT's samples, with ever later times. Returns how many."""
    c = begin()
    c.mmap(1, PID, 0x1000, 0x1000, os.path.abspath(f"jit-{PID}.dump"))
    out.write(c.pipe_bytes())
    c.records.clear()
    count = 4096
    for i in range(count):
        c.sample(0, PID, (1 << 32) + i % 64, [0x10000 + 64 * (i % 16 + depth) for depth in range(10)])
    words, stride = array.array("Q", b"".join(c.records)), len(c.records[0]) // 8
    starts = range(1000, 1000 + megabytes * 10**6 // (8 * stride), count)
    for start in starts:
        words[4::stride] = array.array("Q", range(start, start + count))
        out.write(words.tobytes() + c.record(pd.ROUND))
    return count * len(starts)


def peak_mib(command: str, megabytes: int) -> float:
    tool = subprocess.Popen(f"command time -f %M -o peak {command} -q --report report > /dev/null", shell=True,
                            stdin=subprocess.PIPE)
    assert tool.stdin
    count = pour(tool.stdin, megabytes)
    tool.stdin.close()
    require(not tool.wait() and json.loads(Path("report").read_text())["input"]["samples"] >= count, command)
    return int(Path("peak").read_text()) / 1024


def memory() -> bool:
    table = Verdicts("Tool", f"Peak MiB at 300 MB (at most {MAX_MIB})", "At 3 GB")
    pd.Dump(PID, time=1).load(2, 1 << 32, 64, "function")
    samples(100_000, "guest")
    for command in [*STREAMERS, "pd-dump", f"pd-guest-merge {GUEST}"]:
        peaks = [peak_mib(command, megabytes) for megabytes in (300, 3000)]
        table.row(f"`{command.split(' --guest')[0]}`", *(f"{peak:.1f}" for peak in peaks), holds=max(peaks) <= MAX_MIB)
    return table.all_hold


def processes_come_and_go(runs: int) -> bool:
    """Time and memory must follow the processes that are alive, which are two."""
    count = 50_000
    table = Verdicts("Tool", f"Seconds for {count:,} short processes", f"For {LARGE * count:,}",
                     f"Ratio (at most {ALLOWED_GROWTH})", f"Peak MiB (at most {MAX_MIB})")

    def make(processes: int) -> None:
        short_processes.write("in", processes)
        short_processes.write("other", 1000, first_pid=1000)
        samples(1000, "guest")

    directories = [f"{factor * count}-short-processes" for factor in (SMALL, LARGE)]
    for directory, factor in zip(directories, (SMALL, LARGE)):
        make_in(directory, make, factor * count)
    for command in [*each(EVERY_TOOL), "pd-cat in other"]:
        small, large = time_both_sizes(f"command time -f %M -o peak {command}", directories, runs)
        peak = int(Path(directories[-1], "peak").read_text()) / 1024
        table.row(f"`{command.split(' -i in')[0].split(' --guest')[0]}`", f"{small:.3f}", f"{large:.3f}",
                  f"{large / small:.1f}", f"{peak:.1f}", holds=large <= ALLOWED_GROWTH * small and peak <= MAX_MIB)
    remove(*directories)
    return table.all_hold


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="scratch space")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="a word of one input's name, or 'memory' or 'processes'")
    args = parse_arguments(parser)

    enter(args.directory)
    if args.inputs_only:
        keep_inputs(args.only)
        return 0
    verdicts = [beside(args.baseline, args.only)] if args.baseline else []
    if not args.baseline_only:
        verdicts += [growth(args.runs, args.only), args.only not in "memory" or memory(),
                     args.only not in "processes" or processes_come_and_go(args.runs)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Shows that time is in proportion to the input, and that memory is not, on made-up captures."""

import argparse
import array
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import IO, Any, Callable

from measure import Contender, Verdicts, enter, output_of, race, remove, require

sys.path.append(str(Path(__file__).resolve().parent.parent / "t" / "lib"))
import perfdata as pd  # type: ignore[import]

SIZES = {"small": 1, "large": 10}
ALLOWED_GROWTH = 15
MAX_MIB = 32
PID = 4_200_000
GUEST = f"--guest-data guest,{PID},0ns --vcpu {PID}:0={PID}"
STREAMERS = ["pd-cat", "pd-inject-jit", "pd-buildid", "pd-dump --json --symbols", "pd-dump --folded"]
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
    ("merge inputs", 100, inputs, ["pd-cat in.*"]),
    ("DWARF-stack samples", 4000, user_stacks, each(STREAMERS)),
    ("compressed samples", 100_000, compressed, each(STREAMERS)),
    ("samples in a host and in its guest", 100_000, guest, each([f"pd-guest-merge {GUEST}"])),
]


def make_in(directory: str, make: Callable[[int], None], count: int) -> None:
    os.mkdir(directory)
    os.chdir(directory)
    make(count)
    os.chdir("..")


def time_both_sizes(command: str, runs: int) -> tuple[float, float]:
    small, large = (Contender(f"cd {size} && {command} -q --report report > /dev/null", [".debug"]) for size in SIZES)
    race([small, large], runs)
    for size in SIZES:
        report = json.loads(Path(size, "report").read_text())
        require(report["input"]["samples"] and report["counts"].get("jit_samples_unnamed", 0) == 0, command)
    return small.median, large.median


def growth(runs: int, only: str) -> bool:
    table = Verdicts("Input", "Tool whose time grows most", "Seconds", "At ten times the size",
                     f"Ratio (at most {ALLOWED_GROWTH})")
    for name, count, make, commands in (case for case in CASES if only in case[0]):
        remove(*SIZES)
        for size, factor in SIZES.items():
            make_in(size, make, factor * count)
        times = {command: time_both_sizes(command, runs) for command in commands}
        ratio, small, large, command = max((large / small, small, large, command)
                                           for command, (small, large) in times.items())
        tool = " ".join(command.split(" -i in")[0].split()[:2])
        table.row(f"{count:,} {name}", f"`{tool}`", f"{small:.3f}", f"{large:.3f}", f"{ratio:.1f}",
                  holds=ratio <= ALLOWED_GROWTH)
    remove(*SIZES)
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="scratch space")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="a word of one input's name, or 'memory'")
    args = parser.parse_args()

    enter(args.directory)
    holds = growth(args.runs, args.only)
    return 0 if (args.only not in "memory" or memory()) and holds else 1


if __name__ == "__main__":
    sys.exit(main())

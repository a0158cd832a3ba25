#!/usr/bin/env python3
"""Measures pd-split: its CPU time beside cat's, a made-up week, and what a live recording loses."""

import collections
import contextlib
import glob
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from measure import Contender, Verdicts, output_of, race, reachable, remove, require, run_parts

TOP = Path(__file__).resolve().parent.parent
RECORD = "perf record -q --no-bpf-event -e cpu-clock -g -o -"
NODE = f"node --perf-prof '{TOP}/demo/app.js'"
MIB = 1 << 20
MOST_MIB, MOST_FILES, MOST_SPOOL_MIB, MOST_TIMES_CAT = 32, 64, 16, 2
FILTERS = "pd-inject-jit -q | pd-buildid -q"
SPLIT = "pd-split -q --report split.json --every 3600"
WEEKS = {
    "the filters, then `pd-split`": f"{FILTERS} | {SPLIT} out/",
    "`pd-split --filter`": f"{SPLIT} --filter '{FILTERS} >$FILE' out/",
}


def python(code: str) -> None:
    subprocess.run([sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": f"{TOP}/t/lib"}, check=True)


def samples_and_losses(pattern: str) -> list[int]:
    stats = [json.loads(output_of(f"pd-dump --stats --json -i {path}")) for path in glob.glob(pattern)]
    return [sum(piece[key] for piece in stats) for key in ("samples", "lost_records", "lost_samples")]


def make_dense() -> None:
    """Ten minutes of two CPUs at 2,000 Hz, with twelve frames a sample, in rounds of perf's usual size."""
    python("""from short_processes import *
c = Capture()
c.event(LAYOUT, [1])
c.mmap(0, SERVER, 0x10000, 0x100000, "/app", build_id="aa" * 20)
with open("dense", "wb") as out:
    out.write(c.pipe_bytes())
    c.records.clear()
    for cpu in 0, 1:
        for i in range(1024):
            c.sample(0, SERVER, 0x10000 + i, range(11), cpu=cpu)
    c.round()
    template, size = bytearray(b"".join(c.records)), len(c.records[0])
    for number in range(1120):
        times = memoryview(template).cast("Q")[4::size // 8]
        for i in range(2048):
            times[i] = 10**12 + (number * 1024 + i % 1024) * 524288
        out.write(template)""")


def set_up() -> None:
    if not Path("week").exists():
        make_dense()
        python("import short_processes; short_processes.write_week('week')")


class AfterEmptying(Contender):
    """Empties the earlier pieces and keeps them, since ext4 is slow to create files where many were just removed."""

    def run(self) -> None:
        for path in Path().glob("out.*/*"):
            if path.stat().st_size:
                os.truncate(path, 0)
        super().run()


def speed(runs: int) -> bool:
    """The floor follows the processes, and writes and syncs as many files and bytes as pd-split does."""
    table = Verdicts("Cutting", "Ours, s", "`cat`, s", "Times `cat` (goal)", "Floor")
    for work, feed, options in (("samples, every 60 s", "dense", "--every 60"),
                                ("samples, every second", "dense", "--every 1"),
                                ("the week, every hour", "week", "--every 3600")):
        copy = AfterEmptying(f"cat {feed} | cat >out")
        ours = AfterEmptying(f"cat {feed} | pd-split --report split.json {options} $(mktemp -d out.XXXXXX)/")
        copy.run()
        output_of(ours.command)
        size = Path(feed).stat().st_size
        sizes = [path.stat().st_size for path in Path().glob("out.*/*") if path.stat().st_size]
        share, padding = size // len(sizes) + 1, max(sum(sizes) - size, 0) // len(sizes)
        least = AfterEmptying(f"cat {feed} | cut-blindly $(mktemp -d out.XXXXXX)/ {share} {padding}")
        race([copy, least, ours], runs)
        report = json.loads(Path("split.json").read_text())
        require(report["output"]["samples"] == report["input"]["samples"], "samples are missing")
        ratio, floor = ours.median / copy.median, least.median / copy.median
        goal = reachable(MOST_TIMES_CAT, floor)
        table.row(work, f"{ours.median:.3f}", f"{copy.median:.3f}", f"{ratio:.2f} ({goal})", f"{floor:.2f}",
                  holds=ratio <= goal)
    return table.all_hold


def descendants(pid: int) -> list[int]:
    children = [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return children + [later for child in children for later in descendants(child)]


def watch(command: str) -> dict[str, list[float]]:
    """Polls each tool, and returns its peak MiB, open files, and MiB in unlinked files."""
    peaks: dict[str, list[float]] = collections.defaultdict(lambda: [0, 0, 0])
    shell = subprocess.Popen(["bash", "-o", "pipefail", "-c", command])
    while shell.poll() is None:
        # A process may end while it is being looked at.
        with contextlib.suppress(OSError, KeyError):
            for pid in descendants(shell.pid):
                status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
                files = [path.stat() for path in Path(f"/proc/{pid}/fd").iterdir()]
                now = (int(status["VmHWM"].split()[0]) / 1024, len(files),
                       sum(512 * file.st_blocks for file in files if not file.st_nlink) / MIB)
                name = status["Name"].strip()
                peaks[name] = [max(pair) for pair in zip(peaks[name], now)]
        time.sleep(0.02)
    require(shell.returncode == 0, f"{command} failed")
    return {name: peak for name, peak in sorted(peaks.items()) if name.startswith("pd-")}


def week(runs: int) -> bool:
    table = Verdicts("A week", "Tool", f"MiB (at most {MOST_MIB})", f"Open files ({MOST_FILES})",
                     f"Spool, MiB ({MOST_SPOOL_MIB})", "Last piece / first (1)")
    for name, command in WEEKS.items():
        remove("out")
        peaks = watch(f"mkdir out && cat week | {command}")
        sizes = [path.stat().st_size for path in sorted(Path("out").iterdir())]
        require(len(sizes) == 7 * 24 and len(peaks) == 3, "pieces or tools are missing")
        for tool, (memory, files, spool) in peaks.items():
            table.row(name, f"`{tool}`", f"{memory:.1f}", f"{files}", f"{spool:.1f}", f"{sizes[-1] / sizes[0]:.3f}",
                      holds=memory <= MOST_MIB and files <= MOST_FILES and spool <= MOST_SPOOL_MIB
                      and sizes[-1] <= sizes[0])
    return table.all_hold


def live(runs: int) -> bool:
    """A slow reader fills perf's buffers, which LOST records count."""
    readers = {"`cat`": "cat >out/whole", "`pd-split --every 1`": "pd-split --every 1 out/",
               "... with the filters as its command": f"pd-split --every 1 --filter '{FILTERS} >$FILE' out/"}
    totals = {name: [0, 0, 0] for name in readers}
    for _ in range(3):
        for name, reader in readers.items():
            remove("out", "isolate-*", "jit-*.dump")
            output_of(f"mkdir out && {RECORD} -F 10000 -- {NODE} 4 | {reader}")
            totals[name] = [a + b for a, b in zip(totals[name], samples_and_losses("out/*"))]
    table = Verdicts("Behind 10,000 Hz", "Samples", "Lost to a full buffer", "In LOST_SAMPLES")
    for name, (samples, lost, other) in totals.items():
        table.row(name, f"{samples}", f"{lost}", f"{other}", holds=lost <= totals["`cat`"][1])
    return table.all_hold


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, set_up, (speed, week, live), runs=9))

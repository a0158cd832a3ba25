#!/usr/bin/env python3
"""Measures pd-redact's CPU time beside cat's, and its memory, on the large recording of ratios.py."""

import sys
from pathlib import Path

from measure import Contender, Verdicts, output_of, race, require, run_parts
from ratios import need, stats

MOST_TIMES_CAT, MOST_MIB = 3, 32


def set_up() -> None:
    need("large")


def speed(runs: int) -> bool:
    output_of("pd-inject-jit -q -i large | pd-buildid -q --root / > out.named")
    table = Verdicts("Redacting", "MB", "Ours, s", "`cat`, s", "Times `cat` (goal)", "MiB (goal)")
    for work, capture, goal in (("the recording", "large", MOST_TIMES_CAT),
                                ("the same, with its JIT code named", "out.named", None)):
        copy = Contender(f"cat {capture} > out", ["out"])
        ours = Contender(f"command time -f %M -o out.peak pd-redact -q -i {capture} > out", ["out"])
        race([copy, ours], runs)
        require(stats("out")["samples"] == stats(capture)["samples"], "samples are missing")
        require(output_of("grep -c app.js out || true") == "0\n", "the command line is still there")
        ratio, peak = ours.median / copy.median, int(Path("out.peak").read_text()) / 1024
        table.row(work, f"{Path(capture).stat().st_size / 1e6:.0f}", f"{ours.median:.3f}", f"{copy.median:.3f}",
                  f"{ratio:.2f} ({goal or 'none'})", f"{peak:.1f} ({MOST_MIB})",
                  holds=(not goal or ratio <= goal) and peak <= MOST_MIB)
    return table.all_hold


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, set_up, [speed], runs=21))

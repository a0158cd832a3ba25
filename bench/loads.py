#!/usr/bin/env python3
"""Shows that pd-inject-jit's time is in proportion to the functions loaded at one address."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from pipeline import children_cpu, clean

SMALL, LARGE = 20_000, 200_000
ALLOWED_RATIO = 1.5 * LARGE / SMALL


def inject(loads: int) -> float:
    clean()
    before = children_cpu()
    subprocess.run(["pd-inject-jit", "--report", "jit.json", "-i", f"{loads}.data", "-o", "out.data"],
                   check=True)
    if json.loads(Path("jit.json").read_text())["counts"]["functions"] != loads:
        sys.exit("the output is wrong")
    return children_cpu() - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="scratch space")
    directory = parser.parse_args().directory
    directory.mkdir(parents=True, exist_ok=True)
    os.chdir(directory)
    os.environ["HOME"] = os.getcwd()

    for loads in SMALL, LARGE:
        subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-k", "mono", "-m", "8M", "-o",
                        f"{loads}.data", "--", "toy-jit", "reuse", str(loads), "0"], check=True)
    runs = [(inject(SMALL), inject(LARGE)) for _ in range(7)]
    small, large = (statistics.median(seconds) for seconds in zip(*runs))
    print(f"{SMALL:,} loads at one address: {small:.3f} s; {LARGE:,}: {large:.3f} s; "
          f"ratio {large / small:.1f} (at most {ALLOWED_RATIO:.0f})")
    return 0 if large / small <= ALLOWED_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Times the pipeline beside three cats on several real programs, with a warm cache and an empty one."""

import json
import shlex
import sys
from pathlib import Path

from measure import Contender, Verdicts, output_of, race_shuffled, remove, require, run_parts
from ratios import COLD, PIPELINE, RECORD, need, record, stats

BENCH = Path(__file__).resolve().parent
NR_SOURCES = 700
COLD_GOAL = 1

# Each source gives 31 functions with their own types and inlined calls.
SOURCE = """
template <int file, int n> struct Step {{
    long values[n + 1];
    long mix(long x) {{ for (int i = 0; i <= n; i++) x += values[i] = x * (file + i) >> 3; return x; }}
    __attribute__((noinline)) long run(long x) {{ return Step<file, n - 1>().run(mix(x)) ^ x; }}
}};
template <int file> struct Step<file, 0> {{ long run(long x) {{ return x + 1; }} }};
long part{number}(long x) {{ return Step<{number}, 30>().run(x); }}
"""
MAIN = """
#include <stdlib.h>
#include <time.h>
{declarations}
int main(int, char **argv) {{
    long x = 0;
    while (clock() < atof(argv[1]) * CLOCKS_PER_SEC) {{ {calls} }}
    return x == 1;
}}
"""
MAKEFILE = """
CXXFLAGS = -Og -g -fno-omit-frame-pointer
program: $(patsubst %.cc,%.o,$(wildcard *.cc))
\t$(CXX) -o $@ $^
"""


def record_build() -> None:
    """The build also makes the program for the next recording."""
    remove("sources")
    Path("sources").mkdir()
    numbers = range(NR_SOURCES)
    for number in numbers:
        Path(f"sources/{number}.cc").write_text(SOURCE.format(number=number))
    Path("sources/main.cc").write_text(MAIN.format(declarations="".join(f"long part{n}(long);\n" for n in numbers),
                                                   calls="".join(f"x = part{n}(x);" for n in numbers)))
    Path("sources/Makefile").write_text(MAKEFILE)
    output_of(f"{RECORD} -g -- env -u MAKEFLAGS make -s -j8 -C sources > building && mv building build")


def record_all() -> None:
    need("large")
    if not Path("build").exists():
        record_build()
    record("native", 300_000, "-g -- sources/program SECONDS")
    record("jvm", 300_000, "-g -- java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
                           f"-XX:+DumpPerfMapAtExit {BENCH}/Threads.java SECONDS")


def cached_binaries() -> str:
    """Returns the binaries and debug files that the pipeline copied for "out", other than its own JIT images."""
    listed = [line.split(maxsplit=1) for line in output_of("pd-buildid -q --root / --list -i out").splitlines()]
    paths = {"/proc/kallsyms" if path == "[kernel.kallsyms]" else path for _, path in listed}
    paths |= {f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug" for build_id, _ in listed}
    return shlex.join(path for path in paths if Path(path).is_file() and "/.jit/" not in path)


def check(capture: str) -> None:
    rows = json.loads(output_of("pd-profile -q --json --no-inline --weight samples out"))["rows"]
    samples = stats(capture)["samples"]
    require(sum(row["self"] for row in rows) == samples, "samples are missing")
    require(sum(row["self"] for row in rows if row["function"] == "[unknown]") <= samples / 20, "code is unnamed")


def compare(table: Verdicts, work: str, capture: str, goal: float, runs: int) -> None:
    pipeline, three_cats = f"cat {capture} | {PIPELINE} 2> warnings", f"cat {capture} | cat | cat > out"
    output_of(pipeline)
    copies = Contender(f"{three_cats} && mkdir copies && cp --parents {cached_binaries()} copies", ("out", "copies"))
    cats, cold, warm = Contender(three_cats), Contender(pipeline, COLD), Contender(pipeline)
    race_shuffled([copies, cats, cold, warm], runs)
    check(capture)
    cpu, cold_wall = warm.median / cats.median, cold.wall_median / copies.wall_median
    table.row(f"{work}; {Path(capture).stat().st_size / 1e6:.0f} MB", f"{warm.median:.3f}",
              f"{cpu:.2f} ({goal or 'none'})", f"{warm.wall_median / cats.wall_median:.2f}",
              f"{cold_wall:.2f} ({COLD_GOAL if goal else 'none'})",
              holds=not goal or (cpu <= goal and cold_wall <= COLD_GOAL))


def speed(runs: int) -> bool:
    table = Verdicts("The pipeline on", "CPU, s", "Times three `cat`s' CPU (goal)", "Times their wall time",
                     "Empty cache: times the wall time of the `cat`s and `cp` (goal)")
    for work, capture, goal in (("Node.js", "large", 1.25),
                                (f"a parallel build of {NR_SOURCES} C++ files", "build", 2),
                                ("the C++ program that it builds", "native", 0),
                                ("a JVM with 200 threads", "jvm", 0)):
        # The other captures are half as large at most, so their times scatter more.
        compare(table, work, capture, goal, runs if capture == "large" else 2 * runs)
    remove("out", "copies", "warnings")
    return table.all_hold


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, record_all, (speed,), runs=45))

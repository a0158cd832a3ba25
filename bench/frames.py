#!/usr/bin/env python3
"""Times pd-dump's inlined frames and lines against llvm-symbolizer's, on 10,000 addresses of each program."""

import argparse
import shutil
import sys
from pathlib import Path

from measure import Contender, Verdicts, enter, output_of, parse_arguments, race

TESTS = Path(__file__).resolve().parent.parent / "t"
ADDRESSES = 10000
LEAST_AGREEMENT = 0.995
BUILDS = {
    "C++": f"g++ -g -O2 -DLARGE -Wl,--build-id -o app '{TESTS}/programs/inlined.cc'",
    "Rust": f"rustc -g -O -C link-arg=-Wl,--build-id -o app '{TESTS}/programs/inlined.rs'",
    "Go": f"go build -ldflags='-B 0x0123456789abcdef' -o app '{TESTS}/programs/inlined.go'",
}


def measure(language: str, table: Verdicts) -> None:
    output_of(f"'{TESTS}/lib/judge-frames' prepare {language}/app {ADDRESSES}")
    ours = Contender("pd-dump --json --type SAMPLE --inline --srcline -i frames.data >ours", leaves=())
    theirs = Contender(f"llvm-symbolizer --obj={language}/app --no-demangle --output-style=JSON "
                       "<frames.addresses >theirs", leaves=())
    race([theirs, ours], 5)
    agreement = int(output_of(f"'{TESTS}/lib/judge-frames' compare ours theirs 2>differences").split()[0]) / ADDRESSES
    table.row(language, f"{agreement:.2%}", f"{ours.median:.3f}", f"{theirs.median:.3f}",
              holds=agreement >= LEAST_AGREEMENT and ours.median <= theirs.median)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    args = parse_arguments(parser)
    if args.baseline_only or args.inputs_only:
        return True
    table = Verdicts("Inlined frames", "Agreement (at least 99.5%)", "Ours, s", "llvm-symbolizer, s")
    for language, build in BUILDS.items():
        missing = [name for name in ("llvm-symbolizer", build.split()[0]) if not shutil.which(name)]
        if missing:
            table.row(language, f"skipped: no {missing[0]}", "", "")
            continue
        # The compilers run before HOME changes, since rustup keeps its toolchains there.
        (args.directory / language).mkdir(parents=True, exist_ok=True)
        output_of(f"cd '{args.directory / language}' && {build}")
    enter(args.directory)
    for language in BUILDS:
        if Path(language, "app").exists():
            measure(language, table)
    return table.all_hold


if __name__ == "__main__":
    sys.exit(not main())

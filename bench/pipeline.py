#!/usr/bin/env python3
"""Times pd-inject-jit | pd-buildid beside perf inject and cat, on one large capture."""

import argparse
import dataclasses
import json
import os
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

APP = Path(__file__).resolve().parent.parent / "demo" / "app.js"
CAPTURE = Path("capture.data")
GOAL_SPEEDUP = 5.0
GOAL_MIB = 32.0


@dataclasses.dataclass
class Contender:
    name: str
    stages: list[str]
    cpu_seconds: list[float] = dataclasses.field(default_factory=list)
    peak_mib: float = 0.0

    @property
    def median(self) -> float:
        return statistics.median(self.cpu_seconds)


def record(megabytes: int) -> None:
    """Records Node.js with call chains, for longer each time, until the capture is large enough."""
    print(f"Recording {megabytes} MB...", flush=True)
    seconds = 2.0
    while True:
        with CAPTURE.open("wb") as out:
            subprocess.run(["perf", "record", "-q", "-e", "cpu-clock", "-F", "50000", "-g", "-k", "mono",
                            "-o", "-", "--", "node", "--perf-prof", str(APP), str(seconds)],
                           stdout=out, check=True)
        shortfall = megabytes * 10**6 / CAPTURE.stat().st_size
        if shortfall <= 1:
            return
        seconds *= 1.05 * shortfall


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def clean() -> None:
    shutil.rmtree(".debug", ignore_errors=True)
    for path in [Path("out.data"), *Path().glob("jitted-*.so"), *Path().glob("peak.*")]:
        path.unlink(missing_ok=True)


def run_once(contender: Contender) -> None:
    """Runs cat CAPTURE | STAGE | STAGE > out.data, with an empty cache."""
    clean()
    stages = [f"command time -f %M -o peak.{i} {stage}" for i, stage in enumerate(contender.stages)]
    before = children_cpu()
    subprocess.run(["bash", "-o", "pipefail", "-c", f"cat {CAPTURE} | {' | '.join(stages)} > out.data"],
                   check=True)
    contender.cpu_seconds.append(children_cpu() - before)
    for peak in Path().glob("peak.*"):
        contender.peak_mib = max(contender.peak_mib, int(peak.read_text()) / 1024)


def check_output() -> None:
    """Lets perf count our output's samples, and those in JIT code that it can name."""
    expected = json.loads(Path("jit.json").read_text())["input"]["samples"]
    script = subprocess.Popen(["perf", "script", "-i", "out.data", "-G", "-F", "ip,sym,dso"],
                              stdout=subprocess.PIPE)
    assert script.stdout
    samples = in_jit = named = 0
    for line in script.stdout:
        samples += 1
        if b"/jitted-" in line or b"/tmp/perf-" in line:
            in_jit += 1
            named += b"[unknown]" not in line
    print(f"perf reads {samples:,} of {expected:,} samples, and names {named:,} of {in_jit:,} in JIT code")
    if script.wait() or samples != expected or not named or named < 0.99 * in_jit:
        sys.exit("the output is wrong")


def perf_contender(perf: str) -> Contender:
    version = subprocess.run([perf, "--version"], capture_output=True, text=True, check=True).stdout
    inject = f"{shlex.quote(perf)} inject -i - -o -"
    return Contender(f"perf {version.split()[-1]}: inject -j | inject -b", [f"{inject} -j", f"{inject} -b"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="scratch space")
    parser.add_argument("--megabytes", type=int, default=310)
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()

    newer_perf = os.environ.get("PD_NEWER_PERF")
    perfs = [perf_contender(perf) for perf in ("perf", newer_perf) if perf]
    ours = Contender("pd-inject-jit | pd-buildid", ["pd-inject-jit --strict --report jit.json", "pd-buildid"])
    cats = Contender("cat | cat", ["cat", "cat"])

    args.directory.mkdir(parents=True, exist_ok=True)
    os.chdir(args.directory)
    os.environ["HOME"] = os.getcwd()
    record(args.megabytes)
    print(f"{CAPTURE.stat().st_size / 10**6:.0f} MB; medians of {args.runs} interleaved runs", flush=True)
    for _ in range(args.runs):
        for contender in (*perfs, cats, ours):
            run_once(contender)
    check_output()
    clean()
    for path in [CAPTURE, *Path().glob("jit-*.dump")]:
        path.unlink()

    print(f"\n{'cat capture.data | ...':<40}{'CPU s':>8}{'x ours':>8}{'peak MiB':>10}")
    for contender in (*perfs, cats, ours):
        print(f"{contender.name:<40}{contender.median:>8.2f}{contender.median / ours.median:>8.2f}"
              f"{contender.peak_mib:>10.1f}")
    speedup = min(perf.median for perf in perfs) / ours.median
    print(f"\n{speedup:.1f} times the speed of perf (goal: {GOAL_SPEEDUP:.0f}), "
          f"{ours.median / cats.median:.2f} times the cost of the cats, "
          f"at most {ours.peak_mib:.1f} MiB a tool (goal: {GOAL_MIB:.0f})")
    return 0 if speedup >= GOAL_SPEEDUP and ours.peak_mib <= GOAL_MIB else 1


if __name__ == "__main__":
    sys.exit(main())

"""Made-up profiles, noisy runs for the regression gate, and perf report as a judge."""

import collections
import json
import math
import os
import random
import re
import subprocess

from perfdata import *

PID, KSYMBOL, SWITCH, OUT, PREEMPTED = 4200000, 17, 14, 0x2000, 0x4000


class Run(Capture):
    """A capture that needs no binaries: each function is a KSYMBOL of its own."""

    def __init__(self, event="cpu-clock", host="one", order="<", fields=0):
        super().__init__(order)
        self.event(IP | TID | TIME | PERIOD | CALLCHAIN | fields)
        self.name_events(event)
        self.string_feature(3, host)
        self.comm(1, PID, "app")
        self.addresses, self.now = {}, 10

    def address(self, name):
        if name not in self.addresses:
            self.addresses[name] = 0xFFFFFFFFC0000000 + 0x100 * len(self.addresses)
            body = self.pack("QIHH", self.addresses[name], 0x100, 1, 0) + text(name)
            self.side_band(KSYMBOL, body, 2, PID)
        return self.addresses[name] + 8

    def add(self, stack, *arguments, **named):
        """Takes a record as Capture does, or a stack (outermost first), a count and a period."""
        if isinstance(stack, int):
            return super().add(stack, *arguments, **named)
        return self.add_stack(stack, *arguments, **named)

    def add_stack(self, stack, count=1, period=1000, time=None, tid=None, raw=None):
        ips = [self.address(name) for name in reversed(stack.split() if isinstance(stack, str) else stack)]
        body = self.pack(f"QiiQQQQ{len(ips)}Q", ips[0], PID, tid or PID, time or self.now, period,
                         len(ips) + 1, 2**64 - 128, *ips)
        self.records.append(self.record(SAMPLE, body + (self.pack("I", len(raw)) + raw if raw else b""), 1) * count)
        self.now += 10**6
        return self

    def switch(self, time, misc=0, tid=None):
        self.side_band(SWITCH, b"", time, PID, tid, misc)


def profile(*arguments, status=0):
    result = subprocess.run(["pd-profile", "--json", *arguments], capture_output=True, text=True)
    assert status is None or result.returncode == status, result
    return dict(json.loads(result.stdout), status=result.returncode, messages=result.stderr)


def costs(result, key="self"):
    return {row["function"]: row[key] for row in result["rows"] if row[key]}


def save_noisy_runs(rng, directory, growth=1.0, samples=10000, shared=0.03, own=0.03, runs=5):
    """Of 61 functions, "target" has a tenth of the samples. A run's speed varies by `shared`, each
    function's by `own` besides, and one heavy function's by five times that."""
    tail = sum(1 / rank for rank in range(1, 61))
    shares = {"target": 0.1 * growth, **{f"f{rank}": 0.9 / rank / tail for rank in range(1, 61)}}
    os.makedirs(directory, exist_ok=True)
    for number in range(runs):
        run, speed = Run(), rng.lognormvariate(0, shared)
        for name, share in shares.items():
            mean = samples * share * speed * rng.lognormvariate(0, own * (5 if name == "f3" else 1))
            run.add([name], max(round(rng.gauss(mean, math.sqrt(mean))), 0))
        run.save(f"{directory}/{number}.data")


def gate_counts(trials, **noise):
    """Returns how often the gate fires on an unchanged pair, and names a growth of 30%."""
    rng, false_alarms, found = random.Random(1), 0, 0
    for _ in range(trials):
        for directory, growth in ("base", 1), ("same", 1), ("grown", 1.3):
            save_noisy_runs(rng, directory, growth, **noise)
        same, grown = (profile("--base", "base", "--fail-above", "10", side, status=None) for side in ("same", "grown"))
        assert {same["status"], grown["status"]} <= {0, 1}, (same, grown)
        false_alarms += same["status"]
        found += grown["status"] and "target" in costs(grown, "regressed")
    return false_alarms, found


def comparable(binary, function):
    """Unnamed code counts under None. So do PLT stubs and the vdso, which perf does not always name."""
    is_unnamed = binary == "[vdso]" or re.fullmatch(r"(0x)?[0-9a-f]{8,16}|\[.*|.*@plt", function)
    return "[jit]" if binary.startswith("[JIT]") else binary, None if is_unnamed else function


def by_perf_report(perf, capture, root):
    """Returns each event's periods by binary and function."""
    symbols = ["--symfs", root, "--kallsyms", f"{root}/proc/kallsyms"] if root else []
    report = subprocess.run([perf, "report", "-f", "-i", capture, "--stdio", "--no-children", "--no-inline", "-g", "none",
                             "--no-branch-stack", "--no-group", "--itrace=e", *symbols, "-F", "period,dso,sym",
                             "-t", "\t"], capture_output=True, errors="replace").stdout
    events = collections.defaultdict(collections.Counter)
    for part in report.split("# Samples: ")[1:]:
        # perf adds these modifiers to the names that it makes up.
        event = re.search("of events? '(.*?)(:HG?)?'", part)[1]
        for period, binary, name in re.findall(r"^ *(\d+) *\t *(.*?) *\t *(?:\[.\] )?(.*?) *$", part, re.M):
            events[event][comparable(binary, name)] += int(period)
    return events


def compare_with_report(perf, capture, root=None):
    """Requires the same self cost for every function. Returns those that have names."""
    named = set()
    for event, theirs in by_perf_report(perf, capture, root).items():
        ours = collections.Counter()
        for row in profile("--no-inline", "--event", event, *(["--root", root] if root else []), capture)["rows"]:
            ours[comparable(row["binary"], row["function"])] += row["self"]
        assert +ours == +theirs, f"{event}: only ours: {ours - theirs}; only perf's: {theirs - ours}"
        named.update(name for _, name in theirs if name)
    return named

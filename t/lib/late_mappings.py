"""Generates processes with large binaries and JIT code from a seed, and delivers their records by CPU."""

import json
import random
import re
import shutil
import sys

from perfdata import *

BASE, STEP, NR_STEPS = 0x400000, 0x20000, 24
FIRST_PID, NR_CPUS = 4_200_000, 3


class Host:
    """Makes records in order of time, and notes what each frame is in at that moment."""

    def __init__(self, rng, has_jit):
        self.rng, self.has_jit, self.time, self.serial = rng, has_jit, 10**9, 0
        self.c = Capture("<" if sys.byteorder == "little" else ">")
        self.c.event()
        self.c.string_feature(3, os.uname().nodename)
        self.spaces, self.dumps, self.hit, self.stacks = {}, {}, set(), {}
        self.execute(FIRST_PID)

    def cover(self, pid, first, count, name):
        self.spaces[pid].update(dict.fromkeys(range(first, first + count), name))

    def mmap(self, pid):
        count = self.rng.choice([1, 1, 3, 16])
        first = self.rng.randrange(NR_STEPS - count)
        if not any(name.startswith("jit") for name in self.spaces[pid].values()):
            self.c.mmap(self.time, pid, BASE + first * STEP, count * STEP, f"/gone/lib{self.serial}",
                        build_id=f"{self.serial + 1:040x}")
            self.cover(pid, first, count, f"/gone/lib{self.serial}")

    def execute(self, pid):
        if pid not in self.dumps:
            self.c.comm(self.time - 1, pid, "app", is_exec=True)
            self.spaces[pid] = {}
            self.mmap(pid)

    def fork(self, pid):
        if pid not in self.dumps and len(self.spaces) < 6:
            child = FIRST_PID + len(self.spaces)
            self.c.fork(self.time, child, pid)
            self.spaces[child] = dict(self.spaces[pid])

    def compile(self, pid):
        """The function may be in anonymous memory or, like V8's built-in ones, in a binary."""
        if not self.has_jit:
            return
        if pid not in self.dumps:
            self.dumps[pid] = Dump(pid, order=self.c.order)
            self.c.mmap(self.time - 2, pid, 0x7000000, 0x1000, self.dumps[pid].path)
            self.c.mmap(self.time - 1, pid, BASE + NR_STEPS * STEP, 4 * STEP, "//anon")
        step = self.rng.randrange(NR_STEPS - 4, NR_STEPS + 4)
        if step >= NR_STEPS or step in self.spaces[pid]:
            self.dumps[pid].load(self.time, BASE + step * STEP, 0x100, f"jit{self.serial}")
            self.cover(pid, step, 1, f"jit{self.serial}")

    def sample(self, pid):
        for _ in range(self.rng.randrange(1, 4)):
            self.time += 1
            steps = [self.rng.randrange(NR_STEPS + 4) for _ in range(self.rng.randrange(1, 4))]
            if pid in self.dumps:
                steps[-1] = self.rng.randrange(NR_STEPS - 4, NR_STEPS + 4)
            leaf, *callers = (BASE + step * STEP + 0x10 for step in steps)
            self.c.sample(self.time, pid, leaf, callers)
            names = [self.spaces[pid].get(step, "") for step in steps]
            self.hit.update(name for name in names if name.startswith("/"))
            self.stacks[self.time] = [name if name.startswith("jit") else None for name in names]

    def step(self):
        self.serial += 1
        self.time += self.rng.choice([10, 10**6])
        weights = {self.sample: 8, self.mmap: 6, self.fork: 2, self.execute: 2, self.compile: 4 * (self.serial > 100)}
        self.rng.choices(list(weights), weights.values())[0](self.rng.choice(list(self.spaces)))


class Server(Host):
    """Repeats a few callers, while their code is replaced and their pids pass to other processes."""

    STEPS = range(NR_STEPS, NR_STEPS + 3)

    def __init__(self, rng, has_jit):
        self.pid, self.writers = FIRST_PID, set()
        super().__init__(rng, has_jit)

    def execute(self, pid):
        if pid not in self.dumps or pid != FIRST_PID:
            self.c.comm(self.time - 1, pid, "app", is_exec=True)
            self.c.mmap(self.time, pid, BASE, STEP, "/gone/app", build_id="ab" * 20)
            self.spaces[pid] = {}
            self.writers.discard(pid)

    def fork(self, pid):
        """The child takes the place of `pid`, or of another process, which ends first."""
        child = self.rng.choice([pid, FIRST_PID + self.rng.randrange(4)])
        if child != FIRST_PID:
            if child in self.spaces:
                self.c.exit(self.time - 1, child)
                self.writers.discard(child)
            self.c.fork(self.time, child, FIRST_PID)
            self.spaces[child] = dict(self.spaces[FIRST_PID])

    def compile(self, pid):
        """A pid gets only one dump, because a second would overwrite the first."""
        if pid not in self.dumps:
            self.dumps[pid] = Dump(pid, order=self.c.order)
            self.writers.add(pid)
            self.c.mmap(self.time - 2, pid, 0x7000000, 0x1000, self.dumps[pid].path)
            self.c.mmap(self.time - 1, pid, BASE + NR_STEPS * STEP, 4 * STEP, "//anon")
        if pid in self.writers:
            step = self.rng.choice(self.STEPS)
            self.dumps[pid].load(self.time, BASE + step * STEP, 0x100, f"jit{self.serial}")
            self.cover(pid, step, 1, f"jit{self.serial}")

    def sample(self, pid):
        steps = [0, *self.rng.sample(self.STEPS, 2)]
        self.c.sample(self.time, pid, BASE + 0x10, [BASE + step * STEP + 0x10 for step in steps[1:]])
        self.stacks[self.time] = [self.spaces[pid].get(step) for step in steps]

    def step(self):
        self.serial += 1
        self.time += 10
        if self.rng.random() < 0.05:
            self.pid = self.rng.choice(list(self.spaces))
        weights = {self.sample: 12, self.fork: 2, self.execute: 1, self.compile: 2}
        action = self.rng.choices(list(weights), weights.values())[0]
        action(self.pid if action == self.sample else self.rng.choice([self.pid, FIRST_PID]))


def generate(seed, has_jit, kind=Host):
    rng = random.Random(seed)
    host = kind(rng, has_jit)
    for _ in range(150):
        host.step()
    c, length = host.c, rng.choice([10, 30, 60])
    timed, c.records = c.records, []
    for at in range(0, len(timed), length):
        buffers, cpu = [[] for _ in range(NR_CPUS)], 0
        for record in timed[at:at + length]:
            cpu = rng.randrange(NR_CPUS) if rng.random() < 0.15 else cpu
            buffers[cpu].append(record)
        c.records += sum(buffers, [])
        c.round()
    c.save("in.data")
    return host


def output_of(command):
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], stdout=subprocess.PIPE, text=True).stdout


def check_hits(seed):
    host = generate(seed, has_jit=False)
    lost = host.hit - set(re.findall(r"/gone/lib\d+", output_of("pd-buildid -q --missing -i in.data")))
    assert host.hit and not lost, lost


def check_names(seed, kind=Host):
    host = generate(seed, has_jit=True, kind=kind)
    shutil.rmtree(".debug", ignore_errors=True)
    lines = output_of("pd-inject-jit -q -i in.data | pd-dump -q --json --symbols --type SAMPLE").splitlines()
    said = {sample["time"]: [frame.get("symbol") for frame in sample["frames"]] for sample in map(json.loads, lines)}
    assert said == host.stacks, [(time, names, said.get(time)) for time, names in host.stacks.items()
                                 if names != said.get(time)]


if __name__ == "__main__":
    for seed in range(int(sys.argv[2]), int(sys.argv[3])):
        print("seed", seed, flush=True)
        {"hits": check_hits, "names": check_names,
         "callers": lambda seed: check_names(seed, Server)}[sys.argv[1]](seed)

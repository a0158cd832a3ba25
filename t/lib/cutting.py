"""Generates a busy host from a seed, cuts it with pd-split, and replays each piece alone."""

import collections
import glob
import random
import shutil
import sys

from perfdata import *

MS = 10**6
NAMESPACES, KSYMBOL, CGROUP_RECORD = 16, 17, 19
KERNEL, CONTEXT_KERNEL = 0xFFFF000000000000, 2**64 - 128
LAYOUT = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN | CGROUP
FIRST_PID, NR_CPUS = 4_200_000, 3


class Host:
    """Makes records in order of time. Each sample's period is its serial number."""

    def __init__(self, rng):
        self.rng, self.c, self.time, self.serial = rng, Capture(rng.choice("<>")), 0, 0
        self.defers = rng.random() < 0.4
        self.nr_pids = rng.choice([40, 4000])
        self.has_counter = rng.random() < 0.5
        event = self.c.event(LAYOUT | READ * self.has_counter, range(1, NR_CPUS + 1), flags=(18, 38) if self.defers else (18,))
        event.attr = event.attr[:32] + self.c.pack("Q", 4) + event.attr[40:]  # READ has an id
        self.threads, self.cookies = {FIRST_PID: FIRST_PID}, {}
        self.totals, self.cgroups, self.symbols = [0] * NR_CPUS, [], set()
        self.c.comm(0, FIRST_PID, "init")
        self.c.mmap(0, FIRST_PID, 0x1000, 0x10000, "/init", inode=(1, 2, 3))
        self.cgroup(0, 0)
        self.time = 1000 * MS

    def sample(self, pid, tid):
        c, rng, cpu = self.c, self.rng, self.rng.randrange(NR_CPUS)
        ip, misc = rng.randrange(0x1000, 0x11000), 2
        chain = [CONTEXT_USER, ip]
        if rng.random() < 0.3:
            ip, misc = KERNEL + rng.randrange(0x400), 1
            if self.defers:
                chain = [CONTEXT_USER_DEFERRED, self.cookies.setdefault(tid, self.serial)]
            chain = [CONTEXT_KERNEL, ip, *chain]
        self.totals[cpu] += rng.randrange(1, 1000)
        words = [self.totals[cpu], cpu + 1] * self.has_counter + [len(chain), *chain, rng.choice(self.cgroups)]
        c.add(SAMPLE, c.pack(f"QQiiQiiQ{len(words)}Q", cpu + 1, ip, pid, tid, self.time, cpu, 0, self.serial,
                             *words), misc)

    def leave_kernel(self, pid, tid):
        if tid in self.cookies:
            body = self.c.pack("3Q", self.cookies.pop(tid), 1, self.rng.randrange(0x1000, 0x11000))
            self.c.side_band(DEFERRED, body, self.time, pid, tid)

    def mmap(self, pid, tid):
        start, size = (self.rng.randrange(1, 12) << 12 for _ in range(2))
        self.c.mmap(self.time, pid, start, size, f"/lib{self.serial}", inode=(1, 2, 3))

    def fork(self, pid, tid, new_thread=False):
        child = FIRST_PID + self.rng.randrange(self.nr_pids)
        if child not in self.threads and child not in self.threads.values():
            self.threads[child] = pid if new_thread else child
            body = self.c.pack("iiiiQ", self.threads[child], pid, child, tid, self.time)
            self.c.side_band(FORK, body, self.time, pid, tid)

    def clone(self, pid, tid):
        self.fork(pid, tid, new_thread=True)

    def rename(self, pid, tid):
        self.c.comm(self.time, pid, f"name{self.serial}", tid)

    def execute(self, pid, tid):
        if [t for t, p in self.threads.items() if p == pid] == [pid]:
            self.c.comm(self.time, pid, f"app{self.serial}", is_exec=True)
            self.c.mmap(self.time + 1, pid, 0x1000, 0x10000, f"/app{self.serial}", inode=(1, 2, 3))

    def exit(self, pid, tid):
        if len(self.threads) > 1:
            self.leave_kernel(pid, tid)
            self.c.exit(self.time + 1, self.threads.pop(tid), tid)

    def cgroup(self, pid, tid):
        self.cgroups.append(self.serial + 1)
        body = self.c.pack("Q", self.serial + 1) + text(f"/pod{self.serial}")
        self.c.side_band(CGROUP_RECORD, body, self.time, pid, tid)

    def ksymbol(self, pid, tid):
        start = KERNEL + 0x100 * self.rng.randrange(4)
        body = self.c.pack("QIHH", start, 0x100, 1, start in self.symbols) + text(f"bpf{self.serial}")
        self.symbols ^= {start}
        self.c.side_band(KSYMBOL, body, self.time, pid, tid)

    def step(self):
        self.serial += 1
        self.time += self.rng.randrange(2, 20 * MS if self.rng.random() < 0.99 else 2000 * MS)
        tid = self.rng.choice(list(self.threads))
        weights = {self.sample: 50, self.leave_kernel: 9, self.mmap: 9, self.fork: 5, self.clone: 2,
                   self.rename: 2, self.execute: 2, self.exit: 6, self.cgroup: 1, self.ksymbol: 2}
        self.rng.choices(list(weights), weights.values())[0](self.threads[tid], tid)


def generate(rng, steps):
    """Drains the CPUs' buffers in turn, as perf does, and leaves some records for the next round."""
    host = Host(rng)
    c, start = host.c, len(host.c.records)
    for _ in range(steps):
        host.step()
    host.time += 2
    for tid, pid in host.threads.items():
        host.leave_kernel(pid, tid)
    timed, buffers = c.records[start:], [[] for _ in range(NR_CPUS)]
    del c.records[start:]
    length, has_rounds = rng.choice([3, 40, 400]), rng.random() < 0.8
    for at in range(0, len(timed) + length, length):
        for buffer in buffers:
            c.records += buffer
            buffer.clear()
        for record in timed[at:at + length]:
            cpu = c.field(record, CPU, "i") if c.kind(record) == SAMPLE else rng.randrange(NR_CPUS)
            buffers[cpu].append(record)
        for buffer in buffers:
            count = rng.randrange(len(buffer) + 1)
            c.records += buffer[:count]
            del buffer[:count]
        c.round(has_rounds)
    assert c.round_violations() == 0
    return c


def replay(c):
    """Returns, for each sample's serial number, all that a reader would say about it."""
    comms, maps, cgroups, symbols, totals, said = {}, {}, {}, {}, {}, {}
    waiting = collections.defaultdict(list)

    def name_at(offset):
        return record[offset:].split(b"\0")[0]

    def mapping_at(pid, ip):
        return next(((path, ip - start) for start, size, path in reversed(maps.get(pid, []))
                     if start <= ip < start + size), None)

    for record in sorted(c.inflated(), key=c.time):
        kind = c.kind(record)
        if kind == SAMPLE:
            ip, pid, tid, _, _, _, serial = c.unpack("QiiQiiQ", record, 16)
            words = c.unpack(f"{len(record) // 8 - 7}Q", record, 56)
            total, ident, _, *chain, cgroup = words if c.events[0].sample_type & READ else (0, 0, *words)
            assert serial not in said, "a sample is there twice"
            said[serial] = [total - totals.get(ident, 0), cgroups.get(cgroup)]
            totals[ident] = total
            if CONTEXT_USER_DEFERRED in chain:
                waiting[chain[-1]].append(serial)
                said[serial] = []  # It may move to a later piece, and so past other samples.
            else:
                said[serial] += comms.get(tid), mapping_at(pid, chain[-1]), symbols.get(ip & ~0xFF)
        elif kind == DEFERRED:
            cookie, _, ip, pid, tid = c.unpack("3Qii", record, 8)
            for serial in waiting.pop(cookie, []):
                said[serial] += comms.get(tid), mapping_at(pid, ip)
        elif kind == MMAP2:
            pid, _, start, size = c.unpack("iiQQ", record, 8)
            maps[pid] = maps.get(pid, []) + [(start, size, name_at(72))]
        elif kind == COMM:
            comms[c.unpack("i", record, 12)[0]] = name_at(16)
        elif kind == FORK:
            pid, parent, tid, creator = c.unpack("4i", record, 8)
            comms[tid], maps[pid] = comms.get(creator), maps.get(parent, [])
        elif kind == CGROUP_RECORD:
            cgroups[c.unpack("Q", record, 8)[0]] = name_at(16)
        elif kind == KSYMBOL:
            start, _, _, is_gone = c.unpack("QIHH", record, 8)
            symbols[start] = None if is_gone else name_at(24)
    return said


def without_deltas(said):
    return {serial: [fact for fact in facts if not isinstance(fact, int)] for serial, facts in said.items()}


def shell(command):
    subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True)


def check(seed):
    rng = random.Random(seed)
    c = generate(rng, 1200)
    defers = bool(c.of_kind(DEFERRED))
    comparable = without_deltas if defers else dict
    c.save("whole.data", rng.choice(["file", "pipe"]))
    expected = comparable(replay(c))

    every = rng.choice([1, 3])
    limit = rng.choice([f"--every {every}", "--size 9K", f"--every {every} --size 20K"])
    form = rng.choice(["", "-z", "--format=pipe", "--filter 'cat >$FILE'"])
    shutil.rmtree("pieces", ignore_errors=True)
    os.mkdir("pieces")
    shell(f"pd-split --strict {limit} {form} -i whole.data pieces/")
    shell("mkdir pieces/plain && for piece in pieces/*.data; do pd-cat $piece -o pieces/plain/${piece#*/}; done"
          if form == "-z" else ":")

    names = sorted(glob.glob("pieces/plain/*" if form == "-z" else "pieces/*"))
    assert len(names) > 3
    actual, others, last = {}, set(), 0
    for piece in map(Capture.load, names):
        assert piece.round_violations() == 0
        said = replay(piece)
        assert not said.keys() & actual.keys(), "a sample is in two pieces"
        actual.update(comparable(said))
        others.update(piece.records)
        times = [piece.time(sample) for sample in piece.of_kind(SAMPLE)]
        if times and not defers:
            assert min(times) > last and ("--every" not in limit or max(times) - min(times) < every * 1000 * MS)
            last = max(times)
    assert actual == expected, [(s, expected[s], actual.get(s)) for s in expected if expected[s] != actual.get(s)]
    assert all(record in others for record in c.records if c.kind(record) not in (SAMPLE, ROUND))

    shell("pd-cat --strict pieces/*.data >joined.data")
    assert comparable(replay(Capture.load("joined.data"))) == expected


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        print("seed", seed, flush=True)
        check(seed)

"""A server whose children are short, and whose children's last records come in every order."""

import os
import struct

from perfdata import *

SERVER = 4_200_000
LAYOUT = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
PLACEHOLDER_PID, PLACEHOLDER_TIME = 0x5A5A5A5A, 0x6B6B6B6B6B6B6B00


def child_templates(c):
    """Returns the records of a child's start, and four endings. They take times 0 to 9."""
    pid, time = PLACEHOLDER_PID, PLACEHOLDER_TIME

    def taken():
        data, c.records = b"".join(c.records), []
        return data

    c.fork(time, pid, SERVER)
    c.comm(time + 1, pid, "job", is_exec=True)
    c.mmap(time + 2, pid, 0x500000, 0x1000, "/job", build_id="bb" * 20)
    c.mmap(time + 3, pid, 0x700000, 0x1000, "//anon", inode=(0, 0, 0))
    c.sample(time + 4, pid, 0x500010)
    start, endings = taken(), []
    for after_exit in (lambda: None, lambda: c.sample(time + 6, pid, 0x500020),
                       lambda: c.comm(time + 6, pid, "done"),
                       lambda: c.mmap(time + 6, pid, 0x600000, 0x1000, "/job", build_id="bb" * 20)):
        c.exit(time + 5, pid)
        after_exit()
        endings.append(taken())
    return start, endings


def filled(template, pid, time):
    """`time` is a multiple of 256, and each record keeps its own lowest byte."""
    return (template.replace(struct.pack("<I", PLACEHOLDER_PID), struct.pack("<I", pid))
            .replace(struct.pack("<Q", PLACEHOLDER_TIME)[1:], struct.pack("<Q", time)[1:]))


def write(path, count, first_pid=SERVER + 1):
    """Each child starts before the one before it ends, so two are alive at a time."""
    c = Capture()
    c.event(LAYOUT, [1])
    c.string_feature(3, "elsewhere")
    start, endings = child_templates(c)
    c.comm(0, SERVER, "server")
    c.mmap(0, SERVER, 0x10000, 0x100000, "/app", build_id="aa" * 20)
    c.mmap(0, SERVER, 0x7000000, 0x100000, "//anon", inode=(0, 0, 0))
    with open(path, "wb") as out:
        out.write(c.pipe_bytes())
        for i in range(count + 1):
            time = 10**12 + i * 2**20
            if i < count:
                out.write(filled(start, first_pid + i, time))
            if i:
                out.write(filled(endings[i % len(endings)], first_pid + i - 1, time))
            if i % 100 == 99:
                out.write(c.record(ROUND))


def write_runtimes(path, directory, count):
    """Each process has a binary, a jitdump and a perf map of its own, and a sample that they do not
    name. One in fifty has a named sample too, from its dump and its map by turns. `directory` is a --root."""
    c = Capture()
    c.event(LAYOUT, [1])
    c.string_feature(3, "elsewhere")
    os.makedirs(f"{directory}/tmp")
    for i in range(count):
        pid, time = SERVER + 1 + i, 10**12 + i * 2**26
        c.comm(time, pid, "job", is_exec=True)
        c.mmap(time + 1, pid, 0x500000, 0x1000, f"/job{i}", build_id=f"{i + 1:040x}")
        c.mmap(time + 2, pid, 0x700000, 0x1000, "//anon")
        if i % 2:
            with open(f"{directory}/tmp/perf-{pid}.map", "w") as out:
                out.write("700000 20 listed\n")
        else:
            dump = Dump(pid, directory, time=time)
            dump.load(time + 4, 0x700000, 0x20, "dumped")
            c.mmap(time + 3, pid, 0x900000, 0x1000, f"/jit-{pid}.dump", inode=(0, 0, 0))
        c.sample(time + 5, pid, 0x700800, callers=[0x500010])
        if i % 100 < 2:
            c.sample(time + 6, pid, 0x700000)
        c.exit(time + 7, pid)
        if i % 100 == 99:
            c.round()
    c.save(path)


def write_week(path, seconds_apart=2, nr_services=200):
    """A busy host with few samples. Beside the short processes, a service restarts every minute."""
    c = Capture()
    c.event(LAYOUT, [1])
    c.string_feature(3, "elsewhere")
    start, endings = child_templates(c)

    def start_service(time, pid):
        c.fork(time, pid, SERVER)
        c.comm(time, pid, "service", is_exec=True)
        for i in range(20):
            c.mmap(time, pid, (i + 1) << 24, 0x1000, f"/lib/{i}.so", build_id=f"{i + 1:040x}")

    c.comm(0, SERVER, "server")
    c.mmap(0, SERVER, 0x10000, 0x100000, "/app", build_id="aa" * 20)
    services = list(range(SERVER + 1, SERVER + 1 + nr_services))
    for pid in services:
        start_service(0, pid)
    with open(path, "wb") as out:
        out.write(c.pipe_bytes())
        for i, second in enumerate(range(0, 7 * 24 * 3600, seconds_apart)):
            time, pid = 10**12 + second * 10**9, SERVER + 1000 + 2 * i
            c.records.clear()
            c.sample(time + 100, services[i % nr_services], (i % 20 + 1) << 24)
            if second % 60 == 0:
                c.exit(time + 200, services.pop(0))
                services.append(pid + 1)
                start_service(time + 300, pid + 1)
            c.round()
            out.write(filled(start + endings[i % len(endings)], pid, time) + b"".join(c.records))

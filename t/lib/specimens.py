"""Small inputs that between them hold every record, field and feature that the tools read."""

import functools
import tempfile

from guests import *

PID = 4200000  # no process has it
APP_ID = "0123456789abcdef0123456789abcdef01234567"
APP_CODE = 0x600
KERNEL = 0xFFFFFFFF81000000
ALL_FIELDS = (1 << 24) - 1


@functools.cache
def app():
    """A small library with symbols and lines, whose functions are at APP_CODE."""
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["cc", "-g", "-shared", "-nostdlib", "-xc", "-", "-o", "app",
                        f"-fdebug-prefix-map={directory}=.", f"-Wl,--section-start=.text={APP_CODE:x}",
                        f"-Wl,--build-id=0x{APP_ID},-z,noseparate-code,-z,max-page-size=2048"],
                       input=b"int _ZN1a1bEv(void) { return 1; } int g(void) { return _ZN1a1bEv(); }",
                       cwd=directory, check=True)
        with open(f"{directory}/app", "rb") as binary:
            return binary.read()


def features(c):
    def string(value):
        return c.pack("I", len(text(value))) + text(value)

    def strings(*values):
        return c.pack("I", len(values)) + b"".join(map(string, values))

    caps = c.pack("I", 1) + string("branches") + string("32")
    return {
        **{number: string("x86_64") for number in (3, 4, 5, 6, 8, 9)},
        7: c.pack("II", 2, 2), 10: c.pack("Q", 1024), 11: strings("perf", "record"),
        13: strings("0-1") + strings("0", "1") + c.pack("4I", 0, 0, 1, 0) + strings("0-1") + bytes(8),
        14: c.pack("IIQQ", 1, 0, 9, 5) + string("0-1"), 15: b"",
        16: c.pack("II", 1, 4) + string("cpu"), 17: strings("group") + c.pack("II", 0, 1),
        18: c.pack("3Q", 1, 200, 48), 19: b"",
        20: c.pack("6I", 1, 1, 1, 64, 64, 8) + string("Data") + string("32K") + string("0"),
        21: c.pack("QQ", 1, 99), 22: c.pack("7Q", 1, 4096, 1, 0, 2, 2, 3), 23: c.pack("Q", 1),
        25: c.pack("IIIQ", 1, 16, 0, 0) + bytes(16), 26: c.pack("3I", 1, 1, 4) + b"btf!",
        28: caps, 29: c.pack("IIQQ", 1, 1, 10**18, 5), 30: c.pack("I", 1) + string("atom") + string("0"),
        31: c.pack("I", 1) + caps + string("cpu"),
        32: c.pack("5I", 17, 1, 0, 1, 0) + string("MC") + string("3") + string("0-1"),
        33: c.pack("II", 62, 0), 34: c.pack("I", 64), 200: b"unknown"}


def kernel_records(c):
    task = c.pack("ii", PID, PID)
    return {
        MMAP: task + c.pack("3Q", 0x9000, 0x1000, 0) + text("/old"), LOST: c.pack("QQ", 1, 3),
        THROTTLE: c.pack("3Q", 5, 1, 1), 6: c.pack("3Q", 5, 1, 1), 8: task + c.pack("Q", 7),
        11: c.pack("3Q", 0, 8, 1), 12: task, 13: c.pack("Q", 2), SWITCH: b"", SWITCH_CPU_WIDE: task,
        16: task + c.pack("9Q", 4, *range(8)),
        KSYMBOL: c.pack("QIHH", KERNEL + 0x2000, 64, 1, 0) + text("bpf_prog"),
        18: c.pack("HHIQ", 1, 0, 1, 2), CGROUP_RECORD: c.pack("Q", 1) + text("/box"),
        20: c.pack("QHH", KERNEL, 2, 2) + b"abcd", 21: c.pack("Q", 1),
        DEFERRED: c.pack("3Q", 77, 1, 0x10000 + APP_CODE)}


def perf_records(c):
    cpus = c.pack("4H", 0, 2, 0, 1)
    return [
        (EVENT_TYPE, c.pack("Q", 0) + text("cycles", 64)), (ID_INDEX, c.pack("5Q", 1, 1, 0, 0, PID)),
        (70, c.pack("II4Q", 1, 0, 1, 2, 3, 4)), (72, c.pack("6IQQ", *[1] * 8) + text("lost", 64)),
        (73, c.pack("QQ", 1, PID) + text("app", 16)), (74, cpus), (74, c.pack("3H4xQ6x", 1, 1, 8, 3)),
        (74, c.pack("4H", 2, 0, 0, 1)), (75, c.pack("3Q", 1, 0, 1)),
        (76, c.pack("QII3Q", 1, 0, 0, 1, 2, 3)), (77, c.pack("QQ", 0, 5)),
        *((EVENT_UPDATE, c.pack("QQ", kind, 1) + value)
          for kind, value in enumerate((text("J"), c.pack("d", 0.5), text("one"), cpus))),
        (TIME_CONV, c.pack("5Q2B6x", 1, 2, 3, 0, 255, 1, 1)), (FINISHED_INIT, b""),
        (84, text("prog", 512) + c.pack("Q", 1) + text("key", 64) + text("value", 256)),
        (85, c.pack("QIHH", 1, 0, 17, 0) + bytes(48)), (86, c.pack("QIHH", 1, 0, 17, 0) + bytes(184)),
        (200, b"unknown!")]


def process(order="<", sample_type=FULL | CALLCHAIN):
    """It maps /app, forks and exits, and has three samples."""
    c = Machine(order)
    c.event(sample_type, [1], flags=(18, 38))
    c.name_events("one")
    c.comm(10, PID, "app", is_exec=True)
    c.mmap(11, PID, 0x10000, 0x1000, "/app", build_id=APP_ID)
    c.sample(20, PID, 0x10000 + APP_CODE, [0x10010 + APP_CODE], branch=(0x10000 + APP_CODE, 0x10010 + APP_CODE))
    c.round()
    c.fork(21, PID + 1, PID)
    c.sample(22, PID + 1, 0x10010 + APP_CODE, cpu=1)
    c.sample(23, PID, KERNEL + 16, misc=1, chain=[2**64 - 128, KERNEL, CONTEXT_USER_DEFERRED, 77])
    c.exit(40, PID + 1)
    return c


def captures(order):
    yield process(order)
    yield process(order, ALL_FIELDS)
    for part in range(3):
        c = process(order)
        c.features.update(list(features(c).items())[part::3])
        yield c
    c = process(order)
    for kind, body in kernel_records(c).items():
        c.side_band(kind, body, 30, PID)
    yield c
    c = process(order)
    for kind, body in perf_records(c):
        c.add(kind, body)
    c.auxtrace(b"trace...")
    yield c
    c = process(order)
    c.mmap(0, -1, KERNEL, 0x1000, "[kernel.kallsyms]_text", pgoff=KERNEL, misc=1)
    c.mmap(0, -1, KERNEL + 0x1000, 0x1000, "/lib/a.ko.xz", misc=1)
    c.mmap(12, PID, 0x20000, 0x1000, "/app", inode=(1, 2, 3))
    c.mmap(12, PID, 0x30000, 0x1000, "[vdso]")
    c.build_id_entry("/app", APP_ID)
    c.sample(24, 5, 0x10000 + APP_CODE, event=c.guest_event(VM, 2, FULL), misc=5)
    yield c
    c = process(order, FULL | RAW)
    c.events[0].attr = c.pack("IIQ", 2, 128, 7) + c.events[0].attr[16:]
    c.tracing_data(7, "tick", "count")
    yield c


def stream(c, mode):
    """As perf would send it: in a pipe, tracing data and build ids are records."""
    if mode == "file":
        return c.file_bytes()
    if 1 in c.features:
        data = padded(c.features.pop(1))
        c.records.insert(0, c.record(TRACING_DATA, c.pack("II", len(data), 0), payload=data))
    return c.pipe_bytes()


def runtime(order="<", sample_type=FULL, flags=0):
    """A capture, its jit-PID.dump, and its perf-PID.map."""
    c = Machine(order)
    c.event(sample_type, [1])
    c.string_feature(3, "another-host")
    c.time_conv(0, 1, 0)
    c.comm(10, PID, "app", is_exec=True)
    c.mmap(11, PID, 0x10000, 0x10000, "//anon")
    c.mmap(12, PID, 0x70000, 0x1000, f"/jit-{PID}.dump")
    c.fork(13, PID + 1, PID)
    c.mmap(14, PID + 2, 0x10000, 0x1000, "/jitted-1-2.so", inode=(1, 2, 3))
    c.round()
    c.mmap(25, PID, 0x10000, 0x20000, "//anon")
    for number in range(3):
        c.sample(30 + number, PID, 0x10000 + 0x1000 * number)
    c.round(2)
    c.exit(40, PID)

    frames = c.pack("II", 16, 0) + b"\1zR\0\1\x78\x10\1\x1b\0\0\0" + c.pack("IIiII", 16, 24, -64, 8, 0)
    with tempfile.TemporaryDirectory() as directory:
        d = Dump(PID, directory, order, 12, flags)
        d.lines(20, 0x10000, [(0x10000, 1, "a.js"), (0x10008, 2, "\udcff")])
        d.add(4, 20, c.pack("3Q", len(frames), 0, 0) + frames)
        d.load(20, 0x10000, 16, "first a.js:1:2")
        d.add(4, 21, c.pack("3Q", len(frames), 0, 0) + frames)
        d.load(21, 0x18000, 16, "second", pid=PID + 1)
        d.move(22, 0x10000, 0x11000, 16)
        d.add(3, 35)
        with open(d.path, "rb") as dump:
            return c, dump.read(), b"12000 20 from the map\r\n0x12010 0X8 again"

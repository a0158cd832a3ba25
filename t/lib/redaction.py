"""Captures with secrets planted in them, and searches for those secrets."""

import json
import re
import string

import perfdata
import specimens
from specimens import *

KERNEL_MODE, DATA_MAPPING, CONTEXT_KERNEL = 1, 3, 2**64 - 128

# The text of these features describes the hardware, and stays.
HARDWARE = 6, 8, 9, 13, 16, 20, 28, 30, 31, 32


def read(path):
    with open(path, "rb") as source:
        return source.read()


def redact(data, *options, status=0):
    result = subprocess.run(["pd-redact", "-q", *options], input=data, capture_output=True)
    assert result.returncode == status, result.stderr
    return result.stdout


def dump(path, *options):
    output = subprocess.run(["pd-dump", "-q", "--json", "-i", path, *options], stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in output.stdout.splitlines()]


def words_in(data):
    """Every 64-bit word that starts at a multiple of four bytes, in both byte orders."""
    return {word for order in "<>" for start in (0, 4)
            for word in struct.unpack_from(f"{order}{(len(data) - start) // 8}Q", data, start)}


def addresses_in(path):
    """Those that cannot be a call chain's marker or cookie, nor equal a count or a pid by chance."""
    text = subprocess.run(["pd-dump", "-q", "--json", "-i", path, "--type",
                           "SAMPLE,MMAP,MMAP2,KSYMBOL,CALLCHAIN_DEFERRED"],
                          stdout=subprocess.PIPE, check=True).stdout
    return {word for word in (int(digits, 16) for digits in re.findall(rb'"0x([0-9a-f]{11,16})"', text))
            if word % 2**32 >= 4096 and (2**44 < word < 2**47 or 2**64 - 2**47 < word < 2**64 - 4096)}


def with_text(spell, function, *arguments):
    """Calls the function while every string is spelled by spell(string), and then padded."""
    plain = perfdata.text
    specimens.text = perfdata.text = lambda string, alignment=8: padded(spell(os.fsencode(string)), alignment)
    try:
        return function(*arguments)
    finally:
        specimens.text = perfdata.text = plain


def planted(seed):
    """Returns a marker, and a capture with every record and feature that has it wherever it fits."""
    chance = random.Random(seed)
    marker = "".join(chance.choices(string.ascii_uppercase, k=4)).encode() + b"QZ"
    c = Machine(chance.choice("<>"))

    def fill(size):
        return (marker * size)[:size]

    def in_padding(name):
        return name + b"\0" + marker

    def everywhere(name):
        return in_padding(chance.choice([name + marker, marker + name]))

    def put(data, at, size):
        return data[:at] + fill(size) + data[at + size:]

    def add_records():
        word, = c.unpack("Q", fill(8))
        for event, misc in zip(c.events, (2, 1)):
            c.sample(20, PID, word, [word], event=event, misc=misc, branch=(word, word), cgroup=word)
        for kind, body in kernel_records(c).items():
            at, size = {KSYMBOL: (0, 8), MMAP: (8, 8), 16: (16, 64), CGROUP_RECORD: (0, 8), 20: (0, 8),
                        DEFERRED: (16, 8)}.get(kind, (0, 0))
            c.side_band(kind, put(body, at, size) + fill(8 * chance.randrange(3)), 30, PID)
        for kind, body in perf_records(c):
            if (kind, body[:8]) == (EVENT_UPDATE, bytes(8)):
                body = body[:16] + padded(in_padding(b"Joules"))
            fixed_size = kind in (EVENT_TYPE, ID_INDEX, EVENT_UPDATE)
            c.add(kind, body + (b"" if fixed_size else fill(8 * chance.randrange(3))))
        c.comm(10, PID, "app")
        c.fork(11, PID + 1, PID)
        c.exit(12, PID + 1)
        c.round()
        for path in ("/app", "//anon", "/memfd:", "[anon:", "[stack", "/SYSV", "[vdso]", "/a.ko", "/dev/zero",
                     "[kernel.kallsyms]", "/jitted-1-2.so", "/jit-1.dump"):
            c.mmap(13, PID, word >> 1, 0x1000, path, pgoff=word, inode=(1, 2, word), misc=chance.choice([1, 2]))
        c.mmap(14, PID, 0x10000, 0x1000, "/app", build_id=APP_ID[:16])
        c.records[-1] = put(put(c.records[-1], 41, 3), 52, 12)
        c.build_id_entry("/app", APP_ID[:16])
        c.features[2] = put(c.features[2], 20, 12)
        c.name_events("one", "probe:two", "mem:")

    for number, fields in enumerate((ALL_FIELDS | 1 << 40, FULL | CALLCHAIN, FULL)):
        event = c.event(fields, [number + 1], size=152, tail=fill(8))
        event.attr = put(put(event.attr, 56, 16), 120, 24)
    c.features = with_text(everywhere, features, c)
    c.features.update({number: data for number, data in with_text(in_padding, features, c).items()
                       if number in HARDWARE})
    c.features.update({25: c.pack("IIIQ", 1, 80, 8, 0) + fill(88), 26: c.pack("3I", 1, 1, 8) + fill(8),
                       29: fill(24), 200: fill(16)})
    for number in 7, 15, 21, 34:
        c.features[number] += fill(16)
    with_text(everywhere, add_records)

    # The first sample has every field: its address, raw data, registers, stack and AUX data get the marker.
    sample = c.records[0]
    for at, size in (40, 8), (68, 4), (168, 24), (200, 16), (256, 24), (len(sample) - 8, 8):
        sample = put(sample, at, size)
    sample = sample.replace(c.pack("I", 4) + b"raw!", c.pack("I", 12) + fill(12))
    c.records[0] = c.record(SAMPLE, sample[8:] + fill(8), 2)
    c.records[1] = put(c.records[1], 44, 4)

    c.auxtrace(fill(24))
    for kind in 23, 63, 87, 1000:
        c.add(kind, fill(48))
    c.add(FEATURE, c.pack("Q", 300) + fill(16))
    if c.order == "<":
        c.tracing_data(7, marker.decode(), marker.decode())
        c.features[1] = c.features[1].replace(b"toy\0", marker + b"\0")[:-8] + c.pack("Q", 8) + fill(8)
    return marker, c


def layout(seed, order="<"):
    """One run of a program, in a kernel with a module, with the random addresses that the seed gives."""
    chance = random.Random(seed)
    app_at, library, heap = (chance.randrange(2**33, 2**35) << 12 for _ in range(3))
    kernel, module = KERNEL + ((500 - 60 * seed) << 21), 0xFFFFFFFFC0000000 + (chance.randrange(1024) << 12)
    boot = chance.randrange(SECOND, 10**18)
    c = Machine(order)
    c.event(FULL | CALLCHAIN | BRANCH_STACK, [1], flags=(18, 38))
    # As in old perfs, the kernel reaches the module, and the module reaches the top.
    c.mmap(0, -1, kernel, module - kernel, "[kernel.kallsyms]_text", pgoff=kernel, misc=KERNEL_MODE)
    c.mmap(0, -1, module, 2**64 - 1 - module, "/lib/a-b.ko.xz", misc=KERNEL_MODE)
    c.build_id_entry("[a_b]", "ab" * 20, cpumode=KERNEL_MODE)
    c.sample(boot + 20, PID, app_at + APP_CODE, [library + 0x10], branch=(library + 0x20, kernel + 0x30))
    c.round()
    c.mmap(boot + 11, PID, app_at, 0x1000, "/app", build_id=APP_ID)
    c.mmap(boot + 12, PID, library, 0x1000, "/lib.so", pgoff=0x5000, build_id="cd" * 20)
    c.mmap(boot + 13, PID, heap, 0x1000, "[heap]", pgoff=heap, prot=DATA_MAPPING)
    c.fork(boot + 21, PID + 1, PID)
    c.sample(boot + 23, PID + 1, module + 0x40, misc=KERNEL_MODE,
             chain=[CONTEXT_KERNEL, module + 0x40, kernel + 0x50, CONTEXT_USER_DEFERRED, 77])
    c.side_band(DEFERRED, c.pack("3Q", 77, 1, app_at + APP_CODE), boot + 24, PID + 1)
    return c

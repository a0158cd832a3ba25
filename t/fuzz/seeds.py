#!/usr/bin/env python3
"""seeds.py TOOL DIRECTORY: writes the first inputs of a fuzz target; see fuzz.h."""

import gzip
import itertools
import random
import sys

import cutting
import redaction
import stacks
from specimens import *

SEPARATOR = b"\n--next file--\n"
FORMS = [("<", "pipe"), ("<", "file"), (">", "pipe"), (">", "file")]
MOST_COMMANDS = 13


def streams():
    for order, mode in FORMS:
        for c in captures(order):
            yield stream(c, mode)


def pd_cat():
    for order, mode in FORMS:
        for a, b in zip(captures(order), captures(order)):
            yield stream(a, mode), stream(b, "file")
        for kind in COMPRESSED, COMPRESSED2:
            c = process(order)
            c.compress(kind, 100)
            yield stream(c, mode),
        plain = stream(process(order), mode)
        yield gzip.compress(plain, mtime=0),
        yield zstd(plain),
        yield subprocess.run("lz4", input=plain, stdout=subprocess.PIPE, check=True).stdout,


def pd_dump():
    yield from zip(streams())
    yield stream(process(), "pipe"), app()
    yield stream(process(), "pipe"), app().replace(b"_ZN1a1bEv", b"La;b([I)V")


def pd_profile():
    yield from pd_dump()


def pd_redact():
    for capture in streams():
        yield capture, b"# A title\r\n0123456789ABCDEF\r\n"
    for seed, (order, mode) in enumerate(FORMS):
        yield stream(redaction.layout(seed, order), mode),
        yield stream(redaction.planted(seed)[1], mode),


def pd_split():
    yield from zip(streams())
    for seed in range(8):
        yield cutting.generate(random.Random(seed), 60).pipe_bytes(),


def pd_buildid():
    binary = app()
    for number, capture in enumerate(streams()):
        yield capture, b"" if number % 7 else binary, f"Title\n0x{APP_ID} /app\r\n".encode()


def pd_inject_jit():
    for (order, mode), fields, flags in itertools.product(FORMS, (FULL, FULL | STACK_USER), (0, 1)):
        c, dump, perf_map = runtime(order, fields, flags)
        yield stream(c, mode), dump, perf_map


def pd_guest_merge():
    for order, mode in FORMS:
        for h, g in zip(captures(order), captures(order)):
            h.comm(0, VM, "CPU 0/KVM", tid=VM + 1)
            yield stream(h, mode), stream(g, mode)
    for mode in "pipe", "file":
        h, g = (stream(c, mode) for c in busy_pair(SECOND, periods=20))
        yield h, g
        yield zstd(h, "--no-check"), g  # which makes it a stream


def pd_unwind():
    yield from zip(streams())
    if os.uname().machine == "x86_64":
        for order, mode in FORMS:
            yield stream(stacks.every_rule(order), mode), stacks.library()[0]
    for arch in stacks.I386, stacks.ARM64:
        c = stacks.Stacks(arch)
        c.mmap(2, stacks.PID, 0x10000, 0x1000, "//anon")
        c.words(0x10008, [0x7010, 0x10010, 0, 0x10020] + [0x46508001] * 80, fp=0x7000)
        yield stream(c, "pipe"),


tool, directory = sys.argv[1:]
os.makedirs(directory, exist_ok=True)
for number, files in enumerate(globals()[tool.replace("-", "_")]()):
    for command in range(MOST_COMMANDS):
        with open(f"{directory}/{number}-{command}", "wb") as seed:
            seed.write(bytes([command]) + SEPARATOR.join(files))

"""Captures with copies of user stacks: made up, or from a program that sampled itself."""

import functools
import re
import struct
import subprocess
import tempfile

from perfdata import *

CONTEXT_KERNEL = 2**64 - 128
COPIES = IP | TID | TIME | PERIOD | CALLCHAIN | REGS_USER | STACK_USER
EXCLUDE_CALLCHAIN_USER = 22
PID = 4200000


class Arch:
    def __init__(self, name, abi, mask, ip, sp, fp):
        self.name, self.abi, self.mask, self.ip, self.sp, self.fp = name, abi, mask, ip, sp, fp


X86_64 = Arch("x86_64", 2, 0xFF0FFF, 8, 7, 6)
I386 = Arch("x86_64", 1, 0xFF0FFF, 8, 7, 6)
ARM64 = Arch("aarch64", 2, 2**33 - 1, 32, 31, 29)


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
    return re.search(r"Build ID: (\w+)", notes)[1]


class Stacks(Capture):
    def __init__(self, arch=X86_64, order="<", fields=COPIES, mask=None):
        super().__init__(order)
        self.arch, self.mask, self.now = arch, mask or arch.mask, 100
        event = self.event(fields, flags=(18, EXCLUDE_CALLCHAIN_USER), ids=[1])
        event.attr = event.attr[:80] + self.pack("QI", self.mask, 8192) + event.attr[92:]
        self.string_feature(6, arch.name)
        self.name_events("cpu-clock")
        self.comm(1, PID, "app")

    def map_file(self, path, start, size=1 << 20, pgoff=0, name=None, time=2):
        self.mmap(time, PID, start, size, name or os.path.abspath(path), pgoff, build_id(path))

    def copy(self, regs, stack=b"", chain=(), unused=0, misc=2, abi=None, after=b""):
        """`regs` maps perf's numbers to values. The chain comes before the registers."""
        event, abi = self.events[0], self.arch.abi if abi is None else abi
        self.now += 1
        ip = chain[1] if chain else regs.get(self.arch.ip, 0)
        body = self.fixed(event, HEAD, self.now, PID, PID, ip)
        if event.sample_type & CALLCHAIN:
            body += self.pack(f"{len(chain) + 1}Q", len(chain), *chain)
        body += self.pack("Q", abi)
        body += b"".join(self.pack("Q", regs.get(n, 0)) for n in range(64) if abi and self.mask >> n & 1)
        if event.sample_type & STACK_USER:
            body += self.pack("Q", len(stack) + unused)
            body += stack + bytes(unused) + self.pack("Q", len(stack)) if stack or unused else b""
        self.add(SAMPLE, body + after, misc)

    def words(self, ip, words, sp=0x7000, fp=0, **rest):
        """Adds a sample whose stack is a list of 64-bit words."""
        self.copy({self.arch.ip: ip, self.arch.sp: sp, self.arch.fp: fp},
                  self.pack(f"{len(words)}Q", *words), **rest)


LIBRARY_ID, LIBRARY_AT = "5a" * 20, 0x400000


@functools.cache
def library():
    """The bytes of t/programs/unwind-rules.s when linked, and its functions' mapped addresses."""
    with tempfile.NamedTemporaryFile() as out:
        subprocess.run(["cc", "-shared", "-nostdlib", "-o", out.name, f"-Wl,--build-id=0x{LIBRARY_ID}",
                        "-Wl,-z,noseparate-code,-z,noexecstack,-z,max-page-size=2048",
                        os.path.dirname(__file__) + "/../programs/unwind-rules.s"], check=True)
        symbols = subprocess.run(["nm", out.name], capture_output=True, text=True).stdout.splitlines()
        return open(out.name, "rb").read(), {name: LIBRARY_AT + int(address, 16)
                                             for address, _, name in map(str.split, symbols)}


def inside(name):
    return library()[1][name] + 8


def with_library(*arguments, **options):
    c = Stacks(*arguments, **options)
    c.mmap(2, PID, LIBRARY_AT, 0x1000, "/rules.so", build_id=LIBRARY_ID)
    c.mmap(2, PID, 0x10000, 0x1000, "//anon")
    c.mmap(2, PID, 0x20000, 0x1000, "/gone.so", build_id="99" * 20)
    return c


def every_rule(order="<"):
    c = with_library(order=order)
    for name in library()[1]:
        c.words(inside(name), [inside("plain"), inside("saves_rbx"), 0, inside("outermost")], fp=0x7000)
    c.round()
    c.words(0x10008, [0, inside("outermost")], fp=0x7000, chain=[CONTEXT_KERNEL, 2**63], misc=1)
    return c


def chains(path):
    """Each sample's call chain, in a capture whose samples have nothing variable before it."""
    c = Capture.load(path)
    for record in c.of_kind(SAMPLE):
        at = 8 + 8 * len(c.offsets(c.event_of(record), record))
        yield list(c.unpack(f"{c.unpack('Q', record, at)[0]}Q", record, at + 8))


def self_samples(arch, path):
    """Yields the registers, stack and backtrace of each sample that hard-stacks.c took."""
    data, at = open(path, "rb").read(), 0
    while at < len(data):
        words = struct.unpack_from("163Q", data, at)
        regs, frames = dict(enumerate(words[:33])), list(words[34:34 + words[33]])
        at += 163 * 8 + words[-1]
        # The first two frames are the sampling handler and its trampoline.
        assert frames[2] == regs[arch.ip]
        yield regs, data[at - words[-1]:at], frames[2:]


def map_like(c, maps):
    for line in open(maps):
        span, access, offset, _, _, *name = line.rstrip().split(None, 5)
        start, end = (int(part, 16) for part in span.split("-"))
        name = name[0] if name else "//anon"
        if "x" not in access:
            continue
        if name == "[vdso]" or os.path.isfile(name):
            c.map_file("vdso.so" if name == "[vdso]" else name, start, end - start, int(offset, 16), name)
        else:
            c.mmap(2, PID, start, end - start, name)


def capture_self_samples(arch, samples, maps, order="<"):
    c = Stacks(arch, order)
    map_like(c, maps)
    for regs, stack, _ in self_samples(arch, samples):
        c.copy(regs, stack, unused=8)
    return c


def check_against_backtraces(arch, samples, unwound):
    """A caller's address is one less than in a backtrace, except on either side of a signal."""
    pairs = list(zip(self_samples(arch, samples), chains(unwound), strict=True))
    outermost = max((theirs for (_, _, theirs), _ in pairs), key=len)[-1]
    for (_, _, theirs), (marker, *ours) in pairs:
        assert marker == CONTEXT_USER
        less = "".join(str(a - b) for a, b in zip(theirs, ours))
        # libgcc loses its way in code that has no FDE, such as a PLT stub.
        if theirs[-1] == outermost:
            assert len(ours) == len(theirs) and re.fullmatch("00?1*(001+)?", less), (ours, theirs)
    return len(pairs)

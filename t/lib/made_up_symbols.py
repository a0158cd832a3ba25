"""Makes a root directory that names every sampled address of a capture whose binaries are gone.

Each 16 bytes of sampled code become a function, so that agreeing on functions is nearly agreeing on
addresses. perf takes the directory with --symfs and --kallsyms, and the tools with --root."""

import bisect
import collections
import os
import struct

from perfdata import IP, MMAP, MMAP2, SAMPLE, Capture, padded

FUNCTION_SIZE, PAGE, KERNEL, HAS_BUILD_ID = 16, 4096, "[kernel.kallsyms]", 0x4000


def write_elf(path: str, build_id: bytes, offsets: set[int]) -> None:
    """The code is a hole in the file, where each address is its own offset. The tables follow it."""
    code_end = max(offsets) + PAGE
    names, symbols = bytearray(1), bytearray(24)
    for offset in sorted(offsets):
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0, 1, offset, FUNCTION_SIZE)
        names += b"at_%x\0" % offset
    note = struct.pack("<III4s", 4, len(build_id), 3, b"GNU") + padded(build_id, 4) if build_id else b""
    headers, tables = bytearray(64), bytearray()
    for name, kind, data, link, entry_size in ((b".text", 1, b"", 0, 0), (b".symtab", 2, symbols, 4, 24),
                                               (b".note.gnu.build-id", 7, note, 0, 0), (b".strtab", 3, names, 0, 0)):
        name_at = len(names)
        names += name + b"\0"
        place = (6, 0, 0, code_end) if kind == 1 else (0, 0, code_end + len(tables), len(data))
        headers += struct.pack("<IIQQQQIIQQ", name_at, kind, *place, link, kind == 2, 4, entry_size)
        tables += padded(data)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as elf:
        elf.write(struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, code_end + len(tables), 0,
                              64, 56, 1, 64, 5, 4))
        elf.write(struct.pack("<IIQQQQQQ", 1, 5, 0, 0, 0, code_end, code_end, PAGE))
        elf.seek(code_end)
        elf.write(tables + headers)


def write_root(capture_path: str, root: str) -> None:
    capture = Capture.load(capture_path)
    records = capture.inflated()
    ips = sorted({capture.field(record, IP) for record in records if capture.kind(record) == SAMPLE})
    build_ids = {os.fsdecode(path): entry[4:24] for _, entry, path in capture.build_ids()}
    offsets, kallsyms = collections.defaultdict(set), set()
    for record in (record for record in records if capture.kind(record) in (MMAP, MMAP2)):
        misc, _, _, _, start, size, pgoff = capture.unpack("HHiiQQQ", record, 4)
        path = os.fsdecode(record[40 if capture.kind(record) == MMAP else 72:].split(b"\0")[0])
        inside = ips[bisect.bisect_left(ips, start):bisect.bisect_left(ips, start + size)]
        # The tools leave a kernel unnamed if its address was hidden, where perf guesses.
        if path.startswith(KERNEL) and pgoff:
            kallsyms.add((pgoff, path[len(KERNEL):] or "_text"))
            kallsyms.update((ip - ip % FUNCTION_SIZE, f"at_{ip - ip % FUNCTION_SIZE:x}") for ip in inside if ip > pgoff)
        elif misc & 7 == 2 and path.startswith("/") and not path.startswith("//") and inside:
            offsets[path].update((ip - start + pgoff) & -FUNCTION_SIZE for ip in inside)
            if capture.kind(record) == MMAP2 and misc & HAS_BUILD_ID:
                build_ids[path] = record[44:44 + record[40]]
    for path, sampled in offsets.items():
        if max(sampled) < 1 << 30 and ".." not in path:
            write_elf(root + path, build_ids.get(path, b""), sampled)
    os.makedirs(f"{root}/proc", exist_ok=True)
    with open(f"{root}/proc/kallsyms", "w") as file:
        file.writelines(f"{address:016x} T {name}\n" for address, name in sorted(kallsyms))

"""perf.data and jitdump, written from the specifications and not from src/."""

import functools
import os
import struct
import subprocess

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT) = (1 << bit for bit in range(25))

MMAP, COMM, EXIT, FORK, SAMPLE, MMAP2, DEFERRED = 1, 3, 4, 7, 9, 10, 22
ATTR, EVENT_TYPE, TRACING_DATA, BUILD_ID, ROUND, ID_INDEX, AUXTRACE = 64, 65, 66, 67, 68, 69, 71
EVENT_UPDATE, FEATURE, COMPRESSED, COMPRESSED2 = 78, 80, 81, 83

MAGIC = 0x32454C4946524550
HEAD = [IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD]
TRAILER = [TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER]
CONTEXT_USER = 2**64 - 512
CONTEXT_USER_DEFERRED = 2**64 - 640


def padded(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def text(string, alignment=8):
    return padded(os.fsencode(string) + b"\0", alignment)


def zstd(data, *options):
    return subprocess.run(["zstd", "-q", *options], input=data, stdout=subprocess.PIPE).stdout


@functools.cache
def head_offsets(sample_type: int) -> dict[int, int]:
    fields = [f for f in HEAD if sample_type & f]
    return {field: 8 + 8 * place for place, field in enumerate(fields)}


@functools.cache
def trailer_offsets(sample_type: int, size: int) -> dict[int, int]:
    fields = [f for f in TRAILER if sample_type & f]
    return {field: size - 8 * (len(fields) - place) for place, field in enumerate(fields)}


class Event:
    def __init__(self, attr, ids, order):
        self.attr, self.ids = attr, list(ids)
        self.sample_type, = struct.unpack_from(order + "Q", attr, 24)
        self.id_all = attr[42] >> (2 if order == "<" else 5) & 1


class Capture:
    """Build one record by record and save() it, or load() one."""

    def __init__(self, order="<"):
        self.order = order
        self.events, self.records, self.features, self.event_types = [], [], {}, b""
        self.mode = None

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def unpack(self, layout, data, offset=0):
        return struct.unpack_from(self.order + layout, data, offset)

    # Building

    def event(self, sample_type=IP | TID | TIME | PERIOD | CALLCHAIN, ids=(), size=128, tail=b"",
              clock=1, config=0, flags=(18,)):
        bits = bytearray(8)
        for bit in (*flags, *((25,) if clock is not None else ())):
            bits[bit // 8] |= 1 << (bit % 8 if self.order == "<" else 7 - bit % 8)
        attr = self.pack("IIQQQQ", 1, size, config, 1000, sample_type, 0) + bits + bytes(32)
        attr += self.pack("QIiQ", 7, 16, clock or 0, 3)  # three user registers, two others
        attr = attr.ljust(size, b"\0")[:size - len(tail)] + tail
        self.events.append(Event(attr, ids, self.order))
        return self.events[-1]

    def string_feature(self, number, string):
        self.features[number] = self.pack("I", len(text(string, 64))) + text(string, 64)

    def name_events(self, *names):
        out = self.pack("II", len(names), len(self.events[0].attr))
        for event, name in zip(self.events, names):
            out += event.attr + self.pack("II", len(event.ids), len(text(name, 64)))
            out += text(name, 64) + self.pack(f"{len(event.ids)}Q", *event.ids)
        self.features[12] = out

    def record(self, kind, body=b"", misc=0, payload=b""):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body + payload

    def add(self, kind, body=b"", misc=0, payload=b""):
        self.records.append(self.record(kind, body, misc, payload))

    def fixed(self, event, fields, time, pid, tid, ip=0, cpu=0):
        ident = event.ids[0] if event.ids else 0
        words = {IDENTIFIER: ident, IP: ip, TIME: time, ADDR: 0xADD, ID: ident, STREAM_ID: ident,
                 PERIOD: 1000}
        pairs = {TID: (pid, tid or pid), CPU: (cpu, 0)}
        return b"".join(self.pack("ii", *pairs[f]) if f in pairs else self.pack("Q", words[f])
                        for f in fields if event.sample_type & f)

    def side_band(self, kind, body, time, pid, tid=None, misc=0, event=None, cpu=0):
        event = event or self.events[0]
        trailer = self.fixed(event, TRAILER, time, pid, tid, cpu=cpu) if event.id_all else b""
        self.add(kind, body + trailer, misc)

    def sample(self, time, pid, ip, callers=(), tid=None, event=None, cpu=0, misc=2, chain=None,
               branch=(0, 0), cgroup=1):
        event = event or self.events[0]
        chain = [CONTEXT_USER, ip, *callers] if chain is None else chain
        word = self.pack("Q", 42)
        variable = {
            READ: word, CALLCHAIN: self.pack(f"{len(chain) + 1}Q", len(chain), *chain),
            RAW: self.pack("I", 4) + b"raw!", BRANCH_STACK: self.pack("4Q", 1, *branch, 0),
            REGS_USER: self.pack("4Q", 2, 1, 2, 3), STACK_USER: self.pack("4Q", 16, 0, 0, 8),
            WEIGHT | WEIGHT_STRUCT: word, DATA_SRC: word, TRANSACTION: word,
            REGS_INTR: self.pack("3Q", 2, 1, 2), PHYS_ADDR: word, CGROUP: self.pack("Q", cgroup),
            DATA_PAGE_SIZE: word, CODE_PAGE_SIZE: word, AUX: self.pack("2Q", 8, 0)}
        body = self.fixed(event, HEAD, time, pid, tid, ip, cpu)
        body += b"".join(data for bit, data in variable.items() if event.sample_type & bit)
        self.add(SAMPLE, body, misc)

    def mmap(self, time, pid, start, size, path, pgoff=0, build_id=None, prot=5, inode=None,
             flags=2, **rest):
        """States the path's real inode, if it has one and no other identity is given."""
        if build_id:
            identity = bytes([len(build_id) // 2, 0, 0, 0]) + bytes.fromhex(build_id).ljust(20, b"\0")
        else:
            identity = self.pack("IIQQ", *(inode or mapped_inode(path)), 0)
        body = self.pack("iiQQQ", pid, pid, start, size, pgoff) + identity
        misc = rest.pop("misc", 2) | (0x4000 if build_id else 0) | (0 if prot & 4 else 0x2000)
        self.side_band(MMAP2, body + self.pack("II", prot, flags) + text(path), time, pid, misc=misc,
                       **rest)

    def comm(self, time, pid, name, tid=None, is_exec=False, **rest):
        self.side_band(COMM, self.pack("ii", pid, tid or pid) + text(name), time, pid, tid,
                       0x2000 if is_exec else 0, **rest)

    def fork(self, time, pid, parent, tid=None, **rest):
        self.side_band(FORK, self.pack("iiiiQ", pid, parent, tid or pid, parent, time), time, parent,
                       **rest)

    def exit(self, time, pid, tid=None, **rest):
        self.side_band(EXIT, self.pack("iiiiQ", pid, 1, tid or pid, 1, time), time, pid, tid, **rest)

    def round(self, count=1):
        self.records += [self.record(ROUND)] * count

    def auxtrace(self, payload):
        self.add(AUXTRACE, self.pack("QQQIIII", len(payload), 0, 0, 0, 1, 0, 0), payload=payload)

    def build_id_entry(self, path, build_id, machine=-1, cpumode=2):
        identity = bytes.fromhex(build_id).ljust(20, b"\0") + bytes([len(build_id) // 2, 0, 0, 0])
        entry = self.record(0, self.pack("i", machine) + identity + text(path, 64), 0x8000 | cpumode)
        self.features[2] = self.features.get(2, b"") + entry

    def guest_event(self, machine, ident, *arguments):
        self.add(ID_INDEX, self.pack("Q2Q2q2Q", 1, ident, 0, -1, machine, machine, 0))
        return self.event(*arguments, ids=[ident])

    def compress(self, kind, piece):
        """Turns all records into one zstd stream, cut every `piece` bytes."""
        stream, self.records = zstd(b"".join(self.records)), []
        self.features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 20)
        for part in (stream[at:at + piece] for at in range(0, len(stream), piece)):
            self.add(kind, part if kind == COMPRESSED else self.pack("Q", len(part)) + padded(part))

    def attr_record(self, event):
        return self.record(ATTR, event.attr + self.pack(f"{len(event.ids)}Q", *event.ids))

    def pipe_bytes(self):
        parts = [self.pack("QQ", MAGIC, 16), *map(self.attr_record, self.events)]
        parts += [self.record(FEATURE, self.pack("Q", number) + data)
                  for number, data in sorted(self.features.items())]
        return b"".join(parts + self.records)

    def file_bytes(self):
        ids, attrs, data = b"", b"", b"".join(self.records)
        for event in self.events:
            attrs += event.attr + self.pack("QQ", 104 + len(ids), 8 * len(event.ids))
            ids += self.pack(f"{len(event.ids)}Q", *event.ids)
        data_at = 104 + len(ids) + len(attrs)
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            at = data_at + len(data) + 16 * len(self.features) + len(sections)
            table += self.pack("QQ", at, len(section))
            sections += section
        bitmap = sum(1 << number for number in self.features)
        head = self.pack("13Q", MAGIC, 104, len(self.events[0].attr) + 16, 104 + len(ids), len(attrs),
                         data_at, len(data), 0, 0, *(bitmap >> at & 2**64 - 1 for at in (0, 64, 128, 192)))
        return head + ids + attrs + data + table + sections

    def save(self, path, mode="pipe"):
        with open(path, "wb") as out:
            out.write(self.pipe_bytes() if mode == "pipe" else self.file_bytes())

    # Reading

    def kind(self, record):
        return struct.unpack_from(self.order + "I", record)[0]

    def split(self, data):
        at = 0
        while at < len(data):
            kind, _, size = self.unpack("IHH", data, at)
            assert size >= 8, f"bad record size at {at}"
            if kind in (TRACING_DATA, AUXTRACE):
                size += self.unpack("I" if kind == TRACING_DATA else "Q", data, at + 8)[0]
            assert at + size <= len(data), f"cut record at {at}"
            yield data[at:at + size]
            at += size

    def whole_records(self, data):
        """Those before a cut."""
        try:
            yield from self.split(data)
        except (AssertionError, struct.error):
            pass

    def load_sections(self, data):
        slot, attrs_at, attrs_size, data_at, data_size, types_at, types_size, *words = \
            self.unpack("11Q", data, 16)
        assert data_size, "unfinished file"
        for at in range(attrs_at, attrs_at + attrs_size, slot):
            ids_at, ids_size = self.unpack("QQ", data, at + slot - 16)
            ids = self.unpack(f"{ids_size // 8}Q", data, ids_at)
            self.events.append(Event(data[at:at + slot - 16], ids, self.order))
        self.event_types = data[types_at:types_at + types_size]
        numbers = [n for n in range(256) if words[n // 64] >> n % 64 & 1]
        for place, number in enumerate(numbers):
            at, size = self.unpack("QQ", data, data_at + data_size + 16 * place)
            assert at + size <= len(data), f"cut feature {number}"
            self.features[number] = data[at:at + size]
        self.data_at = data_at
        return data[data_at:data_at + data_size]

    def take_header_record(self, record):
        kind = self.kind(record)
        if kind == ATTR:
            end = 8 + self.unpack("I", record, 12)[0]
            ids = self.unpack(f"{(len(record) - end) // 8}Q", record, end)
            self.events.append(Event(record[8:end], ids, self.order))
        elif kind == FEATURE:
            number, = self.unpack("Q", record, 8)
            if len(record) > 16 or number in (2, 15, 19):
                self.features[number] = record[16:]
        elif kind == TRACING_DATA:
            self.features[1] = record[self.unpack("H", record, 6)[0]:]
        elif kind == BUILD_ID:
            self.features[2] = self.features.get(2, b"") + record
        elif kind == EVENT_TYPE:
            self.event_types += record[8:].ljust(72, b"\0")
        else:
            return False
        return True

    @staticmethod
    def load(path):
        """Records that spell the header go into the header, in a pipe only."""
        with open(path, "rb") as source:
            data = source.read()
        self = Capture({b"PERFILE2": "<", b"2ELIFREP": ">"}[data[:8]])
        self.mode = {16: "pipe", 104: "file"}[self.unpack("Q", data, 8)[0]]
        for record in self.split(data[16:] if self.mode == "pipe" else self.load_sections(data)):
            if self.mode == "file" or not self.take_header_record(record):
                self.records.append(record)
        return self

    def inflated(self, is_cut=False):
        """The records, with those that were compressed last."""
        plain, stream = [], b""
        for record in self.records:
            if self.kind(record) == COMPRESSED:
                stream += record[8:]
            elif self.kind(record) == COMPRESSED2:
                stream += record[16:16 + self.unpack("Q", record, 8)[0]]
            else:
                plain.append(record)
        # perf never ends its frame, and zstd says so after giving all that it holds.
        return plain + list((self.whole_records if is_cut else self.split)(zstd(stream, "-dcq") if stream else b""))

    def offsets(self, event, record):
        if self.kind(record) == SAMPLE:
            return head_offsets(event.sample_type)
        return trailer_offsets(event.sample_type if event.id_all else 0, len(record))

    def event_of(self, record):
        first = self.offsets(self.events[0], record)
        at = first.get(IDENTIFIER, first.get(ID))
        ident = self.unpack("Q", record, at)[0] if at else 0
        for event in self.events:
            if ident in event.ids:
                return event
        return self.events[0]

    def field(self, record, field, layout="Q"):
        at = self.offsets(self.event_of(record), record).get(field) if self.kind(record) < 64 else None
        return self.unpack(layout, record, at)[0] if at else 0

    def time(self, record):
        return self.field(record, TIME)

    def of_kind(self, kind):
        return [record for record in self.inflated() if self.kind(record) == kind]

    def mmaps(self):
        for record in self.of_kind(MMAP2):
            pid, _, start, size = self.unpack("iiQQ", record, 8)
            has_id = self.unpack("H", record, 4)[0] & 0x4000
            yield (self.time(record), pid, start, size,
                   record[44:44 + record[40]].hex() if has_id else "-",
                   os.fsdecode(record[72:].split(b"\0")[0]))

    def build_ids(self):
        return [(entry[4:6], entry[8:36], entry[36:].split(b"\0")[0])
                for entry in self.split(self.features.get(2, b""))]

    def round_violations(self):
        newest = next_horizon = horizon = count = 0
        for record in self.records:
            if self.kind(record) == ROUND:
                horizon, next_horizon = next_horizon, newest
            time = self.time(record)
            count += 0 < time < horizon
            newest = max(newest, time)
        return count


def mapped_inode(path):
    """As the kernel puts it in an MMAP2, which on overlayfs is not what stat says."""
    import ctypes
    if not os.path.isfile(path):
        return 0, 0, 0
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_size_t
    with open(path, "rb") as source:
        address = libc.mmap(None, ctypes.c_size_t(1), 1, 2, source.fileno(), ctypes.c_long(0))
    with open("/proc/self/maps", errors="replace") as maps:
        fields = next(line.split() for line in maps if int(line.split("-")[0], 16) == address)
    return (*(int(part, 16) for part in fields[3].split(":")), int(fields[4]))


class Dump:
    """A jitdump. Each record goes to the file at once."""

    def __init__(self, pid, directory=".", order="<", time=0, flags=0, machine=62):
        self.pid, self.order = pid, order
        self.path = os.path.abspath(f"{directory}/jit-{pid}.dump")
        self.file = open(self.path, "wb", buffering=0)
        self.file.write(struct.pack(order + "6I2Q", 0x4A695444, 1, 40, machine, 0, pid, time, flags))

    def add(self, kind, time, body=b""):
        self.file.write(struct.pack(self.order + "IIQ", kind, 16 + len(body), time) + body)

    def load(self, time, address, size, name, pid=None):
        pid = pid or self.pid
        self.add(0, time, struct.pack(self.order + "II4Q", pid, pid, address, address, size, 0)
                 + os.fsencode(name) + b"\0" + b"\x90" * size)

    def lines(self, time, address, entries):
        self.add(2, time, struct.pack(self.order + "QQ", address, len(entries)) + b"".join(
            struct.pack(self.order + "QII", at, line, 0) + os.fsencode(name) + b"\0"
            for at, line, name in entries))

    def move(self, time, old, new, size):
        self.add(1, time, struct.pack(self.order + "II5Q", self.pid, self.pid, new, old, new, size, 0))

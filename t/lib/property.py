"""Generates streams from a seed, and checks that pd-cat keeps every record and the round rule."""

import collections
import random
import subprocess
import sys

from perfdata import *

ID_FIELDS = IDENTIFIER, ID, STREAM_ID


def generate(rng, order, first_pid):
    c = Capture(order)
    c.string_feature(3, "host")
    c.features[rng.randrange(40, 256)] = rng.randbytes(rng.randrange(1, 99))
    count, size = rng.choice([1, 1, 2, 4]), rng.choice([96, 112, 128, 136])
    id_all = rng.random() < 0.9
    shared = rng.getrandbits(25) | ID if rng.random() < 0.3 else None
    for number in range(count):
        sample_type = shared or rng.getrandbits(25) | (IDENTIFIER if count > 1 else 0)
        if rng.random() < 0.8 and not shared:
            sample_type |= TIME
        if size < 104:
            sample_type &= ~REGS_INTR
        ids = [10 * number + i + 1 for i in range(rng.randrange(count > 1, 4))]
        c.event(sample_type, ids, size, config=rng.getrandbits(40), flags=(18,) if id_all else ())

    newest = next_horizon = horizon = 1
    round_chance = rng.choice([0, 0.01, 0.3])
    for serial in range(rng.choice([1, 50, 3000])):
        time, pid = horizon + rng.randrange(1000), first_pid + rng.randrange(3)
        event, what = rng.choice(c.events), rng.random()
        if what < 0.8:
            c.sample(time, pid, serial, range(rng.randrange(20)), event=event, cpu=serial)
        elif what < 0.9:
            c.mmap(time, pid, serial << 12, 4096, "/" + "x" * rng.randrange(40), event=event)
        elif what < 0.95:
            c.comm(time, pid, str(serial), event=event)
        else:
            c.add(rng.randrange(100, 256), rng.randbytes(rng.randrange(30)))
        newest = max(newest, c.time(c.records[-1]))
        if rng.random() < round_chance:
            c.round()
            horizon, next_horizon = next_horizon, newest
    assert c.round_violations() == 0
    return c


def run(pipeline):
    subprocess.run(["bash", "-o", "pipefail", "-c", f"{pipeline} >out.data"], check=True)
    out = Capture.load("out.data")
    assert out.round_violations() == 0, pipeline
    return out


def meaning(c, record):
    """The record without its ids, and its event, which the ids stand for."""
    if c.kind(record) >= 64:
        return record
    event = c.event_of(record)
    ids = {at for field, at in c.offsets(event, record).items() if field in ID_FIELDS}
    return (event.attr[8:16], record[:6],
            b"".join(record[at:at + 8] for at in range(8, len(record), 8) if at not in ids))


def without_rounds(c):
    return [r for r in c.records if c.kind(r) != ROUND]


def check_sorted(c):
    times = [time for time in map(c.time, c.records) if time]
    assert times == sorted(times)


def check(seed):
    rng = random.Random(seed)
    order = rng.choice("<>")
    a, b = generate(rng, order, 100), generate(rng, order, 200)
    a.save("a.data", rng.choice(["file", "pipe"]))
    b.save("b.data", rng.choice(["file", "pipe"]))

    codec = rng.choice(["gzip", "lz4", "zstd"])
    for pipeline in ("cat a.data | pd-cat | pd-cat", "pd-cat -z a.data | pd-cat",
                     f"pd-cat --format=file -z3 --compress={codec} a.data | pd-cat --format=pipe",
                     "pd-inject-jit <a.data | pd-buildid -q"):
        out = run(pipeline)
        assert (out.order, out.records, out.features) == (order, a.records, a.features), pipeline
        assert [(e.attr[8:128], e.ids) for e in out.events] == [(e.attr[8:128], e.ids) for e in a.events]

    out = run("pd-cat --sort a.data")
    check_sorted(out)
    assert sorted(without_rounds(out)) == sorted(without_rounds(a))
    assert [r for r in out.records if out.time(r)] == sorted(filter(a.time, a.records), key=a.time)

    out = run("pd-cat -q a.data b.data")
    check_sorted(out)
    ids = [ident for event in out.events for ident in event.ids]
    assert len(ids) == len(set(ids))
    expected = collections.Counter(meaning(c, r) for c in (a, b) for r in without_rounds(c))
    actual = collections.Counter(meaning(out, r) for r in without_rounds(out))
    if not (a.events[0].id_all and b.events[0].id_all):
        # Side-band records gained a sample id, so only their number can be compared.
        assert sum(actual.values()) == sum(expected.values())
        expected = collections.Counter(meaning(c, r) for c in (a, b) for r in c.of_kind(SAMPLE))
        actual = collections.Counter(meaning(out, r) for r in out.of_kind(SAMPLE))
    assert actual == expected


for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    print("seed", seed, flush=True)
    check(seed)

"""Runs each tool on a small job while the system fails it; see t/preload/faults.c."""

import glob
import itertools
import json
import resource
import shutil

import stacks
from specimens import *

SANITIZED = "SANITIZED" in os.environ
# ASan takes long to start, so where a test tries every byte it then tries fewer.
STEP = 13 if SANITIZED else 1
ENVIRONMENT = dict(os.environ)
PRECIOUS = b"the old file"
NAME_FIELDS = "symbol", "symbol_offset", "srcline"

# Each reads in.data, and between them they use every way in and out.
JOBS = {
    "copy": "pd-cat",
    "merge": "pd-cat - packed.data --sort -z --compress=gzip --format=file",
    "inject": "pd-inject-jit --root root --cache cache",
    "buildid": "pd-buildid --root root --cache cache",
    "dump": "pd-dump --root root --json --srcline",
    "unwind": "pd-unwind --root root -i stacks.data",
    "profile": "pd-profile --root root --no-inline --folded --by comm",
    "guest": f"pd-guest-merge --guest-data=guest.data,{VM},0ns",
    "redact": "pd-redact --key key --map map",
}
# pd-split has no -o, and writes several files.
SPLIT = "pd-split --every 0.00000002 out-"


def write(path, data):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as out:
        out.write(data)


def read(path):
    with open(path, "rb") as source:
        return source.read()


def set_up():
    c, dump, perf_map = runtime()
    # The perf map names only what follows the dump's last record. This sample precedes the EXIT.
    c.sample(36, PID, 0x12000)
    c.records.insert(-1, c.records.pop())
    c.comm(0, VM, "CPU 0/KVM", tid=VM + 1)
    c.records.insert(0, c.records.pop())
    c.mmap(41, PID + 1, 0x90000, 0x1000, "/app", build_id=APP_ID)
    c.sample(42, PID + 1, 0x90000 + APP_CODE)
    c.save("in.data")
    c.save("file.data", "file")
    write(f"root/jit-{PID}.dump", dump)
    write(f"root/tmp/perf-{PID}.map", perf_map)
    write("root/app", app())
    write("key", b"0123456789abcdef")
    process().save("guest.data")
    c = stacks.Stacks()
    c.mmap(2, stacks.PID, 0x90000, 0x1000, "/app", build_id=APP_ID)
    c.words(0x90000 + APP_CODE, [0x90001 + APP_CODE, 0])
    c.save("stacks.data")
    c = process()
    c.compress(COMPRESSED, 100)
    write("packed.data", subprocess.run("lz4", input=c.file_bytes(), stdout=subprocess.PIPE).stdout)


def user_seconds():
    """A busy machine stretches the kernel's time, but hardly a tool's own."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime


def run(command, stdin=b"", stdout=subprocess.PIPE, **environment):
    """In 1 GiB and 5 seconds of user time, unless ASan needs more. The timeout catches hangs."""
    if "FAULT" in environment:
        environment["LD_PRELOAD"] = os.environ["FAULTS"]
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    before = user_seconds()
    result = subprocess.run(command.split(), input=stdin, stdout=stdout, stderr=subprocess.PIPE,
                            env={**ENVIRONMENT, **environment}, timeout=120)
    assert SANITIZED or user_seconds() - before < 5, command
    return result


def start_afresh():
    shutil.rmtree("cache", ignore_errors=True)
    for path in glob.glob("out*") + glob.glob("fault.struck"):
        os.remove(path)
    write("out", PRECIOUS)


def healthy_output(job):
    start_afresh()
    result = run(f"{JOBS[job]} -o out", read("in.data"))
    assert result.returncode == 0, result
    return read("out"), result.stderr


def sweep(command, fault, prepare=start_afresh, source="in.data", **options):
    """Yields the result of a run for each call at which the fault can strike."""
    for number in itertools.count(1):
        prepare()
        result = run(command, read(source), FAULT=fault, FAULT_AT=str(number), **options)
        if not os.path.exists("fault.struck"):
            assert number > 1, "the fault never struck"
            return
        os.remove("fault.struck")
        result.args = [f"FAULT={fault} FAULT_AT={number}", command]
        yield result


def check_cache(result):
    if glob.glob("cache/.build-id/*/*"):
        verdict = run("pd-buildid --verify-cache --cache cache")
        assert verdict.returncode == 0, (result, verdict)


def all_but_names(job, output):
    if job == "dump":
        return [json.loads(line, object_hook=lambda fields: {
            key: value for key, value in fields.items() if key not in NAME_FIELDS})
            for line in output.splitlines()]
    if job == "profile":
        return sum(int(line.split()[-1]) for line in output.splitlines())
    write("compared", output)
    c = Capture.load("compared")
    return [record for record in c.inflated() if c.kind(record) not in (MMAP2, ROUND)]


def check_failures(job, fault, message):
    """A run gives the right output, or says why not; no file is ever half written."""
    if fault == "allocate":
        # libdw 0.188 crashes if it cannot allocate a unit's table of abbreviations.
        JOBS[job] = JOBS[job].replace("--srcline", "--symbols")
    expected, warnings = healthy_output(job)
    for result in sweep(f"{JOBS[job]} -o out", fault):
        if result.returncode:
            assert result.returncode == 4 and message in result.stderr, result
            assert read("out") in (PRECIOUS, expected), result
        elif read("out") != expected:
            # Only names may be lost, and a new warning gives the cause. pd-dump's libraries,
            # though, give no name or line rather than fail.
            assert all_but_names(job, read("out")) == all_but_names(job, expected), result
            news = set(result.stderr.splitlines()) - set(warnings.splitlines())
            assert job in ("dump", "profile") or any(message in line for line in news), result
        check_cache(result)


def samples_in(path):
    result = run(f"pd-cat --salvage {path} -o salvaged")
    return Capture.load("salvaged").of_kind(SAMPLE) if result.returncode == 0 else []


def check_split_failures(fault, message):
    """A run gives all the pieces, or says why not; a file with a piece's name is always whole."""
    def pieces():
        return {path: Capture.load(path).of_kind(SAMPLE) for path in glob.glob("out-*.data")}

    start_afresh()
    assert run(SPLIT, read("in.data")).returncode == 0
    expected = pieces()
    assert len(expected) > 1
    for result in sweep(SPLIT, fault):
        if result.returncode:
            assert result.returncode == (-9 if fault == "kill" else 4) and message in result.stderr, result
            assert all(set(samples) <= set(expected[path]) for path, samples in pieces().items()), result
        else:
            assert pieces() == expected, result

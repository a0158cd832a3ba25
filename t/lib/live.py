"""Drives a tool through pipes, a step at a time."""

import os
import select
import subprocess
import time

from perfdata import ROUND

PROBE = 40001


class Live:
    """Sends the records that are added to `capture`, and keeps what comes back."""

    def __init__(self, capture, *command):
        self.capture, self.received, self.probes = capture, b"", 0
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, bufsize=0)
        self.process.stdin.write(capture.pipe_bytes())
        capture.records.clear()

    def sync(self):
        """Sends, with a record of no known type last, and waits until that comes back."""
        self.probes += 1
        self.capture.add(PROBE, self.capture.pack("Q", self.probes))
        probe = self.capture.records[-1]
        self.process.stdin.write(b"".join(self.capture.records))
        self.capture.records.clear()
        while not self.received.endswith(probe):
            assert select.select([self.process.stdout], [], [], 30)[0], "records are held back"
            data = os.read(self.process.stdout.fileno(), 1 << 20)
            assert data, "the tool ended early"
            self.received += data

    def count(self, kind=ROUND):
        return [self.capture.kind(r) for r in self.capture.split(self.received[16:])].count(kind)

    def finish(self, path):
        rest, self.stderr = self.process.communicate(b"".join(self.capture.records), timeout=30)
        self.capture.records.clear()
        records = self.capture.split((self.received + rest)[16:])
        with open(path, "wb") as out:
            out.write(self.received[:16])
            out.writelines(r for r in records if self.capture.kind(r) != PROBE)
        return self.process.returncode


def deliver(process: subprocess.Popen[bytes], number: int) -> None:
    """Sends a signal, and waits until it has been handled and the next one would count as another."""
    process.send_signal(number)
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status") as status:
            fields = dict(line.split(":\t", 1) for line in status if ":\t" in line)
        if not int(fields["ShdPnd"], 16) and fields["State"].startswith("S"):
            break
        time.sleep(0.01)
    time.sleep(0.2)


def now():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


def wait_until(condition) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it did not happen within 30 seconds"
        time.sleep(0.05)

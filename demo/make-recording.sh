#!/bin/sh
# Makes recording.tar.gz anew. Namespaces keep this machine's name, paths and
# pids out of it, so it needs root.
set -eu

if [ "${1:-}" != --inside ]; then
	exec unshare --uts --mount --pid --fork --mount-proc "$0" --inside
fi
demo=$(cd "$(dirname "$0")" && pwd)
hostname demo
# perf report enters the namespaces of whatever has a recorded pid now, so avoid the usual ones.
echo $(($(cat /proc/sys/kernel/pid_max) - 100)) >/proc/sys/kernel/ns_last_pid
mount -t tmpfs tmpfs /srv
cp "$demo/app.js" /srv
cd /srv
perf record -q -e cpu-clock:u -F 997 -k mono -o - -- node --perf-prof app.js 1 >raw.data

# Node.js lists two thousand built-in functions. Keep only those that were sampled.
PYTHONPATH=$demo/../t/lib python3 -B - jit-*.dump <<'EOF'
import sys
from perfdata import *
c = Capture.load("raw.data")
sampled = {c.field(record, IP) for record in c.of_kind(SAMPLE)}
dump = open(sys.argv[1], "rb").read()
kept, at = dump[:40], 40
while at < len(dump):
    kind, size = c.unpack("II", dump, at)
    start, length = c.unpack("QQ", dump, at + 32) if kind == 0 else (0, 0)
    if any(start <= ip < start + length for ip in sampled):
        kept += dump[at:at + size]
    at += size
open(sys.argv[1], "wb").write(kept)
EOF
tar -c --owner=0 --group=0 raw.data jit-*.dump | gzip -9n >"$demo/recording.tar.gz"

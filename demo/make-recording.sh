#!/bin/sh
# Makes recording.tar.gz anew. Namespaces keep this machine's name, paths and
# pids out of it, so it needs root.
set -eu

if [ "${1:-}" != --inside ]; then
	exec unshare --uts --mount --pid --fork --mount-proc "$0" --inside
fi
# The mount below would hide a checkout that is under /srv, but not its descriptor.
exec 3<"$(dirname "$0")/.."
demo=/proc/self/fd/3/demo
hostname demo
# perf report enters the namespaces of whatever has a recorded pid now, so avoid the usual ones.
echo $(($(cat /proc/sys/kernel/pid_max) - 100)) >/proc/sys/kernel/ns_last_pid
mount -t tmpfs tmpfs /srv
cp "$demo/app.js" /srv
cd /srv
perf record -q -e cpu-clock:u -g --user-callchains -F 499 -k mono -o - -- \
	node --perf-prof --interpreted-frames-native-stack app.js 1 >raw.data

# Node.js lists two thousand built-in functions. Keep only those that are on a sampled stack.
PYTHONPATH=/proc/self/fd/3/t/lib python3 -B - jit-*.dump <<'EOF'
import sys
from perfdata import *
c = Capture.load("raw.data")
sampled = {word for record in c.of_kind(SAMPLE) for word in c.unpack(f"{len(record) // 8}Q", record, 0)}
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

#!/bin/bash
# Profiles a Node.js program, and shows its hottest functions before and after
# the pipeline. All that it writes goes into the directory given.
set -euo pipefail

demo=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: run.sh DIRECTORY}"
cd "$1"
rm -rf cache jit-*.dump isolate-*.log

# Ubuntu's perf is a wrapper that wants a build for the running kernel, though any will do.
perf=
for candidate in perf /usr/lib/linux-tools/*/perf; do
	if "$candidate" --version >/dev/null 2>&1; then
		perf=$candidate
		break
	fi
done
if [ -z "$perf" ]; then
	echo "The demo needs perf to show its result; 'make setup' installs it." >&2
	exit 1
fi

# Prints the reason, if there is one.
obstacle() {
	if ! command -v node >/dev/null; then
		echo "Node.js is not installed."
	elif ! "$perf" record -e cpu-clock -o - -- true >/dev/null 2>probe.log; then
		echo "perf may not record here (kernel.perf_event_paranoid is" \
			"$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo absent)). It says:"
		sed -n '1,3s/^/    /p' probe.log
	fi
}

hottest() {
	printf '\n%s\n' "$1"
	"$perf" --buildid-dir "$PWD/cache" report -i "$2" --stdio --sort symbol 2>/dev/null |
		awk '/^ +[0-9]/ && shown++ < 5 { sub(/ +(- +- *)?$/, ""); print }'
}

reason=$(obstacle)
if [ -z "$reason" ]; then
	echo "Recording for two seconds:"
	echo "    perf record -o - -- node --perf-prof app.js | pd-inject-jit | pd-buildid > out.data"
	cp "$demo/app.js" .
	"$perf" record -q -e cpu-clock -o - -- node --perf-prof app.js | tee raw.data |
		pd-inject-jit --cache cache | pd-buildid --cache cache >out.data
else
	echo "$reason"
	echo "Using a recording of app.js that comes with pd-tools:"
	echo "    pd-inject-jit --jit-dir . < raw.data | pd-buildid > out.data"
	tar -xzf "$demo/recording.tar.gz" --no-same-owner
	# Quiet, as the recording machine's own binaries are not here to be cached.
	pd-inject-jit --cache cache --jit-dir . <raw.data | pd-buildid -q --cache cache >out.data
fi

hottest "Before:" raw.data
hottest "After:" out.data
printf '\nFor more: perf --buildid-dir %q report -i %q\n' "$PWD/cache" "$PWD/out.data"

#!/bin/bash
# Profiles a Node.js program, and shows its hottest functions before and after the pipeline,
# and a flame graph. All that it writes goes into the directory given.
set -euo pipefail

demo=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: run.sh DIRECTORY}"
cd "$1"
rm -rf cache jit-*.dump isolate-*.log flame.svg

# Ubuntu's perf is a wrapper that wants a build for the running kernel, though any will do.
perf=
for candidate in perf /usr/lib/linux-tools/*/perf; do
	if "$candidate" --version >/dev/null 2>&1; then
		perf=$candidate
		break
	fi
done

# These need no privileges where perf may record at all.
record=(record -e cpu-clock:u -g --user-callchains -o -)

# Prints the reason, if there is one.
obstacle() {
	if [ -z "$perf" ]; then
		echo "perf is not installed."
	elif ! command -v node >/dev/null; then
		echo "Node.js is not installed."
	elif ! "$perf" "${record[@]}" -- true >/dev/null 2>probe.log; then
		echo "perf may not record here (kernel.perf_event_paranoid is" \
			"$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo absent)). It says:"
		sed -n '1,3s/^/    /p' probe.log
	fi
}

# Quiet, as the unnamed code is the point of the first table, and as the binaries of the machine
# that made the stored recording are not here.
profile() {
	pd-profile --quiet --cache cache "$@"
}

reason=$(obstacle)
if [ -z "$reason" ]; then
	echo "Recording for two seconds:"
	echo "    perf record -g -o - -- node --perf-prof app.js | pd-inject-jit | pd-buildid > out.data"
	cp "$demo/app.js" .
	"$perf" "${record[@]}" -q -- node --perf-prof --interpreted-frames-native-stack app.js | tee raw.data |
		pd-inject-jit --cache cache | pd-buildid --cache cache >out.data
else
	echo "$reason"
	echo "Using a recording of app.js that comes with pd-tools:"
	echo "    pd-inject-jit --jit-dir . < raw.data | pd-buildid > out.data"
	tar -xzf "$demo/recording.tar.gz" --no-same-owner
	pd-inject-jit --cache cache --jit-dir . <raw.data | pd-buildid -q --cache cache >out.data
fi

printf '\nBefore: as perf recorded it, the JavaScript has no names.\n'
profile --top=3 raw.data
printf '\nAfter: pd-profile out.data\n'
profile --top=8 out.data
profile --flame out.data >flame.svg
printf '\nperf reads it too: perf --buildid-dir %q report -i %q\n' "$PWD/cache" "$PWD/out.data"
printf 'Open the flame graph in a browser: %s\n' "$PWD/flame.svg"

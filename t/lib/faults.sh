# shellcheck shell=bash
# For tests that make the system, or a file, fail a tool.

export FAULTS="$PD_BUILD/t/preload/faults.so" ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0"
export TMPDIR="$PWD/tmp"
mkdir "$TMPDIR"

# Runs the Python on stdin with t/lib/faults.py.
python_with_faults() {
	python3 -c "import sys; from faults import *; exec(sys.stdin.read())" "$@"
}

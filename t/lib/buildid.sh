# shellcheck shell=bash disable=SC2120
# For tests of pd-buildid on made-up streams.

# Makes a.so to d.so, each with one function of its name, and no-id.so.
make_libraries() {
	for name in a b c d; do
		echo "int $name(void) { return 1; }" >$name.c &&
			cc -g -shared -fPIC -Wl,--build-id -o $name.so $name.c || return 1
	done &&
		cc -shared -fPIC -Wl,--build-id=none -o no-id.so a.c
}

# Runs the Python on stdin, with T just now and lib(NAME) a path; then pd-buildid.
scenario() {
	{
		cat <<-\EOF
			T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
			lib = lambda name: os.path.abspath(name + ".so")
			c.event()
			mode = "pipe"
		EOF
		cat
		echo 'c.save("in.data", mode)'
	} | python_with_capture &&
		stamp "$@"
}

stamp() {
	rm -rf .debug &&
		pd-buildid "$@" <in.data >out.data 2>err &&
		inspect-capture same-samples in.data out.data
}

cached() {
	for name in a b c d; do
		cmp -s $name.so "$(cache_entry .debug $name.so)" && printf %s $name
	done
	echo
}

stamped_ids() {
	inspect-capture mmaps out.data | cut -s -d " " -f 5 | xargs
}

# shellcheck shell=bash
# For the tests of how addresses are named.

# samples_in BINARY STACK...: makes in.data. A stack lists the binary's addresses, leaf first.
samples_in() {
	python_with_capture "$(build_id_of "$1")" "$@" <<-\EOF
		import re, subprocess
		build_id, path, *stacks = sys.argv[1:]
		headers = subprocess.check_output(["readelf", "-Wl", path], text=True)
		offset, start = (int(word, 16) for word in re.search(r"LOAD +(\w+) (\w+) .* R E ", headers).groups())
		c.event()
		c.comm(1, 1, "app")
		c.mmap(1, 1, 1 << 40, 1 << 30, os.path.abspath(path), offset, build_id=build_id or None)
		for stack in stacks:
		    leaf, *callers = ((1 << 40) + int(word, 0) - start for word in stack.split())
		    c.sample(2, 1, leaf, callers)
		c.save("in.data")
	EOF
}

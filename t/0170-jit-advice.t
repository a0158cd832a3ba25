#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="what pd-inject-jit advises when JIT code stays unnamed"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# Runs the Python on stdin, where start() gives a process a binary and anonymous code.
scenario() {
	{
		cat <<-\EOF
			c.event()
			def start(pid, *binaries):
			    c.comm(10, pid, "program", is_exec=True)
			    for i, binary in enumerate(binaries):
			        c.mmap(11, pid, 0x400000 + 0x1000 * i, 0x1000, "/gone/" + binary)
			    c.mmap(12, pid, 0x10000, 0x1000, "//anon")
		EOF
		cat
		echo 'c.save("in.data")'
	} | python_with_capture &&
		pd-inject-jit -v <in.data >out.data 2>err
}

test_expect_success 'the advice is for the runtime that the binaries show' '
	scenario <<-\EOF &&
	c.mmap(5, GONE + 3, 0x400000, 0x1000, "/gone/ruby")
	for i, binaries in enumerate([["php-fpm8.2"], ["python3.13", "libjvm.so"], ["node"], ["node_exporter"]]):
	    start(GONE + i, *binaries)
	    c.sample(20, GONE + i, 0x10000)
	EOF
	grep "pid $GONE: .*opcache.jit_debug" err &&
	grep "pid $((GONE + 1)): .*jcmd" err &&
	grep "pid $((GONE + 2)): .*--perf-prof" err &&
	grep "pid $((GONE + 3)): .*have its runtime write" err &&
	is "$(grep -c jcmd err)" 1
'

test_expect_success 'every worker is counted, and the advice is given once' '
	scenario <<-\EOF &&
	start(GONE, "php")
	for i in 1, 2, 3:
	    c.fork(15, GONE + i, GONE)
	    c.sample(20, GONE + i, 0x10000)
	EOF
	is "$(grep -c "have no name" err) $(grep -c opcache.jit_debug err)" "3 1"
'

test_expect_success 'a pool whose workers do not flush their dumps is told so, and only if it matters' '
	scenario <<-\EOF &&
	start(GONE, "python3.13")
	d = Dump(GONE)
	c.mmap(13, GONE, 0x7000000, 0x1000, d.path)
	d.file.write(b"the end of a record, as a worker repeats it")
	d.load(14, 0x10800, 0x20, "f")
	for i in 1, 2, 3:
	    d = Dump(GONE + i)
	    d.file.write(b"torn")
	    c.fork(15, GONE + i, GONE)
	    c.mmap(16, GONE + i, 0x7000000, 0x1000, d.path)
	    c.sample(20, GONE + i, 0x10000 if i < 3 else 0x400000)
	EOF
	! grep -e killed -e malformed -e "$((GONE + 3)).dump: offset" err &&
	is "$(grep -c "ends inside a record" err) $(grep -c "forked workers do not flush" err)" "2 1"
'

test_done

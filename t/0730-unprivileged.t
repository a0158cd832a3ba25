#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="a user without privilege gets what permissions allow, and is told what they do not"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/faults.sh
. "$lib/faults.sh"

test_expect_success 'set up' '
	echo "set_up()" | python_with_faults
'

# Root without capabilities meets every check that another user does, and can still reach the build.
unprivileged() {
	if test "$(id -u)" = 0; then
		setpriv --bounding-set=-all --inh-caps=-all "$@"
	else
		"$@"
	fi
}

unprivileged true && test_set_prereq UNPRIVILEGED
test "$(id -u)" != 65534 && setpriv --reuid=65534 true 2>/dev/null && test_set_prereq OTHER_USER

test_expect_success UNPRIVILEGED,RECORD 'the whole pipeline names and caches its own processes' '
	unprivileged perf record -q -k mono -e cpu-clock:u -o own.data --no-buildid -- \
		sh -c "i=0; while test \$i -lt 100000; do i=\$((i + 1)); done" &&
	unprivileged pd-inject-jit -i own.data -o injected.data &&
	unprivileged pd-buildid -i injected.data -o out.data &&
	test_cmp /bin/sh "$(cache_entry .debug /bin/sh)"
'

test_expect_success UNPRIVILEGED 'an unreadable dump, map or binary costs only its own names' '
	for file in jit-4200000.dump tmp/perf-4200000.map app; do
		rm -rf cache && chmod 0 root/$file &&
		unprivileged pd-inject-jit --root root --cache cache <in.data >injected.data 2>err &&
		unprivileged pd-buildid --root root --cache cache <in.data >out.data 2>>err &&
		chmod 644 root/$file &&
		grep "Permission denied (it takes read access" err &&
		is "$(find cache -name elf | wc -l)" 2 || return 1
	done
'

test_expect_success UNPRIVILEGED 'a closed input, output, spool or cache gives 4, and its name' '
	mkdir -m 500 closed && install -m 0 in.data secret.data &&
	test_expect_code 4 unprivileged pd-cat secret.data >out 2>err &&
	grep "secret.data: Permission denied" err &&
	test_expect_code 4 unprivileged pd-cat in.data -o closed/out 2>err &&
	grep "closed/out: Permission denied" err &&
	test_expect_code 4 unprivileged env TMPDIR=closed pd-cat --format=file in.data -o /dev/null 2>err &&
	grep "in closed (set TMPDIR .*): Permission denied" err &&
	test_expect_code 4 unprivileged pd-buildid --root root --cache closed <in.data >out 2>err &&
	grep "closed/app: Permission denied" err &&
	inspect-capture same-samples in.data out
'

test_expect_success UNPRIVILEGED "with the kernel's addresses hidden, another boot's modules name nothing" '
	id=0123456789012345678901234567890123456789 && entry=old/.build-id/01/${id#01} && mkdir -p $entry &&
	printf "%b\n" "ffffffff81000000 T _text" "ffffffff81000010 t listed" \
		"ffffffffc0000000 t elsewhere_now\t[a]" >$entry/kallsyms &&
	python_with_capture <<-EOF &&
	c.event()
	text = 0xffffffff91000000
	c.mmap(0, -1, text, 0x1000, "[kernel.kallsyms]_text", pgoff=text, misc=1, build_id="$id")
	c.mmap(0, -1, 0xffffffffc0000000, 0x1000, "/lib/modules/a.ko", misc=1)
	c.sample(2, 0, 0, misc=1, chain=[2**64 - 128, 0xffffffffc0000000, text + 20])
	c.save("kernel.data")
	EOF
	is "$(unprivileged pd-dump -q --folded --cache old -i kernel.data)" "swapper;listed;[unknown] 1"
'

test_expect_success UNPRIVILEGED,OTHER_USER "another user's process takes CAP_SYS_PTRACE" '
	{ setpriv --reuid=65534 sleep 100 & } && other=$! && test_when_finished "kill $other" &&
	eventually grep -qx sleep /proc/$other/comm &&
	python_with_capture <<-EOF &&
	T = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
	c.event()
	c.mmap(T, $other, 0x10000, 0x1000, "/in/its/container", inode=(1, 2, 3))
	c.mmap(T, $other, 0x20000, 0x1000, "//anon")
	c.mmap(T, $other, 0x30000, 0x1000, "/in/its/jit-1.dump", inode=(1, 2, 4))
	c.sample(T + 1, $other, 0x20000, [0x10000])
	c.save("other.data")
	c.string_feature(3, "another-host")
	c.mmap(T, $other, 0x10000, 0x1000, "/with/an/id", build_id="aa" * 20)
	c.save("foreign.data")
	EOF
	unprivileged pd-inject-jit <other.data >out 2>err &&
	grep "jit-1.dump: .*CAP_SYS_PTRACE" err &&
	grep "its perf map .*CAP_SYS_PTRACE" err &&
	unprivileged pd-buildid <other.data >out 2>err &&
	grep "container: .*CAP_SYS_PTRACE" err &&
	unprivileged pd-buildid <foreign.data >out 2>err &&
	grep "/with/an/id: .*No such file" err && ! grep CAP_SYS_PTRACE err
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-buildid loses no mapping in silence when TMPDIR is full"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

id=0123456789abcdef0123456789abcdef01234567

# One binary that is nowhere to be found, COUNT other mappings, and then one in the binary.
# There are no rounds, so the mapping waits to the end, and is the first to go to the spool.
make_capture() {
	python_with_capture "$1" $id <<-\EOF
		c.event(IP | TID | TIME)
		c.mmap(1, GONE, 0x10000, 0x1000, "/nowhere/lib.so", build_id=sys.argv[2])
		count = int(sys.argv[1])
		for page in range(count):
		    c.mmap(2 + page, GONE, 0x100000 + page * 0x1000, 0x1000, "//anon")
		c.sample(2 + count, GONE, 0x10000)
		c.save(f"{count}.data")
	EOF
}

with_full_tmpdir() {
	mkdir -p full && unshare --mount sh -ec 'mount -t tmpfs -o size=64k none full
		head -c 65536 /dev/zero >full/filler
		TMPDIR=full exec "$@"' sh "$@"
}

test_expect_success 'set up' '
	make_capture 20000 &&
	make_capture 60000
'

test_expect_success 'a mapping that has been through the spool is still hit' '
	test_expect_code 1 pd-buildid --missing -i 60000.data >out &&
	is "$(cat out)" "$id /nowhere/lib.so"
'

test_expect_success UNSHARE 'what fits in memory needs no room in TMPDIR' '
	test_expect_code 1 with_full_tmpdir pd-buildid --missing -i 20000.data >out &&
	is "$(cat out)" "$id /nowhere/lib.so" &&
	test_expect_code 1 with_full_tmpdir pd-buildid --strict -i 20000.data >out 2>err &&
	grep /nowhere/lib.so err
'

for option in --missing --list --strict; do
	test_expect_success UNSHARE "$option fails if the spool cannot be written" '
		test_expect_code 4 with_full_tmpdir pd-buildid $option -i 60000.data >out 2>err &&
		grep "TMPDIR.*No space left" err
	'
done

test_done

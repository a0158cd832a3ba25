#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="a system that fails costs nothing that was whole"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/faults.sh
. "$lib/faults.sh"

test_expect_success 'set up' '
	echo "set_up()" | python_with_faults
'

for job in copy merge inject buildid dump profile unwind guest redact; do
	test_expect_success "$job: short and interrupted reads and writes change nothing" '
		python_with_faults $job <<-\EOF
		job = sys.argv[1]
		expected, _ = healthy_output(job)
		start_afresh()
		result = run(f"{JOBS[job]} -o out", read("in.data"), FAULT="stutter")
		assert result.returncode == 0 and read("out") == expected, result
		assert os.path.exists("fault.struck")
		check_cache(result)
		EOF
	'

	test_expect_success "$job: each write fails in turn" '
		echo "check_failures(\"$job\", \"write\", b\"No space left\")" | python_with_faults &&
		is "$(ls tmp)$(find . -name "*.pd-tmp")" ""
	'

	test_expect_success "$job: each read fails in turn" '
		echo "check_failures(\"$job\", \"read\", b\"Input/output error\")" | python_with_faults
	'

	test_expect_success UNSANITIZED "$job: each allocation fails in turn" '
		echo "check_failures(\"$job\", \"allocate\", b\"memory\")" | python_with_faults
	'

	test_expect_success "$job: SIGKILL at each write leaves the old file, and a cache that verifies" '
		python_with_faults $job <<-\EOF
		job = sys.argv[1]
		expected, _ = healthy_output(job)
		for result in sweep(f"{JOBS[job]} -o out", "kill"):
		    assert result.returncode == -9 and read("out") == PRECIOUS, result
		    check_cache(result)
		    again = run(f"{JOBS[job]} -o out", read("in.data"))
		    assert again.returncode == 0 and read("out") == expected, (result, again)
		EOF
	'
done

test_expect_success 'split: each write and read fails in turn, and SIGKILL strikes at each write' '
	python_with_faults <<-\EOF
	check_split_failures("write", b"No space left")
	check_split_failures("read", b"Input/output error")
	check_split_failures("kill", b"")
	EOF
'

test_expect_success UNSANITIZED 'split: each allocation fails in turn' '
	echo "check_split_failures(\"allocate\", b\"memory\")" | python_with_faults
'

for job in copy inject buildid guest; do
	test_expect_success "$job: after SIGKILL, every whole sample on stdout can be salvaged" '
		python_with_faults $job <<-\EOF
		job = sys.argv[1]
		healthy_output(job)
		samples, counts = samples_in("out"), set()
		for mode in "file", "pipe":
		    with open("stdout", "wb") as stdout:
		        for result in sweep(f"{JOBS[job]} --format={mode}", "kill", stdout=stdout):
		            whole = [sample for sample in samples if sample in read("stdout")]
		            assert samples_in("stdout") == whole, result
		            counts.add(len(whole))
		            stdout.truncate(stdout.seek(0))
		assert len(counts) > 1
		EOF
	'

	test_expect_success "$job: -o may name the input" '
		python_with_faults $job <<-\EOF
		job = sys.argv[1]
		expected, _ = healthy_output(job)
		for name in "out", "out-link":
		    start_afresh()
		    shutil.copy("in.data", "out")
		    os.symlink("out", "out-link")
		    assert run(f"{JOBS[job]} -i out -o {name}").returncode == 0
		    assert read("out") == expected
		EOF
	'
done

test_expect_success '-o takes the longest name that there can be' '
	name=$(printf %0255d 0) &&
	pd-cat in.data -o "$name" &&
	inspect-capture same-samples in.data "$name"
'

test_expect_success 'text may not replace its input' '
	cp in.data mine &&
	test_expect_code 2 pd-dump -i mine -o mine &&
	test_expect_code 2 pd-dump -i mine --tee mine -o out &&
	test_cmp in.data mine
'

test_expect_success 'set up a capture larger than a pipe' '
	python_with_capture <<-\EOF
	c.event(IP | TID | TIME)
	for i in range(1, 100000):
	    c.sample(i, GONE, i)
	c.save("big.data")
	c.save("big-file.data", "file")
	c.records *= 4
	c.save("huge.data")
	EOF
'

test_expect_success 'non-blocking descriptors are waited for' '
	python_with_faults <<-\EOF
	import threading
	(stdin, feed), (drain, stdout) = os.pipe(), os.pipe()
	os.set_blocking(stdin, False)
	os.set_blocking(stdout, False)
	tool = subprocess.Popen("pd-cat", stdin=stdin, stdout=stdout)
	os.close(stdin)
	os.close(stdout)
	def send():
	    with open(feed, "wb") as pipe:
	        pipe.write(read("big.data"))
	threading.Timer(0.1, send).start()
	threading.Event().wait(0.3)
	assert read(drain) == read("big.data") and tool.wait() == 0
	EOF
'

test_expect_success 'between two pipes, the output is that from a file, whichever splice fails' '
	python_with_faults <<-\EOF
	c, _, _ = runtime()
	for i in range(20000):
	    c.sample(1000 + i, PID + 1, i)
	    if i % 6000 == 5999:
	        c.mmap(1000 + i, PID + 1, 0x90000, 0x1000, "/app")
	c.save("long.data")
	for job in "copy", "inject", "buildid":
	    expected = run(f"{JOBS[job]} -i long.data").stdout
	    assert (expected == read("long.data")) == (job == "copy")
	    assert run(JOBS[job], read("long.data"), FAULT="stutter").stdout == expected
	    for result in sweep(JOBS[job], "splice", source="long.data"):
	        assert result.returncode == 0 and result.stdout == expected, result.args
	EOF
'

test_expect_success 'a closed stderr does not put warnings into the capture' '
	pd-inject-jit -v --root root -o expected <in.data 2>err &&
	test -s err &&
	pd-inject-jit -v --root root -o actual <in.data 2>&- &&
	cmp expected actual &&
	test_expect_code 4 pd-cat in.data >&-
'

# Runs a script in which small/ is a file system of 1 MiB, or with "full", of none to spare.
on_small_disk() {
	mkdir -p small && unshare --mount bash -o pipefail -ec "mount -t tmpfs -o size=1m none small
		test $1 != full || head -c 1048576 /dev/zero >small/filler
		$2"
}

test_expect_success UNSHARE 'a full disk under -o keeps the old file, and what a pipe gave' '
	on_small_disk empty "echo old >small/out
		pd-cat -o small/out < <(cat big.data) 2>err || echo \$? >status
		cp -r small kept && rm small/out.partial
		pd-cat big.data -o small/out || ls small >left" &&
	is "$(cat status kept/out left | xargs)" "4 old out" &&
	grep "No space left.*--salvage.*out.partial" err &&
	pd-cat --salvage kept/out.partial -o saved &&
	is "$(inspect-capture samples saved)" $((($(wc -c <kept/out.partial) - 248) / 32))
'

test_expect_success UNSHARE 'a full disk under the spool names TMPDIR' '
	for command in "cat big-file.data | pd-cat" "pd-cat --format=file big.data -o /dev/null" \
		"pd-cat big.data big.data big.data big.data big.data" "pd-dump --no-hex -i huge.data"; do
		test_expect_code 4 on_small_disk full "export TMPDIR=small; $command" >out 2>err &&
		grep "TMPDIR.*No space left" err || return 1
	done
'

test_expect_success UNSHARE 'a full disk under the images or the cache costs no sample' '
	for tool in pd-inject-jit pd-buildid; do
		test_expect_code 4 on_small_disk full "$tool --root root --cache small" <in.data >out 2>err &&
		grep "No space left" err &&
		inspect-capture same-samples in.data out || return 1
	done
'

test_done

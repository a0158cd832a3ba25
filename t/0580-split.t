#!/bin/bash
# shellcheck disable=SC2016,SC2034,SC2119

test_description="pd-split cuts a stream into captures that each stand alone"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

fresh() {
	rm -rf p && mkdir p
}

listing() {
	(cd p && echo *)
}

# samples_in FILE...: the number in each.
samples_in() {
	for capture; do
		inspect-capture samples "$capture" || return 1
	done | xargs
}

# each_alone WHOLE OPTION...: perf says of the pieces' samples what it says of the whole's.
each_alone() {
	whole=$1
	shift
	user_script -i "$whole" --ns "$@" >expected &&
		for piece in p/*.data; do
			user_script -i "$piece" --ns "$@" || return 1
		done >actual 2>err &&
		test -s expected &&
		test_cmp expected actual &&
		! grep "out of order" err
}

test_expect_success 'generated hosts: each piece alone, and all joined, say what the whole says' '
	python3 "$lib/cutting.py" 0 "${PD_SEEDS:-12}"
'

test_expect_success 'so they do where a piece fills up between deferred call chains of the same time' '
	python3 "$lib/cutting.py" 184 185
'

# Cuts a capture every second, and prints the binary of each sample in its second piece.
binaries_in_second_piece() {
	fresh && pd-split --every 1 -i "$1" p/ &&
		pd-dump -q --json --type SAMPLE -i p/000001.data | jq -r .dso | xargs
}

test_expect_success 'a sample and a mapping of the same time keep their order in a later piece' '
	python_with_capture <<-\EOF &&
	c.event()
	c.sample(10**9, GONE, 0x10010)
	c.sample(25 * 10**8, GONE, 0x10020)
	c.mmap(25 * 10**8, GONE, 0x10000, 0x1000, "/gone/a")
	c.mmap(27 * 10**8, GONE, 0x10000, 0x1000, "/gone/b")
	c.sample(26 * 10**8, GONE, 0x10030)
	c.sample(27 * 10**8, GONE, 0x10040)
	c.save("ties.data")
	EOF
	is "$(binaries_in_second_piece ties.data)" "null /gone/a /gone/b"
'

test_expect_success 'they also do if only the later one is known to belong to the next piece' '
	python_with_capture <<-\EOF &&
	c.event()
	c.sample(10**9, GONE, 0x10010)
	c.round()
	c.sample(25 * 10**8, GONE, 0x10020)
	c.mmap(27 * 10**8, GONE, 0x10000, 0x1000, "/gone/b")
	c.round()
	c.mmap(25 * 10**8, GONE, 0x10000, 0x1000, "/gone/a")
	c.sample(27 * 10**8, GONE, 0x10040)
	c.sample(26 * 10**8, GONE, 0x10030)
	c.save("ties.data")
	EOF
	is "$(binaries_in_second_piece ties.data)" "null /gone/a /gone/b"
'

test_expect_success 'a piece is timed from its oldest sample, even if that comes a round later' '
	python_with_capture <<-\EOF &&
	c.event()
	for tenths in [15], [10], [22], [], [], [95], [90], [102]:
	    for tenth in tenths:
	        c.sample(tenth * 10**8, GONE, 0x10010)
	    c.round()
	c.save("oldest.data")
	EOF
	fresh && pd-split --every 1 -i oldest.data p/ &&
	is "$(for piece in p/*; do pd-dump -q --json --type SAMPLE -i "$piece" | jq -sc "map(.time / 1e8) | sort"; done | xargs)" \
		"[10,15] [22] [90,95] [102]"
'

test_expect_success 'set up three seconds, in which a daemon outlives its parent' '
	python_with_capture <<-\EOF
	S = 10**9
	c.event(IP | TID | TIME | CGROUP)
	c.features[21] = c.pack("2Q", S, 4 * S)
	c.mmap(0, -1, 2**63, 0x1000, "[kernel.kallsyms]_text", misc=1)
	c.side_band(19, c.pack("Q", 1) + text("/sampled"), 0, 0)
	c.side_band(19, c.pack("Q", 2) + text("/idle-pod"), 0, 0)
	for pid, name in enumerate(["parent", "short-lived"], GONE):
	    c.comm(S, pid, name, is_exec=True)
	    c.mmap(S + 1, pid, 0x1000, 0x1000, f"/bin/{name}")
	c.mmap(S + 2, GONE, 0x5000, 0x1000, "/lib/replaced")
	c.mmap(S + 3, GONE, 0x5000, 0x1000, "/lib/current")
	c.fork(S + 4, GONE + 2, GONE)
	c.side_band(16, c.pack("iiQ", GONE + 2, GONE + 2, 0), S + 5, GONE + 2)
	c.exit(S + 6, GONE)
	c.exit(S + 7, GONE + 1)
	for i in range(30):
	    c.sample(S + 10 + i * S // 10, GONE + 2, 0x1000 + 0x4000 * (i % 2))
	    c.round()
	c.save("in.data", "file")
	c.save("in.pipe")
	EOF
'

test_expect_success 'a piece gets what is live, and nothing else' '
	fresh && pd-split --every 1 --report r.json -i in.data p/web- 2>err &&
	test_must_be_empty err &&
	is "$(listing)" "web-000000.data web-000001.data web-000002.data" &&
	is "$(samples_in p/*) $(stat -c %a p/web-000002.data)" "10 10 10 600" &&
	is "$(report_value r.json "counts[\"pieces\"], output[\"samples\"]")" "(3, 30)" &&
	is "$(inspect-capture mmaps p/web-000002.data | cut -d " " -f 6 | xargs)" \
		"[kernel.kallsyms]_text /bin/parent /lib/current" &&
	grep -a /sampled p/web-000002.data &&
	! grep -aE "short-lived|idle-pod" p/web-000002.data &&
	python_with_capture <<-\EOF
	c = Capture.load("p/web-000002.data")
	assert c.mode == "file" and len(c.of_kind(16)) == len(c.of_kind(EXIT)) == 1
	assert c.unpack("2Q", c.features[21]) == (3_000_000_010, 3_900_000_010)
	EOF
'

test_expect_success PERF 'perf agrees' '
	for_each_perf each_alone in.data -F comm,pid,time,ip,dso
'

test_expect_success 'any form comes in' '
	mv p expected-pieces &&
	for feed in "cat in.data" "pd-cat -z in.pipe" "gzip -c in.pipe"; do
		fresh && $feed | pd-split --every 1 p/web- &&
		for piece in $(listing); do
			inspect-capture same-samples expected-pieces/$piece p/$piece || return 1
		done &&
		is "$(samples_in p/*)" "10 10 10" || return 1
	done
'

test_expect_success "a guest's processes are apart from the host's" '
	python_with_capture <<-\EOF &&
	c.event(IDENTIFIER | IP | TID | TIME, [1])
	guest = c.guest_event(99, 2, IDENTIFIER | IP | TID | TIME)
	c.mmap(1, 7, 0x1000, 0x1000, "/host-app")
	c.mmap(2, 7, 0x1000, 0x1000, "/guest-app", misc=5, event=guest)
	c.exit(3, 7)
	c.sample(5 * 10**9, 7, 0x1000, event=guest, misc=5)
	c.save("guest.data")
	EOF
	fresh && pd-split --every 1 -i guest.data p/ &&
	is "$(inspect-capture mmaps p/000001.data | cut -d " " -f 6)" /guest-app &&
	pd-dump --folded -q -i p/000001.data >folded && grep "^guest-99;" folded
'

test_expect_success 'code that is older than the recording gets no piece of its own' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME)
	for second in 0, 100:
	    c.mmap(1 + second * 10**9, GONE, 0x1000 + second, 1, "/jitted")
	    c.round()
	c.sample(200 * 10**9, GONE, 0x1000)
	c.save("attached.data")
	EOF
	fresh && pd-split -i attached.data p/ && is "$(samples_in p/*)" 1
'

test_expect_success 'samples without times are cut by size alone' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID, flags=())
	c.mmap(0, GONE, 0x1000, 0x1000, "/app")
	for i in range(100):
	    c.sample(0, GONE, 0x1000)
	c.save("untimed.data")
	c.records.clear()
	c.save("empty.data")
	c.auxtrace(bytes(8))
	c.save("aux.data")
	EOF
	fresh && pd-split --strict --size 1k -i untimed.data p/ &&
	is "$(samples_in p/*)" "40 43 17" && grep -a /app p/000002.data &&
	fresh && test_expect_code 1 pd-split --strict -i untimed.data p/ 2>err &&
	grep "100 samples had no time" err &&
	fresh && pd-split -i empty.data p/ && is "$(samples_in p/*)" 0
'

test_expect_success 'wrong usage is refused' '
	for options in "--every 0" "--every x" "--size 0" "--size 5T" "--size 1KK" "--keep 0" "--keep 1.5" \
		"-o out" "a b" "--filter=" "-i aux.data"; do
		test_expect_code 2 pd-split $options <in.data || return 1
	done &&
	test_expect_code 4 pd-split missing/ <in.data 2>err &&
	grep "directory missing/: No such file" err
'

test_expect_success 'a restart numbers on, and --keep removes only its own pieces' '
	fresh && touch p/web-{000003.data,000004.data.gz,1000009.data,a-000009.data} p/db-000000.data &&
	pd-split --every 1 -i in.data p/web- &&
	pd-split --every 1 --keep 2 -i p/web-000005.data p/web- &&
	is "$(listing)" "db-000000.data web-000004.data.gz web-000005.data web-000007.data web-000008.data $(
		)web-1000009.data web-a-000009.data"
'

test_expect_success 'numbers past six digits sort in order, and are apart from a longer prefix' '
	fresh && touch p/web-{999998,1000000}.data &&
	pd-split --every 1 -i in.data p/web- &&
	pd-split --keep 2 -i in.data p/web- &&
	is "$(listing)" "web-1000000.data web-x000001000001.data web-x000001000002.data"
'

test_expect_success 'the command gets a pipe, and the name only in $FILE' '
	fresh && pd-split --every 1 --keep 2 --filter "cat >\"\$FILE\"" -i in.data "p/\$(touch hit) ;" &&
	test ! -e hit &&
	is "$(samples_in p/*) $(inspect-capture mode p/*2.data)" "10 10 pipe"
'

test_expect_success "one piece's command may finish after the next has" '
	fresh && mkfifo gate &&
	pd-split --every 1 -i in.data p/ --filter "cat >\$FILE
		case \$FILE in *0.data) timeout -s KILL 30 cat gate ;; *2.data) echo >gate ;; esac"
'

test_expect_success 'when a command fails, its piece is saved and the run goes on' '
	fresh && test_expect_code 4 pd-split --every 1 -i in.data p/ 2>err \
		--filter "case \$FILE in *1.data) (exit 7) | cat ;; *) cat >\$FILE ;; esac" &&
	grep "000001.data: the command failed with status 7; the piece is saved in" err &&
	grep "failed for 1 of 3 pieces" err &&
	is "$(listing)" "000000.data 000001.data.unfiltered 000002.data" &&
	is "$(samples_in p/*)" "10 10 10"
'

test_expect_success 'set up a capture larger than a pipe' '
	python_with_capture <<-\EOF
	c.event(IP | TID | TIME)
	c.sample(1, GONE, 1)
	c.round()
	c.round()
	c.records += c.records[:1] * 99999
	c.save("big.data")
	EOF
'

test_expect_success 'a command that stops reading has failed, even if its piece fits in the pipe' '
	for input in in.data big.data; do
		fresh && touch p/000000.data &&
		test_expect_code 4 pd-split --keep 1 --filter "head -c 9 >\$FILE" -i $input p/ 2>err &&
		grep "did not read all of the piece; the piece is saved" err &&
		is "$(listing)" "000000.data 000001.data.partial 000001.data.unfiltered" &&
		inspect-capture same-samples $input p/000001.data.unfiltered || return 1
	done &&
	fresh && test_expect_code 4 pd-split --filter ": >\$FILE; kill -9 \$\$" -i big.data p/ 2>err &&
	grep "killed by signal 9" err &&
	is "$(listing) $(samples_in p/*)" "000000.data.unfiltered 100000"
'

test_expect_success 'a piece that cannot be saved beside the others is saved in TMPDIR' '
	fresh && mkdir spare &&
	test_expect_code 4 env TMPDIR=spare pd-split --filter "rmdir p" -i in.data p/ 2>err &&
	grep "the piece is saved in spare/pd-split.*/000000.data.unfiltered" err &&
	is "$(samples_in spare/*/*)" 30
'

test_expect_success 'if the queue cannot grow, the records in it still make their piece' '
	python_with_capture <<-\EOF &&
	c.event(IP | TID | TIME)
	c.sample(10**9, GONE, 1)
	c.round(2)
	for i in range(60000):
	    c.sample(2 * 10**9 + i, GONE, 2)
	    c.sample(10**9 + i, GONE, 3)
	c.save("mixed.data")
	EOF
	fresh && test_expect_code 4 prlimit --fsize=100000 pd-split --every 1 -i mixed.data \
		--filter "pd-dump --stats --json | jq .samples >\$FILE" p/ 2>err &&
	grep "cannot write a temporary file" err &&
	test "$(cat p/000001.data)" -gt 30000 &&
	is $(($(cat p/000000.data) - $(cat p/000001.data))) 2
'

test_expect_success 'a file that cannot grow keeps what it took' '
	fresh && test_expect_code 4 prlimit --fsize=100000 pd-split -i big.data p/ 2>err &&
	grep "File too large; pd-cat --salvage recovers what is in .*000000.data.partial" err &&
	pd-cat -q --salvage p/000000.data.partial -o saved &&
	is "$(samples_in saved)" $(((100000 - 256) / 32)) &&
	test_expect_code 4 prlimit --fsize=100000 pd-split --filter false -i big.data p/ 2>err &&
	grep "the piece is lost: .*TMPDIR" err
'

test_expect_success 'damage ends the last piece, which is whole' '
	fresh && head -c -30 in.pipe >cut.pipe &&
	test_expect_code 3 pd-split --every 1 p/ <cut.pipe &&
	is "$(samples_in p/*)" "10 10 9"
'

# The Python on stdin gets start(OPTION...), send(), until(CONDITION) and count(PIECE).
with_live_input() {
	fresh && {
		cat <<-\EOF
			import live, signal
			S = 10**9
			c.event(IP | TID | TIME)
			def start(*options):
			    global tool
			    tool = subprocess.Popen(["pd-split", *options, "p/"], stdin=subprocess.PIPE, bufsize=0,
			                            stderr=subprocess.PIPE, start_new_session=True)
			    tool.stdin.write(c.pipe_bytes())
			def send():
			    tool.stdin.write(b"".join(c.records))
			    c.records.clear()
			def until(condition):
			    give_up = time.time() + 30
			    while not condition():
			        assert time.time() < give_up
			        time.sleep(0.02)
			def count(number):
			    return len(Capture.load(f"p/{number:06}.data").of_kind(SAMPLE))
		EOF
		cat
	} | python_with_capture
}

test_expect_success 'a piece is finished when the workload goes quiet, and a late mapping is reported' '
	with_live_input <<-\EOF
	start("--every", "0.2", "--strict")
	c.sample(S, GONE, 1)
	c.round()
	send()
	until(lambda: os.path.exists("p/000000.data"))
	c.mmap(S - 1, GONE, 0, 0x1000, "/late")
	c.sample(S + 1, GONE, 1)
	send()
	said = tool.communicate()[1]
	assert tool.returncode == 1 and b"1 record with mappings or names came after" in said, said
	assert count(0) == count(1) == 1
	EOF
'

test_expect_success 'pieces are finished while rounds are withheld' '
	with_live_input <<-\EOF
	start("--every", "0.2")
	sent = 0
	def trickle():
	    global sent
	    c.sample(live.now(), GONE, 1)
	    sent += 1
	    send()
	    return os.path.exists("p/000001.data")
	until(trickle)
	assert tool.communicate()[1] == b"" and sum(map(count, range(len(os.listdir("p"))))) == sent
	EOF
'

test_expect_success 'a command gets records as they come, and Ctrl-C lets it finish' '
	with_live_input <<-\EOF
	start("--filter", "cat >$FILE")
	c.mmap(S, GONE, 0, 0x1000, "/in-container")
	c.round()
	send()
	until(lambda: os.path.exists("p/000000.data") and b"/in-container" in open("p/000000.data", "rb").read())
	os.killpg(tool.pid, signal.SIGINT)
	c.sample(S + 1, GONE, 1)
	send()
	assert tool.communicate()[1] == b"" and tool.returncode == 0 and count(0) == 1
	EOF
'

test_expect_success 'a second Ctrl-C stops the run, and the open piece is finished' '
	with_live_input <<-\EOF
	start()
	c.sample(S, GONE, 1)
	c.round()
	send()
	until(lambda: os.listdir("p"))
	live.deliver(tool, signal.SIGINT)
	live.deliver(tool, signal.SIGINT)
	assert tool.wait() == -signal.SIGINT and b"stopped by SIGINT" in tool.stderr.read() and count(0) == 1
	EOF
'

test_expect_success 'a second Ctrl-C ends a command that hangs, and its piece is saved' '
	with_live_input <<-\EOF
	start("--filter", "touch started; exec sleep 100")
	c.sample(S, GONE, 1)
	c.round()
	send()
	until(lambda: os.path.exists("started"))
	live.deliver(tool, signal.SIGINT)
	live.deliver(tool, signal.SIGINT)
	assert tool.wait(60) == -signal.SIGINT and b"did not stop in time" in tool.stderr.read()
	assert len(Capture.load("p/000000.data.unfiltered").of_kind(SAMPLE)) == 1
	EOF
'

test_expect_success 'a hangup lets the command finish' '
	with_live_input <<-\EOF
	start("--filter", "touch waiting; cat >part && mv part $FILE")
	c.sample(S, GONE, 1)
	c.round()
	send()
	until(lambda: os.path.exists("waiting"))
	os.killpg(tool.pid, signal.SIGHUP)
	assert tool.communicate()[1] == b"" and tool.returncode == 0 and count(0) == 1
	EOF
'

test_expect_success 'a second hangup stops the run with the open piece finished, but not under nohup' '
	with_live_input <<-\EOF
	for number, (inherited, status) in enumerate([(signal.SIG_DFL, -signal.SIGHUP), (signal.SIG_IGN, 0)]):
	    signal.signal(signal.SIGHUP, inherited)
	    start()
	    c.sample(S, GONE, 1)
	    c.round()
	    send()
	    until(lambda: len(os.listdir("p")) > number)
	    live.deliver(tool, signal.SIGHUP)
	    live.deliver(tool, signal.SIGHUP)
	    said = tool.communicate()[1]
	    assert tool.returncode == status and count(number) == 1, said
	EOF
'

test_expect_success 'pd-cat --context hands what is live from piece to piece' '
	python_with_capture <<-\EOF &&
	whole = Capture.load("in.data")
	whole.build_id_entry("/bin/parent", "ab" * 20)
	records, features = whole.records, whole.features
	for number, part in enumerate([records[:-40], records[-40:-20], records[-20:]]):
	    whole.records, whole.features = part, {} if number else features
	    whole.save(f"own-{number}", "file")
	EOF
	fresh && cp own-0 p/0.data &&
	pd-cat --context p/0.data own-1 -o p/1.data &&
	pd-cat --format=pipe own-2 | pd-cat --context p/1.data >p/2.data &&
	is "$(inspect-capture mmaps p/2.data | cut -d " " -f 6 | xargs)" \
		"[kernel.kallsyms]_text /bin/parent /lib/current" &&
	python_with_capture <<-\EOF
	assert [entry[2] for entry in Capture.load("p/1.data").build_ids()] == [b"/bin/parent"]
	EOF
'

test_expect_success PERF 'perf agrees' '
	for_each_perf each_alone in.data -F comm,pid,time,ip,dso
'

test_expect_success '--context refuses another recording, and other work' '
	test_expect_code 3 pd-cat --context guest.data own-1 >out 2>err &&
	grep "guest.data is not a piece of the same recording" err &&
	test_expect_code 3 pd-cat --context own-2 own-1 >out 2>err &&
	grep "own-2 comes after own-1" err &&
	test_expect_code 2 pd-cat --context own-0 --sort own-1 >out &&
	test_expect_code 2 pd-cat --context own-0 own-1 own-2 >out
'

test_done

#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="the fleet recipe, over two sshd workers on loopback"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"
# shellcheck source=t/lib/workers.sh
. "$lib/workers.sh"

PATH=$top/examples:$PATH
unset PARALLEL PARALLEL_SSH PARALLEL_HOME XDG_CONFIG_HOME XDG_CACHE_HOME

parallel --version 2>/dev/null | grep "GNU parallel" >/dev/null && command -v jq >/dev/null &&
	test_set_prereq PARALLEL
obstacle=$(sshd_obstacle)
if [ -z "$obstacle" ]; then test_set_prereq SSHD; else echo "# no SSHD: $obstacle"; fi
pd-buildid --debuginfod=none --version >/dev/null 2>&1 && test_set_prereq DEBUGINFOD_CLIENT

in="$PWD/the captures" out="$PWD/the {} results"

# On a worker, this stands before pd-cat, pd-dump and mv. It writes each capture that is begun into
# the ledger. While "armed" names the worker, one job hangs halfway, and then one that has just
# published its result.
cat >spy <<'EOF'
#!/bin/sh
tool=${0##*/} test=$HOME/..
PATH=${PATH#*:}
hang() {
	mkdir "$test/$1.claimed" 2>/dev/null && touch "$test/$1" && exec sleep 1000
}
case $tool in
pd-cat)
	name=${3%/out.data}
	echo "$WORKER ${name##*/}" >>"$test/ledger" ;;
pd-dump)
	[ -e "$HOME/armed" ] && [ "$(grep -c "^$WORKER " "$test/ledger")" -ge "$(cat "$HOME/armed")" ] &&
		hang halfway ;;
mv)
	[ -e "$HOME/armed" ] && [ -e "$test/halfway" ] && mv "$@" && { hang published; exit 0; } ;;
esac
exec "$tool" "$@"
EOF
chmod +x spy

# make_captures NAME...: each has its own number of samples, in a binary that only a bundle has.
# Words in a name say how it is damaged. What can be saved of it is added to "expected".
make_captures() {
	python_with_capture "$in" "$@" <<-\EOF
		import shutil
		for number, name in enumerate(sys.argv[2:]):
		    function = "abc"[number % 3]
		    build_id, address = open(function + ".facts").read().split()
		    c = Capture()
		    c.event()
		    c.comm(1, GONE, "app")
		    c.mmap(1, GONE, 0x10000, 0x10000, "/gone/lib.so", build_id=build_id)
		    samples = 10 + number
		    for at in range(samples):
		        c.sample(2 + at, GONE, 0x10000 + int(address, 16))
		    data = c.file_bytes() if number % 2 else c.pipe_bytes()
		    if "cut" in name:
		        data, samples = data[:-2 * len(c.records[-1]) - 8], samples - 3
		    elif "noisy" in name:
		        data = b"a line of the job's output\n" + c.pipe_bytes()
		    elif "junk" in name or "empty" in name:
		        data, samples = b"no capture\n" * ("junk" in name), 0
		    shutil.copytree(function + ".bundle", f"{sys.argv[1]}/{name}/bundle", symlinks=True)
		    open(f"{sys.argv[1]}/{name}/out.data", "wb").write(data)
		    print(name, function, samples, sep="\t", file=open("expected", "a"))
	EOF
}

batch() {
	timeout 900 pd-fleet-batch "$@" "$in" "$out" >said 2>err
}

# Starts a batch, and waits until the file appears. "status" appears when the batch has ended.
start_batch_until() {
	rm -f status
	(
		timeout 900 pd-fleet-batch workers "$in" "$out" >said 2>err &
		echo $! >batch.pid
		wait $!
		echo $? >status
	) &
	batch_shell=$!
	until test -e "$1" || test -e status; do sleep 0.1; done
	test -e "$1"
}

summary() {
	jq -r "$1" "$out/summary.json"
}

# Each capture has one result, with its own samples, by name; and the sums are theirs.
all_is_accounted_for() {
	cut -f 1 expected | sort >names && ls -A "$out/results" >found && test_cmp names found &&
		awk -F "\t" '$3 { print $1 "/stacks.folded:app;" $2, $3 }' expected | sort >stacks &&
		(cd "$out/results" && grep -r --include=stacks.folded "") | sort >found &&
		test_cmp stacks found &&
		awk -F "\t" '{ sum[$2] += $3 } END { for (f in sum) print "app;" f, 1000 * sum[f] }' expected |
		sort >stacks && test_cmp stacks "$out/all.folded" &&
		total=$(awk -F "\t" '{ sum += $3 } END { print sum }' expected) &&
		is "$(summary '[.tools[].input.samples] | join(" ")')" "$total $total $total" &&
		is "$(summary '[.captures, .pending + .unresolved] | tojson')" "[$(wc -l <names),[]]" &&
		grep " 0 pending; $total samples" said
}

test_expect_success PARALLEL,SSHD 'set up two workers and 200 captures, 15 of them damaged' '
	set_up_ssh &&
	for worker in one two; do
		start_worker $worker &&
		for tool in pd-cat pd-dump mv; do ln -s ../../spy $worker/bin/$tool; done || return 1
	done &&
	printf "\357\273\277# saved on Windows\r\n2/one\r\n\r\n  2/two  # to be lost\r\n" >workers &&
	make_libraries &&
	for name in a b c; do
		echo "$(build_id_of $name.so) $(nm $name.so | sed -n "s/ T $name$//p")" >$name.facts &&
		echo "c.mmap(T, GONE, 0x10000, 0x1000, lib(\"$name\")); c.sample(T + 1, GONE, 0x10000)" |
			scenario --strict --root / --cache $name.bundle &&
		mv $name.so $name.gone || return 1
	done &&
	make_captures $(seq -f host-%03g 180) $(seq -f host-%03g-cut 5 20 180) \
		$(seq -f host-%03g-noisy 7 50 180) host-020-junk host-120-empty \
		"with two  spaces" "it'\''s \"quoted\"" "\$HOME;{1}*" -n café &&
	has_lines 200 expected
'

test_expect_success PARALLEL,SSHD 'a worker is killed with two jobs in hand, and the batch goes on' '
	echo 30 >two/armed &&
	start_batch_until published &&
	test "$(ls "$out/results" | wc -l)" -lt 200 &&
	kill_worker two &&
	test_expect_code 255 ssh -n two true &&
	wait $batch_shell && is "$(cat status)" 0
'

test_expect_success PARALLEL,SSHD 'nothing is lost' '
	all_is_accounted_for &&
	test ! -e "$out/work"
'

test_expect_success PARALLEL,SSHD 'only the job that was cut off halfway was begun twice' '
	has_lines 201 ledger &&
	cut -d " " -f 2- ledger | sort | uniq -d >twice && has_lines 1 twice &&
	is "$(while read -r worker name; do
		test "$name" != "$(cat twice)" || echo $worker
	done <ledger | xargs)" "two one" &&
	test "$(grep -c "^one " ledger)" -ge 30 && test "$(grep -c "^two " ledger)" -ge 30
'

test_expect_success PARALLEL,SSHD 'the job log has each job once, as done' '
	seq 200 | sed "s/$/ 0/" >jobs &&
	awk -F "\t" "NR > 1 { print \$1, \$7 }" "$out/joblog" | sort -n >found &&
	test_cmp jobs found
'

test_expect_success PARALLEL,SSHD 'damaged captures are named, with the cause' '
	is "$(summary ".salvaged[]")" "$(grep -e -cut -e -noisy names)" &&
	is "$(summary ".unreadable | join(\" \")") $(summary .whole)" "host-020-junk host-120-empty 185" &&
	grep "cut short" "$out/results/host-025-cut/pd-cat.json" &&
	grep "not a perf.data capture" "$out/results/host-020-junk/pd-cat.json"
'

test_expect_success PARALLEL,SSHD,PERF 'the one cache is sound, and serves perf' '
	pd-buildid --verify-cache --cache "$out/cache" &&
	is "$(find "$out/cache" -type f | wc -l)" 3 &&
	perf --buildid-dir "$out/cache" script -i "$out/results/host-002/out.data" -G -F ip,sym >found &&
	is "$(grep -c " b$" found)" 11
'

test_expect_success PARALLEL,SSHD 'a rerun logs in nowhere, and gives the same sums' '
	cp "$out/summary.json" before && logins=$(grep -c Accepted one/log) &&
	batch workers && test_must_be_empty err &&
	is "$(grep -c Accepted one/log)" "$logins" &&
	test_cmp before "$out/summary.json"
'

test_expect_success PARALLEL,SSHD 'with no worker left, new captures are pending; the next run does just those' '
	: >ledger && make_captures a-first host-100b zz-last &&
	echo 2/two >lost && test_expect_code 1 batch lost &&
	grep "a-first:.*Connection refused" err &&
	is "$(summary ".pending | join(\" \")")" "a-first host-100b zz-last" &&
	echo 2/one >workers && batch workers &&
	has_lines 3 ledger && all_is_accounted_for
'

test_expect_success PARALLEL,SSHD 'a batch keeps out a second one, and resumes after it is killed' '
	: >ledger && rm -r halfway* && echo 1/one >workers && echo 3 >one/armed &&
	make_captures later-1 later-2 later-3 later-4 &&
	start_batch_until halfway &&
	test_expect_code 2 pd-fleet-batch workers "$in" "$out" 2>refusal && grep "another batch" refusal &&
	kill "$(cat batch.pid)" && wait $batch_shell && eventually flock --nonblock "$out/lock" true &&
	rm one/armed && batch workers &&
	is "$(cut -d - -f 2 ledger | xargs)" "1 2 3 3 4" && all_is_accounted_for
'

test_expect_success PARALLEL,SSHD 'a failure of the system is not a result, and is tried again' '
	make_captures unlucky && mv "$out/cache" cache && : >"$out/cache" &&
	test_expect_code 1 batch workers && grep "unlucky:.*pd-buildid: " err &&
	is "$(summary ".pending[]")" unlucky &&
	rm "$out/cache" && mv cache "$out/cache" && batch workers && all_is_accounted_for
'

test_expect_success PARALLEL,SSHD,DEBUGINFOD_CLIENT 'bare captures get their binaries from debuginfod' '
	mkdir bare && cp "$in/host-001/out.data" bare/a.data && cp "$in/host-002/out.data" bare/b.data &&
	mkdir -p served/buildid/$(build_id_of a.gone) &&
	cp a.gone served/buildid/$(build_id_of a.gone)/executable &&
	{ python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >server 2>/dev/null & } &&
	test_when_finished "kill $!" && eventually grep -q http: server &&
	timeout 900 pd-fleet-batch --debuginfod "$(grep -o "http:[^)]*" server)" workers bare asked &&
	is "$(xargs <asked/all.folded)" "app;[lib.so] 11000 app;a 10000" &&
	is "$(jq -r ".unresolved[]" asked/summary.json)" b.data
'

test_expect_success PARALLEL,SSHD,RECORD 'what a host records is named on a worker, with its files gone' '
	mkdir host && cp "$(command -v toy-jit)" host/app &&
	capture=$(cd host && pd-fleet-record "../from hosts" -q -g --user-callchains -e cpu-clock -- \
		./app fresh 5 40 one) &&
	rm -r host && is "$(ls -A "from hosts")" "${capture##*/}" &&
	timeout 900 pd-fleet-batch workers "from hosts" real &&
	is "$(jq ".tools[\"pd-dump\"].input.samples" real/summary.json)" \
		"$(inspect-capture samples "from hosts"/*/out.data)" &&
	grep ";one_1 " real/all.folded &&
	perf --buildid-dir "$PWD/real/cache" script -i real/results/*/out.data -G -F ip,sym >found &&
	grep -q " one_1$" found
'

test_expect_success RECORD 'a host can leave code, or whole binaries, out of its bundle' '
	cp "$(command -v toy-jit)" toy &&
	record_toy() {
		pd-fleet-record "$@" small -q -e cpu-clock --all-user -c 20000 -- ./toy fresh 2000 0
	} &&
	capture=$(record_toy --symbols-only) &&
	test -s "$(cache_entry "$capture/bundle" toy)" && ! cmp toy "$(cache_entry "$capture/bundle" toy)" &&
	build_id_of toy >ids && capture=$(record_toy --skip-ids ids) &&
	pd-buildid -q --list -i "$capture/out.data" | grep -f ids &&
	test ! -e "$(cache_entry "$capture/bundle" toy)" &&
	test_expect_code 2 record_toy --wrong 2>err && grep "unknown option --wrong" err
'

test_expect_success RECORD 'a host keeps the capture of a command that fails, and none if perf does' '
	test_expect_code 1 pd-fleet-record failed -q -e cpu-clock -- false >capture &&
	pd-cat --strict "$(cat capture)/out.data" >/dev/null &&
	test_expect_code 1 pd-fleet-record none -e no-such-event -- true 2>err &&
	grep "nothing was recorded" err && is "$(ls -A none)" ""
'

test_expect_success RECORD 'a capture is hidden while it grows, and a signal finishes it' '
	{ setsid pd-fleet-record stopped -q -e cpu-clock -- sh -c "touch waiting; exec sleep 100" >capture & } &&
	eventually test -e waiting && is "$(ls stopped)" "" &&
	kill -TERM -$! && wait $! &&
	is "$(inspect-capture mode "$(cat capture)/out.data")" file
'

# refuses MESSAGE ARGUMENT...
refuses() {
	message=$1
	shift
	test_expect_code 2 pd-fleet-batch "$@" 2>err && grep "$message" err
}

test_expect_success PARALLEL 'a batch that cannot start says why' '
	mkdir some nothing && : >some/capture && echo 1/: >list &&
	refuses Usage: list some && refuses Usage: --wrong list some &&
	refuses "cannot read the list" absent some never &&
	refuses "not a directory" list absent never &&
	refuses "is inside some" list some some/out &&
	refuses "has no captures" list nothing idle &&
	echo "# nobody" >list && refuses "names no worker" list some never &&
	echo "one;two" >list && refuses "one;two. is not" list some never &&
	echo one | iconv -t UTF-16 >list && refuses "plain ASCII" list some never &&
	test ! -e never
'

test_expect_success PARALLEL 'a removed result is made again, and one whose capture was pruned still counts' '
	echo 1/: >here && mkdir -p few/copying &&
	python_with_capture <<-\EOF &&
	c.event()
	c.sample(1, GONE, 0x1000)
	for name in "few/a", "few/b", "late.data":
	    c.save(name)
	EOF
	test_expect_code 1 pd-fleet-batch here few sums 2>err && grep "copying/out.data: No such" err &&
	mv late.data few/copying/out.data && rm -r sums/results/a &&
	pd-fleet-batch here few sums >said && grep "^3 captures: 3 whole" said &&
	rm few/b sums/joblog sums/queue &&
	pd-fleet-batch here few sums >said && grep "^3 captures: 3 whole.* 3 samples" said &&
	test_expect_code 2 pd-fleet-sum few 2>err && grep "holds no batch" err
'

test_expect_success PARALLEL 'the sum weighs hosts by their periods, and adds no unlike events' '
	mkdir mixed && python3 - <<-\EOF &&
	from profiles import *
	for name, event, period, count in ("slow", "cycles", 4000, 2), ("fast", "cycles", 1000, 8), ("odd", "faults", 1, 5):
	    Run(event).add("f", count, period).save(f"mixed/{name}")
	EOF
	pd-fleet-batch here mixed weighed 2>err && grep "odd/out.data: it is left out" err &&
	is "$(cat weighed/all.folded)" "app;f 16000" &&
	grep "all.folded has 10 samples of cycles; events/ has" err &&
	pd-fleet-batch --event faults here mixed weighed 2>err && is "$(cat weighed/all.folded)" "app;f 5" &&
	is "$(jq -c "[.folded[], .tools[\"pd-cat\"].output.samples]" weighed/summary.json)" "[\"faults\",5,15]" &&
	is "$(cat weighed/events/cycles.folded)" "app;f 16000"
'

test_expect_success PARALLEL 'every event gets a file, whatever its name' '
	python3 - <<-\EOF &&
	from profiles import *
	for number, event in enumerate(("faults:u", "../x", "_./x")):
	    Run(event).add("g", 1, 7 + number).save(f"mixed/{number}")
	EOF
	pd-fleet-batch here mixed weighed 2>err &&
	(cd weighed/events && grep -r "") | LC_ALL=C sort >found &&
	cat >expected <<-\EOF &&
	_._x+2.folded:app;g 9
	_._x.folded:app;g 8
	cycles.folded:app;f 16000
	faults.folded:app;f 5
	faults.folded:app;g 7
	EOF
	test_cmp expected found
'

test_expect_success PARALLEL 'the odd hosts of thirty come first, and a busy one is not odd' '
	mkdir thirty && python3 - <<-\EOF &&
	from profiles import *
	rng = random.Random(1)
	for number in range(30):
	    run = Run(host=f"web{number:02}")
	    means = {f"f{rank}": 1000 / rank for rank in range(1, 61)}
	    means.update({17: {"f50": 200}, 8: {"only_here": 40}}.get(number, {}))
	    for name, mean in means.items():
	        mean *= rng.lognormvariate(0, 0.05) * (3 if number == 5 else 1)
	        run.add([name], max(round(rng.gauss(mean, math.sqrt(mean))), 0))
	    run.save(f"thirty/{number}.data")
	EOF
	pd-fleet-rank thirty >ranked 2>err && test_must_be_empty err && cat ranked && has_lines 31 ranked &&
	is "$(awk "NR > 1 && \$1 > 6 { print \$5, \$6 }" ranked | xargs)" "web17 f50 web08 only_here" &&
	grep " 3\..x  web05 " ranked &&
	pd-fleet-rank --by file thirty >ranked && sed -n 2p ranked | grep " thirty/17.data  f50 "
'

test_expect_success PARALLEL 'if no host is odd, a warning says what could be hidden' '
	mkdir alike && python3 - <<-\EOF &&
	from profiles import *
	for number in range(5):
	    run = Run(host=f"web{number}")
	    run.add(["f"], 48 + number)
	    run.add(["g"], 52 - number)
	    run.save(f"alike/{number}.data")
	EOF
	pd-fleet-rank alike >ranked 2>err && has_lines 6 ranked &&
	grep "may be noise; with 100 samples each, a share of 10% must rise to 38%" err
'

test_expect_success PARALLEL 'too few hosts to rank get a warning, and a bad input its status' '
	pd-fleet-rank thirty/1.data thirty/2.data >ranked 2>err && grep "fewer than three" err &&
	test_expect_code 4 pd-fleet-rank absent >ranked 2>err && has_lines 1 err && test_must_be_empty ranked &&
	test_expect_code 2 pd-fleet-rank 2>err && grep Usage: err
'

test_expect_success PARALLEL,SSHD 'stop the last worker' '
	kill_worker one &&
	test_expect_code 255 ssh -n one true
'

test_done

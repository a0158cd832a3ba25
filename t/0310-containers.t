#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="JIT code in namespaces, and in processes that perf attaches to"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

# container [DIRECTORY] COMMAND...: runs it as pid 1 in app/, which is private or that directory.
cat >container <<'EOF'
#!/bin/sh
exec unshare --mount --pid --fork --kill-child sh -c '
	if [ -d "$1" ]; then mount --bind "$1" app && shift; else mount -t tmpfs none app; fi &&
	cd app && exec "$@"' sh "$@"
EOF
chmod +x container
mkdir app

both_are_right() {
	for_each_perf toy_is_right &&
		grep -q " one_1 " jit.txt && grep -q " two_1 " jit.txt
}

test_expect_success RECORD,UNSHARE 'two containers at once, both pid 1 with one dump path on private mounts' '
	held_until "passed out.data one_9 two_9" pipeline --no-buffering -- sh -c "./container toy-jit reuse 10 40 one &
		./container toy-jit reuse 10 40 two; wait" &&
	test_must_be_empty err &&
	both_are_right
'

test_expect_success RECORD,UNSHARE 'when they have gone, the cure is named' '
	pd-inject-jit <raw.data >out.data 2>err &&
	grep "jit-1.dump: No such file.* was gone .*--no-buffering.*--jit-dir or --root" err
'

test_expect_success RECORD,UNSHARE 'two that have exited are told apart by inode, given their volumes' '
	mkdir a b &&
	perf record -q -N -e cpu-clock -o raw.data -- sh -c "./container a toy-jit reuse 10 20 one &
		./container b toy-jit reuse 10 20 two; wait" &&
	pd-inject-jit --strict --jit-dir a --jit-dir b <raw.data >out.data &&
	both_are_right
'

test_expect_success RECORD,UNSHARE 'copies of the volumes are told apart by their addresses' '
	cp -r a a-copy && cp -r b b-copy &&
	pd-inject-jit --strict --jit-dir a-copy --jit-dir b-copy <raw.data >out.data &&
	both_are_right &&
	pd-inject-jit --jit-dir a-copy <raw.data >out.data 2>err &&
	grep "no dump of this name has code at the addresses" err &&
	perf=perf && jit_samples && ! grep "^ *two_.* one_" jit.txt
'

test_expect_success RECORD,UNSHARE 'two that write over one dump name nothing, and say why' '
	held_until "passed raw.data one_4 two_4" perf record -q -N -e cpu-clock --no-buffering -o raw.data -- \
		setarch -R sh -c "./container a toy-jit fresh 5 40 one & ./container a toy-jit fresh 5 40 two; wait" &&
	pd-inject-jit --jit-dir a <raw.data >out.data 2>err &&
	grep "wrote to it at once" err &&
	perf=perf && jit_samples && ! grep "^ *two_.* one_\|^ *one_.* two_" jit.txt
'

test_expect_success RECORD,UNSHARE 'a child in a container shares the dump, live and afterwards' '
	held_until "passed out.data child_9" pipeline --no-buffering -- ./container b toy-jit fork 10 30 &&
	for_each_perf toy_is_right && grep -q " child_9 " jit.txt &&
	pd-inject-jit --strict --jit-dir b <raw.data >out.data &&
	for_each_perf toy_is_right && grep -q " child_9 " jit.txt
'

test_expect_success RECORD,UNSHARE "a container's perf map outlives its private /tmp" '
	held_until "passed out.data toy_9" pipeline --no-buffering -- unshare --mount --pid --fork sh -c \
		"exec 3<\"$(command -v toy-jit)\" && mount -t tmpfs none /tmp && exec /dev/fd/3 map 10 40" &&
	for_each_perf toy_is_right
'

test_expect_success RECORD 'a runtime that turns into a daemon goes on being followed' '
	pipeline --no-buffering -- sh -c "toy-jit daemon 10 30 | cat" &&
	for_each_perf toy_is_right && grep -q " child_9 " jit.txt
'

unshare --time true 2>/dev/null && test_set_prereq TIME_NAMESPACE

# Live, the offset is measured. Afterwards it comes from the marker, and is early by as long as
# the runtime was preempted there. The recording itself says how long that was. The last
# function is brief, because a shift shows only if it exceeds the time from that function to the exit.
follows_marker() {
	jit_samples &&
		check-names follow-marker raw.data "$(report_value r.json 'dumps[0]["path"]')" <jit.txt
}

for shift in 30 1 -1; do
	test_expect_success RECORD,TIME_NAMESPACE "a time namespace $shift s ahead, live and afterwards" '
		for options in "" "-k mono"; do
			held_until "passed out.data toy_24" pipeline --no-buffering $options -- \
				unshare --time --monotonic=$shift --fork toy-jit reuse 25 20 &&
			for_each_perf toy_is_right &&
			pd-inject-jit --report r.json <raw.data >out.data &&
			for_each_perf follows_marker &&
			is "$(report_value r.json "round(dumps[0][\"clock_offset\"] / 1e9)")" $((-shift)) || return 1
		done
	'
done

# Starts the command in the background, until the end of the test. $service is its pid.
start_service() {
	"$@" &
	service=$!
	test_when_finished "pkill -P $service; kill -KILL $service; wait $service; :"
}

children_of_service() {
	pgrep -d , -P "$service"
}

test_expect_success RECORD 'attached to a parent and the child that it forked' '
	start_service toy-jit prefork 1 60000 &&
	eventually children_of_service && child=$(children_of_service) &&
	await-cpu "$child" 20 &&
	pipeline -p "$service,$child" -- sh -c "await-cpu $service 10 && await-cpu $child 10" &&
	for_each_perf toy_is_right &&
	is "$(perf script -i out.data -G -F pid,ip,sym | grep toy_0 | awk "{ print \$1 }" | sort -u | wc -l)" 2
'

test_expect_success RECORD,UNSHARE,NODE 'a containerised Node.js is named while it still runs' '
	cp "$top/demo/app.js" . &&
	start_service unshare --mount --pid --fork --kill-child sh -c "exec 3<app.js &&
		mount -t tmpfs none /tmp && cd /tmp && cat <&3 >app.js &&
		exec node --perf-prof --perf-basic-prof app.js 600" &&
	eventually children_of_service && node=$(children_of_service) &&
	await-cpu "$node" 100 &&
	pipeline -p "$node" -- await-cpu "$node" 30 &&
	for_each_perf runtime_is_named "/proc/$node/root/tmp/"{jit-1.dump,perf-1.map} &&
	kill -0 "$node"
'

test_expect_success RECORD 'without a perf map, what is still in its buffer is counted, and the cure named' '
	start_service toy-jit fresh 1 60000 &&
	await-cpu "$service" 20 &&
	pipeline -p "$service" -- await-cpu "$service" 10 &&
	grep "have no name: it is still running.*have it write a perf map too" err &&
	test "$(report_value r.json "counts[\"jit_samples_unnamed\"]")" -gt 20
'

test_done

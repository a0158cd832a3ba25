#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="perf record | pd-inject-jit | pd-buildid, with perf as the judge"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

test_recorder

test_expect_success RECORD 'a stored file keeps its rounds, and the filters chain in any order' '
	perf record -q -N -e cpu-clock --no-buffering -o raw.data -- toy-jit reuse 10 30 &&
	pd-buildid <raw.data | pd-inject-jit --strict >out.data &&
	test "$(inspect-capture rounds out.data)" -gt 1 &&
	inspect-capture keeps-rounds-of raw.data out.data &&
	for_each_perf toy_is_right
'

test_expect_success RECORD 'with user stacks, a reused address keeps its frames' '
	pipeline -F 500 --call-graph dwarf,1024 -- toy-jit reuse 40 10 &&
	test_must_be_empty err &&
	has_last_frames() { user_script -i out.data -F ip,sym >stacks && grep -q toy_39 stacks; } &&
	for_each_perf has_last_frames
'

test_expect_success RECORD 'two runtimes at once keep their own names' '
	pipeline --no-buffering -- sh -c "toy-jit fresh 10 20 & toy-jit reuse 20 20; wait" &&
	for_each_perf toy_is_right
'

test_expect_success RECORD 'a deleted program resolves from the cache' '
	echo "int main(void) { for (volatile long i = 0; i < 100000000; i++); }" >spin.c &&
	cc -Wl,--build-id -o spin spin.c &&
	pipeline -- ./spin &&
	rm spin &&
	perf --buildid-dir "$PWD/cache" script -i out.data -F ip,sym,dso >script.txt &&
	grep -q " main (.*/spin)" script.txt
'

test_expect_success RECORD,UNSHARE "a container's program is cached though an earlier run of it has gone" '
	mkdir mnt && cc -Wl,--build-id -o spin spin.c &&
	echo "mount -t tmpfs none mnt && cp spin mnt && sleep 0.1 && timeout 0.001 mnt/spin
		while [ ! -e seen ]; do mnt/spin; done" >container.sh &&
	{ pipeline -g -m 64 -- unshare --mount sh container.sh & } &&
	eventually test -e "$(cache_entry cache spin)"
	found=$? && : >seen && wait $! && is $found 0
'

test_expect_success RECORD,NODE 'the demo records' '
	NODE_OPTIONS="-r \"$top/t/runtimes/cpu-time.js\"" "$top/demo/run.sh" live >said &&
	grep -q "Recording" said &&
	sed -n "/^After/,\$p" said | grep fibonacci &&
	sed "/^After/q" said >before && ! grep fibonacci before &&
	tail -n 1 said | grep -F "$PWD/live/flame.svg" && grep -q "fibonacci" live/flame.svg
'

test_expect_success PERF 'where perf may not record, the demo says why and uses its own recording' '
	mkdir denied &&
	write_denying_perf() {
		echo "#!/bin/sh" &&
		echo "test \"\$1\" != record || { echo Access is limited. >&2; exit 255; }" &&
		echo "exec $(command -v perf) \"\$@\""
	} &&
	write_denying_perf >denied/perf && chmod +x denied/perf &&
	PATH="$PWD/denied:$PATH" "$top/demo/run.sh" shipped >said &&
	grep "Access is limited" said &&
	sed -n "/^After/,\$p" said | grep fibonacci &&
	grep -q fibonacci shipped/flame.svg &&
	pd-dump -q --folded --cache shipped/cache -i shipped/out.data >stacks &&
	grep -q "app.js[^;]*;[^;]*fibonacci" stacks
'

test_done

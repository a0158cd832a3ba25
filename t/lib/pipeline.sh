# shellcheck shell=bash disable=SC2154
# For tests that record a JIT and let perf judge the names.

recorder=perf

# pipeline RECORD-ARGUMENT...: with $recorder, into out.data and the directory "cache".
# pd-inject-jit's report is r.json, and its messages are in err.
pipeline() {
	rm -rf .debug cache
	"$recorder" record -q -e cpu-clock -o - "$@" | tee raw.data |
		pd-inject-jit --report r.json 2>err | pd-buildid --cache cache >out.data &&
		cat err &&
		is "$(report_value r.json status) $(inspect-capture mode out.data)" "0 file" &&
		inspect-capture same-samples raw.data out.data &&
		inspect-capture keeps-rounds-of raw.data out.data
}

# perf must not fall back on the maps of the processes in out.data.
remove_perf_maps() {
	inspect-capture mmaps out.data | cut -d " " -f 2 | sort -u | while read -r pid; do
		rm -f "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump" "/tmp/perfinfo-$pid.map"
	done
}

# Samples in JIT code are those in our images, and those left in anonymous memory.
jit_samples() {
	remove_perf_maps &&
		"$perf" "$@" script -i out.data -G -F comm,ip,sym,dso >all.txt &&
		grep -E "jitted-[0-9]+\.so|/tmp/perf-[0-9]+\.map|/memfd:" all.txt >jit.txt &&
		test "$(wc -l <jit.txt)" -ge 20
}

runtime_is_named() {
	jit_samples "$@" &&
		grep -q "fibonacci" jit.txt &&
		awk '/\[unknown\]/ { unnamed++ } END { print unnamed + 0, "of", NR, "unnamed"
			exit unnamed > NR / 100 }' jit.txt
}

# toy_is_right [PERCENT]: that many of toy-jit's samples, or all, have their thread's name.
toy_is_right() {
	jit_samples &&
		awk -v least="${1:-100}" '$1 == $3 { right++ } END { print right + 0, "of", NR, "right"
			exit 100 * right < least * NR }' jit.txt
}

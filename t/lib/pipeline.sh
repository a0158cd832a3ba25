# shellcheck shell=bash disable=SC2154
# For tests that record a JIT and let perf judge the names.

recorder=perf

# pipeline RECORD-ARGUMENT...: with $recorder, into out.data and the directory "cache".
# pd-inject-jit's report is r.json, and its messages are in err.
pipeline() {
	rm -rf .debug cache from-tmp
	"$recorder" record -q --no-bpf-event -e cpu-clock -o - "$@" | tee raw.data |
		pd-inject-jit --report r.json 2>err | pd-buildid --cache cache >out.data &&
		cat err &&
		remove_perf_maps &&
		is "$(report_value r.json status) $(inspect-capture mode out.data)" "0 file" &&
		inspect-capture same-samples raw.data out.data &&
		inspect-capture keeps-rounds-of raw.data out.data
}

# perf must not fall back on the maps of the processes in out.data, so they move to from-tmp/.
remove_perf_maps() {
	mkdir -p from-tmp &&
		inspect-capture mmaps out.data | cut -d " " -f 2 | sort -u | while read -r pid; do
			for file in "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump" "/tmp/perfinfo-$pid.map"; do
				test ! -e "$file" || mv "$file" from-tmp || return 1
			done
		done
}

# Samples in JIT code are those in our images, and those left in anonymous memory.
jit_samples() {
	"$perf" "$@" script --kallsyms /dev/null --no-demangle -i out.data -G --ns \
		-F comm,time,ip,sym,dso >all.txt &&
		grep -E "jitted-[0-9a-f-]+\.so|/tmp/perf-[0-9]+\.map|/memfd:" all.txt >jit.txt &&
		test "$(wc -l <jit.txt)" -ge 20
}

# runtime_is_named DUMP-OR-MAP...: a runtime may run code that it never announces, so only a sample
# in a function that these files have must be named.
runtime_is_named() {
	jit_samples &&
		grep -q "fibonacci" jit.txt &&
		check-names none-is-lost r.json "$@" <jit.txt
}

# Each of toy-jit's samples has its thread's name.
toy_is_right() {
	jit_samples &&
		awk '$1 != $4 { print; wrong++ } END { exit wrong > 0 }' jit.txt
}

names_node() {
	runtime_is_named jit-*.dump && cp jit.txt "named-by-${perf//\//-}"
}

cache_names_node() {
	jit_samples --buildid-dir "$PWD/cache" &&
		test_cmp "named-by-${perf//\//-}" jit.txt &&
		"$perf" --buildid-dir "$PWD/cache" report --kallsyms /dev/null --no-demangle \
			-i out.data --stdio -g none >report.txt &&
		grep -q "jitted-.*fibonacci" report.txt
}

# The tests that each perf's recordings must pass, with $recorder.
# shellcheck disable=SC2016
test_recorder() {
	label=$("$recorder" --version 2>/dev/null)
	for options in "" "-k mono -g"; do
		test_expect_success RECORD,NODE "$label record $options: Node.js is named" '
			pipeline $options -- node --perf-prof "${node_app[@]}" 0.4 &&
			for_each_perf names_node
		'

		test_expect_success RECORD,NODE "$label record $options: and from the cache alone" '
			rm -rf .debug jit-*.dump &&
			for_each_perf cache_names_node
		'
	done

	for options in "" "-k mono -g -m 32" "-z --no-buffering"; do
		test_expect_success RECORD "$label record $options: every sample gets its own function" '
			for mode in fresh reuse move fork map; do
				pipeline $options -- toy-jit $mode 10 15 &&
				test_must_be_empty err &&
				for_each_perf toy_is_right || return 1
			done
		'
	done
}

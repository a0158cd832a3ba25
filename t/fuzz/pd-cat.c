/* The stream in every form, and all that is done to whole captures. */
#include "base/text.h"
#include "fuzz.h"

#define COPY "-i a.data -o out.data"

static void check_copy(const char *command, const char *output)
{
	struct digest before, after;

	if (!starts_with(command, COPY))
		return;
	before = digest_capture("a.data");
	after = digest_capture(output);
	require(before.nr_records == after.nr_records && before.hash == after.hash,
		"a copy keeps every record");
}

const struct fuzz_target fuzz_target = {
	(const char *const[]){ "a.data", "b.data", NULL },
	(const char *const[]){
		COPY " --report report.json",
		COPY " --format=pipe",
		COPY " --format=pipe -z --compress=lz4",
		"a.data -o out.data --salvage",
		"a.data -o out.data --salvage --sort --format=pipe",
		"a.data -o out.data --for-perf=5.10",
		"a.data -o out.data --for-perf=6.1 --format=pipe",
		"a.data -o out.data --time 0.000000020,1000 --pid 4200000 --comm app",
		"a.data -o out.data --event one --cpu 0-1",
		"a.data -o out.data --cgroup /box",
		"a.data b.data -o out.data",
		"a.data --context b.data -o out.data",
		"a.data b.data -o out.data --format=pipe --salvage",
		NULL,
	},
	check_copy,
};

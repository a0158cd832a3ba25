/* Every output and weight, alone and compared, with a binary's symbols and inlined calls. */
#include "fuzz.h"

#define PROFILE "a.data -o out.txt --root ."

const struct fuzz_target fuzz_target = {
	(const char *const[]){ "a.data", "app", NULL },
	(const char *const[]){
		PROFILE " --by host,comm,pid,tid,cgroup,build_id",
		PROFILE " --json --lines --base a.data --fail-above 5",
		PROFILE " --folded --weight off-cpu",
		PROFILE " --pprof --by comm --base a.data",
		PROFILE " --flame --no-inline --event 0",
		PROFILE " --markdown --weight samples",
		NULL,
	},
};

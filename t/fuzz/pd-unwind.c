/* Registers, stack copies and attrs; a binary's unwinding tables and their expressions. */
#include "fuzz.h"

#define UNWIND "-i a.data -o out.data --root ."

const struct fuzz_target fuzz_target = {
	(const char *const[]){ "a.data", "rules.so", NULL },
	(const char *const[]){
		UNWIND,
		UNWIND " --format=pipe",
		UNWIND " --keep-unfinished --max-unfinished 50 --report report.json",
		NULL,
	},
};

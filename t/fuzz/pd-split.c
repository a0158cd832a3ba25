/* Cutting by time and by size, and the records that each piece is given. */
#include "fuzz.h"

#define SPLIT "-i a.data out"

const struct fuzz_target fuzz_target = {
	(const char *const[]){ "a.data", NULL },
	(const char *const[]){
		SPLIT " --report report.json",
		SPLIT " --every 0.00000002 --keep 2",
		SPLIT " --every 0.1 --format=pipe",
		SPLIT " --size 1K -z",
		NULL,
	},
};

/* Every record and feature, as it is rewritten; a key file. */
#include "fuzz.h"

#define REDACT "-i a.data -o out.data"

const struct fuzz_target fuzz_target = {
	(const char *const[]){ "a.data", "key", NULL },
	(const char *const[]){
		REDACT,
		REDACT " --format=pipe --map map --report report.json",
		REDACT " --key key --keep kernel,names",
		REDACT " --keep host,paths,addresses",
		NULL,
	},
};

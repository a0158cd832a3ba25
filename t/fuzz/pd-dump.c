/* Every record, sample field and feature, in each printer; a binary's symbols and lines. */
#include "fuzz.h"

#include <sanitizer/lsan_interface.h>

/* libtraceevent loses a few bytes on a malformed format. */
const char *__lsan_default_suppressions(void) // NOLINT(bugprone-reserved-identifier)
{
	return "leak:libtraceevent";
}

#define DUMP "-i a.data -o out.txt"

const struct fuzz_target fuzz_target = {
	(const char *const[]){ "a.data", "app", NULL },
	(const char *const[]){
		DUMP,
		DUMP " --json",
		DUMP " --header --stats",
		DUMP " --header --stats --json",
		DUMP " --no-hex --unsorted --srcline --inline --root .",
		DUMP " --json --symbols --root . --guest-root 100=.",
		"-i a.data -o out.data --tee out.txt --folded --weight=period --inline --root .",
		NULL,
	},
};

/* The files in each --jit-dir that are named like jitdumps. */
#pragma once

#include "host/roots.h"

struct listed_dump {
	pid_t pid;
	struct root directory;
	char *name;
};

/* A zeroed listing is empty. */
struct dump_listing {
	struct listed_dump *list;
	size_t count;
	u64 poll;
};

void dump_listing_release(struct dump_listing *listing);

/* Lists the directories once in each poll, since thousands of runtimes may end in the same one. */
void dump_listing_update(struct dump_listing *listing, const struct roots *directories, u64 poll);

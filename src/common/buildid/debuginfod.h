/* Downloads binaries and debug files from debuginfod servers. */
#pragma once

#include "buildid/cache/cache.h"

/* All zero is a disabled client, which asks no server. */
struct debuginfod {
	bool is_enabled;
	struct libdebuginfod *client;
	char *downloads; /* The temporary directory that we made, or NULL. */
	bool has_stalled;
};

/* Sets the option. If `urls` is NULL, the servers are those in $DEBUGINFOD_URLS. */
must_check struct error *debuginfod_enable(void *self, const char *urls);

/* Changes the environment, so it must be called before any thread starts. */
must_check struct error *debuginfod_start(struct debuginfod *self);
void debuginfod_stop(struct debuginfod *self);

/* The problem that debuginfod_fetch() gives if the servers simply lack the file. */
extern const char debuginfod_not_found[];

/* Fetches PART_ELF or PART_DEBUG. On failure, returns -1 and sets `*problem` if it is NULL. */
int debuginfod_fetch(struct debuginfod *self, const struct build_id *id, enum cache_part part,
		     const char **problem);

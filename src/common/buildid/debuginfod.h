/* --debuginfod. */
#pragma once

#include "buildid/cache.h"

/* All zero asks nobody. */
struct debuginfod {
	bool is_enabled;
	struct libdebuginfod *client;
	char *downloads; /* a directory of our own, or NULL */
	bool has_stalled;
};

/* An option setter, for URLS or NULL. */
must_check struct error *debuginfod_enable(void *debuginfod, const char *urls);

/* Changes the environment, so it must come before any thread. */
must_check struct error *debuginfod_start(struct debuginfod *debuginfod);
void debuginfod_stop(struct debuginfod *debuginfod);

/* The one problem that is no fault of the server. */
extern const char debuginfod_not_found[];

/* Fetches PART_ELF or PART_DEBUG. Returns -1, and sets `*problem` if that is NULL, on failure. */
int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id, enum cache_part part,
		     const char **problem);

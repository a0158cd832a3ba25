/* --debuginfod. */
#pragma once

#include "buildid/cache.h"

/* All zero asks nobody. */
struct remote {
	bool is_wanted;
	struct client *client;
	char *downloads; /* a directory of our own, or NULL */
	bool has_stalled;
};

/* An option setter, for URLS or NULL. */
must_check struct error *remote_set(void *remote, const char *urls);

/* Changes the environment, so it must come before any thread. */
must_check struct error *remote_begin(struct remote *remote);
void remote_end(struct remote *remote);

/* The one problem that is no fault of the server. */
extern const char remote_lacks_it[];

/* Fetches PART_ELF or PART_DEBUG. Returns -1, and sets `*problem` if that is NULL, on failure. */
int remote_open(struct remote *remote, const struct build_id *id, enum cache_part part,
		const char **problem);

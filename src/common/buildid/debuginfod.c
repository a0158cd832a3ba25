#include "buildid/debuginfod.h"

#include "base/alloc.h"
#include "base/diag.h"

const char debuginfod_not_found[] = "it does not have it";

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/os/stop.h"
#include "base/os/tree.h"

/* The limits are in seconds. libdebuginfod's defaults allow minutes for each file. */
#define STALL_LIMIT 20
#define DOWNLOAD_LIMIT "900"

/* libdebuginfod is loaded on demand, as its thirty dependencies would slow every start. */
struct libdebuginfod {
	debuginfod_client *session;
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_set_progressfn) *set_progressfn;
	__typeof__(debuginfod_find_executable) *find_executable, *find_debuginfo;
	__typeof__(debuginfod_get_url) *get_url;

	s64 stall_limit; /* The longest wait for a byte in nanoseconds, or 0 for no limit. */
	long received;	 /* The bytes of the current download so far. */
	s64 received_at; /* The time at which the last of them came, or the request was made. */
	bool is_stalled;
};

#define LOAD(client, library, name) ((client)->name = dlsym((library), "debuginfod_" #name))

struct error *debuginfod_enable(void *self, const char *urls)
{
	if (urls)
		setenv(DEBUGINFOD_URLS_ENV_VAR, urls, true);
	urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	if (!urls || !urls[strspn(urls, " ")])
		return error_new(ERROR_USAGE,
				 "name a server with =URL, or in " DEBUGINFOD_URLS_ENV_VAR);
	((struct debuginfod *)self)->is_enabled = true;
	return NULL;
}

/* The client whose download should_stop() watches. A run has only one. */
static struct libdebuginfod *active_client;

static int should_stop(debuginfod_client *session, long done, long total)
{
	struct libdebuginfod *client = active_client;
	const s64 now = clock_now(CLOCK_MONOTONIC);

	/* Until a server sends data there is no URL, and `done` counts only the calls. */
	if (client->get_url(session) && done != client->received) {
		client->received = done;
		client->received_at = now;
	}
	client->is_stalled = client->stall_limit && now - client->received_at > client->stall_limit;
	return client->is_stalled || stop_signal();
}

must_check static struct error *load_client(struct libdebuginfod *client)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);

	if (!library || !LOAD(client, library, begin) || !LOAD(client, library, end) ||
	    !LOAD(client, library, set_progressfn) || !LOAD(client, library, find_executable) ||
	    !LOAD(client, library, find_debuginfo) || !LOAD(client, library, get_url))
		return error_new(ERROR_SYSTEM, "--debuginfod: %s", dlerror());
	client->session = allocated(client->begin());
	client->set_progressfn(client->session, should_stop);
	return NULL;
}

struct error *debuginfod_start(struct debuginfod *self)
{
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	const long stall_limit = timeout ? strtol(timeout, NULL, 10) : STALL_LIMIT;

	if (!self->is_enabled)
		return NULL;
	/* libdebuginfod takes any download under 100 KiB/s for a stall, so should_stop() judges. */
	setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, "0", true);
	setenv(DEBUGINFOD_MAXTIME_ENV_VAR, DOWNLOAD_LIMIT, false);
	setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", false);

	/* libdebuginfod's own cache would keep wrong answers, and second copies of right ones. */
	if (!getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR)) {
		auto_free char *path = xasprintf("%s/pd-debuginfod.XXXXXX", temporary_directory());

		if (!mkdtemp(path))
			return error_errno("cannot create %s (set TMPDIR)", path);
		self->downloads = xstrdup(path);
		setenv(DEBUGINFOD_CACHE_PATH_ENV_VAR, path, true);
	}
	active_client = self->client = xzalloc(sizeof(*self->client));
	self->client->stall_limit = MIN(MAX(stall_limit, 0), INT32_MAX) * NSEC_PER_SEC;
	return load_client(self->client);
}

void debuginfod_stop(struct debuginfod *self)
{
	auto_error struct error *err = NULL;

	if (self->client && self->client->session)
		self->client->end(self->client->session);
	if (self->downloads && (err = tree_remove(self->downloads)))
		diag_notice("%s", err->cause);
	free(self->client);
	free(self->downloads);
}

static const char *fetch(struct debuginfod *self, const struct build_id *id, enum cache_part part,
			 int *fd)
{
	struct libdebuginfod *client = self->client;
	int result;

	if (self->has_stalled || stop_signal())
		return "it was not asked, after an earlier request did not finish";
	client->received = 0;
	client->received_at = clock_now(CLOCK_MONOTONIC);
	result = (part == PART_DEBUG ? client->find_debuginfo : client->find_executable)(
		client->session, id->bytes, id->size, NULL);
	self->has_stalled =
		result < 0 && (client->is_stalled || result == -ETIME || result == -ETIMEDOUT);
	if (self->has_stalled)
		return "it took too long";
	if (result < 0)
		return result == -ENOENT ? debuginfod_not_found : strerrordesc_np(-result);
	*fd = result;
	if (!cache_part_fault(*fd, id, part))
		return NULL;
	close_fd(fd);
	return "it sent another file";
}

int debuginfod_fetch(struct debuginfod *self, const struct build_id *id, enum cache_part part,
		     const char **problem)
{
	int fd = -1;
	const char *failure = self->client ? fetch(self, id, part, &fd) : NULL;

	if (failure && !*problem)
		*problem = failure;
	return fd;
}

#else

struct error *debuginfod_enable(void *self, const char *urls)
{
	return error_new(ERROR_USAGE, "this build has no libdebuginfod");
}

struct error *debuginfod_start(struct debuginfod *self)
{
	return NULL;
}

void debuginfod_stop(struct debuginfod *self)
{
}

int debuginfod_fetch(struct debuginfod *self, const struct build_id *id, enum cache_part part,
		     const char **problem)
{
	return -1;
}

#endif

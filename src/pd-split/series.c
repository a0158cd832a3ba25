#include "series.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/text.h"

#define NR_DIGITS 6
#define SUFFIX ".data"

static char *name_of(const struct series *series, u64 number)
{
	return xasprintf("%s%0*" PRIu64 SUFFIX, series->prefix, NR_DIGITS, number);
}

/* A longer number does not count, since web-1000000.data may be a piece of the prefix web-1. */
static void note_file(struct series *series, const char *name)
{
	const char *stem = last_component(series->prefix);
	u64 number;

	if (!starts_with(name, stem))
		return;
	name += strlen(stem);
	if (strspn(name, "0123456789") != NR_DIGITS || !starts_with(name + NR_DIGITS, SUFFIX))
		return;
	/* What was made of a piece, such as a .gz or a .partial, also keeps its number in use. */
	number = strtoull(name, NULL, 10);
	series->next_number = MAX(series->next_number, number + 1);
	if (series->keep && !strcmp(name + NR_DIGITS, SUFFIX))
		ARRAY_APPEND(series->finished, series->nr_finished, number);
}

struct error *series_scan(struct series *series)
{
	const int length = (int)(last_component(series->prefix) - series->prefix);
	auto_free char *path = length ? xasprintf("%.*s", length, series->prefix) : xstrdup(".");
	DIR *directory = opendir(path);
	const struct dirent *entry;
	struct error *err;

	if (!directory)
		return error_errno("cannot open the pieces' directory %s", path);
	while (errno = 0, (entry = readdir(directory)))
		note_file(series, entry->d_name);
	err = errno ? error_errno("cannot read %s", path) : NULL;
	closedir(directory);
	if (series->nr_finished)
		qsort(series->finished, series->nr_finished, sizeof(u64), compare_u64);
	return err;
}

void series_release(struct series *series)
{
	free(series->finished);
}

char *series_next_name(struct series *series, u64 *number)
{
	for (;;) {
		char *name = name_of(series, *number = series->next_number++);
		struct stat status;

		if (lstat(name, &status))
			return name;
		free(name);
	}
}

static void remove_piece(const struct series *series, u64 number)
{
	auto_free char *name = name_of(series, number);

	if (!output_is_among(&(struct output){ .path = name }, series->inputs) && unlink(name) &&
	    errno != ENOENT)
		diag_unresolved(name, "--keep cannot remove it: %m");
}

void series_add_finished(struct series *series, u64 number)
{
	size_t surplus;

	if (!series->keep)
		return;
	ARRAY_APPEND(series->finished, series->nr_finished, number);
	surplus = series->nr_finished - MIN(series->nr_finished, series->keep);
	for (size_t i = 0; i < surplus; i++)
		remove_piece(series, series->finished[i]);
	series->nr_finished -= surplus;
	memmove(series->finished, series->finished + surplus, series->nr_finished * sizeof(u64));
}

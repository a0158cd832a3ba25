#include "series.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/text.h"

#define SUFFIX ".data"
#define FIRST_LONG_NUMBER 1000000

/*
 * Seven digits would sort before six, and web-1000000.data is also the first piece of the prefix
 * web-1. So a number past six digits is written as an x and twelve digits.
 */
static char *name_of(const struct series *series, u64 number)
{
	if (number < FIRST_LONG_NUMBER)
		return xasprintf("%s%06" PRIu64 SUFFIX, series->prefix, number);
	return xasprintf("%sx%012" PRIu64 SUFFIX, series->prefix, number);
}

static void note_file(struct series *series, const char *name)
{
	const char *stem = last_component(series->prefix), *digits;
	auto_free char *piece = NULL;
	u64 number;

	if (!starts_with(name, stem))
		return;
	digits = name + strlen(stem);
	number = strtoull(digits + (*digits == 'x'), NULL, 10);
	piece = name_of(series, number);
	/* What was made of a piece, such as a .gz or a .partial, also keeps its number in use. */
	if (!starts_with(name, last_component(piece)))
		return;
	series->next_number = MAX(series->next_number, number + 1);
	if (series->keep && !strcmp(name, last_component(piece)))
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

	if (output_is_among(&(struct output){ .path = name }, series->inputs) || !unlink(name) ||
	    errno == ENOENT)
		return;
	diag_unresolved(name, "--keep cannot remove it: %m");
	/* An endless run never gets to its closing warnings. */
	diag_notice("--keep cannot remove %s, so the pieces may fill the disk", name);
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

#include "stream/read/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/open_in_root.h"
#include "base/text.h"
#include "stream/sorter.h"

#define SORT_MEMORY (4 * MIB)

struct merger {
	struct source source;
	struct sorter sorter;
	struct span unsent; /* of the last record popped */
	struct error *damage;
};

struct listing {
	struct dirent **entries;
	int count;
};

static void listing_release(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

#define auto_listing on_scope_exit(listing_release)

/* Only a regular file will do, so nothing waits for the other end of a FIFO. */
must_check static struct error *open_part(struct input *part, int directory,
					  const char *directory_name, const char *file)
{
	auto_free char *name = xasprintf("%s/%s", directory_name, file);
	int fd = open_if_regular(openat(directory, file, O_PATH | O_CLOEXEC));
	bool is_special = fd < 0 && errno == NOT_REGULAR;
	struct error *err = input_adopt(part, fd, name);

	if (!is_special)
		return err;
	error_clear(&err);
	return error_at(error_new(ERROR_INPUT, "not a regular file"), name, NO_OFFSET);
}

struct error *directory_enter(struct input *in, int *directory)
{
	auto_free char *name = xstrdup(in->name);
	struct stat status;

	*directory = -1;
	if (!S_ISDIR(in->identity.st_mode)) {
		if (!in->is_stream && !strcmp(last_component(name), "data"))
			*directory = open(dirname(name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		return NULL;
	}
	if (fstatat(in->fd, "data", &status, 0))
		return error_at(
			error_new(ERROR_INPUT, "a directory with no file 'data' is no capture"),
			name, NO_OFFSET);
	*directory = take_fd(&in->fd);
	input_close(in);
	return open_part(in, *directory, name, "data");
}

static int is_extra(const struct dirent *entry)
{
	return !fnmatch("@(kcore_dir*|data.+([0-9]).*)", entry->d_name, FNM_EXTMATCH);
}

void directory_note_extras(int directory, const char *name)
{
	auto_listing struct listing found = { 0 };

	found.count = scandirat(directory, ".", &found.entries, is_extra, alphasort);
	for (int i = 0; i < found.count; i++) {
		const char *extra = found.entries[i]->d_name;

		if (starts_with(extra, "data"))
			diag_unresolved(extra,
					"it is not read; if it is a data file of %s, unpack it",
					name);
		else
			diag_unresolved(
				extra,
				"a stream cannot carry it; to use it, name the output 'data' and put "
				"a copy of it from beside %s in the same directory",
				name);
	}
}

must_check static struct error *merger_read(struct source *source, void *data, size_t size,
					    size_t *count)
{
	struct merger *merger = (struct merger *)source;
	struct span *unsent = &merger->unsent;
	struct error *err;

	while (*count < size) {
		struct record rec;
		size_t part;

		if (!unsent->size) {
			if ((err = sorter_pop(&merger->sorter, &rec)))
				return err;
			if (!rec.data)
				break;
			*unsent = (struct span){ rec.data, rec.size };
		}
		part = MIN(unsent->size, size - *count);
		memcpy((u8 *)data + *count, unsent->data, part);
		*unsent = (struct span){ unsent->data + part, unsent->size - part };
		*count += part;
	}
	return *count ? NULL : error_take(&merger->damage);
}

static bool merger_is_ready(const struct source *source, int timeout_ms)
{
	return true;
}

static void merger_free(struct source *source)
{
	struct merger *merger = (struct merger *)source;

	sorter_release(&merger->sorter);
	error_clear(&merger->damage);
	free(merger);
}

/* Damage in one file does not cost the others' records. */
must_check static struct error *take_part(struct merger *merger, struct input *part, u64 end,
					  enum on_damage on_damage)
{
	const struct header *header = merger->sorter.header;
	struct framer framer;
	struct error *err;
	struct record rec;

	framer_init(&framer, part, header, end, on_damage);
	sorter_next_input(&merger->sorter);
	while (!(err = framer_fill(&framer)) && !framer.at_end) {
		while (!err && framer_next(&framer, &rec)) {
			if (rec.type < FIRST_USER_RECORD_TYPE)
				header_attribute(header, &rec);
			err = sorter_push(&merger->sorter, &rec);
		}
		if (err)
			break;
	}
	framer_release(&framer);
	if (!err || err->kind != ERROR_INPUT)
		return err;
	merger->damage = error_first(merger->damage, error_at(err, part->name, NO_OFFSET));
	return NULL;
}

static int is_data_file(const struct dirent *entry)
{
	return !fnmatch("data.+([0-9])", entry->d_name, FNM_EXTMATCH);
}

/* Each thread of perf record has a file, even if that is empty. */
static void check_number(struct merger *merger, const char *directory_name, const char *file,
			 unsigned long *expected)
{
	unsigned long number = strtoul(file + strlen("data."), NULL, 10);

	if (number > *expected)
		merger->damage = error_first(
			merger->damage,
			error_at(error_new(ERROR_INPUT, "data.%lu is missing", *expected),
				 directory_name, NO_OFFSET));
	*expected = number + 1;
}

struct error *directory_merge(int directory, struct input *in, const struct header *header, u64 end,
			      enum on_damage on_damage)
{
	auto_free char *name = xstrdup(in->name);
	const char *directory_name = dirname(name);
	auto_listing struct listing files = { 0 };
	struct merger *merger;
	struct input own;
	unsigned long expected = 0;
	struct error *err;

	files.count = scandirat(directory, ".", &files.entries, is_data_file, versionsort);
	if (files.count <= 0)
		return files.count ? error_errno("cannot list %s", directory_name) : NULL;

	merger = xzalloc(sizeof(*merger));
	merger->source = (struct source){ merger_read, merger_is_ready, merger_free };
	sorter_init(&merger->sorter, header, SORT_MEMORY);
	input_interpose(in, &merger->source, &own);
	err = take_part(merger, &own, end, on_damage);
	input_close(&own);

	for (int i = 0; !err && i < files.count; i++) {
		struct input part;

		check_number(merger, directory_name, files.entries[i]->d_name, &expected);
		if (!(err = open_part(&part, directory, directory_name, files.entries[i]->d_name)))
			err = take_part(merger, &part, UNTIL_END_OF_INPUT, on_damage);
		input_close(&part);
	}
	return err;
}

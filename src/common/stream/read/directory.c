#include "stream/read/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/open_in_root.h"
#include "base/text.h"
#include "stream/sorter.h"

#define SORT_MEMORY (4 * MIB)

struct dir_source {
	struct input_source source;
	struct sorter sorter;
	struct span unsent; /* The unread rest of the last record popped. */
	struct error *damage;
};

struct dirents {
	struct dirent **entries;
	int count;
};

static void dirents_release(struct dirents *list)
{
	for (int i = 0; i < list->count; i++)
		free(list->entries[i]);
	free(list->entries);
}

#define auto_dirents on_scope_exit(dirents_release)

/* Opens a file of the directory. It must be regular, so that a FIFO cannot block us. */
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
	return error_input_at(name, NO_OFFSET, "not a regular file");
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
		return error_input_at(
			name, NO_OFFSET,
			"it is a directory, and not one that perf record --threads made, "
			"since it has no file 'data'; name a capture inside it");
	*directory = take_fd(&in->fd);
	input_close(in);
	return open_part(in, *directory, name, "data");
}

static int is_extra(const struct dirent *entry)
{
	return glob_matches("@(kcore_dir*|data.+([0-9]).*)", entry->d_name);
}

void directory_note_extras(int directory, const char *name)
{
	auto_dirents struct dirents found = { 0 };

	found.count = scandirat(directory, ".", &found.entries, is_extra, alphasort);
	for (int i = 0; i < found.count; i++) {
		const char *extra = found.entries[i]->d_name;

		if (starts_with(extra, "data"))
			diag_unresolved(extra,
					"it was not read; if it is a compressed data file of %s, "
					"its samples are missing until you unpack it",
					name);
		else
			diag_unresolved(extra,
					"this copy of the kernel's code is not in the output, "
					"and no sample is lost; for perf to use it, write the "
					"output as DIR/data, and copy it into DIR from beside %s",
					name);
	}
}

must_check static struct error *dir_source_read(struct input_source *source, void *data,
						size_t size, size_t *count)
{
	struct dir_source *dir = (struct dir_source *)source;
	struct span *unsent = &dir->unsent;
	struct error *err;

	while (*count < size) {
		struct record rec;
		size_t part;

		if (!unsent->size) {
			if ((err = sorter_pop(&dir->sorter, &rec)))
				return err;
			if (!rec.data)
				break;
			*unsent = (struct span){ rec.data, rec.size };
		}
		part = MIN(unsent->size, size - *count);
		memcpy((u8 *)data + *count, unsent->data, part);
		*unsent = span_after(*unsent, part);
		*count += part;
	}
	return *count ? NULL : error_take(&dir->damage);
}

static void dir_source_free(struct input_source *source)
{
	struct dir_source *dir = (struct dir_source *)source;

	sorter_release(&dir->sorter);
	error_clear(&dir->damage);
	free(dir);
}

/* Pushes a file's records to the sorter. Damage is saved, so that other files are still read. */
must_check static struct error *push_records(struct dir_source *dir, struct input *part, u64 end,
					     enum on_damage on_damage)
{
	const struct header *header = dir->sorter.header;
	struct error *err = NULL;
	struct framer framer;
	struct record rec;

	framer_init(&framer, part, header, end, on_damage);
	sorter_next_input(&dir->sorter);
	while (!err && !(err = framer_fill(&framer)) && !framer.at_end) {
		while (!err && framer_next(&framer, &rec)) {
			if (rec.type < FIRST_USER_RECORD_TYPE)
				header_attribute(header, &rec);
			err = sorter_push(&dir->sorter, &rec);
		}
	}
	framer_release(&framer);
	if (!err || err->kind != ERROR_INPUT)
		return err;
	dir->damage = error_first(dir->damage, error_at(err, part->name, NO_OFFSET));
	return NULL;
}

static int is_data_file(const struct dirent *entry)
{
	return glob_matches("data.+([0-9])", entry->d_name);
}

/* Reports a gap in the files' numbers, since perf record writes a file even for an idle thread. */
static void check_number(struct dir_source *dir, const char *directory_name, const char *file,
			 unsigned long *expected)
{
	unsigned long number = strtoul(file + strlen("data."), NULL, 10);

	if (number > *expected)
		dir->damage = error_first(
			dir->damage,
			error_input_at(directory_name, NO_OFFSET,
				       "data.%lu is missing, and with it the samples that it held",
				       *expected));
	*expected = number + 1;
}

size_t directory_stat_data_files(int directory, struct stat **list)
{
	auto_dirents struct dirents files = { 0 };
	struct stat status;
	size_t count = 0;

	files.count = scandirat(directory, ".", &files.entries, is_data_file, NULL);
	for (int i = 0; i < files.count; i++)
		if (!fstatat(directory, files.entries[i]->d_name, &status, 0))
			ARRAY_APPEND(*list, count, status);
	return count;
}

struct error *directory_merge(int directory, struct input *in, const struct header *header, u64 end,
			      enum on_damage on_damage)
{
	auto_free char *name = xstrdup(in->name);
	const char *directory_name = dirname(name);
	auto_dirents struct dirents files = { 0 };
	struct dir_source *dir;
	struct input own;
	unsigned long expected = 0;
	struct error *err;

	files.count = scandirat(directory, ".", &files.entries, is_data_file, versionsort);
	if (files.count <= 0)
		return files.count ? error_errno("cannot list %s", directory_name) : NULL;

	dir = xzalloc(sizeof(*dir));
	dir->source = (struct input_source){ dir_source_read, NULL, dir_source_free };
	sorter_init(&dir->sorter, header, SORT_MEMORY);
	input_interpose(in, &dir->source, &own);
	err = push_records(dir, &own, end, on_damage);
	input_close(&own);

	for (int i = 0; !err && i < files.count; i++) {
		struct input part;

		check_number(dir, directory_name, files.entries[i]->d_name, &expected);
		if (!(err = open_part(&part, directory, directory_name, files.entries[i]->d_name)))
			err = push_records(dir, &part, UNTIL_END_OF_INPUT, on_damage);
		input_close(&part);
	}
	return err;
}

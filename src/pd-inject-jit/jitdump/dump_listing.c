#include "dump_listing.h"

#include <dirent.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "format/records/mmap.h"

void dump_listing_release(struct dump_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->list[i].name);
	free(listing->list);
	*listing = (struct dump_listing){ 0 };
}

static int is_named_like_a_dump(const struct dirent *entry)
{
	return jit_marker_pid(entry->d_name) > 0;
}

static void add_directory(struct dump_listing *listing, struct root directory)
{
	struct dirent **entries = NULL;
	const int count = scandirat(directory.fd, ".", &entries, is_named_like_a_dump, NULL);

	if (count < 0 && errno != EACCES)
		diag_unresolved("--jit-dir", "cannot list the directory: %s", strerror(errno));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		ARRAY_APPEND(
			listing->list, listing->count,
			((struct listed_dump){ jit_marker_pid(name), directory, xstrdup(name) }));
		free(entries[i]);
	}
	free(entries);
}

void dump_listing_update(struct dump_listing *listing, const struct roots *directories, u64 poll)
{
	if (listing->poll == poll)
		return;
	dump_listing_release(listing);
	listing->poll = poll;
	for (size_t i = 0; i < directories->count; i++)
		add_directory(listing, directories->list[i]);
}

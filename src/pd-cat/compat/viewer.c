#include "viewer.h"

#include <limits.h>
#include <sys/mman.h>

#include "base/text.h"
#include "buildid/cache/cache.h"
#include "cli/options.h"

struct error *viewer_set_kind(void *kind, const char *name)
{
	int choice;
	struct error *err = option_choose(name, VIEWER_NAMES, &choice);

	if (!err)
		*(enum viewer_kind *)kind = VIEWER_HOTSPOT + choice;
	return err;
}

void viewer_init(struct viewer *viewer, enum viewer_kind kind)
{
	*viewer = (struct viewer){ .kind = kind };
}

void viewer_release(struct viewer *viewer)
{
	machine_release(&viewer->machine);
	buffer_release(&viewer->path);
	buffer_release(&viewer->changed);
}

static bool maps_an_image(const struct change *change, const struct mmap *mmap)
{
	return change->kind == CHANGE_MAP && mmap->build_id.size &&
	       strstr(mmap->path, "/" CACHE_IMAGES "/");
}

/*
 * Tells whether this is a JIT image from pd-tools 0.1.0. Newer ones, pd-jitted-*, need no changes.
 */
static bool is_old_image(const struct mmap *mmap)
{
	return starts_with(last_component(mmap->path), "jitted-");
}

/* Tells whether the process maps the byte that `file` has at `address` a second time. */
static bool is_mapped_twice(const struct process *process, const struct mapping *file, u64 address)
{
	const u64 position = file->pgoff + (address - file->start);
	const struct mapping *other;

	for (u64 at = 0; (other = maps_find_overlap(process->maps, at, UINT64_MAX));
	     at = other->end)
		if (other != file && position - other->pgoff < other->end - other->start)
			return true;
	return false;
}

/*
 * Returns true if a JIT image is mapped inside a binary, as V8's built-in functions are. Such a
 * mapping makes samply forget the binary, and hotspot misname the rest of it. An image over
 * a second copy of that code does no harm, and with user stacks the unwinder needs it.
 */
static bool splits_a_binary(const struct viewer *viewer, const struct record *rec,
			    const struct change *change, const struct mmap *mmap)
{
	const struct process *process = machine_find(&viewer->machine, change->pid);
	const struct mapping *there =
		process ? maps_find(process->maps, change->mapping.start) : NULL;

	return there && there->kind == MAPPING_FILE &&
	       !(rec->event->sample_type & SAMPLE_STACK_USER) &&
	       (is_old_image(mmap) || !is_mapped_twice(process, there, change->mapping.start));
}

/*
 * Gives each function its own spelling of the image's path, with "./" and "/" for the bits of
 * its file offset. hotspot identifies a symbol by the path and by the distance from the start
 * of the mapping, so all functions of an image would otherwise get the same name.
 */
static void respell_path(struct viewer *viewer, struct record *rec, struct mmap mmap)
{
	const char *name = last_component(mmap.path);
	const struct sample_id id = sample_id_decode(rec);
	struct buffer *path = &viewer->path, *out = &viewer->changed;

	path->size = 0;
	buffer_put(path, mmap.path, name - mmap.path);
	for (u64 bits = mmap.pgoff; bits; bits >>= 1)
		buffer_put(path, bits & 1 ? "./" : "/", bits & 1 ? 2 : 1);
	buffer_put_text(path, name, strlen(name), 1);
	if (path->size > PATH_MAX)
		return;

	mmap.path = (const char *)path->data;
	out->size = 0;
	out->swap = rec->swap;
	mmap_put(&mmap, rec->event, &id, out);
	rec->data = out->data;
	rec->size = rec->own_size = out->size;
}

bool viewer_keeps(struct viewer *viewer, struct record *rec)
{
	struct change change;
	struct mmap mmap;
	auto_error struct error *err = change_decode(rec, &change, &mmap);

	if (err || !rec->event || change.kind == CHANGE_NONE)
		return true;
	if (!maps_an_image(&change, &mmap)) {
		/* A shared mapping is not a binary: some runtimes write JIT code through one. */
		if (change.kind == CHANGE_MAP && (mmap.flags & MAP_SHARED))
			change.mapping.kind = MAPPING_ANONYMOUS;
		/* Adding a hash of the path to pgoff keeps the offsets of different files apart. */
		if (change.kind == CHANGE_MAP)
			change.mapping.pgoff += (u64)hash_bytes(mmap.path, strlen(mmap.path)) << 32;
		machine_apply(&viewer->machine, &change);
		return true;
	}
	if (splits_a_binary(viewer, rec, &change, &mmap)) {
		viewer->nr_records_dropped++;
		return false;
	}
	if (viewer->kind == VIEWER_HOTSPOT && is_old_image(&mmap))
		respell_path(viewer, rec, mmap);
	return true;
}

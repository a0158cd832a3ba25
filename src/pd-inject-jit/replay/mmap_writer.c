#include "mmap_writer.h"

#include <sys/mman.h>

#include "base/text.h"
#include "viewers.h"

#define MAX_WAITING 65536
#define LAST_ANCHOR_BITS 6

/* The image start that hotspot last saw in a process. If this is lost, it is just mapped again. */
struct last_anchor {
	pid_t pid;
	const struct jit_image *image;
	u64 base, last_file;
};

void mmap_writer_release(struct mmap_writer *mmaps)
{
	buffer_release(&mmaps->record);
	free(mmaps->waiting);
}

void mmap_writer_add(struct mmap_writer *mmaps, const struct injected_mmap *mmap)
{
	ARRAY_APPEND(mmaps->waiting, mmaps->nr_waiting, *mmap);
	if (mmaps->nr_waiting == MAX_WAITING)
		mmap_writer_flush(mmaps);
}

static void put_mmap(struct mmap_writer *mmaps, const struct injected_mmap *injected,
		     struct mmap mmap)
{
	const struct jit_image *image = injected->mapping.object;
	const struct mmap_trailer *trailer = &image->source->trailer;
	struct sample_id id = trailer->sample_id;

	id.pid = id.tid = mmap.pid = mmap.tid = injected->pid;
	id.time = injected->mapping.since;
	mmap.prot = PROT_READ | PROT_EXEC;
	mmap.flags = MAP_PRIVATE;
	mmap_put(&mmap, trailer->event, &id, &mmaps->record);
	writer_put(mmaps->writer, &mmaps->record);
}

static void put_anchor(struct mmap_writer *mmaps, const struct injected_mmap *injected, u64 base)
{
	struct jit_image *image = injected->mapping.object;
	const char *path = image->elf.path, *name = last_component(path);
	struct mmap anchor = { .start = base, .size = ANCHOR_SIZE, .build_id = image->elf.id };

	if (image->was_anchored) {
		auto_free char *other_path = xasprintf("%.*s./%s", (int)(name - path), path, name);

		anchor.path = other_path;
		put_mmap(mmaps, injected, anchor);
		mmaps->nr_anchors++;
	}
	anchor.path = path;
	put_mmap(mmaps, injected, anchor);
	mmaps->nr_anchors++;
	image->was_anchored = true;
}

static void put_injected(struct mmap_writer *mmaps, const struct injected_mmap *injected,
			 struct last_anchor *last)
{
	const struct mapping *mapping = &injected->mapping;
	const struct jit_image *image = mapping->object;
	const u64 base = mapping->start - mapping->pgoff;
	struct mmap mmap = { .start = mapping->start, .size = mapping->end - mapping->start };

	if (!image->elf.path)
		return;
	mmaps->nr_mappings += injected->kind != INJECT_ANCHOR;
	if (injected->kind == INJECT_ANONYMOUS) {
		mmap.path = "//anon";
		mmap.pgoff = mmap.start;
		put_mmap(mmaps, injected, mmap);
		return;
	}
	if (mapping->pgoff < mapping->start &&
	    (injected->kind == INJECT_ANCHOR || last->pid != injected->pid ||
	     last->image != image || last->base != base || last->last_file != injected->last_file))
		put_anchor(mmaps, injected, base);
	*last = (struct last_anchor){ injected->pid, image, base, injected->last_file };
	if (injected->kind == INJECT_ANCHOR)
		return;
	if (injected->kind == INJECT_TABLES)
		mmap.size = image->elf.tables_size;
	mmap.path = image->elf.path;
	mmap.pgoff = mapping->pgoff;
	mmap.build_id = image->elf.id;
	put_mmap(mmaps, injected, mmap);
}

/* Sorts by `moment`, and then by image, so that each image's start is mapped less often. */
static int compare_injected(const void *left, const void *right)
{
	const struct injected_mmap *a = left, *b = right;
	const struct jit_image *a_image = a->mapping.object, *b_image = b->mapping.object;

	if (a->moment != b->moment)
		return COMPARE(a->moment, b->moment);
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	if ((a->kind == INJECT_ANONYMOUS) != (b->kind == INJECT_ANONYMOUS))
		return COMPARE(a->kind, b->kind);
	if (a_image != b_image)
		return COMPARE(a_image->number, b_image->number);
	return COMPARE(a->mapping.start, b->mapping.start);
}

void mmap_writer_flush(struct mmap_writer *mmaps)
{
	struct last_anchor anchors[1 << LAST_ANCHOR_BITS];

	image_store_write(&mmaps->env->images, &mmaps->env->functions);
	if (!mmaps->nr_waiting)
		return;
	memset(anchors, 0, sizeof(anchors));
	qsort(mmaps->waiting, mmaps->nr_waiting, sizeof(*mmaps->waiting), compare_injected);
	for (size_t i = 0; i < mmaps->nr_waiting; i++)
		put_injected(mmaps, &mmaps->waiting[i],
			     &anchors[hash_slot((u32)mmaps->waiting[i].pid, LAST_ANCHOR_BITS)]);
	free(mmaps->waiting);
	mmaps->waiting = NULL;
	mmaps->nr_waiting = 0;
}

#include "mmap_writer.h"

#include <sys/mman.h>

struct skipped_pid {
	pid_t pid;
	UT_hash_handle hh;
};

/* This stands for every image that the input maps. It has no path, so is never injected. */
static struct jit_image foreign_image;

void mmap_writer_release(struct mmap_writer *mmaps)
{
	machine_release(&mmaps->machine);
	HASH_RELEASE(mmaps->skipped, free);
	buffer_release(&mmaps->record);
	free(mmaps->collected);
}

static bool is_skipped(const struct mmap_writer *mmaps, pid_t pid)
{
	struct skipped_pid *process;

	HASH_FIND_INT(mmaps->skipped, &pid, process);
	return process;
}

void *mmap_writer_skip_pid(struct mmap_writer *mmaps, pid_t pid)
{
	if (!is_skipped(mmaps, pid)) {
		struct skipped_pid *process = xzalloc(sizeof(*process));

		process->pid = pid;
		HASH_ADD_INT(mmaps->skipped, pid, process);
	}
	return &foreign_image;
}

bool mmap_writer_inject(struct mmap_writer *mmaps, const struct change *change)
{
	const struct mapping *mapping = &change->mapping;
	const struct jit_image *image = mapping_image(mapping);
	struct sample_id id = image->trailer.sample_id;
	const struct mmap mmap = {
		.pid = change->pid,
		.tid = change->tid,
		.start = mapping->start,
		.size = mapping->end - mapping->start,
		.pgoff = mapping->pgoff - image->elf.origin,
		.build_id = image->elf.id,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.path = image->elf.path,
	};

	if (!mmap.path || is_skipped(mmaps, change->pid))
		return false;
	id.pid = change->pid;
	id.tid = change->tid;
	id.time = MAX(change->time, mmaps->earliest);
	mmap_put(&mmap, image->trailer.event, &id, &mmaps->record);
	writer_put(mmaps->writer, &mmaps->record);
	machine_apply(&mmaps->machine, change);
	mmaps->nr_mappings++;
	return true;
}

static void collect_one(void *context, const struct mapping *mapping)
{
	struct mmap_writer *mmaps = context;

	if (mapping_image(mapping))
		ARRAY_APPEND(mmaps->collected, mmaps->nr_collected, *mapping);
}

void mmap_writer_collect(struct mmap_writer *mmaps, const struct maps *maps, u64 start, u64 end)
{
	mmaps->nr_collected = 0;
	maps_visit(maps, start, end, collect_one, mmaps);
}

#include "mmap_writer.h"

#include <sys/mman.h>

struct spared_process {
	pid_t pid;
	UT_hash_handle hh;
};

/* Stands for the images that the input maps. Having no path, it is never injected. */
static struct jit_image foreign_image;

void mapper_release(struct mapper *mapper)
{
	machine_release(&mapper->machine);
	HASH_RELEASE(mapper->spared, free);
	buffer_release(&mapper->record);
	free(mapper->pieces);
}

static bool is_spared(const struct mapper *mapper, pid_t pid)
{
	struct spared_process *process;

	HASH_FIND_INT(mapper->spared, &pid, process);
	return process;
}

void *mapper_leave_alone(struct mapper *mapper, pid_t pid)
{
	if (!is_spared(mapper, pid)) {
		struct spared_process *process = xzalloc(sizeof(*process));

		process->pid = pid;
		HASH_ADD_INT(mapper->spared, pid, process);
	}
	return &foreign_image;
}

bool mapper_inject(struct mapper *mapper, const struct change *change)
{
	const struct mapping *piece = &change->mapping;
	const struct jit_image *image = piece->object;
	struct sample_id id = image->model.sample_id;
	const struct mmap mmap = {
		.pid = change->pid,
		.tid = change->tid,
		.start = piece->start,
		.size = piece->end - piece->start,
		.pgoff = piece->pgoff - image->image.origin,
		.build_id = image->image.id,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.path = image->image.path,
	};

	if (!mmap.path || is_spared(mapper, change->pid))
		return false;
	id.pid = change->pid;
	id.tid = change->tid;
	id.time = MAX(change->time, mapper->earliest);
	mmap_put(&mmap, image->model.event, &id, &mapper->record);
	writer_put(mapper->writer, &mapper->record);
	machine_apply(&mapper->machine, change);
	mapper->nr_mappings++;
	return true;
}

static void note_piece(void *context, const struct mapping *mapping)
{
	struct mapper *mapper = context;

	if (mapping->object)
		ARRAY_APPEND(mapper->pieces, mapper->nr_pieces, *mapping);
}

void mapper_collect(struct mapper *mapper, const struct maps *maps, u64 start, u64 end)
{
	mapper->nr_pieces = 0;
	maps_visit(maps, start, end, note_piece, mapper);
}

#include "scene.h"

#include <stdio.h>
#include <sys/mman.h>

#include "format/records/task.h"
#include "pd-dump/text/digits.h"

#define KSYMBOL_UNREGISTER BIT(0)

struct interned {
	UT_hash_handle hh;
	char text[];
};

const char *scene_intern(struct scene *scene, const char *text)
{
	const size_t length = strlen(text);
	struct interned *string;

	HASH_FIND(hh, scene->strings, text, length, string);
	if (!string) {
		string = xzalloc(sizeof(*string) + length + 1);
		HASH_ADD_KEYPTR(hh, scene->strings, memcpy(string->text, text, length), length,
				string);
	}
	return string->text;
}

struct site *scene_site(struct scene *scene, pid_t machine)
{
	struct site *site;

	HASH_FIND_INT(scene->sites, &machine, site);
	if (!site) {
		site = xzalloc(sizeof(*site));
		site->scene = scene;
		site->pid = machine;
		HASH_ADD_INT(scene->sites, pid, site);
	}
	return site;
}

struct error *scene_begin(struct scene *scene, const struct reader *reader)
{
	scene->header = &reader->header;
	scene->host = scene_site(scene, HOST_MACHINE);
	scene->places = xzalloc(sizeof(*scene->places) << PLACE_CACHE_BITS);
	scene->epoch = 1;
	scene->idle_name = scene_intern(scene, "swapper");
	scene->library.wants_lines = scene->wants_lines;
	if (scene->wants_symbols)
		identifier_init(&scene->library.identifier, &scene->library.finder, NULL, reader);
	return NULL;
}

static void site_free(struct site *site)
{
	machine_release(&site->machine);
	HASH_RELEASE(site->threads, free);
	free(site->departing);
	free(site);
}

void scene_release(struct scene *scene)
{
	HASH_RELEASE(scene->sites, site_free);
	HASH_RELEASE(scene->objects, free);
	HASH_RELEASE(scene->strings, free);
	free(scene->places);
	library_release(&scene->library);
}

static struct thread *find_thread(struct site *site, pid_t tid)
{
	if (!site->recent || site->recent->tid != tid)
		HASH_FIND_INT(site->threads, &tid, site->recent);
	return site->recent;
}

const char *scene_comm(struct site *site, pid_t tid)
{
	const struct thread *thread = find_thread(site, tid);
	char unnamed[MAX_DIGITS];

	if (likely(thread && thread->comm))
		return thread->comm;
	if (!tid)
		return site->scene->idle_name;
	snprintf(unnamed, sizeof(unnamed), ":%d", tid);
	return scene_intern(site->scene, unnamed);
}

static void forget_thread(struct site *site, struct thread *thread)
{
	machine_apply(
		&site->machine,
		&(struct change){ .kind = CHANGE_EXIT, .pid = thread->pid, .tid = thread->tid });
	HASH_DEL(site->threads, thread);
	site->recent = NULL;
	free(thread);
}

static struct thread *get_thread(struct site *site, const struct task *task)
{
	struct thread *thread = find_thread(site, task->tid);

	if (!thread) {
		thread = xzalloc(sizeof(*thread));
		thread->tid = task->tid;
		HASH_ADD_INT(site->threads, tid, thread);
	}
	thread->pid = task->pid;
	return thread;
}

static void note_exit(struct site *site, const struct task *task)
{
	const u64 number = ++site->nr_exits;
	struct thread *oldest;
	pid_t *slot;

	if (!site->departing)
		site->departing = xzalloc(MAX_DEPARTING * sizeof(*slot));
	slot = &site->departing[number % MAX_DEPARTING];
	oldest = find_thread(site, *slot);
	if (oldest && oldest->exit_number && oldest->exit_number + MAX_DEPARTING == number)
		forget_thread(site, oldest);
	*slot = task->tid;
	get_thread(site, task)->exit_number = number;
}

static void apply_task(struct site *site, const struct record *rec, const struct change *change)
{
	struct thread *thread;
	struct task task;

	auto_error struct error *err = task_decode(rec, &task);
	if (rec->type == RECORD_EXIT) {
		note_exit(site, &task);
		return;
	}
	if ((thread = find_thread(site, task.tid)) && thread->exit_number)
		forget_thread(site, thread);
	if (rec->type == RECORD_FORK) {
		const struct thread *parent = find_thread(site, task.parent_tid);
		const char *inherited = parent ? parent->comm : NULL;

		get_thread(site, &task)->comm = inherited;
	} else {
		get_thread(site, &task)->comm = scene_intern(site->scene, task.comm);
	}
	machine_apply(&site->machine, change);
}

static struct object *get_object(struct scene *scene, const struct object *wanted)
{
	const size_t key_size = offsetof(struct object, is_anonymous);
	struct object *object;

	HASH_FIND(hh, scene->objects, wanted, key_size, object);
	if (!object) {
		object = xmemdup(wanted, sizeof(*object));
		HASH_ADD_KEYPTR(hh, scene->objects, object, key_size, object);
	}
	return object;
}

static void apply_mapping(struct site *site, const struct record *rec, const struct mmap *mmap,
			  struct change *change)
{
	struct scene *scene = site->scene;
	const bool in_kernel = change->pid == KERNEL_PID;
	auto_free char *kernel_name = in_kernel ? kernel_object_name(mmap->path) : NULL;
	const bool is_kernel = kernel_name && !strcmp(kernel_name, KERNEL_PATH);
	struct object object = {
		.is_anonymous = !in_kernel && change->mapping.kind == MAPPING_ANONYMOUS &&
				(mmap->prot & PROT_EXEC),
	};
	auto_free char *map_name =
		object.is_anonymous ? xasprintf("/tmp/perf-%d.map", mmap->pid) : NULL;

	object.name = scene_intern(scene, is_kernel ? KERNEL_PATH :
					  map_name  ? map_name :
						      mmap->path);
	if (scene->wants_symbols)
		object.binary = identify(&scene->library.identifier, rec, mmap, site->pid).binary;
	if (is_kernel)
		site->kernel = object.binary;
	/* Old perfs let the kernel run to the top of memory, and hidden addresses read as 0. */
	if (is_kernel && !mmap->start && !mmap->size)
		change->mapping.end = UINT64_MAX;
	change->mapping.object = get_object(scene, &object);
	machine_apply(&site->machine, change);
}

/* BPF programs, and trampolines. */
static void apply_ksymbol(struct site *site, const struct record *rec)
{
	struct cursor c = record_body(rec);
	const u64 start = cursor_u64(&c), size = cursor_u32(&c);
	const u16 flags = (cursor_u16(&c), cursor_u16(&c));
	const char *name = scene_intern(site->scene, cursor_string(&c));
	struct change change = { .kind = CHANGE_MAP,
				 .pid = KERNEL_PID,
				 .mapping = { start, range_end(start, size) } };

	if (!(flags & KSYMBOL_UNREGISTER))
		change.mapping.object =
			get_object(site->scene, &(struct object){ name, .symbol = name });
	if (!c.overrun)
		machine_apply(&site->machine, &change);
}

struct error *scene_apply(struct scene *scene, const struct record *rec)
{
	struct error *err = NULL;
	struct change change;
	struct site *site;
	struct mmap mmap;

	if ((!record_is_mmap(rec) && !record_is_task(rec) && rec->type != RECORD_KSYMBOL) ||
	    (err = change_decode_any(scene->header, rec, &change, &mmap)))
		return err;
	site = scene_site(scene, change.machine);
	if (rec->type == RECORD_KSYMBOL)
		apply_ksymbol(site, rec);
	else if (change.kind == CHANGE_MAP)
		apply_mapping(site, rec, &mmap, &change);
	else
		apply_task(site, rec, &change);
	scene->epoch++;
	return NULL;
}

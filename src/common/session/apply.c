/* Applies the records that change a session's threads and mappings. */
#include "format/records/ksymbol.h"
#include "machine/thread.h"
#include "session/session.h"

static struct mapped_object *findnew_object(struct session *session,
					    const struct mapped_object *wanted)
{
	const size_t key_size = offsetof(struct mapped_object, is_anonymous_code);
	struct mapped_object *object;

	HASH_FIND(hh, session->objects, wanted, key_size, object);
	if (!object) {
		object = xmemdup(wanted, sizeof(*object));
		HASH_ADD_KEYPTR(hh, session->objects, object, key_size, object);
	}
	return object;
}

struct mapped_object *session_object_of(struct session *session, const struct mapping *mapping)
{
	struct mapped_object *object = mapping->object, named;

	if (!object || !object->is_anonymous_code)
		return object;
	memcpy(&named, object, sizeof(named));
	named.name = intern_and_free(
		&session->dsos->strings,
		xasprintf("/tmp/perf-%d.map", (pid_t)(mapping->pgoff - mapping->start)));
	return findnew_object(session, &named);
}

static bool is_kernel_image(const struct mmap *mmap)
{
	auto_free char *name = kernel_object_name(mmap->path);

	return name && !strcmp(name, KERNEL_PATH);
}

must_check static struct error *apply_mmap(struct session *session, const struct record *rec)
{
	struct string_pool *strings = &session->dsos->strings;
	struct mapped_object object = { 0 };
	struct change change;
	struct mmap mmap;
	struct error *err = change_decode_any(session->header, rec, &change, &mmap);
	const bool in_kernel = change.pid == KERNEL_PID;

	if (err)
		return err;
	object.machine = machines_findnew(&session->machines, change.machine);
	if (session_has_symbols(session) && (in_kernel || mmap_is_executable(&mmap)))
		object.binary = identify(&session->identifier, rec, &mmap, change.machine).binary;
	object.is_anonymous_code = !in_kernel && !object.binary &&
				   change.mapping.kind == MAPPING_ANONYMOUS &&
				   mmap_is_executable(&mmap);

	if (in_kernel && is_kernel_image(&mmap)) {
		object.name = intern(strings, KERNEL_PATH);
		object.machine->priv = object.binary;
		session->name_generation++;
		/* If the kernel hid its addresses from perf, it gets the whole address space. */
		if (!mmap.start && !mmap.size)
			change.mapping.end = UINT64_MAX;
	} else if (object.is_anonymous_code) {
		/* pgoff minus start stays equal to the pid, however the mapping is split. */
		change.mapping.pgoff = mmap.start + (u32)mmap.pid;
	} else {
		object.name = intern(strings, mmap.path);
	}
	change.mapping.object = findnew_object(session, &object);
	machine_apply(object.machine, &change);
	return NULL;
}

must_check static struct error *apply_task(struct session *session, struct machine *machine,
					   const struct record *rec)
{
	struct change change = { .time = rec->time };
	struct task task;
	struct error *err = task_decode(rec, &task);

	if (err)
		return err;
	if (rec->type == RECORD_EXIT) {
		if (!session->header->has_off_cpu)
			thread_exit(machine, &task);
		deferred_note_exit(&session->deferred, deferred_thread_key(machine->pid, task.tid));
		return NULL;
	}
	if (task.comm)
		task.comm = intern(&session->dsos->strings, task.comm);
	thread_set_comm(machine, &task, NULL);
	change_set_task(&change, rec, &task);
	machine_apply(machine, &change);
	return NULL;
}

/* The kernel announces BPF programs and trampolines with KSYMBOL records. */
static void apply_ksymbol(struct session *session, struct machine *machine,
			  const struct record *rec)
{
	struct change change = { .kind = CHANGE_MAP, .pid = KERNEL_PID };
	struct mapped_object object = { .is_ksymbol = true };
	struct ksymbol ksymbol;

	if (!ksymbol_decode(rec, &ksymbol))
		return;
	object.name = intern(&session->dsos->strings, ksymbol.name);
	change.mapping.start = ksymbol.start;
	change.mapping.end = range_end(ksymbol.start, ksymbol.size);
	if (!(ksymbol.flags & KSYMBOL_UNREGISTER))
		change.mapping.object = findnew_object(session, &object);
	machine_apply(machine, &change);
}

struct error *session_apply(struct session *session, const struct record *rec)
{
	struct machine *machine;

	/* A build id that is stated late may give names to frames that had none. */
	if (rec->type == RECORD_BUILD_ID)
		session->name_generation++;
	if (!record_is_mmap(rec) && !record_is_task(rec) && rec->type != RECORD_KSYMBOL)
		return NULL;
	session->mapping_generation++;
	if (record_is_mmap(rec))
		return apply_mmap(session, rec);
	machine = machines_for_record(&session->machines, session->header, rec);
	if (record_is_task(rec))
		return apply_task(session, machine, rec);
	apply_ksymbol(session, machine, rec);
	return NULL;
}

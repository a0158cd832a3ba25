#include "machine/needs.h"

#include "base/hash.h"
#include "machine/change.h"

/* One link in a chain of records, all of which are kept if the last is. Serial 0 is no record. */
struct dependency {
	size_t references;
	u64 serial;
	struct dependency *earlier;
	struct maps *maps; /* The mappings that a fork copied, or that an exec removed. */
	char comm[];	   /* In a thread's chain, the name that the thread has by this record. */
};

struct task_key {
	pid_t machine, id;
};

struct needed_process {
	struct task_key key;
	size_t nr_threads;
	bool is_needed;
	u64 fork, exec;	   /* The serial numbers of these records, or 0. */
	struct maps *maps; /* Its own mappings. The object of each is its record's serial number. */
	struct dependency *inherited, *before_exec;
	UT_hash_handle hh;
};

struct needed_thread {
	struct task_key key;
	struct needed_process *process;
	bool is_needed;
	u64 fork, namespaces, exit,
		chain; /* The serial numbers of its latest such records, or 0. */
	u64 chain_cookie, wanted_cookie;
	u64 exit_number;
	struct dependency *name;
	UT_hash_handle hh;
};

static struct dependency *share(struct dependency *link)
{
	if (link)
		link->references++;
	return link;
}

/* Takes over the references to `earlier` and `maps`. */
static struct dependency *dependency_new(u64 serial, struct dependency *earlier, struct maps *maps,
					 const char *comm)
{
	const size_t size = strlen(comm) + 1;
	struct dependency *link = xzalloc(sizeof(*link) + size);

	*link = (struct dependency){ 1, serial, earlier, maps };
	memcpy(link->comm, comm, size);
	return link;
}

/* Releases the chain in `*slot`, and puts `link` in its place. */
static void replace(struct dependency **slot, struct dependency *link)
{
	struct dependency *old = *slot, *earlier;

	for (*slot = link; old && !--old->references; old = earlier) {
		earlier = old->earlier;
		maps_release(&old->maps);
		free(old);
	}
}

static void keep_mapping(void *kept, const struct mapping *mapping)
{
	serial_keep(kept, (uintptr_t)mapping->object);
}

/* Keeps the chain's records, and cuts the chain so that they are not visited again. */
static void keep_chain(struct needs *needs, struct dependency *last)
{
	for (struct dependency *link = last; link; link = link->earlier) {
		serial_keep(needs->kept, link->serial);
		/* The children of one parent mostly inherit the very same mappings. */
		if (link->maps && link->maps != needs->last_kept) {
			maps_visit(link->maps, 0, UINT64_MAX, keep_mapping, needs->kept);
			maps_release(&needs->last_kept);
			needs->last_kept = maps_share(link->maps);
		}
		maps_release(&link->maps);
	}
	if (last)
		replace(&last->earlier, NULL);
}

static void process_clear(struct needed_process *process)
{
	maps_release(&process->maps);
	replace(&process->inherited, NULL);
	replace(&process->before_exec, NULL);
	process->is_needed = false;
	process->exec = 0;
}

static void process_free(struct needed_process *process)
{
	process_clear(process);
	free(process);
}

static void thread_free(struct needed_thread *thread)
{
	replace(&thread->name, NULL);
	free(thread);
}

void needs_release(struct needs *needs)
{
	HASH_RELEASE(needs->threads, thread_free);
	HASH_RELEASE(needs->processes, process_free);
	recent_exits_release(&needs->exits);
	maps_release(&needs->last_kept);
}

static struct needed_thread *find_thread(struct needs *needs, pid_t machine, pid_t tid)
{
	const struct task_key key = { machine, tid };

	if (!needs->last_thread || memcmp(&needs->last_thread->key, &key, sizeof(key)) != 0)
		HASH_FIND(hh, needs->threads, &key, sizeof(key), needs->last_thread);
	return needs->last_thread;
}

static struct needed_process *find_process(const struct needs *needs, pid_t machine, pid_t pid)
{
	const struct task_key key = { machine, pid };
	struct needed_process *process;

	HASH_FIND(hh, needs->processes, &key, sizeof(key), process);
	return process;
}

static void leave_process(struct needs *needs, struct needed_process *process)
{
	if (process && !--process->nr_threads) {
		HASH_DEL(needs->processes, process);
		process_free(process);
	}
}

static struct needed_thread *findnew_thread(struct needs *needs, const struct thread_id *id)
{
	const struct task_key key = { id->machine, id->tid },
			      process_key = { id->machine, id->pid };
	struct needed_thread *thread = find_thread(needs, id->machine, id->tid);

	if (!thread)
		thread = HASH_FINDNEW(needs->threads, key, &key, sizeof(key));
	if (!thread->process || thread->process->key.id != id->pid) {
		leave_process(needs, thread->process);
		thread->process = HASH_FINDNEW(needs->processes, key, &process_key, sizeof(key));
		thread->process->nr_threads++;
	}
	return thread;
}

static void keep_thread(struct needs *needs, struct needed_thread *thread)
{
	if (!thread || thread->is_needed)
		return;
	thread->is_needed = true;
	serial_keep(needs->kept, thread->fork);
	serial_keep(needs->kept, thread->namespaces);
	serial_keep(needs->kept, thread->exit);
	keep_chain(needs, thread->name);
}

static void keep_process(struct needs *needs, struct needed_process *process)
{
	if (process->is_needed)
		return;
	process->is_needed = true;
	serial_keep(needs->kept, process->exec);
	maps_visit(process->maps, 0, UINT64_MAX, keep_mapping, needs->kept);
	keep_chain(needs, process->inherited);
	keep_thread(needs, find_thread(needs, process->key.machine, process->key.id));
}

const char *needs_comm(struct needs *needs, const struct thread_id *id)
{
	const struct needed_thread *thread = find_thread(needs, id->machine, id->tid);

	return thread && thread->name ? thread->name->comm : NULL;
}

bool needs_has_process(const struct needs *needs, const struct thread_id *id)
{
	const struct needed_process *process = find_process(needs, id->machine, id->pid);

	return process && process->is_needed;
}

void needs_add_thread(struct needs *needs, const struct thread_id *id)
{
	struct needed_thread *thread = findnew_thread(needs, id);

	keep_thread(needs, thread);
	keep_chain(needs, thread->name);
	keep_process(needs, thread->process);
}

void needs_add_user_ip(struct needs *needs, const struct thread_id *id, u64 ip)
{
	struct needed_process *process = findnew_thread(needs, id)->process;
	const struct mapping *found = NULL;

	if (!process->before_exec)
		return;
	if (!maps_find(process->maps, ip))
		for (struct dependency *link = process->before_exec; link && !found;
		     link = link->earlier) {
			serial_keep(needs->kept, link->serial);
			if ((found = maps_find(link->maps, ip)))
				keep_mapping(needs->kept, found);
		}
	replace(&process->before_exec, NULL);
}

/* An exec ends the process's other threads, and the one that called it leaves no EXIT. */
static bool was_replaced(const struct needed_thread *thread)
{
	const struct needed_process *process = thread->process;
	const u64 latest = MAX(thread->fork, thread->name ? thread->name->serial : 0);

	return thread->key.id != process->key.id && latest && latest < process->exec;
}

void needs_add_live(struct needs *needs, u64 recent)
{
	for (struct needed_thread *thread = needs->threads; thread; thread = thread->hh.next) {
		struct needed_process *process = thread->process;

		if ((thread->exit && thread->exit < recent) ||
		    (was_replaced(thread) && process->exec < recent))
			continue;
		keep_thread(needs, thread);
		keep_process(needs, process);
		if (process->exec >= recent)
			keep_chain(needs, process->before_exec);
	}
}

void needs_add_cookie(struct needs *needs, const struct thread_id *id, u64 cookie)
{
	struct needed_thread *thread = findnew_thread(needs, id);

	thread->wanted_cookie = cookie;
	if (thread->chain_cookie == cookie)
		serial_keep(needs->kept, thread->chain);
}

static void note_chain(struct needs *needs, const struct thread_id *id, u64 cookie, u64 serial)
{
	struct needed_thread *thread = findnew_thread(needs, id);

	thread->chain = serial;
	thread->chain_cookie = cookie;
	if (thread->wanted_cookie != cookie)
		return;
	/* perf resolves a call chain when it arrives, which may be after an exec. */
	serial_keep(needs->kept, serial);
	needs_add_thread(needs, id);
}

static void note_mapping(struct needs *needs, const struct record *rec, const struct mmap *mmap,
			 pid_t machine, u64 serial)
{
	const struct mapping mapping = { mmap->start, range_end(mmap->start, mmap->size),
					 // NOLINTNEXTLINE(performance-no-int-to-ptr)
					 .object = (void *)(uintptr_t)serial };
	struct needed_process *process = find_process(needs, machine, mmap->pid);

	if (!process)
		process =
			findnew_thread(needs, &(struct thread_id){ machine, mmap->pid, mmap->pid })
				->process;
	if (process->is_needed && rec->time <= needs->last_time) {
		serial_keep(needs->kept, serial);
		if (!process->before_exec)
			return;
	}
	maps_insert(&process->maps, &mapping);
	/* pd-inject-jit needs the MMAP of a jitdump, so keep it even if it is later mapped over. */
	if (!process->is_needed && mmap_kind(mmap) == MAPPING_JIT_MARKER)
		process->inherited = dependency_new(serial, process->inherited, NULL, "");
}

static void note_fork(struct needs *needs, const struct record *rec, const struct task *task,
		      struct needed_thread *thread, u64 serial)
{
	const pid_t machine = thread->key.machine;
	const struct needed_thread *creator = find_thread(needs, machine, task->parent_tid);
	const struct needed_process *parent = find_process(needs, machine, task->parent_pid);
	struct dependency *name = creator ? creator->name : NULL;
	struct needed_process *process = thread->process;

	replace(&thread->name, name ? dependency_new(serial, share(name), NULL, name->comm) : NULL);
	thread->fork = serial;
	thread->namespaces = thread->exit = thread->exit_number = 0;
	thread->is_needed = false;
	if (task->pid == task->parent_pid)
		return;
	process_clear(process);
	process->fork = serial;
	/* perf makes up a FORK for each process already running, and then lists its mappings. */
	if (parent && !(rec->misc & MISC_FORK_SYNTHESIZED))
		process->inherited = dependency_new(serial, share(parent->inherited),
						    maps_share(parent->maps), "");
	else
		process->inherited = dependency_new(serial, NULL, NULL, "");
}

static void note_exec(struct needed_thread *thread, u64 serial)
{
	struct needed_process *process = thread->process;
	struct dependency *old =
		dependency_new(0, share(process->inherited), maps_share(process->maps), "");

	process_clear(process);
	process->before_exec = old;
	process->inherited = dependency_new(process->fork, NULL, NULL, "");
	process->exec = serial;
	/* If another thread execs, it takes over the tid of the leader, which has exited. */
	thread->exit = thread->exit_number = 0;
}

static void note_exit(struct needs *needs, struct needed_thread *thread, u64 serial)
{
	struct needed_thread *oldest;

	thread->exit = serial;
	if (thread->is_needed)
		serial_keep(needs->kept, serial);
	/* The queue of exits knows only tids, so a guest's threads are never forgotten. */
	if (needs->keeps_exited || thread->key.machine != HOST_MACHINE)
		return;
	oldest = find_thread(needs, HOST_MACHINE, recent_exits_add(&needs->exits, thread->key.id));
	thread->exit_number = needs->exits.count;
	if (!oldest || !recent_exits_dropped(&needs->exits, oldest->exit_number))
		return;
	leave_process(needs, oldest->process);
	HASH_DEL(needs->threads, oldest);
	needs->last_thread = NULL;
	thread_free(oldest);
}

static void note_task(struct needs *needs, const struct record *rec, const struct task *task,
		      pid_t machine, u64 serial)
{
	struct needed_thread *thread =
		findnew_thread(needs, &(struct thread_id){ machine, task->pid, task->tid });

	if (rec->type == RECORD_FORK)
		note_fork(needs, rec, task, thread, serial);
	else if (rec->type == RECORD_EXIT)
		note_exit(needs, thread, rec->time <= needs->last_time ? serial : 0);
	else
		replace(&thread->name, dependency_new(serial, NULL, NULL, task->comm));
	if (task->is_exec)
		note_exec(thread, serial);
}

static void note_namespaces(struct needs *needs, const struct record *rec, pid_t machine,
			    u64 serial)
{
	struct cursor body = record_body(rec);
	struct thread_id id = { machine, (pid_t)cursor_u32(&body) };
	struct needed_thread *thread;

	id.tid = (pid_t)cursor_u32(&body);
	thread = findnew_thread(needs, &id);
	thread->namespaces = serial;
	if (thread->is_needed && rec->time <= needs->last_time)
		serial_keep(needs->kept, serial);
}

void needs_note(struct needs *needs, const struct record *rec, pid_t machine, u64 serial)
{
	auto_error struct error *malformed = NULL;
	struct task task;
	struct mmap mmap;

	/* A malformed record describes no process, so no sample needs it. */
	if (record_is_mmap(rec)) {
		if (!(malformed = mmap_decode(rec, &mmap)))
			note_mapping(needs, rec, &mmap, machine, serial);
	} else if (record_is_task(rec)) {
		if (!(malformed = task_decode(rec, &task)))
			note_task(needs, rec, &task, machine, serial);
	} else if (rec->type == RECORD_NAMESPACES) {
		note_namespaces(needs, rec, machine, serial);
	} else {
		const struct sample_id id = sample_id_decode(rec);
		struct cursor body = record_body(rec);

		note_chain(needs, &(struct thread_id){ machine, id.pid, id.tid }, cursor_u64(&body),
			   serial);
	}
}

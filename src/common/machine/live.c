#include "machine/live.h"

#include "base/hash.h"
#include "format/records/ksymbol.h"
#include "machine/lineage.h"
#include "machine/needs.h"

/* A thread is sampled for a moment after its EXIT, and inside an exec with its old stack. */
#define LAST_SAMPLES_NS (100 * NSEC_PER_MSEC)

#define BPF_EVENT_UNLOAD 2

/* The latest record about something that is no thread, such as a kernel module. */
struct latest_record {
	size_t index;
	bool is_removal;
	UT_hash_handle hh;
	u8 key[];
};

/* A thread that some kept record is about. */
struct mentioned_thread {
	struct thread_key {
		pid_t machine, tid;
	} key;
	bool needs_exit, needs_exec;
	UT_hash_handle hh;
};

/* The state of one live_prune(). Record `i` has the serial number i + 1. */
struct pruning {
	const struct live_records *live;
	size_t nr_old, nr_past; /* The records before the recent ones, and those before `now`. */
	size_t *doubtful, nr_doubtful; /* The records that must be replayed. */
	struct buffer kept;
};

void live_release(struct live_records *live)
{
	buffer_release(&live->spare);
	buffer_release(&live->bytes);
	free(live->list);
}

static inline bool describes_a_thread(const struct record *rec)
{
	return (record_is_mmap(rec) && !cpumode_is_kernel(record_cpumode(rec))) ||
	       record_is_task(rec) || rec->type == RECORD_NAMESPACES;
}

static bool has_lasting_effect(const struct record *rec)
{
	switch (rec->type) {
	case RECORD_KSYMBOL:
	case RECORD_BPF_EVENT:
	case RECORD_CGROUP:
	case RECORD_ID_INDEX:
	case RECORD_THREAD_MAP:
	case RECORD_CPU_MAP:
	case RECORD_EVENT_UPDATE:
	case RECORD_TIME_CONV:
	case RECORD_FINISHED_INIT:
	case RECORD_BPF_METADATA:
		return true;
	default:
		return record_is_mmap(rec) || describes_a_thread(rec);
	}
}

void live_note(struct live_records *live, const struct record *rec)
{
	if (!has_lasting_effect(rec) || rec->in_header)
		return;
	ARRAY_APPEND(live->list, live->count,
		     ((struct live_record){ rec->time, live->bytes.size }));
	buffer_put(&live->bytes, rec->data, rec->size);
}

/* Views a record without its event and time. */
static inline void view_bare(const struct live_records *live, size_t index, struct record *rec)
{
	record_view(rec, live->bytes.data + live->list[index].offset, live->header->swap);
}

/*
 * Finds the records that must be replayed. Those of a process that has ended and left no child are
 * not needed. Those of one that has not changed since the last pruning are all still needed, and
 * only its forks and names are replayed, for what they need of its parent.
 */
static void find_doubtful(struct pruning *p)
{
	const struct live_records *live = p->live;
	auto_free u32 *processes = xzalloc(p->nr_past * sizeof(*processes));
	on_scope_exit(lineage_release) struct lineage lineage;
	struct record rec;

	lineage_init(&lineage, p->nr_past);
	for (size_t i = 0; i < p->nr_past; i++) {
		view_bare(live, i, &rec);
		if (!describes_a_thread(&rec))
			continue;
		if (unlikely(record_is_from_guest(&rec)))
			header_attribute(live->header, &rec);
		processes[i] = lineage_note(&lineage, &rec, header_machine(live->header, &rec),
					    i >= p->nr_old);
		if (live->list[i].offset >= live->old_size)
			lineage.tasks[processes[i]].has_changed = true;
	}
	lineage_finish(&lineage);
	for (size_t i = 0; i < p->nr_past; i++) {
		const struct lineage_task *process = &lineage.tasks[processes[i]];

		if (!process->is_needed)
			continue;
		view_bare(live, i, &rec);
		if (!process->has_changed)
			serial_keep(&p->kept, i + 1);
		if (process->has_changed || !record_is_mmap(&rec))
			ARRAY_APPEND(p->doubtful, p->nr_doubtful, i);
	}
}

/* Puts the bytes that say what the record is about. Returns true if it removes that thing. */
static bool put_subject(const struct record *rec, struct buffer *key)
{
	auto_error struct error *malformed = NULL;
	struct cursor body = record_body(rec);
	struct ksymbol ksymbol;
	struct mmap mmap;

	if (record_is_mmap(rec) && !(malformed = mmap_decode(rec, &mmap))) {
		buffer_put_u64(key, mmap.start);
		buffer_printf(key, "%s", mmap.path);
	} else if (rec->type == RECORD_KSYMBOL && ksymbol_decode(rec, &ksymbol)) {
		buffer_put_u64(key, ksymbol.start);
		return ksymbol.flags & KSYMBOL_UNREGISTER;
	} else if (rec->type == RECORD_BPF_EVENT) {
		const u16 event = cursor_u16(&body);

		cursor_u16(&body); /* Skip the flags, which precede the program's id. */
		buffer_put_u32(key, cursor_u32(&body));
		return event == BPF_EVENT_UNLOAD;
	} else if (rec->type == RECORD_CGROUP) {
		const char *path;

		/* No record tells of a cgroup's end, but a new id at the same path implies it. */
		cursor_u64(&body);
		path = cursor_string(&body);
		buffer_printf(key, "%s", body.overrun ? "" : path);
	} else {
		buffer_put(key, body.next, body.left);
	}
	return false;
}

static void mark_needed(struct pruning *p)
{
	struct needs needs = { &p->kept, UINT64_MAX, .keeps_exited = true };
	struct latest_record *subjects = NULL, *latest;
	auto_buffer struct buffer key = { 0 };

	for (size_t n = 0; n < p->nr_doubtful; n++) {
		const size_t i = p->doubtful[n];
		struct record rec;
		pid_t machine;
		bool is_removal;

		live_view(p->live, i, &rec);
		machine = header_machine(p->live->header, &rec);
		if (describes_a_thread(&rec)) {
			needs_note(&needs, &rec, machine, i + 1);
			continue;
		}
		key.size = 0;
		buffer_put_u32(&key, rec.type);
		buffer_put_u32(&key, machine);
		is_removal = put_subject(&rec, &key);
		latest = HASH_FINDNEW(subjects, key, key.data, key.size);
		latest->index = i;
		latest->is_removal = is_removal;
	}
	needs_add_live(&needs, p->nr_old + 1);
	needs_release(&needs);
	for (latest = subjects; latest; latest = latest->hh.next)
		if (!latest->is_removal)
			serial_keep(&p->kept, latest->index + 1);
	HASH_RELEASE(subjects, free);
}

/*
 * A dead thread's records stay while a live one has its name or its mappings from them. This marks
 * the exec and the EXIT that ended them, or a reader would take them to be in force.
 */
static void mark_endings(struct pruning *p)
{
	struct mentioned_thread *threads = NULL, *thread;

	for (size_t n = 0; n < p->nr_doubtful; n++) {
		const size_t i = p->doubtful[n];
		auto_error struct error *malformed = NULL;
		struct task task = { 0 };
		struct thread_key key;
		struct cursor body;
		struct record rec;

		live_view(p->live, i, &rec);
		key = (struct thread_key){ header_machine(p->live->header, &rec) };
		body = record_body(&rec);
		if (!describes_a_thread(&rec) ||
		    (record_is_task(&rec) && (malformed = task_decode(&rec, &task))))
			continue;
		/* NAMESPACES is about its tid, the second word; a mapping, about its pid. */
		if (rec.type == RECORD_NAMESPACES)
			cursor_u32(&body);
		key.tid = record_is_task(&rec) ? task.tid : (pid_t)cursor_u32(&body);
		thread = HASH_FINDNEW(threads, key, &key, sizeof(key));
		if (rec.type == RECORD_EXIT ? thread->needs_exit :
					      task.is_exec && thread->needs_exec)
			serial_keep(&p->kept, i + 1);
		if (serial_is_kept(&p->kept, i + 1)) {
			thread->needs_exit = rec.type != RECORD_EXIT;
			thread->needs_exec = !task.is_exec;
		}
	}
	HASH_RELEASE(threads, free);
}

static int compare_records(const void *left, const void *right)
{
	const struct live_record *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

/* The list starts in order, since the last pruning sorted it, so only its tail needs sorting. */
static void sort_by_time(struct live_records *live)
{
	u64 oldest_misplaced = UINT64_MAX;
	size_t nr_sorted = 1, first;

	while (nr_sorted < live->count &&
	       live->list[nr_sorted - 1].time <= live->list[nr_sorted].time)
		nr_sorted++;
	for (size_t i = nr_sorted; i < live->count; i++)
		oldest_misplaced = MIN(oldest_misplaced, live->list[i].time);
	first = BISECT(i, nr_sorted, live->list[i].time <= oldest_misplaced);
	qsort(live->list + first, live->count - first, sizeof(*live->list), compare_records);
}

/* The kept bytes move to the spare buffer, whose pages need not be faulted in again. */
static void drop_unmarked(struct live_records *live, const struct pruning *p)
{
	struct buffer bytes = live->spare;
	size_t count = 0;

	bytes.size = live->old_size = 0;
	for (size_t i = 0; i < live->count; i++) {
		const u8 *data = live->bytes.data + live->list[i].offset;

		if (i < p->nr_past && !serial_is_kept(&p->kept, i + 1))
			continue;
		live->list[count++] = (struct live_record){ live->list[i].time, bytes.size };
		buffer_put(&bytes, data, record_at(data, live->header->swap).size);
		if (i < p->nr_old)
			live->old_size = bytes.size;
	}
	live->spare = live->bytes;
	live->bytes = bytes;
	live->count = count;
	live->pruned_size = bytes.size;
}

void live_prune(struct live_records *live, u64 now)
{
	/* The sums of perf record --off-cpu come last, and may be of any process. */
	const u64 recent = live->header->has_off_cpu ? 0 : now - MIN(now, LAST_SAMPLES_NS);
	struct pruning p = { live };

	if (!live->count)
		return;
	live->nr_prunings++;
	sort_by_time(live);
	p.nr_past = BISECT(i, live->count, live->list[i].time < MAX(now, 1));
	p.nr_old = BISECT(i, p.nr_past, live->list[i].time <= recent);
	find_doubtful(&p);
	mark_needed(&p);
	mark_endings(&p);
	drop_unmarked(live, &p);
	free(p.doubtful);
	buffer_release(&p.kept);
}

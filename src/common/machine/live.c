#include "machine/live.h"

#include "base/hash.h"
#include "format/records/ksymbol.h"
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

void live_release(struct live_records *live)
{
	buffer_release(&live->bytes);
	free(live->list);
}

static bool describes_a_thread(const struct record *rec)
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

static void append(struct live_records *live, u64 time, struct span record)
{
	ARRAY_APPEND(live->list, live->count, ((struct live_record){ time, live->bytes.size }));
	buffer_put(&live->bytes, record.data, record.size);
}

void live_note(struct live_records *live, const struct record *rec)
{
	if (has_lasting_effect(rec) && !rec->in_header)
		append(live, rec->time, (struct span){ rec->data, rec->size });
}

static struct span bytes_at(const struct live_records *live, size_t index)
{
	const u8 *data = live->bytes.data + live->list[index].offset;

	return (struct span){ data, record_at(data, live->header->swap).size };
}

struct record live_at(const struct live_records *live, size_t index)
{
	return header_view(live->header, bytes_at(live, index));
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

/* Marks the first `count` records that are needed. Record `i` has the serial number i + 1. */
static void mark_needed(const struct live_records *live, size_t count, size_t first_recent,
			struct buffer *kept)
{
	struct needs needs = { kept, UINT64_MAX, .keeps_exited = true };
	struct latest_record *subjects = NULL, *latest;
	auto_buffer struct buffer key = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct record rec = live_at(live, i);
		const pid_t machine = header_machine(live->header, &rec);
		bool is_removal;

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
	needs_add_live(&needs, first_recent + 1);
	needs_release(&needs);
	for (latest = subjects; latest; latest = latest->hh.next)
		if (!latest->is_removal)
			serial_keep(kept, latest->index + 1);
	HASH_RELEASE(subjects, free);
}

/*
 * A dead thread's records stay while a live one has its name or its mappings from them. This marks
 * the exec and the EXIT that ended them, or a reader would take them to be in force.
 */
static void mark_endings(const struct live_records *live, size_t count, struct buffer *kept)
{
	struct mentioned_thread *threads = NULL, *thread;

	for (size_t i = 0; i < count; i++) {
		const struct record rec = live_at(live, i);
		struct thread_key key = { header_machine(live->header, &rec) };
		auto_error struct error *malformed = NULL;
		struct cursor body = record_body(&rec);
		struct task task = { 0 };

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
			serial_keep(kept, i + 1);
		if (serial_is_kept(kept, i + 1)) {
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

void live_prune(struct live_records *live, u64 now)
{
	/* The sums of perf record --off-cpu come last, and may be of any process. */
	const u64 recent = live->header->has_off_cpu ? 0 : now - MIN(now, LAST_SAMPLES_NS);
	struct live_records pruned = { live->header };
	auto_buffer struct buffer kept = { 0 };
	size_t nr_past;

	if (!live->count)
		return;
	sort_by_time(live);
	nr_past = BISECT(i, live->count, live->list[i].time < MAX(now, 1));
	mark_needed(live, nr_past, BISECT(i, nr_past, live->list[i].time <= recent), &kept);
	mark_endings(live, nr_past, &kept);
	for (size_t i = 0; i < live->count; i++)
		if (i >= nr_past || serial_is_kept(&kept, i + 1))
			append(&pruned, live->list[i].time, bytes_at(live, i));
	pruned.pruned_size = pruned.bytes.size;
	live_release(live);
	*live = pruned;
}

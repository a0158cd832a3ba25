#include "format/sample_run.h"

#define NEEDED_FIELDS (SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME)
#define BARRED_FIELDS \
	(SAMPLE_READ | SAMPLE_BRANCH_STACK | SAMPLE_REGS_USER | SAMPLE_STACK_USER | SAMPLE_AUX)

static bool has_ordinary_samples(const struct event *event)
{
	return event && (event->sample_type & (NEEDED_FIELDS | BARRED_FIELDS)) == NEEDED_FIELDS &&
	       !event->has_off_cpu_raw;
}

bool sample_run_find(struct sample_run *run, const struct record *first, size_t size,
		     size_t id_offset)
{
	const u8 *at = first->data, *end = at + size;
	struct field_offsets offsets;
	u64 last_time = first->time;
	size_t count = 0, least;
	bool has_callchains;
	u32 pid;

	if (first->swap || !first->time || !has_ordinary_samples(first->event))
		return false;
	offsets = first->event->sample;
	has_callchains = first->event->sample_type & SAMPLE_CALLCHAIN;
	least = MAX(offsets.size + has_callchains * sizeof(u64), id_offset + sizeof(u64));
	pid = load_u32(at + offsets.tid, false);

	while ((size_t)(end - at) >= least) {
		const struct record rec = record_at(at, false);
		const u64 time = load_u64(at + offsets.time, false);

		record_prefetch(at, end - at);
		if (rec.type != RECORD_SAMPLE || rec.size < least ||
		    rec.size > (size_t)(end - at) ||
		    (record_cpumode(&rec) != CPUMODE_USER &&
		     record_cpumode(&rec) != CPUMODE_KERNEL))
			break;
		if (load_u32(at + offsets.tid, false) != pid || time < last_time ||
		    time_is_made_up(time))
			break;
		if (id_offset && memcmp(at + id_offset, first->data + id_offset, sizeof(u64)) != 0)
			break;
		if (has_callchains &&
		    load_u64(at + offsets.size, false) > (rec.size - least) / sizeof(u64))
			break;
		last_time = time;
		at += rec.size;
		count++;
	}
	*run = (struct sample_run){ first->data, at,	    count,   (pid_t)pid,
				    first->time, last_time, offsets, has_callchains };
	return count;
}

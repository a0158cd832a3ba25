#include "format/off_cpu.h"

#include "format/sample.h"

#define OFF_CPU_EVENT "offcpu-time"
#define SW_BPF_OUTPUT 10

bool event_is_bpf_output(const struct event *event)
{
	return load_u32(event->attr.data + ATTR_TYPE, event->attr.swap) == EVENT_TYPE_SOFTWARE &&
	       attr_get(&event->attr, ATTR_CONFIG) == SW_BPF_OUTPUT;
}

bool event_is_off_cpu(const struct event *event)
{
	return event->name && !strcmp(event->name, OFF_CPU_EVENT) && event_is_bpf_output(event);
}

bool off_cpu_decode(const struct record *rec, struct off_cpu_sample *sample)
{
	/* perf puts the pid in the low half of a word, and its BPF program in the high half. */
	const bool is_from_bpf = record_cpumode(rec) == CPUMODE_KERNEL;
	const struct span raw = sample_raw(rec);
	struct cursor c = cursor_over(raw.data, raw.size, rec->swap);
	const u64 ids = cursor_u64(&c);

	sample->pid = (pid_t)(is_from_bpf ? ids >> 32 : ids);
	sample->tid = (pid_t)(is_from_bpf ? ids : ids >> 32);
	sample->period = cursor_u64(&c);
	sample->callchain = cursor_array(&c, cursor_u64(&c), sizeof(u64));
	sample->cgroup = cursor_array(&c, 1, sizeof(u64));
	/* The innermost frame follows the PERF_CONTEXT_USER entry. */
	sample->ip = sample->callchain.size > sizeof(u64) ?
			     load_u64(sample->callchain.data + sizeof(u64), rec->swap) :
			     0;
	return !c.overrun;
}

/*
 * The benchmark's floor: the least that a filter does to learn which mappings the samples hit.
 * It copies a capture, and looks each user frame up in its process's mappings. Unlike the real
 * filters, it ignores the order of time and opens no binary, so its answer may be wrong.
 */
#include "cli/filter.h"
#include "cli/status.h"
#include "format/callchain.h"
#include "format/sample.h"
#include "machine/machine.h"

struct frame_lookup {
	struct filter *filter;
	struct machine machine;
	pid_t pid;
	const struct process *process;
	struct mapping last; /* The mapping or gap of the last frame. */
	u64 nr_mapped;
};

must_check static struct error *begin(void *state, struct filter *filter)
{
	((struct frame_lookup *)state)->filter = filter;
	return NULL;
}

must_check static struct error *look_up_frames(struct frame_lookup *self, const struct record *rec)
{
	const pid_t pid = sample_id_decode(rec).pid;
	struct callchain_cursor c;
	struct span chain;
	struct error *err = sample_callchain(rec, &chain);

	if (pid != self->pid || !self->process) {
		self->pid = pid;
		self->process = machine_find(&self->machine, pid);
		self->last.end = self->last.start;
	}
	for (callchain_begin(&c, chain, rec->swap, false); self->process && callchain_next(&c);) {
		if (c.in_kernel)
			continue;
		if (c.ip - self->last.start >= self->last.end - self->last.start)
			self->last = maps_find_or_gap(self->process->maps, c.ip);
		self->nr_mapped += self->last.since > 0;
	}
	return err;
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct frame_lookup *self = state;
	struct change change;
	struct error *err;
	struct mmap mmap;

	writer_pass(&self->filter->job.writer, rec);
	if (rec->type == RECORD_SAMPLE && rec->event)
		return look_up_frames(self, rec);
	if (!(err = change_decode(rec, &change, &mmap)) && change.kind != CHANGE_NONE) {
		machine_apply(&self->machine, &change);
		self->process = NULL;
	}
	return err;
}

must_check static struct error *end(void *state)
{
	struct frame_lookup *self = state;

	report_count(&self->filter->job.report, "frames_mapped", self->nr_mapped);
	machine_release(&self->machine);
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct filter_hooks hooks = { begin, on_record, end };
	const struct cli_option own[] = { { 0 } };
	const struct tool tool = { "find-frames", "Look up every frame.", .options = own };
	struct frame_lookup self = { 0 };
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	return conclude(err ? err : filter_run(&options, &hooks, &self), options.strict);
}

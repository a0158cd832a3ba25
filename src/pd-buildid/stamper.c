#include "stamper.h"

#include <sys/mman.h>

#include "base/io.h"

#define CHANGE_MEMORY MIB

/* Kernel addresses, and the markers in a call chain, are above this. */
#define USER_SPACE_END BIT(63)

static void on_hit(void *context, const struct mapping *mapping)
{
	struct stamper *stamper = context;

	if (mapping->object)
		binary_hit(&stamper->identifier.binaries, mapping->object);
}

static void before_unmap(void *context, const struct process *process, u64 start, u64 end, u64 time)
{
	struct stamper *stamper = context;
	const struct touched *touched = touched_find(&stamper->touched, process->pid);

	if (stamper->all_are_hit)
		maps_visit(process->maps, start, end, on_hit, stamper);
	else if (touched)
		touched_visit_hits(touched, process->maps, start, end, time, on_hit, stamper);
}

static struct error *begin(void *state, struct filter *filter)
{
	struct stamper *stamper = state;
	struct identifier *identifier = &stamper->identifier;
	struct header *header = &filter->reader.header;
	struct error *err;

	if (!stamper->no_cache &&
	    (err = cache_init(&identifier->binaries.cache, stamper->cache_directory)))
		return err;
	identifier->binaries.max_open = raise_file_limit() / 2;
	identifier->reader = &filter->reader;
	host_init(&identifier->host, header, &filter->reader.input.identity);

	stamper->filter = filter;
	stamper->record.swap = header->swap;
	stamper->machine = (struct machine){ .before_unmap = before_unmap, .context = stamper };
	order_init(&stamper->changes, CHANGE_MEMORY);
	stamper->changes.may_grow = true;
	return NULL;
}

static inline void note_address(struct touched_set *set, struct touched *touched, u64 address,
				u64 time)
{
	if (address < USER_SPACE_END)
		touched_note(set, touched, address >> PAGE_BITS, time);
}

static void note_callchain(struct touched_set *set, struct touched *touched,
			   const struct record *rec, struct span chain)
{
	const bool swap = rec->swap;
	const u64 time = rec->time;
	u64 previous = 0;

	for (size_t at = 0; at < chain.size; at += sizeof(u64)) {
		u64 address = load_u64(chain.data + at, swap);

		if (unlikely(address == CONTEXT_USER_DEFERRED))
			break;
		if ((address ^ previous) >> PAGE_BITS)
			note_address(set, touched, address, time);
		previous = address;
	}
}

static struct error *note_sample(struct stamper *stamper, const struct record *rec)
{
	struct touched_set *set = &stamper->touched;
	struct span fields[NR_SAMPLE_FIELDS], *branches = &fields[FIELD_BRANCH_STACK];
	struct sample_id id = sample_id_decode(rec);
	struct touched *touched = touched_of(set, id.pid);
	u64 sample_type = rec->event->sample_type;
	bool has_branches = sample_type & SAMPLE_BRANCH_STACK;
	struct error *err;

	/* The callers in these are found only when perf unwinds or decodes them. */
	if (unlikely(sample_type & (SAMPLE_STACK_USER | SAMPLE_AUX)))
		touched->everything = true;
	if (unlikely(!(sample_type & SAMPLE_TID)))
		stamper->all_are_hit = true;

	if ((err = sample_fields(rec, has_branches ? FIELD_BRANCH_STACK : FIELD_CALLCHAIN, fields)))
		return err;
	note_address(set, touched, id.ip, id.time);
	note_callchain(set, touched, rec, fields[FIELD_CALLCHAIN]);
	for (size_t at = 0; has_branches && at < branches->size; at += BRANCH_ENTRY_SIZE) {
		note_address(set, touched, load_u64(branches->data + at, rec->swap), id.time);
		note_address(set, touched, load_u64(branches->data + at + 8, rec->swap), id.time);
	}
	return NULL;
}

static struct error *note_deferred(struct stamper *stamper, const struct record *rec)
{
	struct touched_set *set = &stamper->touched;
	struct span chain;
	u64 cookie;
	struct error *err = deferred_callchain(rec, &cookie, &chain);

	if (!err)
		note_callchain(set, touched_of(set, sample_id_decode(rec).pid), rec, chain);
	return err;
}

static struct error *apply_changes(struct stamper *stamper, u64 until)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&stamper->changes, until, &item)) && item.bytes.data) {
		const struct change *change = (const void *)item.bytes.data;

		machine_apply(&stamper->machine, change);
		if (change->kind == CHANGE_EXIT && !machine_find(&stamper->machine, change->pid))
			touched_forget(&stamper->touched, change->pid, change->time);
	}
	return err;
}

/* Returns true if `mmap` gained a build id. */
static bool identify_mapping(struct stamper *stamper, const struct record *rec, struct mmap *mmap,
			     struct mapping *mapping)
{
	bool is_certain, had_id = mmap->build_id.size;
	struct binary *binary = identify(&stamper->identifier, mmap, rec->time, &is_certain);

	mapping->object = binary;
	/* If it breaks the rule of rounds, its samples may have been forgotten. */
	if (rec->time && rec->time < stamper->rounds.horizon)
		on_hit(stamper, mapping);
	if (!binary || !binary->id.size || !is_certain || had_id || rec->type != RECORD_MMAP2)
		return false;
	mmap->build_id = binary->id;
	return true;
}

static struct error *on_side_band(struct stamper *stamper, const struct record *rec)
{
	struct writer *writer = &stamper->filter->job.writer;
	struct change change;
	struct error *err;
	struct mmap mmap;

	if ((err = change_decode(rec, &change, &mmap)))
		return err;
	if (record_is_mmap(rec))
		host_observe(&stamper->identifier.host, rec, &mmap);

	if (change.kind == CHANGE_MAP && change.mapping.kind == MAPPING_FILE &&
	    (mmap.prot & PROT_EXEC) && identify_mapping(stamper, rec, &mmap, &change.mapping)) {
		mmap_put_changed(rec, &mmap, &stamper->record);
		writer_put(writer, &stamper->record);
		stamper->nr_stamped++;
	} else {
		writer_pass(writer, rec);
	}
	if (change.kind == CHANGE_NONE)
		return NULL;
	return order_push(&stamper->changes, rec->time, &change, sizeof(change));
}

static struct error *note_code(struct stamper *stamper, const struct record *rec)
{
	/* With --overwrite, perf sends a pipe's samples before their attrs. They may hit anything.
	 */
	if (unlikely(!rec->event))
		stamper->all_are_hit = true;
	if (unlikely(!rec->event || record_is_from_guest(rec)))
		return NULL;
	return rec->type == RECORD_SAMPLE ? note_sample(stamper, rec) : note_deferred(stamper, rec);
}

static struct error *on_record(void *state, const struct record *rec)
{
	struct stamper *stamper = state;
	struct error *err = NULL;

	rounds_note(&stamper->rounds, rec->time);
	if (likely(rec->type == RECORD_SAMPLE) || rec->type == RECORD_CALLCHAIN_DEFERRED) {
		err = note_code(stamper, rec);
	} else if (rec->type == RECORD_FINISHED_ROUND) {
		rounds_finish(&stamper->rounds);
		err = apply_changes(stamper, stamper->rounds.horizon);
	} else if (rec->type == RECORD_AUXTRACE_INFO) {
		stamper->all_are_hit = true; /* a trace can lead anywhere */
	} else {
		return on_side_band(stamper, rec);
	}
	if (likely(!err))
		writer_pass(&stamper->filter->job.writer, rec);
	return err;
}

static struct error *end(void *state)
{
	struct stamper *stamper = state;
	struct identifier *identifier = &stamper->identifier;
	struct binaries *binaries = &identifier->binaries;
	struct report *report = &stamper->filter->job.report;
	struct error *err = apply_changes(stamper, END_OF_TIME);

	machine_release(&stamper->machine);
	binaries_extend_table(binaries, &stamper->filter->reader.header);
	binaries_note_problems(binaries);
	report_count(report, "mappings_stamped", stamper->nr_stamped);
	report_count(report, "binaries_hit", binaries->nr_hit);
	report_count(report, "binaries_copied", binaries->nr_copied);
	err = error_first(err, error_take(&binaries->cache_error));

	order_release(&stamper->changes);
	touched_release(&stamper->touched);
	buffer_release(&stamper->record);
	identifier_release(identifier);
	return err;
}

const struct filter_hooks stamper_hooks = { begin, on_record, end };

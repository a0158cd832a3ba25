#include "hits.h"

#include "frames.h"
#include "machine/exits.h"
#include "pd-buildid/binary_state.h"
#include "unidentified.h"

/* This much memory holds one round of a busy JIT's mappings without a spool. */
#define PENDING_MEMORY (4 * MIB)

struct machine_pages {
	struct hits *hits;
	struct machine *machine;
	struct sampled_pages pages;
	struct process_pages *kernel;
	struct recent_exits exits;
	struct machine_pages *next;
	pid_t pid; /* A copy of the pid, since the report is made after `machine` is freed. */
	struct unidentified unidentified;
};

/* The tags of the items in `hits->pending`. */
enum {
	TAG_CHANGE,
	TAG_FIRST_USE
};

struct first_use {
	pid_t machine, pid;
	u64 page;
};

struct visit {
	const struct hits *hits;
	struct process_pages *pages;
	const struct mapping *last_hit;
};

static enum page_marks report_hit(void *context, const struct mapping *mapping, bool has_samples)
{
	struct visit *visit = context;

	if (mapping != visit->last_hit)
		visit->hits->on_hit(visit->hits->context, visit->last_hit = mapping);
	return 0;
}

static enum page_marks mark_and_report_hit(void *context, const struct mapping *mapping,
					   bool has_samples)
{
	const struct visit *visit = context;
	const enum page_marks marks = unidentified_marks(visit->pages, mapping, has_samples);

	report_hit(context, mapping, has_samples);
	return marks;
}

/* A caller tells nothing new unless it is in a binary that has not been hit yet. */
static void include_unless_hit(void *context, const struct mapping *mapping)
{
	struct hit_search *search = context;

	if (!mapping->object || binary_is_hit(mapping->object))
		return;
	if (!search->nr_caller_pages)
		search->first_caller_page = mapping->start >> PAGE_BITS;
	search->nr_caller_pages = ((mapping->end - 1) >> PAGE_BITS) + 1 - search->first_caller_page;
}

/* Reports the mappings in the range that might be hit by `time`. Returns the process's pages. */
static struct process_pages *visit_pages(struct machine_pages *own, const struct process *process,
					 u64 start, u64 end, u64 time, page_visitor *visitor)
{
	struct process_pages *pages = sampled_pages_find(&own->pages, process->pid);
	const struct hits *hits = own->hits;

	if (pages) {
		struct visit visit = { hits, pages };
		struct hit_search search = { process->maps,    start, end, time, .visit = visitor,
					     .context = &visit };

		maps_visit(process->maps, start, end, include_unless_hit, &search);
		process_pages_visit(pages, search);
	}
	if (hits->all_are_hit)
		maps_visit(process->maps, start, end, hits->on_hit, hits->context);
	return pages;
}

static void visit_hits(void *priv, const struct process *process, u64 start, u64 end, u64 time)
{
	visit_pages(priv, process, start, end, time, report_hit);
}

static void before_unmap(void *priv, const struct process *process, u64 start, u64 end, u64 time)
{
	struct process_pages *pages =
		visit_pages(priv, process, start, end, time, mark_and_report_hit);

	if (pages)
		unidentified_look_for_jit(pages, process->maps, start, end);
}

/* Queues a page's first use, so that its binary is cached before anyone can overwrite it. */
static void queue_first_use(void *context, pid_t pid, const struct page_use *use)
{
	const struct machine_pages *own = context;
	const struct first_use item = { own->pid, pid, use->page };
	struct hits *hits = own->hits;

	if (use->first && !hits->push_error)
		hits->push_error = order_push_tagged(&hits->pending, use->first, TAG_FIRST_USE,
						     &item, sizeof(item));
}

static void count_unidentified(void *context, const struct process_pages *pages)
{
	struct machine_pages *own = context;

	unidentified_add_process(&own->unidentified, pages);
}

static struct machine_pages *pages_of(struct hits *hits, pid_t pid)
{
	struct machine *machine = machines_findnew(&hits->machines, pid);
	struct machine_pages *own;

	if (machine->priv)
		return machine->priv;
	own = xzalloc(sizeof(*own));
	*own = (struct machine_pages){ hits, machine, .next = hits->machine_pages, .pid = pid };
	own->pages = (struct sampled_pages){ .logs = &hits->logs,
					     .on_new_page = queue_first_use,
					     .before_free = count_unidentified,
					     .context = own };
	own->kernel = sampled_pages_findnew(&own->pages, KERNEL_PID);
	machine->before_unmap = before_unmap;
	return machine->priv = hits->machine_pages = own;
}

void hits_init(struct hits *hits, const struct header *header, bool all_are_hit,
	       mapping_visitor *on_hit, void *context)
{
	*hits = (struct hits){ header, all_are_hit, on_hit, context };
	machines_init(&hits->machines);
	hits->host = pages_of(hits, HOST_MACHINE);
	order_init(&hits->pending, PENDING_MEMORY);
	hits->pending.may_grow = true;
	preview_init(&hits->preview, visit_hits);
}

must_check static struct error *note_addresses(struct hits *hits, const struct record *rec)
{
	struct machine_pages *own = likely(!record_is_from_guest(rec)) ?
					    hits->host :
					    pages_of(hits, header_machine(hits->header, rec));
	const struct sample_id id = sample_id_decode(rec);
	struct error *err = frames_note_record(sampled_pages_findnew(&own->pages, id.pid),
					       own->kernel, rec, id.ip);

	if (unlikely(!(rec->event->sample_type & SAMPLE_TID)) && rec->type == RECORD_SAMPLE)
		hits->all_are_hit = true;
	return unlikely(hits->push_error) ? error_first(err, error_take(&hits->push_error)) : err;
}

struct error *hits_note_run(struct hits *hits, const struct sample_run *run)
{
	struct machine_pages *own = hits->host;
	struct mapping *kernel = &hits->unhit_kernel;

	rounds_note(&hits->rounds, run->last_time);
	frames_note_run(sampled_pages_findnew(&own->pages, run->pid), own->kernel, &hits->largest,
			run);
	/* A kernel is never replaced and takes long to cache, so its hit waits for no round. */
	if (unlikely(kernel->object) && own->kernel->nr_ranges &&
	    own->kernel->ranges->range.start == kernel->start) {
		hits->on_hit(hits->context, kernel);
		kernel->object = NULL;
	}
	return error_take(&hits->push_error);
}

static void apply_first_use(struct hits *hits, const struct first_use *use, u64 time)
{
	const struct process *process =
		machine_find(machines_findnew(&hits->machines, use->machine), use->pid);
	const struct mapping *mapping =
		process ? maps_find(process->maps, use->page << PAGE_BITS) : NULL;

	if (mapping && mapping->since <= time)
		hits->on_hit(hits->context, mapping);
}

static void forget_if_gone(struct machine_pages *own, pid_t pid, u64 time)
{
	if (pid > 0 && !machine_find(own->machine, pid))
		sampled_pages_forget(&own->pages, pid, time);
}

static void apply_change(struct hits *hits, const struct change *change)
{
	struct machine_pages *own = pages_of(hits, change->machine);

	machine_apply(own->machine, change);
	if (change->kind != CHANGE_EXIT || machine_find(own->machine, change->pid))
		return;
	forget_if_gone(own, change->pid, change->time);
	/* Samples can follow an EXIT, so each pid is forgotten again many exits later. */
	forget_if_gone(own, recent_exits_add(&own->exits, change->pid), change->time);
}

must_check static struct error *pop_pending(struct hits *hits, u64 until)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&hits->pending, until, &item)) && item.bytes.data) {
		if (item.tag == TAG_FIRST_USE) {
			apply_first_use(hits, (const void *)item.bytes.data, item.time);
		} else {
			/* Applying a change can queue first uses, which may move the item. */
			const struct change change = *(const struct change *)item.bytes.data;

			apply_change(hits, &change);
		}
	}
	return error_first(err, error_take(&hits->push_error));
}

must_check static struct error *finish_round(struct hits *hits)
{
	struct error *err;

	rounds_finish(&hits->rounds);
	if ((err = pop_pending(hits, hits->rounds.horizon)))
		return err;
	/* The processes that have ended are forgotten by now, so only the others get tables. */
	page_logs_merge(&hits->logs, hits->rounds.horizon);
	err = pop_pending(hits, hits->rounds.horizon);
	return err ? err : preview_note_horizon(&hits->preview, hits->rounds.horizon);
}

struct error *hits_note(struct hits *hits, const struct record *rec)
{
	bool has_addresses = rec->type == RECORD_SAMPLE || rec->type == RECORD_CALLCHAIN_DEFERRED;

	rounds_note(&hits->rounds, rec->time);
	if (likely(has_addresses && rec->event))
		return note_addresses(hits, rec);
	/*
	 * An AUX trace, or a sample before its attr (--overwrite), makes all mappings count as hit.
	 */
	if (has_addresses || rec->type == RECORD_AUXTRACE_INFO)
		hits->all_are_hit = true;
	return rec->type == RECORD_FINISHED_ROUND ? finish_round(hits) : NULL;
}

struct error *hits_note_change(struct hits *hits, const struct change *change)
{
	struct process_pages *pages =
		sampled_pages_find(&pages_of(hits, change->machine)->pages, change->pid);
	const struct binary *binary = change->mapping.object;
	struct error *err;

	/*
	 * A mapping that arrives after its round counts as hit, since its samples might have been
	 * forgotten already.
	 */
	if (change->kind == CHANGE_MAP && change->time && change->time < hits->rounds.horizon)
		hits->on_hit(hits->context, &change->mapping);
	rounds_note(&hits->rounds, change->time);
	largest_mappings_note(&hits->largest, change, binary && !binary->is_not_elf);
	if (binary && binary->name.kind == BINARY_KERNEL && binary->name.id.size &&
	    change->machine == HOST_MACHINE)
		hits->unhit_kernel = change->mapping;
	/* The pages used so far must not seem to be used after this change. */
	if (pages)
		process_pages_close(pages);
	err = order_push_tagged(&hits->pending, change->time, TAG_CHANGE, change, sizeof(*change));
	return err || !hits->looks_ahead ? err : preview_note(&hits->preview, change);
}

struct error *hits_look_ahead(struct hits *hits, u64 time)
{
	struct error *err = preview_advance(&hits->preview, &hits->machines, time);

	for (struct machine *m = hits->preview.machines.table; m; m = m->hh.next)
		for (struct process *process = m->processes; process && m->priv;
		     process = process->hh.next)
			visit_hits(m->priv, process, 0, UINT64_MAX, time);
	return err;
}

static void mark_binary(struct binary *binary)
{
	if (binary)
		binary->is_marked = true;
}

static void mark_mapping(void *nr_visited, const struct mapping *mapping)
{
	mark_binary(mapping->object);
	++*(size_t *)nr_visited;
}

static size_t mark_mapped(const struct machines *machines)
{
	size_t nr_visited = 0;

	for (struct machine *machine = machines->table; machine; machine = machine->hh.next)
		for (struct process *p = machine->processes; p; p = p->hh.next)
			maps_visit(p->maps, 0, UINT64_MAX, mark_mapping, &nr_visited);
	return nr_visited;
}

size_t hits_mark_binaries(const struct hits *hits)
{
	for (const struct machine_pages *own = hits->machine_pages; own; own = own->next) {
		mark_binary((struct binary *)own->unidentified.not_elf);
		for (struct process_pages *pages = own->pages.by_pid; pages; pages = pages->hh.next)
			mark_binary((struct binary *)pages->not_elf);
	}
	return mark_mapped(&hits->machines) + mark_mapped(&hits->preview.machines);
}

struct error *hits_finish(struct hits *hits)
{
	struct error *err = pop_pending(hits, END_OF_TIME);

	preview_release(&hits->preview);
	machines_release(&hits->machines);
	for (struct machine_pages *own; (own = hits->machine_pages); free(own)) {
		hits->machine_pages = own->next;
		sampled_pages_release(&own->pages);
		recent_exits_release(&own->exits);
		unidentified_report(&own->unidentified, own->pid);
	}
	order_release(&hits->pending);
	/* First uses that were queued since the last round are not needed. */
	error_clear(&hits->push_error);
	return err;
}

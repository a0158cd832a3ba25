#include "hits.h"

#include "format/callchain.h"
#include "machine/exits.h"
#include "unidentified.h"

/* This much memory holds one round of a busy JIT's mappings without a spool. */
#define PENDING_MEMORY (4 * MIB)

/* A branch entry has no cpumode. On most architectures, kernel addresses start here. */
#define USER_SPACE_END BIT(63)

#define MARKER_PAGE (CONTEXT_LOWEST >> PAGE_BITS)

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

/* Reports the mappings in the range that might be hit by `time`. Returns the process's pages. */
static struct process_pages *visit_pages(const struct machine_pages *own,
					 const struct process *process, u64 start, u64 end,
					 u64 time, page_visitor *visitor)
{
	struct process_pages *pages = sampled_pages_find(&own->pages, process->pid);
	const struct hits *hits = own->hits;

	if (pages)
		process_pages_visit(pages, process->maps, start, end, time, visitor,
				    &(struct visit){ hits, pages });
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

struct sample_context {
	struct process_pages *user, *kernel;
	u64 time;
	bool swap;
};

static inline void note_address(const struct sample_context *sample, struct process_pages *process,
				u64 address, bool is_own)
{
	if (address >> PAGE_BITS != MARKER_PAGE)
		process_pages_note(process, address >> PAGE_BITS, sample->time, is_own);
}

/* Skips the frames in open pages. A PERF_CONTEXT_* entry never is in one, so it ends the loop. */
static inline const u8 *skip_open(const struct process_pages *process, const u8 *frame,
				  const u8 *end)
{
	while (frame < end && process_pages_is_open(process, load_u64(frame, false) >> PAGE_BITS))
		frame += sizeof(u64);
	return frame;
}

static inline void note_callchain(const struct sample_context *sample, struct span chain,
				  bool in_kernel)
{
	struct callchain_cursor c;

	if (!chain.size)
		return;
	for (callchain_begin(&c, chain, sample->swap, in_kernel); callchain_next(&c);) {
		struct process_pages *process = c.in_kernel ? sample->kernel : sample->user;

		note_address(sample, process, c.ip, false);
		if (likely(!c.swap))
			c.next = skip_open(process, c.next, c.end);
	}
}

must_check static struct error *note_branches(const struct sample_context *sample,
					      const struct record *rec)
{
	struct span fields[NR_SAMPLE_FIELDS];
	struct error *err = sample_fields(rec, FIELD_BRANCH_STACK, fields);
	const struct span *branches = &fields[FIELD_BRANCH_STACK];

	for (size_t entry = 0; !err && entry < branches->size; entry += BRANCH_ENTRY_SIZE) {
		for (size_t at = entry; at < entry + 2 * sizeof(u64); at += sizeof(u64)) {
			u64 address = load_u64(branches->data + at, sample->swap);

			note_address(sample,
				     address < USER_SPACE_END ? sample->user : sample->kernel,
				     address, false);
		}
	}
	return err;
}

must_check static struct error *note_sample(struct hits *hits, const struct sample_context *sample,
					    const struct record *rec, u64 ip)
{
	const bool in_kernel = cpumode_is_kernel(record_cpumode(rec));
	const u64 sample_type = rec->event->sample_type;
	struct error *err;
	struct span chain;

	/* The callers in a stack dump or a trace are unknown here, so all mappings count as hit. */
	if (unlikely(sample_type & (SAMPLE_STACK_USER | SAMPLE_AUX)))
		sample->user->hits_everything = true;
	if (unlikely(sample_type & SAMPLE_AUX))
		sample->kernel->hits_everything = true;
	if (unlikely(!(sample_type & SAMPLE_TID)))
		hits->all_are_hit = true;

	if ((err = sample_callchain(rec, &chain)))
		return err;
	/* A sample without a pid, or in a hypervisor, can have no mapping, so it is not counted. */
	note_address(sample, in_kernel ? sample->kernel : sample->user, ip,
		     (sample_type & SAMPLE_TID) && record_cpumode(rec) != CPUMODE_HYPERVISOR);
	note_callchain(sample, chain, in_kernel);
	return unlikely(sample_type & SAMPLE_BRANCH_STACK) ? note_branches(sample, rec) : NULL;
}

must_check static struct error *note_addresses(struct hits *hits, const struct record *rec)
{
	struct machine_pages *own = likely(!record_is_from_guest(rec)) ?
					    hits->host :
					    pages_of(hits, header_machine(hits->header, rec));
	const struct sample_id id = sample_id_decode(rec);
	const struct sample_context sample = { sampled_pages_of(&own->pages, id.pid), own->kernel,
					       rec->time, rec->swap };
	struct error *err;
	struct span chain;
	u64 cookie;

	process_pages_advance(sample.user, rec->time);
	process_pages_advance(sample.kernel, rec->time);
	if (likely(rec->type == RECORD_SAMPLE))
		err = note_sample(hits, &sample, rec, id.ip);
	else if (!(err = deferred_callchain(rec, &cookie, &chain)))
		note_callchain(&sample, chain, false);
	return unlikely(hits->push_error) ? error_first(err, error_take(&hits->push_error)) : err;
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
	struct error *err;

	/*
	 * A mapping that arrives after its round counts as hit, since its samples might have been
	 * forgotten already.
	 */
	if (change->kind == CHANGE_MAP && change->time && change->time < hits->rounds.horizon)
		hits->on_hit(hits->context, &change->mapping);
	rounds_note(&hits->rounds, change->time);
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

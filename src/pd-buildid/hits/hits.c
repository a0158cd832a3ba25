#include "hits.h"

#include "format/callchain.h"

/* Enough that a round of a busy JIT's mappings need not be spooled. */
#define CHANGE_MEMORY (4 * MIB)

/* A branch does not say whose its addresses are. Those of most kernels are above this. */
#define USER_SPACE_END BIT(63)

#define MARKER_PAGE (CONTEXT_LOWEST >> PAGE_BITS)

static void before_unmap(void *context, const struct process *process, u64 start, u64 end, u64 time)
{
	const struct site *site = context;
	const struct hits *hits = site->hits;
	const struct touched *touched = touched_find(&site->touched, process->pid);

	if (hits->all_are_hit)
		maps_visit(process->maps, start, end, hits->on_hit, hits->context);
	else if (touched)
		touched_visit_hits(touched, process->maps, start, end, time, hits->on_hit,
				   hits->context);
}

/* A running binary can be overwritten, so most hits are settled early, as changes of no kind. */
static void on_first_use(void *context, pid_t pid, u64 page, u64 time)
{
	const struct site *site = context;
	const struct change use = { time, CHANGE_NONE, site->pid, pid,
				    .mapping.start = page << PAGE_BITS };
	auto_error struct error *err = NULL;

	if (time)
		err = order_push(&site->hits->changes, time, &use, sizeof(use));
}

static void settle_use(const struct site *site, const struct change *use)
{
	const struct process *process = machine_find(&site->machine, use->pid);
	const struct mapping *mapping =
		process ? maps_find(process->maps, use->mapping.start) : NULL;

	if (mapping && mapping->since <= use->time)
		site->hits->on_hit(site->hits->context, mapping);
}

static struct site *site_of(struct hits *hits, pid_t machine)
{
	struct site *site;

	HASH_FIND_INT(hits->sites, &machine, site);
	if (!site) {
		site = xzalloc(sizeof(*site));
		site->pid = machine;
		site->hits = hits;
		site->machine = (struct machine){ .before_unmap = before_unmap, .priv = site };
		site->touched = (struct touched_set){ .open = &hits->open_pages,
						      .on_first_use = on_first_use,
						      .context = site };
		site->kernel = touched_find_or_add(&site->touched, KERNEL_PID);
		HASH_ADD_INT(hits->sites, pid, site);
	}
	return site;
}

void hits_begin(struct hits *hits)
{
	hits->host = site_of(hits, HOST_MACHINE);
	order_init(&hits->changes, CHANGE_MEMORY);
	hits->changes.may_grow = true;
}

/* Where one record's addresses are noted. */
struct trail {
	struct touched_set *set;
	struct touched *user, *kernel;
	u64 time;
	bool swap;
};

static inline void note_address(const struct trail *trail, struct touched *touched, u64 address)
{
	if (unlikely(!touched_has_seen(touched, address >> PAGE_BITS)) &&
	    address >> PAGE_BITS != MARKER_PAGE)
		touched_note(trail->set, touched, address >> PAGE_BITS, trail->time);
}

/* The innermost loop. It stops at markers too, as their page is never noted. */
static inline const u8 *skip_seen(const struct touched *touched, const u8 *frame, const u8 *end)
{
	while (frame < end && touched_has_seen(touched, load_u64(frame, false) >> PAGE_BITS))
		frame += sizeof(u64);
	return frame;
}

static inline void note_callchain(const struct trail *trail, struct touched *touched,
				  struct span chain)
{
	const u8 *end = chain.size ? chain.data + chain.size : chain.data;

	for (const u8 *frame = chain.data; frame < end;) {
		u64 address = load_u64(frame, trail->swap);

		if (address < CONTEXT_LOWEST)
			note_address(trail, touched, address);
		else if (unlikely(address == CONTEXT_USER_DEFERRED))
			break;
		else
			touched = address == CONTEXT_USER ? trail->user : trail->kernel;
		frame += sizeof(u64);
		if (likely(!trail->swap))
			frame = skip_seen(touched, frame, end);
	}
}

static void note_branches(const struct trail *trail, struct span branches)
{
	for (size_t entry = 0; entry < branches.size; entry += BRANCH_ENTRY_SIZE) {
		for (size_t at = entry; at < entry + 2 * sizeof(u64); at += sizeof(u64)) {
			u64 address = load_u64(branches.data + at, trail->swap);

			note_address(trail, address < USER_SPACE_END ? trail->user : trail->kernel,
				     address);
		}
	}
}

must_check static struct error *note_sample(struct hits *hits, const struct trail *trail,
					    const struct record *rec, u64 ip)
{
	struct touched *own = cpumode_is_kernel(record_cpumode(rec)) ? trail->kernel : trail->user;
	struct span fields[NR_SAMPLE_FIELDS];
	u64 sample_type = rec->event->sample_type;
	bool has_branches = sample_type & SAMPLE_BRANCH_STACK;
	struct error *err;

	/* The callers in these are found only when perf unwinds or decodes them. */
	if (unlikely(sample_type & (SAMPLE_STACK_USER | SAMPLE_AUX)))
		trail->user->everything = true;
	if (unlikely(sample_type & SAMPLE_AUX))
		trail->kernel->everything = true;
	if (unlikely(!(sample_type & SAMPLE_TID)))
		hits->all_are_hit = true;

	if ((err = sample_fields(rec, has_branches ? FIELD_BRANCH_STACK : FIELD_CALLCHAIN, fields)))
		return err;
	note_address(trail, own, ip);
	note_callchain(trail, own, fields[FIELD_CALLCHAIN]);
	if (unlikely(has_branches))
		note_branches(trail, fields[FIELD_BRANCH_STACK]);
	return NULL;
}

must_check static struct error *note_code(struct hits *hits, const struct record *rec)
{
	struct site *site = likely(!record_is_from_guest(rec)) ?
				    hits->host :
				    site_of(hits, header_machine(hits->header, rec));
	const struct sample_id id = sample_id_decode(rec);
	const struct trail trail = { &site->touched, touched_of(&site->touched, id.pid),
				     site->kernel, rec->time, rec->swap };
	struct error *err;
	struct span chain;
	u64 cookie;

	touched_advance(trail.user, rec->time);
	touched_advance(trail.kernel, rec->time);
	if (likely(rec->type == RECORD_SAMPLE))
		return note_sample(hits, &trail, rec, id.ip);
	if (!(err = deferred_callchain(rec, &cookie, &chain)))
		note_callchain(&trail, trail.user, chain);
	return err;
}

must_check static struct error *apply_changes(struct hits *hits, u64 until)
{
	struct order_item item;
	struct error *err;

	touched_close(&hits->open_pages);
	while (!(err = order_pop(&hits->changes, until, &item)) && item.bytes.data) {
		const struct change *change = (const void *)item.bytes.data;
		struct site *site = site_of(hits, change->machine);

		if (change->kind == CHANGE_NONE)
			settle_use(site, change);
		machine_apply(&site->machine, change);
		if (change->kind == CHANGE_EXIT && change->pid != KERNEL_PID &&
		    !machine_find(&site->machine, change->pid))
			touched_forget(&site->touched, change->pid, change->time);
	}
	return err;
}

struct error *hits_note(struct hits *hits, const struct record *rec)
{
	bool has_addresses = rec->type == RECORD_SAMPLE || rec->type == RECORD_CALLCHAIN_DEFERRED;

	rounds_note(&hits->rounds, rec->time);
	if (likely(has_addresses && rec->event))
		return note_code(hits, rec);
	/* A trace can lead anywhere. With --overwrite, a pipe's samples come before their attrs. */
	if (has_addresses || rec->type == RECORD_AUXTRACE_INFO)
		hits->all_are_hit = true;
	if (rec->type != RECORD_FINISHED_ROUND)
		return NULL;
	rounds_finish(&hits->rounds);
	return apply_changes(hits, hits->rounds.horizon);
}

struct error *hits_note_change(struct hits *hits, const struct change *change)
{
	/* If it breaks the rule of rounds, its samples may have been forgotten. */
	if (change->kind == CHANGE_MAP && change->time && change->time < hits->rounds.horizon)
		hits->on_hit(hits->context, &change->mapping);
	rounds_note(&hits->rounds, change->time);
	touched_close(&hits->open_pages);
	return order_push(&hits->changes, change->time, change, sizeof(*change));
}

static void site_end(struct site *site)
{
	machine_release(&site->machine);
	touched_release(&site->touched);
	free(site);
}

struct error *hits_end(struct hits *hits)
{
	struct error *err = apply_changes(hits, END_OF_TIME);

	HASH_RELEASE(hits->sites, site_end);
	order_release(&hits->changes);
	buffer_release(&hits->open_pages);
	return err;
}

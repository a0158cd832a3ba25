#include "interleave.h"

#include "base/os/stop.h"

/* This vCPU number makes write_id_index() list all ids of a guest. */
#define EVERY_VCPU (-2)

void interleaver_init(struct interleaver *il, struct writer *writer, struct merged_header *merged,
		      const struct header *host, struct schedule *schedule, struct guest *guests,
		      size_t nr_guests)
{
	*il = (struct interleaver){
		writer, merged, host, schedule, guests, nr_guests, .built.swap = host->swap
	};
}

void interleaver_release(struct interleaver *il)
{
	heap_release(&il->due);
	buffer_release(&il->built);
}

/* Writes ID_INDEX records, which tell readers the guest, vCPU and thread of each id. */
static void write_id_index(struct interleaver *il, const struct guest *guest, s32 number)
{
	const struct vm *vm = guest->vm;
	auto_free struct id_index_entry *entries = NULL;
	size_t count = 0;

	for (const struct guest_id *id = guest->ids.table; id; id = id->hh.next) {
		const struct vcpu *vcpu = vm_vcpu(vm, id->vcpu);
		/* perf adds any tid, even -1, to the hypervisor's threads, so use a real tid. */
		struct id_index_entry entry = { id->id, .cpu = -1,
						.tid = vcpu && vcpu->tid ? vcpu->tid : vm->pid,
						.origin = { vm->pid, id->vcpu } };

		if (number == EVERY_VCPU || number == id->vcpu)
			ARRAY_APPEND(entries, count, entry);
	}
	for (size_t done = 0; done < count;) {
		done += id_index_put(entries + done, count - done, &il->built);
		writer_put(il->writer, &il->built);
	}
}

must_check static struct error *queue_next(struct interleaver *il, struct guest *guest)
{
	struct error *err = guest_step(guest);

	if (!err && guest->next.data)
		heap_push(&il->due, (struct moment){ guest->next_time, guest - il->guests }, guest);
	return err;
}

static void count_fit(const struct schedule *schedule, struct guest *guest, s32 number)
{
	const struct vcpu *vcpu = vm_vcpu(guest->vm, number);
	struct guest_counts *counts = &guest->counts;

	if (guest->next_time < schedule->first_time || guest->next_time > schedule->last_time)
		return;
	counts->inside++;
	counts->checked += vcpu && vcpu->state != VCPU_UNSEEN;
	counts->fitting += vcpu && vcpu->state == VCPU_RUNNING;
}

must_check static struct error *write_next(struct interleaver *il, struct guest *guest)
{
	const struct record *rec = &guest->next;
	const struct guest_id *id =
		rec->event ? guest_ids_find(&guest->ids, rec) : guest->ids.first_ids[0];
	struct guest_counts *counts = &guest->counts;
	struct error *err;

	if (rec->time)
		count_fit(il->schedule, guest, id->vcpu);
	if (!guest_wants(guest, rec))
		return NULL;
	if ((err = guest_put_next(guest, &il->merged->header, id, &il->built)))
		return err;
	counts->records++;
	if (rec->type == RECORD_SAMPLE) {
		counts->samples++;
		counts->samples_without_vcpu += id->vcpu == UNKNOWN_VCPU;
		counts->samples_without_time += !rec->time;
	}
	rounds_note(&il->rounds, guest->next_time);
	il->bytes_in_round += il->built.size;
	writer_put(il->writer, &il->built);
	return NULL;
}

must_check static struct error *write_guests(struct interleaver *il, u64 limit)
{
	struct error *err = NULL;

	while (!err && il->due.count && il->due.entries->at.time <= limit &&
	       !writer_has_failed(il->writer)) {
		struct guest *guest = heap_pop(&il->due).item;

		if (!(err = stop_check()) &&
		    !(err = schedule_advance(il->schedule, guest->next_time)) &&
		    !(err = write_next(il, guest)))
			err = queue_next(il, guest);
	}
	return err ? err : schedule_advance(il->schedule, limit);
}

/* Writes the guests' ids, and their records without a time, which list the running tasks. */
must_check static struct error *start_guests(struct interleaver *il)
{
	struct error *err;

	il->has_started_guests = true;
	for (size_t i = 0; i < il->nr_guests; i++) {
		write_id_index(il, &il->guests[i], EVERY_VCPU);
		if ((err = queue_next(il, &il->guests[i])))
			return err;
	}
	return write_guests(il, 0);
}

static void note_name(struct interleaver *il, const struct record *rec)
{
	const struct origin named = schedule_note_name(il->schedule, il->host, rec);

	for (size_t i = 0; named.machine && i < il->nr_guests; i++)
		if (il->has_started_guests && il->guests[i].vm->pid == named.machine)
			write_id_index(il, &il->guests[i], named.vcpu);
}

must_check static struct error *write_kernel_record(struct interleaver *il,
						    const struct record *rec)
{
	const struct event *from = rec->event;
	const struct relabel_target to = {
		.header = &il->merged->header,
		.event = from ? il->merged->host_events[from->index] : NULL,
		.time = rec->time,
	};
	struct error *err;

	if (likely(!from || (from->trailer.identifier && from->nr_ids))) {
		writer_pass(il->writer, rec);
		return NULL;
	}
	if (!(err = relabel_record(&(struct relabeling){ 0 }, rec, &to, &il->built)))
		writer_put(il->writer, &il->built);
	return err;
}

must_check static struct error *write_user_record(struct interleaver *il, struct record rec)
{
	struct error *err = merged_header_follow_host(il->merged, il->host, &rec, &il->built);

	if (!err && rec.type == RECORD_FINISHED_ROUND) {
		rounds_finish(&il->rounds);
		err = write_guests(il, il->rounds.horizon);
	}
	if (err)
		return err;
	writer_pass(il->writer, &rec);
	if (il->built.size)
		writer_settle(il->writer);
	il->built.size = 0;
	return NULL;
}

struct error *interleaver_take(struct interleaver *il, const struct record *rec)
{
	struct error *err;

	if (unlikely(!il->has_started_guests) && ends_start_up(rec) && (err = start_guests(il)))
		return err;
	if (unlikely(rec->type >= FIRST_USER_RECORD_TYPE))
		return write_user_record(il, *rec);
	if (unlikely(rec->type == RECORD_COMM))
		note_name(il, rec);
	rounds_note(&il->rounds, rec->time);
	if ((err = schedule_note(il->schedule, il->host, rec)))
		return err;
	return write_kernel_record(il, rec);
}

/* A guest may have recorded long after the host, so its last records get their own rounds. */
struct error *interleaver_finish(struct interleaver *il)
{
	struct error *err = il->has_started_guests ? NULL : start_guests(il);

	while (!err && il->due.count && !writer_has_failed(il->writer)) {
		const u64 time = il->due.entries->at.time;

		if (il->bytes_in_round >= ROUND_SIZE && time >= il->rounds.next_horizon) {
			finished_round_put(&il->built);
			writer_put(il->writer, &il->built);
			rounds_finish(&il->rounds);
			il->bytes_in_round = 0;
		}
		err = write_guests(il, time);
	}
	return err;
}

#include "interleave.h"

#include "base/os/stop.h"

/* For announce(). */
#define EVERY_VCPU (-2)

void weaver_release(struct weaver *weaver)
{
	heap_release(&weaver->due);
	buffer_release(&weaver->built);
}

/* Tells readers which guest, vCPU and thread the ids stand for. */
static void announce(struct weaver *weaver, const struct guest *guest, s32 number)
{
	const struct vm *vm = guest->vm;
	auto_free struct id_index_entry *entries = NULL;
	size_t count = 0;

	for (const struct guest_id *id = guest->ids.table; id; id = id->hh.next) {
		const struct vcpu *vcpu = vm_vcpu(vm, id->vcpu);
		/* perf makes any tid, even -1, a thread of the hypervisor's: so name a real one. */
		struct id_index_entry entry = { id->id, .cpu = -1,
						.tid = vcpu && vcpu->tid ? vcpu->tid : vm->pid,
						.origin = { vm->pid, id->vcpu } };

		if (number == EVERY_VCPU || number == id->vcpu)
			ARRAY_APPEND(entries, count, entry);
	}
	for (size_t done = 0; done < count;) {
		done += id_index_put(entries + done, count - done, &weaver->built);
		writer_put(weaver->writer, &weaver->built);
	}
}

must_check static struct error *step(struct weaver *weaver, struct guest *guest)
{
	struct error *err = guest_step(guest);

	if (!err && guest->next.data)
		heap_push(&weaver->due, (struct moment){ guest->next_time, guest - weaver->guests },
			  guest);
	return err;
}

static void judge_time(const struct schedule *schedule, struct guest *guest, s32 number)
{
	const struct vcpu *vcpu = vm_vcpu(guest->vm, number);
	struct guest_tally *tally = &guest->tally;

	if (guest->next_time < schedule->first_time || guest->next_time > schedule->last_time)
		return;
	tally->inside++;
	tally->checked += vcpu && vcpu->state != VCPU_UNSEEN;
	tally->fitting += vcpu && vcpu->state == VCPU_RUNNING;
}

must_check static struct error *write_next(struct weaver *weaver, struct guest *guest)
{
	const struct record *rec = &guest->next;
	const struct guest_id *id =
		rec->event ? guest_ids_find(&guest->ids, rec) : guest->ids.firsts[0];
	struct guest_tally *tally = &guest->tally;
	struct error *err;

	if (rec->time)
		judge_time(weaver->schedule, guest, id->vcpu);
	if (!guest_wants_next(guest))
		return NULL;
	if ((err = guest_put_next(guest, &weaver->joint->header, id, &weaver->built)))
		return err;
	tally->records++;
	if (rec->type == RECORD_SAMPLE) {
		tally->samples++;
		tally->samples_without_vcpu += id->vcpu == UNKNOWN_VCPU;
		tally->samples_without_time += !rec->time;
	}
	rounds_note(&weaver->rounds, guest->next_time);
	weaver->bytes_in_round += weaver->built.size;
	writer_put(weaver->writer, &weaver->built);
	return NULL;
}

must_check static struct error *write_guests(struct weaver *weaver, u64 limit)
{
	struct error *err = NULL;

	while (!err && weaver->due.count && weaver->due.entries->at.time <= limit &&
	       !writer_has_failed(weaver->writer)) {
		struct guest *guest = heap_pop(&weaver->due).item;

		if (!(err = stop_check()) &&
		    !(err = schedule_advance(weaver->schedule, guest->next_time)) &&
		    !(err = write_next(weaver, guest)))
			err = step(weaver, guest);
	}
	return err ? err : schedule_advance(weaver->schedule, limit);
}

/* Their ids, and then what was running when they began to record, which has no time. */
must_check static struct error *introduce_guests(struct weaver *weaver)
{
	struct error *err;

	weaver->has_introduced_guests = true;
	for (size_t i = 0; i < weaver->nr_guests; i++) {
		announce(weaver, &weaver->guests[i], EVERY_VCPU);
		if ((err = step(weaver, &weaver->guests[i])))
			return err;
	}
	return write_guests(weaver, 0);
}

static void note_name(struct weaver *weaver, const struct record *rec)
{
	const struct origin named = schedule_note_name(weaver->schedule, weaver->host, rec);

	for (size_t i = 0; named.machine && i < weaver->nr_guests; i++)
		if (weaver->has_introduced_guests && weaver->guests[i].vm->pid == named.machine)
			announce(weaver, &weaver->guests[i], named.vcpu);
}

must_check static struct error *write_kernel_record(struct weaver *weaver, const struct record *rec)
{
	const struct event *from = rec->event;
	const struct destination to = {
		.header = &weaver->joint->header,
		.event = from ? weaver->joint->host_events[from->index] : NULL,
		.time = rec->time,
	};
	struct error *err;

	if (likely(!from || (from->trailer.identifier && from->nr_ids))) {
		writer_pass(weaver->writer, rec);
		return NULL;
	}
	if (!(err = relabel_record(&(struct relabeling){ 0 }, rec, &to, &weaver->built)))
		writer_put(weaver->writer, &weaver->built);
	return err;
}

must_check static struct error *write_user_record(struct weaver *weaver, struct record rec)
{
	struct error *err = joint_follow_host(weaver->joint, weaver->host, &rec, &weaver->built);

	if (!err && rec.type == RECORD_FINISHED_ROUND) {
		rounds_finish(&weaver->rounds);
		err = write_guests(weaver, weaver->rounds.horizon);
	}
	if (err)
		return err;
	writer_pass(weaver->writer, &rec);
	if (weaver->built.size)
		writer_settle(weaver->writer);
	weaver->built.size = 0;
	return NULL;
}

struct error *weaver_take(struct weaver *weaver, const struct record *rec)
{
	struct error *err;

	if (unlikely(!weaver->has_introduced_guests) && ends_start_up(rec) &&
	    (err = introduce_guests(weaver)))
		return err;
	if (unlikely(rec->type >= FIRST_USER_RECORD_TYPE))
		return write_user_record(weaver, *rec);
	if (unlikely(rec->type == RECORD_COMM))
		note_name(weaver, rec);
	rounds_note(&weaver->rounds, rec->time);
	if ((err = schedule_note(weaver->schedule, weaver->host, rec)))
		return err;
	return write_kernel_record(weaver, rec);
}

/* A guest may have recorded long after the host, so its last records get their own rounds. */
struct error *weaver_finish(struct weaver *weaver)
{
	struct error *err = weaver->has_introduced_guests ? NULL : introduce_guests(weaver);

	while (!err && weaver->due.count && !writer_has_failed(weaver->writer)) {
		const u64 time = weaver->due.entries->at.time;

		if (weaver->bytes_in_round >= ROUND_SIZE && time >= weaver->rounds.next_horizon) {
			finished_round_put(&weaver->built);
			writer_put(weaver->writer, &weaver->built);
			rounds_finish(&weaver->rounds);
			weaver->bytes_in_round = 0;
		}
		err = write_guests(weaver, time);
	}
	return err;
}

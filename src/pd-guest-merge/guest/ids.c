#include "ids.h"

#include "format/sample.h"
#include "pd-guest-merge/clock/schedule.h"

void guest_ids_release(struct guest_ids *ids)
{
	HASH_RELEASE(ids->table, free);
	free(ids->first_ids);
}

static struct guest_id *find(const struct guest_ids *ids, struct guest_id_key key)
{
	struct guest_id *id;

	HASH_FIND(hh, ids->table, &key, sizeof(key), id);
	return id;
}

must_check static struct error *add(struct guest_ids *ids, struct guest_id_key key, u32 event)
{
	struct guest_id *id;

	if (find(ids, key))
		return NULL;
	if (HASH_COUNT(ids->table) == MAX_GUEST_IDS)
		return error_new(ERROR_INPUT,
				 "it has more event ids than a guest's limit of %zu; "
				 "record it with -a, or with fewer events",
				 MAX_GUEST_IDS);
	id = xzalloc(sizeof(*id));
	*id = (struct guest_id){ key, event, key.own ? UNKNOWN_VCPU : key.vcpu };
	HASH_ADD(hh, ids->table, key, sizeof(key), id);
	if (!ids->first_ids[event])
		ids->first_ids[event] = id;
	return NULL;
}

must_check static struct error *add_events(struct guest_ids *ids, const struct header *header)
{
	struct error *err = NULL;

	while (!err && ids->nr_events < header->nr_events) {
		const struct event *event = header->events[ids->nr_events];

		ARRAY_APPEND(ids->first_ids, ids->nr_events, NULL);
		for (size_t i = 0; !err && i < event->nr_ids; i++)
			if (event->ids[i])
				err = add(ids, (struct guest_id_key){ event->ids[i] },
					  event->index);
	}
	return err;
}

static bool is_vcpu(s64 cpu)
{
	return cpu >= 0 && cpu < MAX_VCPUS;
}

static void note_index(struct guest_ids *ids, const struct record *rec)
{
	const struct id_index index = id_index_decode(rec);

	for (size_t i = 0; i < index.count; i++) {
		struct id_index_entry entry = id_index_entry(&index, i);
		struct guest_id *id =
			entry.id ? find(ids, (struct guest_id_key){ entry.id }) : NULL;

		if (id && is_vcpu(entry.cpu))
			id->vcpu = (s32)entry.cpu;
	}
}

/* Returns the record's id, or NULL with `key` set to the key of the extra id that it needs. */
static const struct guest_id *look_up(const struct guest_ids *ids, const struct record *rec,
				      struct guest_id_key *key)
{
	const struct sample_id fields = sample_id_decode(rec);
	const struct guest_id *own =
		fields.id ? find(ids, (struct guest_id_key){ fields.id }) : NULL;
	const u32 event = rec->event->index;

	*key = (struct guest_id_key){ 0, event, is_vcpu(fields.cpu) ? fields.cpu : UNKNOWN_VCPU };
	if (own && own->event == event && (own->vcpu != UNKNOWN_VCPU || key->vcpu == UNKNOWN_VCPU))
		return own;
	/* The records that perf record makes at its start have no vCPU, and use the first id. */
	if (!rec->time && rec->type != RECORD_SAMPLE && ids->first_ids[event])
		return ids->first_ids[event];
	return find(ids, *key);
}

struct error *guest_ids_note(struct guest_ids *ids, const struct header *header,
			     const struct record *rec)
{
	struct error *err = add_events(ids, header);
	struct guest_id_key key;

	if (err)
		return err;
	if (rec->type == RECORD_ID_INDEX)
		note_index(ids, rec);
	return rec->event && !look_up(ids, rec, &key) ? add(ids, key, key.event) : NULL;
}

const struct guest_id *guest_ids_find(const struct guest_ids *ids, const struct record *rec)
{
	struct guest_id_key key;
	const struct guest_id *id = look_up(ids, rec, &key);

	/* No id is found if the record now belongs to an event that a pipe announced late. */
	return id ? id : ids->first_ids[key.event];
}

/* Returns the vCPU if all events were opened on the same one, or else UNKNOWN_VCPU. */
static s32 only_vcpu(const struct guest_ids *ids)
{
	s32 vcpu = ids->table ? ids->table->vcpu : UNKNOWN_VCPU;

	for (const struct guest_id *id = ids->table; id; id = id->hh.next)
		if (id->key.own && id->vcpu != vcpu)
			return UNKNOWN_VCPU;
	return ids->table && ids->table->key.own ? vcpu : UNKNOWN_VCPU;
}

struct error *guest_ids_seal(struct guest_ids *ids, const struct header *header)
{
	struct error *err = add_events(ids, header);
	const s32 vcpu = only_vcpu(ids);

	for (u32 event = 0; !err && event < ids->nr_events; event++)
		if (!ids->first_ids[event])
			err = add(ids, (struct guest_id_key){ 0, event, UNKNOWN_VCPU }, event);
	for (struct guest_id *id = ids->table; id; id = id->hh.next)
		if (id->vcpu == UNKNOWN_VCPU)
			id->vcpu = vcpu;
	return err;
}

void guest_ids_renumber(struct guest_ids *ids, u64 *last_id, struct relabeling *relabeling)
{
	for (struct guest_id *id = ids->table; id; id = id->hh.next) {
		id->id = ++*last_id;
		if (id->key.own)
			relabeling_add(relabeling, id->key.own, id->id);
	}
}

#include "cgroups.h"

#include "base/hash.h"
#include "format/sample.h"

struct known_cgroup {
	u64 id;
	u64 piece; /* The last piece that got the record. */
	u8 *record;
	size_t size;
	UT_hash_handle hh;
};

static void cgroup_free(struct known_cgroup *cgroup)
{
	free(cgroup->record);
	free(cgroup);
}

void cgroups_release(struct known_cgroups *cgroups)
{
	HASH_RELEASE(cgroups->table, cgroup_free);
}

void cgroups_note(struct known_cgroups *cgroups, const struct record *rec, u64 piece)
{
	struct cursor body = record_body(rec);
	const u64 id = cursor_u64(&body);
	struct known_cgroup *cgroup = HASH_FINDNEW(cgroups->table, id, &id, sizeof(id));

	free(cgroup->record);
	cgroup->record = xmemdup(rec->data, rec->size);
	cgroup->size = rec->size;
	cgroup->piece = piece;
	/* The copy loses its time, which would be older than the piece's rounds allow. */
	if (rec->time)
		store_u64(cgroup->record + rec->size - rec->event->trailer.time, 0, rec->swap);
}

struct span cgroups_missing(struct known_cgroups *cgroups, const struct record *sample, u64 piece)
{
	struct span fields[NR_SAMPLE_FIELDS];
	auto_error struct error *malformed = sample_fields(sample, FIELD_CGROUP, fields);
	struct known_cgroup *cgroup;
	u64 id;

	if (malformed || !fields[FIELD_CGROUP].size)
		return (struct span){ 0 };
	id = load_u64(fields[FIELD_CGROUP].data, sample->swap);
	HASH_FIND(hh, cgroups->table, &id, sizeof(id), cgroup);
	if (!cgroup || cgroup->piece == piece)
		return (struct span){ 0 };
	cgroup->piece = piece;
	return (struct span){ cgroup->record, cgroup->size };
}

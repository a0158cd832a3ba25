#include "stream/read/salvage.h"

#include <ctype.h>

#include "format/sample.h"

/* Later perfs will go on counting from ours, and simpleperf counts from here. */
#define NR_FUTURE_TYPES 256
#define FIRST_PRIVATE_TYPE 32768

/* Among other bytes, it takes this many records in a row to rule out chance. */
#define RECORDS_TO_REGAIN_STEP 3

/* How much is held in memory for what may be a record by chance. */
#define MAX_UNPROVEN_SIZE (16 * MIB)

enum verdict {
	SOUND,
	UNSOUND,
	UNDECIDED,
};

bool starts_with_text(const u8 *bytes, bool swap)
{
	if (record_type_name(load_u32(bytes, swap)))
		return false;
	/* As long as a type, or shorter and followed by a known one. */
	for (size_t length = 1; length <= sizeof(u32); length++) {
		u8 c = bytes[length - 1];

		if (!isprint(c) && !isspace(c))
			return false;
		if (record_type_name(load_u32(bytes + length, swap)))
			break;
	}
	return true;
}

static bool may_be_a_type(u32 type)
{
	return type && (type < NR_FUTURE_TYPES || type - FIRST_PRIVATE_TYPE < NR_FUTURE_TYPES);
}

static bool may_be_a_header(const struct record *rec)
{
	bool is_from_kernel = rec->type < FIRST_USER_RECORD_TYPE && record_type_name(rec->type);

	return may_be_a_type(rec->type) && rec->size >= RECORD_HEADER_SIZE &&
	       !(is_from_kernel && rec->size % sizeof(u64));
}

static bool fits_its_event(const struct header *header, struct record *rec)
{
	struct span fields[NR_SAMPLE_FIELDS];
	auto_error struct error *err = NULL;

	if (rec->type != RECORD_SAMPLE)
		return true;
	header_attribute(header, rec);
	err = rec->event ? sample_fields(rec, FIELD_CALLCHAIN, fields) : NULL;
	return rec->event && !err;
}

/* Is a whole record at the cursor? Steps over it if so. */
static enum verdict take_record(const struct header *header, struct cursor *c, struct record *rec)
{
	u64 payload;

	if (c->left < RECORD_HEADER_SIZE)
		return UNDECIDED;
	*rec = record_at(c->next, c->swap);
	if (!may_be_a_header(rec))
		return UNSOUND;
	if (rec->size > c->left)
		return UNDECIDED;
	payload = record_payload_size(rec);
	if (payload > MAX_PAYLOAD_SIZE || !fits_its_event(header, rec))
		return UNSOUND;
	if (payload > c->left - rec->size)
		return UNDECIDED;
	cursor_bytes(c, rec->size + payload);
	return SOUND;
}

/* Where a record is due, one of a known type needs no proof, and any other little. */
static enum verdict judge_in_step(const struct header *header, struct cursor c, bool no_more)
{
	struct record rec;
	enum verdict verdict = take_record(header, &c, &rec);

	if (verdict != SOUND || record_type_name(rec.type))
		return verdict;
	if (c.left < RECORD_HEADER_SIZE)
		return no_more ? SOUND : UNDECIDED;
	rec = record_at(c.next, c.swap);
	return may_be_a_header(&rec) || !memchr(c.next, 0, 2) || isspace(*c.next) ? SOUND : UNSOUND;
}

static enum verdict judge_out_of_step(const struct header *header, struct cursor c, bool no_more)
{
	bool saw_a_usual_one = false;
	struct record rec;

	for (int i = 0; i < RECORDS_TO_REGAIN_STEP; i++) {
		enum verdict verdict = take_record(header, &c, &rec);

		if (verdict == UNDECIDED && c.left > MAX_UNPROVEN_SIZE)
			return UNSOUND;
		/* Fewer will do before text or the end, but not of types that chance makes. */
		if (verdict != SOUND && saw_a_usual_one &&
		    (verdict == UNDECIDED ? no_more : starts_with_text(c.next, c.swap)))
			return SOUND;
		if (verdict != SOUND)
			return verdict;
		saw_a_usual_one |=
			(rec.type == RECORD_SAMPLE && record_cpumode(&rec)) ||
			(rec.type == RECORD_FINISHED_ROUND && rec.size == RECORD_HEADER_SIZE);
	}
	return SOUND;
}

size_t salvage_skip(struct salvage *salvage, struct span bytes, bool no_more, bool *found)
{
	const struct header *header = salvage->header;
	struct cursor c = cursor_over(bytes.data, bytes.size, header->swap);

	for (*found = false; c.left; cursor_bytes(&c, 1)) {
		/* Text has no zeros, and a hole nothing else. A mix may be part of a record. */
		bool in_step = !salvage->skipped_text || !salvage->skipped_zeros;
		enum verdict verdict = in_step ? judge_in_step(header, c, no_more) :
						 judge_out_of_step(header, c, no_more);

		*found = verdict == SOUND;
		if (*found || (verdict == UNDECIDED && !no_more))
			break;
		salvage->skipped_text |= *c.next != 0;
		salvage->skipped_zeros |= *c.next == 0;
	}
	if (*found)
		salvage->skipped_text = salvage->skipped_zeros = false;
	return bytes.size - c.left;
}

#include "stream/salvage.h"

#include <ctype.h>

#include "format/sample.h"

/* Later perfs will go on counting from ours, and simpleperf counts from here. */
#define MAX_FUTURE_TYPE 255
#define FIRST_PRIVATE_TYPE 32768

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
	return type &&
	       (type <= MAX_FUTURE_TYPE || (type >= FIRST_PRIVATE_TYPE && type <= UINT16_MAX));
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

static enum verdict judge(const struct salvage *salvage, struct span bytes, bool no_more)
{
	const enum verdict if_short = no_more ? UNSOUND : UNDECIDED;
	const bool swap = salvage->header->swap;
	struct record rec, next;
	bool is_known;
	u64 payload;

	if (bytes.size < RECORD_HEADER_SIZE)
		return if_short;
	rec = record_at(bytes.data, swap);
	is_known = record_type_name(rec.type);
	if (!may_be_a_header(&rec) || (!is_known && !salvage->in_step))
		return UNSOUND;
	if (rec.size > bytes.size)
		return if_short;
	payload = record_payload_size(&rec);
	if (payload > bytes.size - rec.size)
		return payload > MAX_PAYLOAD_SIZE ? UNSOUND : if_short;
	if (!fits_its_event(salvage->header, &rec))
		return UNSOUND;
	if (is_known && salvage->in_step)
		return SOUND;

	/* This may be chance, so what follows must look right too. */
	rec.size += payload;
	if (bytes.size - rec.size < RECORD_HEADER_SIZE)
		return no_more ? SOUND : UNDECIDED;
	next = record_at(bytes.data + rec.size, swap);
	return may_be_a_header(&next) || starts_with_text(next.data, swap) ? SOUND : UNSOUND;
}

size_t salvage_skip(struct salvage *salvage, struct span bytes, bool no_more, bool *found)
{
	size_t skipped = 0;

	for (*found = false; skipped < bytes.size; skipped++) {
		struct span rest = { bytes.data + skipped, bytes.size - skipped };
		enum verdict verdict = judge(salvage, rest, no_more);

		if (verdict == UNDECIDED)
			break;
		*found = salvage->in_step = verdict == SOUND;
		if (*found)
			break;
	}
	return skipped;
}

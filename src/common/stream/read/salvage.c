#include "stream/read/salvage.h"

#include <ctype.h>

#include "format/sample.h"

/* Future record types are expected just above perf's, and simpleperf's start at 32768. */
#define NR_FUTURE_TYPES 256
#define FIRST_PRIVATE_TYPE 32768

/* After damage, it takes this many valid records in a row to rule out chance. */
#define RECORDS_TO_RESYNC 3

/* At most this many bytes are buffered to decide whether a record starts after damage. */
#define MAX_UNPROVEN_SIZE (16 * MIB)

enum validity {
	VALID,
	INVALID,
	UNDECIDED,
};

bool starts_with_text(const u8 *bytes, bool swap)
{
	if (record_type_name(load_u32(bytes, swap)))
		return false;
	/* Text must fill the type field, or be shorter and followed by a known type. */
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

	/* A sample cannot be checked before its attr has come (late_header.h). */
	if (rec->type != RECORD_SAMPLE || !header->nr_events)
		return true;
	header_attribute(header, rec);
	err = rec->event ? sample_fields(rec, FIELD_CALLCHAIN, fields) : NULL;
	return rec->event && !err;
}

/* Checks for a whole record at the cursor, and steps over it if it is valid. */
static enum validity take_record(const struct header *header, struct cursor *c, struct record *rec)
{
	u64 payload;

	if (c->left < RECORD_HEADER_SIZE)
		return UNDECIDED;
	*rec = record_at(c->next, c->swap);
	if (!may_be_a_header(rec))
		return INVALID;
	if (rec->size > c->left)
		return UNDECIDED;
	payload = record_payload_size(rec);
	if (payload > MAX_PAYLOAD_SIZE || !fits_its_event(header, rec))
		return INVALID;
	if (payload > c->left - rec->size)
		return UNDECIDED;
	cursor_bytes(c, rec->size + payload);
	return VALID;
}

/* Checks a record where one is expected. An unknown type must be followed by a header or text. */
static enum validity check_in_sync(const struct header *header, struct cursor c, bool no_more)
{
	struct record rec;
	enum validity validity = take_record(header, &c, &rec);

	if (validity != VALID || record_type_name(rec.type))
		return validity;
	if (c.left < RECORD_HEADER_SIZE)
		return no_more ? VALID : UNDECIDED;
	rec = record_at(c.next, c.swap);
	return may_be_a_header(&rec) || !memchr(c.next, 0, 2) || isspace(*c.next) ? VALID : INVALID;
}

static enum validity check_out_of_sync(const struct header *header, struct cursor c, bool no_more)
{
	bool saw_common_type = false;
	struct record rec;

	for (int i = 0; i < RECORDS_TO_RESYNC; i++) {
		enum validity validity = take_record(header, &c, &rec);

		if (validity == UNDECIDED && c.left > MAX_UNPROVEN_SIZE)
			return INVALID;
		/* Before text or the end, fewer records suffice if one is a sample or a round. */
		if (validity != VALID && saw_common_type &&
		    (validity == UNDECIDED ? no_more : starts_with_text(c.next, c.swap)))
			return VALID;
		if (validity != VALID)
			return validity;
		saw_common_type |=
			(rec.type == RECORD_SAMPLE && record_cpumode(&rec)) ||
			(rec.type == RECORD_FINISHED_ROUND && rec.size == RECORD_HEADER_SIZE);
	}
	return VALID;
}

size_t salvage_skip(struct salvage *salvage, struct span bytes, bool no_more, bool *found)
{
	const struct header *header = salvage->header;
	struct cursor c = cursor_over(bytes.data, bytes.size, header->swap);

	for (*found = false; c.left; cursor_bytes(&c, 1)) {
		/* Only text or only zeros lie between records. A mix may be a broken record. */
		bool in_sync = !salvage->skipped_text || !salvage->skipped_zeros;
		enum validity validity = in_sync ? check_in_sync(header, c, no_more) :
						   check_out_of_sync(header, c, no_more);

		*found = validity == VALID;
		if (*found || (validity == UNDECIDED && !no_more))
			break;
		salvage->skipped_text |= *c.next != 0;
		salvage->skipped_zeros |= *c.next == 0;
	}
	if (*found)
		salvage->skipped_text = salvage->skipped_zeros = false;
	return bytes.size - c.left;
}

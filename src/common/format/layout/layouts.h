/* The layouts of all records and features. A field's name is also its key in pd-dump's JSON. */
#pragma once

#include "format/layout/fields.h"

enum cpu_map_type {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE,
};

enum event_update_type {
	EVENT_UPDATE_UNIT,
	EVENT_UPDATE_SCALE,
	EVENT_UPDATE_NAME,
	EVENT_UPDATE_CPUS,
};

extern const struct field attr_layout[], sample_id_layout[];

/* An unknown type or id yields NULL. A record's layout starts after its header. */
const struct field *record_layout(u32 type);
const struct field *feature_layout(u64 id);
const char *feature_name(u64 id);

/* Returns true if a record of this type can have a field of this kind, outside its sample id. */
bool record_type_has_kind(u32 type, enum field_kind kind);

/* Parses the record up to its sample id. Returns false if it is malformed or of an unknown type. */
bool record_parse(struct fields *fields, const struct header *header, const struct record *rec);

/* Parses one of the header's features. Returns false if the feature is too short. */
static inline bool feature_parse(struct fields *fields, const struct header *header,
				 enum feature_id id)
{
	return fields_parse(fields, feature_layout(id), header_cursor(header, id), header, NULL);
}

/*
 * Puts `rec` as edited, with its sample id and payload. Puts nothing and returns false if the
 * record cannot be parsed or the result does not fit. To resize a sample's fields, use
 * sample_put().
 */
bool record_rewrite(const struct header *header, const struct record *rec,
		    const struct field_editor *editor, struct buffer *out);

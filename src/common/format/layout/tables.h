/* The notation of the layout tables. Any `struct field` member may follow the fixed arguments. */
#pragma once

#include "format/layout/layouts.h"

// clang-format off
#define FIELD(name, type, kind, ...) { name, TYPE_##type, KIND_##kind, __VA_ARGS__ }
#define FIELDS(...) ((const struct field[]){ __VA_ARGS__, { 0 } })
#define NO_FIELDS ((const struct field[]){ { 0 } })
// clang-format on

#define U8(name, kind, ...) FIELD(name, NUMBER, kind, .size = 1, __VA_ARGS__)
#define U16(name, kind, ...) FIELD(name, NUMBER, kind, .size = 2, __VA_ARGS__)
#define U32(name, kind, ...) FIELD(name, NUMBER, kind, .size = 4, __VA_ARGS__)
#define U64(name, kind, ...) FIELD(name, NUMBER, kind, .size = 8, __VA_ARGS__)
#define BYTES(name, kind, ...) FIELD(name, BYTES, kind, __VA_ARGS__)
#define CHARS(name, kind, ...) FIELD(name, CHARS, kind, __VA_ARGS__)
#define STRING(name, kind, ...) FIELD(name, STRING, kind, __VA_ARGS__)
#define SIZED_STRING(name, kind, ...) FIELD(name, SIZED_STRING, kind, __VA_ARGS__)
#define PADDING(bytes, ...) BYTES("padding", PADDING, .size = (bytes), __VA_ARGS__)
#define STRUCT(name, layout, ...) FIELD(name, STRUCT, NESTED, .members = (layout), __VA_ARGS__)
#define ARRAY(name, layout, ...) FIELD(name, ARRAY, NESTED, .members = (layout), __VA_ARGS__)

/* A count of type `number`, directly followed by that many entries. */
#define COUNTED(number, name, layout, ...)      \
	number("nr_" name, COUNT, __VA_ARGS__), \
		ARRAY(name, layout, .counted_by = "nr_" name, __VA_ARGS__)

#define IF(test, value) .is_present = (test), .operand = (value)
#define WITH_PREVIOUS IF(has_previous, 0)

static inline bool has_previous(const struct fields *earlier, const struct field *field)
{
	return earlier->nr_values && earlier->values[earlier->nr_values - 1].field == field - 1;
}

static inline bool variant_is(const struct fields *earlier, const struct field *field)
{
	return earlier->variant == field->operand;
}

static inline bool variant_from(const struct fields *earlier, const struct field *field)
{
	return earlier->variant >= field->operand;
}

static inline bool more_left_than(const struct fields *earlier, const struct field *field)
{
	return earlier->rest.left > field->operand;
}

extern const struct field build_id_layout[];
extern const struct field *const kernel_layouts[FIRST_USER_RECORD_TYPE];
extern const struct field *const perf_layouts[NR_RECORD_TYPES];

/*
 * A layout is a table of fields. This file reads bytes by a layout, and writes them again with
 * fields changed. Reading allocates nothing: the entries of an array are parsed one at a time.
 */
#pragma once

#include "format/header/header.h"

/* How a field is stored. */
enum field_type {
	TYPE_END, /* The end of a layout. */
	TYPE_NUMBER,
	TYPE_BYTES,
	TYPE_CHARS,	   /* Text in a slot, with a NUL unless the text fills the slot. */
	TYPE_STRING,	   /* Text, a NUL, and padding up to the end of the data. */
	TYPE_SIZED_STRING, /* A u32 size, and then text in a slot of that size. */
	TYPE_STRUCT,	   /* Nested fields in a known number of bytes. */
	TYPE_ARRAY,
};

/* What a field reveals. */
enum field_kind {
	KIND_UNKNOWN = 1, /* Bytes after the last field that we know. */
	KIND_NESTED,	  /* An array or a struct, whose members have their own kinds. */
	KIND_COUNT,	  /* The size or the number of entries of another field. */
	KIND_VARIANT,	  /* A type or a version that selects the later fields. */
	KIND_PADDING,
	KIND_NUMBER, /* A quantity, an index or flags. */
	KIND_PID,
	KIND_UID,
	KIND_CPU,
	KIND_EVENT_ID,
	KIND_OBJECT_ID, /* The number of a device, inode, cgroup or BPF object. */
	KIND_BUILD_ID,	/* A build id, or the tag of a BPF program. */
	KIND_TIME,	/* A reading of the capture's clock or of the cycle counter. */
	KIND_WALL_CLOCK,
	KIND_ADDRESS,	   /* An address of code or of a mapping, or a call chain's marker. */
	KIND_DATA_ADDRESS, /* A virtual or physical address of data. */
	KIND_MAPPING_SIZE, /* Old perfs make a kernel mapping reach the next, or the top. */
	KIND_PGOFF,	   /* A file offset, but an address in kernel and anonymous mappings. */
	KIND_CONFIG,	   /* A word that the PMU interprets, perhaps as an address. */
	KIND_MEMORY,	   /* Copied memory, registers, code or trace data. */
	KIND_FEATURE,	   /* The bytes of a feature, which has a layout of its own. */
	KIND_TRACING_DATA,
	KIND_SYSTEM_TEXT, /* A description of the hardware. */
	KIND_RELEASE,	  /* A version of Linux or perf, and whatever its builder added. */
	KIND_FREE_TEXT,	  /* Text that can say anything. */
	KIND_HOST_NAME,
	KIND_ARGUMENT, /* A word of a command line. */
	KIND_PATH,
	KIND_THREAD_NAME,
	KIND_CGROUP_NAME,
	KIND_SYMBOL_NAME,
	KIND_EVENT_NAME, /* The name of an event or a group; it can include a probe's name. */
};

struct fields;

/*
 * A field's length (in entries for an array, else in bytes) comes from the first of `measure`,
 * `counted_by` and `size` that is set. With none of them, the field takes all that is left.
 */
struct field {
	const char *name; /* The element of a plain list has an empty name. */
	enum field_type type;
	enum field_kind kind;
	u64 (*measure)(const struct fields *earlier);
	const char *counted_by; /* The name of an earlier field, which writing keeps up to date. */
	size_t size;
	const struct field *members;
	size_t min_entry_size; /* An array without a length ends when fewer bytes are left. */
	bool (*is_present)(const struct fields *earlier, const struct field *field);
	u64 operand;	 /* The value that is_present() tests for. */
	bool may_end;	 /* Older perfs end the data before this field or a later one. */
	bool keeps_size; /* Another size would misalign or contradict the later fields. */
};

struct field_value {
	const struct field *field;
	struct span stored; /* The whole field, with a string's size and padding. */
	struct span bytes;  /* The contents; of a string, only the text. */
	u64 number;	    /* The value of a number, or the length of any other field. */
};

#define MAX_FIELDS 48

/* The fields that are present in one record, feature, struct or entry of an array. */
struct fields {
	const struct field *layout;
	const struct header *header;
	const struct record *rec; /* The record is NULL for a part of a file's header. */
	const struct fields *parent;
	u64 index;	    /* The position of this entry in its array. */
	u64 variant;	    /* The latest KIND_VARIANT field, here or in a parent. */
	struct cursor rest; /* The bytes after the last field that was parsed. */
	size_t nr_values;
	struct field_value values[MAX_FIELDS];
};

/* Returns false if a field overruns `bytes`. The fields before that one are still valid. */
bool fields_parse(struct fields *fields, const struct field *layout, struct cursor bytes,
		  const struct header *header, const struct record *rec);

/* Returns the named field. If it is absent, the result is all zero. */
const struct field_value *fields_get(const struct fields *fields, const char *name);

static inline u64 fields_number(const struct fields *fields, const char *name)
{
	return fields_get(fields, name)->number;
}

/* Prepares `entry` for fields_next(), which parses a struct, or an array's next entry. */
void fields_enter(struct fields *entry, const struct fields *parent, const char *name);
bool fields_next(struct fields *entry);

enum field_edit {
	EDIT_KEEP,    /* Copy the stored bytes, padding and all. */
	EDIT_REPLACE, /* Write the value's new number or bytes, padded with zeros. */
	EDIT_DROP,    /* Leave out an array's entry; make any other field empty or zero. */
};

/*
 * An editor is asked about every field but the counts, and about any unknown bytes at the end.
 * For an array, it is first asked about each entry as a whole, with that entry as `fields`.
 */
struct field_editor {
	enum field_edit (*edit)(void *context, const struct fields *fields,
				struct field_value *value);
	void *context;
};

/* Writes the fields as edited. Returns false if a count cannot express the result. */
bool fields_put(const struct fields *fields, const struct field_editor *editor, struct buffer *out);

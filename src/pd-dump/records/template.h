/*
 * Printing fields by a template, such as ": id:{id}: lost:{lost}". The text around the braces is
 * perf's. In JSON each field goes under its own name. An absent field is left out, and so is the
 * text before it.
 *
 *	{name}		a decimal number, a string, or bytes in hex
 *	{name:d}	a signed 32-bit number; :l is for 64 bits
 *	{name:x}	a number as %x prints it; :# is for %#x
 *	{+name}		only in JSON
 *	{-name}		only in the text
 */
#pragma once

#include "format/layout/layouts.h"
#include "pd-dump/text/emitter.h"

struct list_template {
	const char *name;
	const char *before_first, *between;
	const char *entry; /* The template for each entry. */
};

void emit_fields(struct emitter *e, const struct fields *fields, const char *template);
void emit_list(struct emitter *e, const struct fields *fields, struct list_template list);

/* Opens the JSON list for the array `name`, and prepares `entry` for emit_next_entry(). */
void emit_begin_list(struct emitter *e, struct fields *entry, const struct fields *fields,
		     const char *name);

/* Parses the next entry and opens its JSON object. After the last entry, closes the list. */
bool emit_next_entry(struct emitter *e, struct fields *entry);

/* KSYMBOL records, which announce code that the kernel makes at run time. */
#pragma once

#include "format/record.h"

enum ksymbol_type {
	KSYMBOL_BPF = 1,
	KSYMBOL_OUT_OF_LINE = 2, /* Trampolines and the pages of kprobes. */
};

/* This flag says that the code has been freed. */
#define KSYMBOL_UNREGISTER BIT(0)

struct ksymbol {
	u64 start;
	u32 size;
	u16 type, flags;
	const char *name; /* The name points into the record. */
};

/* Returns false if the record is malformed. */
static inline bool ksymbol_decode(const struct record *rec, struct ksymbol *ksymbol)
{
	struct cursor c = record_body(rec);

	ksymbol->start = cursor_u64(&c);
	ksymbol->size = cursor_u32(&c);
	ksymbol->type = cursor_u16(&c);
	ksymbol->flags = cursor_u16(&c);
	ksymbol->name = cursor_string(&c);
	return !c.overrun;
}

/* The header as it is stored in pipe mode: a short preamble, then records. */
#pragma once

#include "format/header/header.h"

/* "PERFILE2", as a little-endian machine stores it. */
#define PERF_MAGIC UINT64_C(0x32454c4946524550)

/* The preamble is the magic and then its own size, each as a u64. */
#define PIPE_PREAMBLE_SIZE 16

/* Returns true if a file would keep this record in its header and not in its data. */
bool pipe_header_claims(const struct header *header, const struct record *rec, bool data_has_begun);

/* Updates `header` from `rec`, if the record describes events or features. */
must_check struct error *pipe_header_absorb(struct header *header, const struct record *rec);

/* Returns the event that `rec` names, or NULL if `rec` is no EVENT_UPDATE of a name. */
const struct event *pipe_header_named_event(const struct header *header, const struct record *rec);

/* Returns how many of the event's ids fit in its ATTR record. */
size_t pipe_header_nr_ids(const struct event *event);

void pipe_header_put_name(const struct event *event, bool is_first, struct buffer *out);
void pipe_header_put_preamble(struct buffer *out);

/* Puts the whole header as records. Reports what does not fit in a record as unresolved. */
void pipe_header_put_records(const struct header *header, struct buffer *out);

void pipe_header_put_feature(unsigned int id, const struct buffer *feature, struct buffer *out);

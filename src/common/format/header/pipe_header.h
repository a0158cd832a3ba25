/* The header as pipe mode spells it: a short preamble, then records. */
#pragma once

#include "format/header/header.h"

/* "PERFILE2", as a little-endian machine stores it. */
#define PERF_MAGIC UINT64_C(0x32454c4946524550)

/* u64 magic, u64 this size */
#define PIPE_PREAMBLE_SIZE 16

/* Would a file keep this record in its header, and not among its data? */
bool pipe_header_claims(const struct header *header, const struct record *rec, bool data_has_begun);

/* If `rec` says something about the header, takes that into `header`. */
must_check struct error *pipe_header_absorb(struct header *header, const struct record *rec);

/* Returns the event that `rec` names, or NULL if `rec` is no EVENT_UPDATE of a name. */
const struct event *pipe_header_named_event(const struct header *header, const struct record *rec);

void pipe_header_put_name(const struct event *event, bool is_first, struct buffer *out);
void pipe_header_put_preamble(struct buffer *out);

/* Puts the whole header as records. What they cannot hold is left unresolved. */
void pipe_header_put_records(const struct header *header, struct buffer *out);

void pipe_header_put_feature(unsigned int id, const struct buffer *feature, struct buffer *out);

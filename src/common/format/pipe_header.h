/* The header as pipe mode spells it: a short preamble, then records. */
#pragma once

#include "format/header.h"

/* "PERFILE2", as a little-endian machine stores it. */
#define PERF_MAGIC UINT64_C(0x32454c4946524550)

/* u64 magic, u64 this size */
#define PIPE_PREAMBLE_SIZE 16

/*
 * If `rec` says something about the header, takes that into `header`, and sets
 * rec->in_header unless a file would keep the record among its data as well.
 */
must_check struct error *pipe_header_absorb(struct header *header, struct record *rec,
					    bool data_has_begun);

void pipe_header_put_preamble(struct buffer *out);

/* Puts the whole header as records. What they cannot hold is left unresolved. */
void pipe_header_put_records(const struct header *header, struct buffer *out);

/* Does `rec` carry this feature? */
bool record_is_feature(const struct record *rec, enum feature_id id);

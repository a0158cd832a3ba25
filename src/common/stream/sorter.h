/* Sorts a whole capture's records by time, however large it is and whatever its rounds say. */
#pragma once

#include "format/header/header.h"
#include "stream/order.h"
#include "stream/rounds.h"

/* The size of the rounds that we write. A reader holds two rounds in memory. */
#define ROUND_SIZE (256 * KIB)

struct sorter {
	const struct header *header;
	struct order order;
	struct rounds rounds; /* The rounds of the input being pushed. */
	struct buffer round;
	size_t bytes_in_round;
};

void sorter_init(struct sorter *sorter, const struct header *header, size_t memory);
void sorter_release(struct sorter *sorter);

/* Tells the sorter that the records pushed next are from another input. */
static inline void sorter_next_input(struct sorter *sorter)
{
	sorter->rounds = (struct rounds){ 0 };
}

must_check struct error *sorter_push(struct sorter *sorter, const struct record *rec);

/*
 * Gets the next record, or a new FINISHED_ROUND, once all are pushed. The record is valid until the
 * next call. rec->data is NULL at the end.
 */
must_check struct error *sorter_pop(struct sorter *sorter, struct record *rec);

/* Counts a stream's records, for perf's closing statistics and for --stats. */
#pragma once

#include "base/hash.h"
#include "pd-dump/text/emitter.h"
#include "stream/read/reader.h"
#include "stream/rounds.h"

struct amount {
	u64 records, bytes;
};

struct event_stats {
	struct amount samples;
	u64 period, lost, filtered;
};

/* Zeroed statistics are empty. */
struct stats {
	struct amount total, unknown, by_type[NR_RECORD_TYPES];
	struct event_stats *by_event;
	size_t nr_events;
	u64 first_time;
	u64 lost_records, lost_samples, filtered_samples;
	u64 nr_out_of_order;
	struct rounds rounds;
};

/* Call this for every record, in the order of the stream. */
void stats_add(struct stats *stats, const struct record *rec);
void stats_release(struct stats *stats);

/* Prints the statistics with which perf report -D ends. */
void stats_print_closing(const struct stats *stats, const struct reader *reader,
			 struct buffer *text);

/* Prints the output of --stats. */
void stats_print(const struct stats *stats, const struct reader *reader, struct emitter *emitter);

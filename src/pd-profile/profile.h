/*
 * A profile is the distinct stacks of any number of captures, each with its weight.
 *
 * Nothing in a profile depends on a process, a boot or a host, unless --by asks for that. All of
 * its strings and structures are interned, so two are equal only if their addresses are.
 */
#pragma once

#include "session/unnamed.h"

#define MAX_LABELS 16

/* Without --base, every capture is on the current side. */
enum side {
	CURRENT,
	BASE,
	NR_SIDES,
};

static inline enum side other_side(enum side side)
{
	return side == BASE ? CURRENT : BASE;
}

enum weight_kind {
	WEIGHT_SAMPLES,
	WEIGHT_PERIOD,
	WEIGHT_OFF_CPU,
};

enum code_kind {
	CODE_LABEL, /* The frame is no code, but a value of --by or the name of a guest. */
	CODE_INLINED,
	CODE_NATIVE,
	CODE_JIT,
	CODE_KERNEL,
};

/* The kinds before LABEL_FIXED are in the order of LABEL_NAMES. */
#define LABEL_NAMES "host|file|comm|pid|tid|cgroup|build_id|event"
enum label_kind {
	LABEL_HOST,
	LABEL_FILE,
	LABEL_COMM,
	LABEL_PID,
	LABEL_TID,
	LABEL_CGROUP,
	LABEL_BUILD_ID,
	LABEL_EVENT,
	LABEL_FIXED,
};

struct label {
	enum label_kind kind;
	const char *key;
	const char *value; /* Only a LABEL_FIXED has its value here. */
};

struct profile_options {
	const char *event; /* The value of --event, or NULL. */
	enum weight_kind weight;
	struct label by[MAX_LABELS];
	size_t nr_by;
	bool compares;	      /* There is a base side. */
	bool keeps_events;    /* Every event is shown, each under a root frame of its own. */
	bool splits_lines;    /* Each source line counts as a function. */
	bool keeps_addresses; /* Locations differ by their addresses and lines, for pprof. */
	bool keeps_clones;    /* A compiler's copies of a function keep their own names. */
};

/* One build of a binary. All JIT code shares one of these. */
struct code_file {
	struct code_file_key {
		const char *path, *build_id;
	} key;
	const char *name; /* The name without the directory, which other builds share. */
	enum code_kind kind;
	UT_hash_handle hh;
};

struct function {
	struct function_key {
		const char *name, *binary;
		const char *source; /* The source file's name if lines are split, or else NULL. */
		u64 line;
	} key;
	const char *title; /* The name, followed by the line if lines are split. */
	UT_hash_handle hh;
};

/* An address, and the functions that it is in. Each function was inlined into the next. */
struct location {
	size_t nr_lines;
	bool has_symbol;
	UT_hash_handle hh;
	struct location_key {
		const struct code_file *file;
		u64 offset;
	} key;
	struct location_line {
		struct function *function;
		const char *path; /* The source file if addresses are kept, or else NULL. */
		u64 number;
	} lines[];
};

/* Events of different captures are one event if their names differ only in modifiers. */
struct profile_event {
	struct profile_event_key {
		const char *bare_name;
		u64 repeat; /* The number of earlier events with that name in the same capture. */
	} key;
	const char *name;  /* The whole name, from the capture that gave `rank`. */
	const char *label; /* The value for --by event, which no other event has. */
	u64 rank;	   /* The place of its first appearance, by capture and then by event. */
	u64 nr_captures[NR_SIDES], nr_samples;
	u64 start_time, duration; /* The earliest wall-clock time, and the sum of all durations. */
	struct unnamed_samples unnamed;
	UT_hash_handle hh;
};

struct weight {
	u64 sum, nr_samples;
	double squares; /* The sum of each sample's squared weight, which is the sum's variance. */
};

/* A cost that is added up over runs. */
struct cost {
	struct weight weight;
	double run_squares; /* The sum of each run's squared cost. */
};

/* The captures of one event that are runs of the same thing: all, or those of a host for --by. */
struct run_set {
	struct run_set_key {
		struct profile_event *event;
		const char *host, *file;
	} key;
	u64 nr_runs[NR_SIDES];
	struct cost cost[NR_SIDES];
	UT_hash_handle hh;
};

/* The samples of a run set that have the same value for each key of --by. */
struct group {
	UT_hash_handle hh;
	struct group_key {
		struct run_set *runs;
		const char *values[MAX_LABELS];
	} key;
};

struct stack {
	struct weight weight[NR_SIDES];
	UT_hash_handle hh;
	const struct group *group;	    /* The key starts here. */
	const struct location *locations[]; /* The innermost comes first. */
};

struct profile {
	struct profile_options options;
	struct string_pool *strings;

	pthread_mutex_t lock; /* This is held to use the tables while captures are being read. */
	struct code_file *files;
	struct stable_name *names;
	struct function *functions;
	struct location *locations;
	struct profile_event *events;
	struct run_set *run_sets;
	struct group *groups;
	struct stack *stacks;
	struct row *rows; /* The functions' costs (rows.h). */

	struct profile_event *event; /* The event that is shown, or NULL if there are no samples. */
};

void profile_release(struct profile *profile);

static inline size_t stack_depth(const struct stack *stack)
{
	return stack->hh.keylen / sizeof(void *) - 1;
}

static inline void weight_add_sample(struct weight *weight, u64 amount)
{
	weight->sum += amount;
	weight->nr_samples++;
	weight->squares += (double)amount * (double)amount;
}

static inline void weight_add(struct weight *to, const struct weight *from)
{
	to->sum += from->sum;
	to->nr_samples += from->nr_samples;
	to->squares += from->squares;
}

static inline void cost_add_run(struct cost *cost, const struct weight *run)
{
	weight_add(&cost->weight, run);
	cost->run_squares += (double)run->sum * (double)run->sum;
}

/* Moves one capture's stacks, whose weights are on `side`, into the profile. */
void profile_take_stacks(struct profile *profile, struct stack **stacks, enum side side);

/* Chooses the event to show, says which others there are, and drops their stacks. */
must_check struct error *profile_choose_event(struct profile *profile);

/* Returns a sum as it is shown: divided by the number of runs if two sides are compared. */
static inline long double shown_cost(const struct profile *profile, const struct run_set *runs,
				     enum side side, u64 sum)
{
	return (long double)sum / (profile->options.compares ? MAX(runs->nr_runs[side], 1) : 1);
}

/* Returns the shown cost of all stacks on one side. */
long double profile_total(const struct profile *profile, enum side side);

/* Returns "samples", "nanoseconds" or "count". */
const char *profile_unit(const struct profile *profile);
bool profile_is_in_time(const struct profile *profile);

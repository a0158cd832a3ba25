#include "regression.h"

#include <math.h>

#include "base/diag.h"
#include "newly_inlined.h"
#include "print/amounts.h"

/* The accepted chance that an unchanged program has any function marked as slower. */
#define FALSE_ALARM_RATE 0.01

/* This part of FALSE_ALARM_RATE is split among the functions by cost, and the rest equally. */
#define PART_BY_COST 0.75

/* Fewer samples than this are too few to be treated as normally distributed. */
#define MIN_SAMPLES 10

/* The usual spread is the median of the spreads of this many of the heaviest functions. */
#define NR_USUAL 15

/*
 * Light functions, such as interrupt handlers, come in bursts and say nothing about a heavy one. So
 * only those with this share of a function's cost count towards its usual spread, if enough do.
 */
#define MIN_PEER_SHARE 0.2
#define MIN_PEERS 5

/* With this many degrees of freedom, Student's t is as good as normal. */
#define MAX_FREEDOM 200

/* A function with this share of the cost gets a notice if its growth cannot be judged. */
#define NOTABLE_SHARE 0.05

/* The runs have too few samples if even the heaviest function could grow this much unseen. */
#define MAX_UNSEEN_GROWTH 0.3

/* In a single run, a stall can add this share of the whole cost to any function. */
#define STALL_SHARE 0.02

#define MAX_REGRESSIONS_NAMED 10

/* What the runs of both sides say about one cost. A variance is that of a single run. */
struct estimate {
	double base, current; /* The mean costs of a run. */
	double mean;	      /* The mean cost if nothing has changed. */
	double sampling;      /* The variance that sampling alone causes. */
	double spread;	      /* The variance that was seen among the runs of each side. */
	double freedom;	      /* The degrees of freedom of `spread`. */
	double run_factor;    /* This turns a run's variance into that of the means' difference. */
};

/* One cost of one function, which is tested for growth. */
struct tested_cost {
	struct row *row;
	enum scope scope;
	struct estimate estimate;
};

struct comparison {
	double threshold;
	struct tested_cost *tested;
	size_t nr_tested;
	double tested_cost; /* The sum of their means, in which a sample may count more than once.
			     */
	struct estimate heaviest[NR_USUAL]; /* These are sorted by their relative spreads. */
	size_t nr_heaviest;
	double total_cost;
};

/* Uses the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4. */
double student_tail(double t, unsigned int freedom)
{
	const double angle = atan(t / sqrt(freedom)), cosine = cos(angle);
	double term = freedom % 2 ? cosine : 1, sum = 0;

	for (unsigned int power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	sum *= sin(angle);
	return (1 - (freedom % 2 ? (angle + sum) * M_2_PI : sum)) / 2;
}

/* Returns the weight of a typical sample: that of the cost's own samples, or else of all. */
static double sample_weight(const struct weight *own, const struct weight *all)
{
	const struct weight *known = own->nr_samples >= MIN_SAMPLES ? own : all;

	return known->squares / (double)MAX(known->sum, 1);
}

static struct estimate estimate_cost(const struct run_set *runs, const struct cost *cost)
{
	struct estimate e = {
		.base = (double)cost[BASE].weight.sum / (double)runs->nr_runs[BASE],
		.current = (double)cost[CURRENT].weight.sum / (double)runs->nr_runs[CURRENT],
	};

	e.mean = (e.base + e.current) / 2;
	for (int side = 0; side < NR_SIDES; side++) {
		const double count = (double)runs->nr_runs[side];
		const double sum = (double)cost[side].weight.sum;

		e.sampling += e.mean * sample_weight(&cost[side].weight, &runs->cost[side].weight) /
			      count;
		e.spread += fmax(cost[side].run_squares - sum * sum / count, 0);
		e.freedom += count - 1;
		e.run_factor += 1 / count;
	}
	e.sampling /= e.run_factor;
	e.spread /= fmax(e.freedom, 1);
	return e;
}

/* Returns the variance beyond sampling, over the squared mean. */
static double relative_spread(const struct estimate *e)
{
	return e->mean > 0 ? fmax(e->spread - e->sampling, 0) / (e->mean * e->mean) : 0;
}

static bool has_both_sides(const struct run_set *runs)
{
	return runs->nr_runs[BASE] && runs->nr_runs[CURRENT];
}

static u64 nr_samples(const struct row *row, enum scope scope)
{
	return row->self[scope][CURRENT].weight.nr_samples +
	       row->self[scope][BASE].weight.nr_samples;
}

static bool is_tested(const struct row *row, enum scope scope)
{
	return has_both_sides(row->key.group->key.runs) && nr_samples(row, scope) >= MIN_SAMPLES &&
	       (scope == OWN_CODE || nr_samples(row, scope) > nr_samples(row, OWN_CODE));
}

static int compare_means(const void *a, const void *b)
{
	return COMPARE(((const struct estimate *)b)->mean, ((const struct estimate *)a)->mean);
}

static int compare_spreads(const void *a, const void *b)
{
	return COMPARE(relative_spread(a), relative_spread(b));
}

static double usual_spread(const struct comparison *c, const struct estimate *e)
{
	double spreads[NR_USUAL];
	size_t count = 0;

	for (size_t i = 0; i < c->nr_heaviest; i++)
		if (c->heaviest[i].mean >= MIN_PEER_SHARE * e->mean)
			spreads[count++] = relative_spread(&c->heaviest[i]);
	return count >= MIN_PEERS ? spreads[count / 2] : 0;
}

static double run_variance(const struct comparison *c, const struct estimate *e)
{
	return fmax(e->spread, e->sampling + usual_spread(c, e) * e->mean * e->mean);
}

/* Returns true if noise would rarely make a cost of `runs` grow by as much as `growth`. */
static bool is_beyond_noise(const struct comparison *c, const struct run_set *runs,
			    const struct estimate *e, double growth)
{
	const struct estimate whole = estimate_cost(runs, runs->cost);
	const double square = e->mean * e->mean;
	const double variance = run_variance(c, e);
	/* This part of the variance is estimated from many functions, so it counts as exact. */
	const double known =
		e->sampling + fmax(usual_spread(c, e) - relative_spread(&whole), 0) * square;
	const double unsure = 1 - known / variance;
	const double freedom =
		e->freedom && unsure > 0 ? e->freedom / (unsure * unsure) : MAX_FREEDOM;
	const double allowed = FALSE_ALARM_RATE * (PART_BY_COST * e->mean / c->tested_cost +
						   (1 - PART_BY_COST) / (double)c->nr_tested);

	return variance > 0 && student_tail(growth / sqrt(variance * e->run_factor),
					    (unsigned int)fmin(freedom, MAX_FREEDOM)) < allowed;
}

static bool may_be_a_stall(const struct run_set *runs, double growth)
{
	return runs->nr_runs[CURRENT] == 1 &&
	       growth < STALL_SHARE * estimate_cost(runs, runs->cost).base;
}

static void list_tested(struct comparison *c, const struct profile *profile, enum scope scope)
{
	for (struct row *row = profile->rows; row; row = row->hh.next) {
		struct tested_cost test = { row, scope };

		if (!is_tested(row, scope))
			continue;
		test.estimate = estimate_cost(row->key.group->key.runs, row->self[scope]);
		c->tested_cost += test.estimate.mean;
		ARRAY_APPEND(c->tested, c->nr_tested, test);
	}
}

/* The usual spread comes from the functions' own code, since those costs share no samples. */
static void survey(struct comparison *c, const struct profile *profile)
{
	auto_free struct estimate *own = NULL;
	size_t nr_own = 0;

	list_tested(c, profile, OWN_CODE);
	c->total_cost = c->tested_cost;
	for (size_t i = 0; i < c->nr_tested; i++)
		ARRAY_APPEND(own, nr_own, c->tested[i].estimate);
	list_tested(c, profile, WITH_INLINED);
	if (!own)
		return;
	c->nr_heaviest = MIN(nr_own, NR_USUAL);
	qsort(own, nr_own, sizeof(*own), compare_means);
	memcpy(c->heaviest, own, c->nr_heaviest * sizeof(*own));
	qsort(c->heaviest, c->nr_heaviest, sizeof(*own), compare_spreads);
}

static void warn_of_runs(const struct profile *profile)
{
	bool lacks_spread = false;

	for (const struct run_set *runs = profile->run_sets; runs; runs = runs->hh.next) {
		if (runs->key.event != profile->event)
			continue;
		if (!has_both_sides(runs))
			diag_unresolved(
				runs->key.file ? runs->key.file : runs->key.host,
				"it is on one side only, so with --by it cannot be compared");
		else
			lacks_spread |= runs->nr_runs[BASE] + runs->nr_runs[CURRENT] == 2;
	}
	if (lacks_spread)
		diag_notice("one run a side cannot show the spread between runs, so only sampling "
			    "noise is allowed for; five runs a side are safer");
}

/* A function that has lines in some runs only, as when a perf map named it, seems to have grown. */
static void warn_of_missing_lines(const struct comparison *c, const struct profile *profile)
{
	for (const struct row *row = profile->rows; row; row = row->hh.next) {
		const struct function_key *function = &row->key.function->key;
		const struct function_key plain = { function->name, function->binary };
		const struct row *rest =
			function->source ? rows_find(profile, row->key.group, &plain) : NULL;

		if (rest && row_self(profile, rest, OWN_CODE, CURRENT) +
					    row_self(profile, rest, OWN_CODE, BASE) >
				    NOTABLE_SHARE * c->total_cost) {
			diag_unresolved(
				"--lines",
				"only some samples of %s have lines, so its rows may not be comparable; compare without --lines",
				function->name);
			return;
		}
	}
}

/* More samples cure only sampling noise, so the advice depends on which noise is the larger. */
static const char *noise_advice(const struct comparison *c, const struct estimate *e)
{
	return run_variance(c, e) > 2 * e->sampling ?
		       "the runs differ too much, so record more runs on each side, or use a "
		       "quieter machine" :
		       "record more runs, for longer, or with a higher -F";
}

/* Returns the growth, less what the new build may merely have inlined. */
static double growth_of(const struct profile *profile, const struct tested_cost *test)
{
	return test->estimate.current - test->estimate.base -
	       (test->scope == WITH_INLINED ? row_newly_inlined(profile, test->row) : 0);
}

static const char *scope_words(enum scope scope)
{
	return scope == WITH_INLINED ? ", with the code inlined into it," : "";
}

static void note_doubt(const struct comparison *c, const struct profile *profile,
		       const struct tested_cost *test)
{
	diag_notice("%s%s has grown from %s to %s, but that may be noise, so it is not marked as "
		    "slower; %s",
		    test->row->key.function->title, scope_words(test->scope),
		    format_cost(profile, test->estimate.base).text,
		    format_cost(profile, test->estimate.current).text,
		    noise_advice(c, &test->estimate));
}

size_t mark_regressions(struct profile *profile, double percent)
{
	struct comparison c = { .threshold = percent / 100 };
	const double plain_growth = fmax(2 * c.threshold, MAX_UNSEEN_GROWTH);
	const struct tested_cost *doubtful = NULL, *stalled = NULL;
	struct estimate heaviest = { 0 };
	size_t nr_marked = 0;
	bool can_tell = false;

	survey(&c, profile);
	warn_of_runs(profile);
	warn_of_missing_lines(&c, profile);
	for (size_t i = 0; i < c.nr_tested; i++) {
		const struct tested_cost *test = &c.tested[i];
		const struct run_set *runs = test->row->key.group->key.runs;
		const struct estimate *e = &test->estimate;
		const double growth = growth_of(profile, test);

		if (e->mean > heaviest.mean)
			heaviest = *e;
		can_tell = can_tell || is_beyond_noise(&c, runs, e, plain_growth * e->mean);
		if (test->row->has_regressed || growth <= c.threshold * e->base)
			continue;
		if (is_beyond_noise(&c, runs, e, growth)) {
			if (!may_be_a_stall(runs, growth)) {
				test->row->has_regressed = true;
				test->row->shown = test->scope;
				nr_marked++;
				continue;
			}
			stalled = test;
		}
		if (!doubtful && e->mean >= NOTABLE_SHARE * c.total_cost &&
		    growth > plain_growth * e->base)
			doubtful = test;
	}
	if (!can_tell && !nr_marked)
		diag_unresolved("--base",
				"there are too few samples or runs to tell a growth of %g%% from "
				"noise; %s",
				100 * plain_growth, noise_advice(&c, &heaviest));
	doubtful = doubtful ? doubtful : stalled;
	if (doubtful && !doubtful->row->has_regressed)
		note_doubt(&c, profile, doubtful);
	free(c.tested);
	if (nr_marked)
		rows_sort(profile);
	return nr_marked;
}

void report_regressions(const struct profile *profile, double percent)
{
	size_t count = 0;

	for (const struct row *row = profile->rows; row; row = row->hh.next) {
		const struct function *function = row->key.function;
		const long double base = row_self(profile, row, row->shown, BASE);
		const long double current = row_self(profile, row, row->shown, CURRENT);

		if (!row->has_regressed || count++ >= MAX_REGRESSIONS_NAMED)
			continue;
		if (base > 0)
			diag_error("%s in %s%s has grown by %.1Lf%%, from %s to %s; --fail-above "
				   "allows %g%%",
				   function->title, function->key.binary, scope_words(row->shown),
				   100 * (current / base - 1), format_cost(profile, base).text,
				   format_cost(profile, current).text, percent);
		else
			diag_error(
				"%s in %s%s has grown from nothing to %s; --fail-above allows %g%%",
				function->title, function->key.binary, scope_words(row->shown),
				format_cost(profile, current).text, percent);
	}
	if (count > MAX_REGRESSIONS_NAMED)
		diag_error("%zu more functions have grown too much", count - MAX_REGRESSIONS_NAMED);
	diag_fail_check();
}

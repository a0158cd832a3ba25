#include "renumbered.h"

#include "base/diag.h"
#include "read/stable_name.h"

/* A function has lost its number if it had this many samples, and has kept less than this share. */
#define MIN_SAMPLES 10
#define MAX_SHARE_KEPT 0.1

/* The rows whose functions' names differ only in their numbers. */
struct numbered_rows {
	struct numbered_key {
		const struct group *group;
		struct function_key function;
	} key;
	struct row **rows;
	size_t count;
	bool has_lost_number;
	UT_hash_handle hh;
};

static void numbered_rows_free(struct numbered_rows *set)
{
	free(set->rows);
	free(set);
}

static bool has_lost_number(const struct profile *profile, const struct row *row)
{
	return row->self[WITH_INLINED][BASE].weight.nr_samples >= MIN_SAMPLES &&
	       row_self(profile, row, WITH_INLINED, CURRENT) <
		       MAX_SHARE_KEPT * row_self(profile, row, WITH_INLINED, BASE);
}

static int compare_on(const struct row *a, const struct row *b, enum side side)
{
	const int order = COMPARE(b->self[WITH_INLINED][side].weight.sum,
				  a->self[WITH_INLINED][side].weight.sum);

	if (order || a->total[side] != b->total[side])
		return order ? order : COMPARE(b->total[side], a->total[side]);
	return strcmp(a->key.function->title, b->key.function->title);
}

static int compare_base(const void *a, const void *b)
{
	return compare_on(a, b, BASE);
}

static int compare_current(const void *a, const void *b)
{
	return compare_on(*(struct row *const *)a, *(struct row *const *)b, CURRENT);
}

/* Gives the heaviest current function the base's heaviest cost, and so on. */
static void pair_by_cost(struct numbered_rows *set)
{
	auto_free struct row *old = xresize(NULL, set->count, sizeof(*old));

	for (size_t i = 0; i < set->count; i++)
		old[i] = *set->rows[i];
	qsort(old, set->count, sizeof(*old), compare_base);
	qsort(set->rows, set->count, sizeof(struct row *), compare_current);
	for (size_t i = 0; i < set->count; i++) {
		struct row *row = set->rows[i];

		for (int scope = 0; scope < NR_SCOPES; scope++)
			row->self[scope][BASE] = old[i].self[scope][BASE];
		row->as_symbol[BASE] = old[i].as_symbol[BASE];
		row->total[BASE] = old[i].total[BASE];
	}
}

void rows_follow_renumbered(struct profile *profile)
{
	struct numbered_rows *sets = NULL, *set;

	for (struct row *row = profile->rows; row; row = row->hh.next) {
		struct numbered_key key = { row->key.group, row->key.function->key };
		char *name = name_without_numbers(key.function.name);

		if (!name)
			continue;
		key.function.name = intern_and_free(profile->strings, name);
		set = HASH_FINDNEW(sets, key, &key, sizeof(key));
		ARRAY_APPEND(set->rows, set->count, row);
		set->has_lost_number |= has_lost_number(profile, row);
	}
	for (set = sets; set; set = set->hh.next) {
		if (!set->has_lost_number || set->count < 2 ||
		    set->key.group->key.runs->key.event != profile->event)
			continue;
		pair_by_cost(set);
		diag_notice(
			"%s and the anonymous functions near it seem to have new numbers, so they are "
			"matched with the base's in order of cost",
			set->rows[0]->key.function->title);
	}
	HASH_RELEASE(sets, numbered_rows_free);
}

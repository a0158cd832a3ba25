#include "renumbered.h"

#include "base/diag.h"
#include "read/stable_name.h"

/* A name is on one side only if it has this many samples there, and less than this share on the
 * other. */
#define MIN_SAMPLES 10
#define MAX_OTHER_SHARE 0.1

/* The rows whose functions' names differ only in their numbers. */
struct numbered_rows {
	struct numbered_key {
		const struct group *group;
		struct function_key function;
	} key;
	struct row **rows;
	size_t count;
	UT_hash_handle hh;
};

static void numbered_rows_free(struct numbered_rows *set)
{
	free(set->rows);
	free(set);
}

static bool is_mostly_on(const struct profile *profile, const struct row *row, enum side side)
{
	return row->self[WITH_INLINED][side].weight.nr_samples >= MIN_SAMPLES &&
	       row_self(profile, row, WITH_INLINED, other_side(side)) <
		       MAX_OTHER_SHARE * row_self(profile, row, WITH_INLINED, side);
}

static int compare_numbers(const void *a, const void *b)
{
	return strverscmp((*(struct row *const *)a)->key.function->title,
			  (*(struct row *const *)b)->key.function->title);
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
static void pair_by_cost(struct row **rows, size_t count)
{
	auto_free struct row *old = xresize(NULL, count, sizeof(*old));

	for (size_t i = 0; i < count; i++)
		old[i] = *rows[i];
	qsort(old, count, sizeof(*old), compare_base);
	qsort(rows, count, sizeof(struct row *), compare_current);
	for (size_t i = 0; i < count; i++) {
		for (int scope = 0; scope < NR_SCOPES; scope++)
			rows[i]->self[scope][BASE] = old[i].self[scope][BASE];
		rows[i]->as_symbol[BASE] = old[i].as_symbol[BASE];
		rows[i]->total[BASE] = old[i].total[BASE];
	}
}

/* An edit frees one number and takes another, and may shift only those in between. */
static void follow_set(const struct profile *profile, struct numbered_rows *set)
{
	bool has_own_number[NR_SIDES] = { false };
	size_t first = SIZE_MAX, last = 0;

	qsort(set->rows, set->count, sizeof(struct row *), compare_numbers);
	for (size_t i = 0; i < set->count; i++) {
		for (int side = 0; side < NR_SIDES; side++) {
			if (is_mostly_on(profile, set->rows[i], side)) {
				has_own_number[side] = true;
				first = MIN(first, i);
				last = i;
			}
		}
	}
	if (!has_own_number[BASE] || !has_own_number[CURRENT])
		return;
	pair_by_cost(set->rows + first, last - first + 1);
	diag_unresolved(set->key.function.name,
			"an edit seems to have renumbered these functions, so the table and "
			"--fail-above match them with the base's in order of cost");
}

void rows_follow_renumbered(struct profile *profile)
{
	struct numbered_rows *sets = NULL, *set;

	for (struct row *row = profile->rows; row; row = row->hh.next) {
		struct numbered_key key = { row->key.group, row->key.function->key };
		char *name;

		if (row->renamed_to || key.group->key.runs->key.event != profile->event ||
		    !(name = name_without_numbers(key.function.name)))
			continue;
		key.function.name = intern_and_free(profile->strings, name);
		key.function.binary = NULL; /* The binary may have a new name too. */
		set = HASH_FINDNEW(sets, key, &key, sizeof(key));
		ARRAY_APPEND(set->rows, set->count, row);
	}
	for (set = sets; set; set = set->hh.next)
		follow_set(profile, set);
	HASH_RELEASE(sets, numbered_rows_free);
}

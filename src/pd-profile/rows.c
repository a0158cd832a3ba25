#include "rows.h"

/* Whether a binary has samples in the --base captures, and in the current ones. */
struct binary_sides {
	const char *name;
	bool is_on[NR_SIDES];
	UT_hash_handle hh;
};

/* A row of a binary that only the current side has, keyed without that binary. */
struct new_row {
	struct new_row_key {
		const struct group *group;
		const char *title;
	} key;
	struct row *row;
	UT_hash_handle hh;
};

static struct row *add_to_total(struct profile *profile, const struct stack *stack,
				struct function *function, enum side side)
{
	const struct row_key key = { stack->group, function };
	struct row *row = HASH_FINDNEW(profile->rows, key, &key, sizeof(key));

	if (row->last_stack != stack)
		row->total[side] += stack->weight[side].sum;
	row->last_stack = stack;
	return row;
}

void rows_add_run(struct profile *profile, const struct stack *stacks, enum side side)
{
	for (const struct stack *stack = stacks; stack; stack = stack->hh.next) {
		for (size_t i = 0; stack->weight[side].nr_samples && i < stack_depth(stack); i++) {
			const struct location *location = stack->locations[i];

			for (size_t j = 0; j < location->nr_lines; j++) {
				struct row *row = add_to_total(profile, stack,
							       location->lines[j].function, side);

				if (!i && !j)
					weight_add(&row->run_self, &stack->weight[side]);
			}
		}
	}
	for (struct row *row = profile->rows; row; row = row->hh.next) {
		cost_add_run(&row->self[side], &row->run_self);
		row->run_self = (struct weight){ 0 };
		row->last_stack = NULL;
	}
}

static bool *sides_of(struct binary_sides **binaries, const struct row *row)
{
	const char *name = row->key.function->key.binary;

	return HASH_FINDNEW(*binaries, name, &name, sizeof(name))->is_on;
}

static struct new_row *new_row_like(struct new_row **rows, const struct row *row)
{
	const struct new_row_key key = { row->key.group, row->key.function->title };

	return HASH_FINDNEW(*rows, key, &key, sizeof(key));
}

/* Pairs the functions of a binary that only the base has with those of one that the base lacks. */
static void follow_renamed_binaries(struct profile *profile)
{
	struct binary_sides *binaries = NULL;
	struct new_row *new_rows = NULL;
	struct row *row, *newer;

	for (row = profile->rows; row; row = row->hh.next)
		for (int side = 0; side < NR_SIDES; side++)
			sides_of(&binaries, row)[side] |= row->total[side] != 0;
	for (row = profile->rows; row; row = row->hh.next) {
		struct new_row *known =
			sides_of(&binaries, row)[BASE] ? NULL : new_row_like(&new_rows, row);

		if (known && (!known->row || known->row->total[CURRENT] < row->total[CURRENT]))
			known->row = row;
	}
	for (row = profile->rows; row; row = row->hh.next) {
		if (sides_of(&binaries, row)[CURRENT] ||
		    !(newer = new_row_like(&new_rows, row)->row))
			continue;
		weight_add(&newer->self[BASE].weight, &row->self[BASE].weight);
		newer->self[BASE].run_squares += row->self[BASE].run_squares;
		newer->total[BASE] += row->total[BASE];
		row->total[BASE] = 0;
	}
	HASH_RELEASE(binaries, free);
	HASH_RELEASE(new_rows, free);
}

int compare_groups(const struct group *a, const struct group *b)
{
	for (size_t i = 0; a != b && i < MAX_LABELS; i++)
		if (a->key.values[i] != b->key.values[i])
			return strcmp(a->key.values[i], b->key.values[i]);
	return 0;
}

/* Returns the growth from the base's cost, which without a base is the whole cost. */
static long double growth(const struct profile *profile, const struct row *row, bool of_total)
{
	return of_total ? row_total(profile, row, CURRENT) - row_total(profile, row, BASE) :
			  row_self(profile, row, CURRENT) - row_self(profile, row, BASE);
}

static int compare_rows(const struct profile *profile, const struct row *a, const struct row *b)
{
	const struct function *one = a->key.function, *other = b->key.function;
	int order;

	if ((order = COMPARE(growth(profile, b, false), growth(profile, a, false))) ||
	    (order = COMPARE(growth(profile, b, true), growth(profile, a, true))) ||
	    (order = strcmp(one->title, other->title)) ||
	    (order = strcmp(one->key.binary, other->key.binary)))
		return order;
	return compare_groups(a->key.group, b->key.group);
}

static void keep_rows_to_show(struct profile *profile)
{
	struct row *row = profile->rows, *next;

	HASH_CLEAR(hh, profile->rows);
	for (; row; row = next) {
		next = row->hh.next;
		if (row->key.group->key.runs->key.event == profile->event &&
		    (row->total[CURRENT] || row->total[BASE]))
			HASH_ADD(hh, profile->rows, key, sizeof(row->key), row);
		else
			free(row);
	}
}

void rows_finish(struct profile *profile)
{
	/* When sides are compared, each capture has been added as a run of its own. */
	if (profile->options.compares) {
		follow_renamed_binaries(profile);
		keep_rows_to_show(profile);
	} else {
		rows_add_run(profile, profile->stacks, CURRENT);
	}
#define COMPARE_ROWS(a, b) compare_rows(profile, a, b)
	HASH_SORT(profile->rows, COMPARE_ROWS);
}

#include "renamed.h"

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

static void move_base(struct row *from, struct row *to)
{
	for (int scope = 0; scope < NR_SCOPES; scope++) {
		weight_add(&to->self[scope][BASE].weight, &from->self[scope][BASE].weight);
		to->self[scope][BASE].run_squares += from->self[scope][BASE].run_squares;
		from->self[scope][BASE] = (struct cost){ 0 };
	}
	to->as_symbol[BASE] += from->as_symbol[BASE];
	to->total[BASE] += from->total[BASE];
	from->total[BASE] = 0;
	from->renamed_to = to;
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
		move_base(row, newer);
	}
	HASH_RELEASE(binaries, free);
	HASH_RELEASE(new_rows, free);
}

static bool is_only_on(const struct row *row, enum side side)
{
	return row && row->total[side] && !row->total[side == BASE ? CURRENT : BASE];
}

/* Returns the row that differs from `row` only in its function's name, or NULL. */
static struct row *row_named(const struct profile *profile, const struct row *row, const char *name)
{
	struct function_key function = row->key.function->key;

	function.name = intern(profile->strings, name);
	return rows_find(profile, row->key.group, &function);
}

/*
 * Where GCC inlines a C++ function that is private to its file, it gives only the last part of the
 * name. So lib::sum becomes sum once a build inlines it.
 */
static void follow_private_function(const struct profile *profile, struct row *row)
{
	const char *name = row->key.function->key.name;

	while ((is_only_on(row, BASE) || is_only_on(row, CURRENT)) && (name = strstr(name, "::"))) {
		struct row *inlined = row_named(profile, row, name += strlen("::"));

		if (is_only_on(row, BASE) && is_only_on(inlined, CURRENT))
			move_base(row, inlined);
		else if (is_only_on(row, CURRENT) && is_only_on(inlined, BASE))
			move_base(inlined, row);
	}
}

void rows_follow_renamed(struct profile *profile)
{
	follow_renamed_binaries(profile);
	for (struct row *row = profile->rows; row; row = row->hh.next)
		follow_private_function(profile, row);
}

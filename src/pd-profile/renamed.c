#include "renamed.h"

#include "renumbered.h"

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

/* `from` must have costs on this side only. */
static void move_costs(struct row *from, struct row *to, enum side side)
{
	const double nr_runs = (double)MAX(from->key.group->key.runs->nr_runs[side], 1);

	for (int scope = 0; scope < NR_SCOPES; scope++) {
		struct cost *moved = &from->self[scope][side], *sum = &to->self[scope][side];

		/* The two costs of each run are no longer known, so they count as independent. */
		sum->run_squares += moved->run_squares + 2 * (double)moved->weight.sum *
								 (double)sum->weight.sum / nr_runs;
		weight_add(&sum->weight, &moved->weight);
		*moved = (struct cost){ 0 };
	}
	to->as_symbol[side] += from->as_symbol[side];
	to->total[side] += from->total[side];
	from->total[side] = 0;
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
		if (!row->total[BASE] || sides_of(&binaries, row)[CURRENT] ||
		    !(newer = new_row_like(&new_rows, row)->row))
			continue;
		move_costs(row, newer, BASE);
	}
	HASH_RELEASE(binaries, free);
	HASH_RELEASE(new_rows, free);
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
	const enum side side = row->total[BASE] ? BASE : CURRENT, other = other_side(side);
	const char *name = row->key.function->key.name;

	while (row->total[side] && !row->total[other] && (name = strstr(name, "::"))) {
		struct row *inlined = row_named(profile, row, name += strlen("::"));

		/* Other functions may share the short name, so its cost must show the move. */
		if (inlined && row_self(profile, inlined, WITH_INLINED, other) -
					       row_self(profile, inlined, WITH_INLINED, side) >
				       row_self(profile, row, WITH_INLINED, side) / 2)
			move_costs(row, inlined, side);
	}
}

void rows_follow_renamed(struct profile *profile)
{
	follow_renamed_binaries(profile);
	rows_follow_renumbered(profile);
	for (struct row *row = profile->rows; row; row = row->hh.next)
		follow_private_function(profile, row);
}

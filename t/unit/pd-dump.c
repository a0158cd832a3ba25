#include "pd-dump/stack_counts.h"
#include "unit.h"

static bool has_tag_0(void *context, u32 tag)
{
	return !tag;
}

/* `caller` may be NULL. */
static void add(struct stack_counts *counts, u32 tag, u64 weight, const char *leaf,
		const char *caller)
{
	const u32 parts[] = { caller_part(&counts->parts, leaf),
			      caller ? caller_part(&counts->parts, caller) : 0 };

	stack_counts_add(counts, tag, parts, caller ? 2 : 1, weight);
}

/* A name can look like another name and its weight, and two names can have one text. */
static void folded_lines_sort_by_their_bytes(void **state)
{
	static const char f[] = "f", f_2x[] = "f 2x", f1[] = "f1", same_as_f[] = "f", g[] = "g";
	static const char expected[] = "f 12\nf 2x 1\nf 3\nf1 1\nf;f 1\nf;f1 1\nf;g 5\n";
	auto_free struct stack_counts *counts = xzalloc(sizeof(*counts));
	struct printer printer = { 0 };

	add(counts, 0, 2, g, f);
	add(counts, 0, 3, f, NULL);
	add(counts, 0, 1, f1, same_as_f);
	add(counts, 0, 1, f1, NULL);
	add(counts, 1, 7, g, f);
	add(counts, 0, 1, f_2x, NULL);
	add(counts, 0, 12, same_as_f, NULL);
	add(counts, 0, 1, f, f);
	add(counts, 0, 3, g, f);
	stack_counts_finish(counts, has_tag_0, NULL, &printer);
	buffer_put_zeros(&printer.text, 1);
	assert_string_equal(printer.text.data, expected);
	buffer_release(&printer.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(folded_lines_sort_by_their_bytes) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <locale.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/id_map.h"
#include "base/scale.h"
#include "base/text.h"
#include "unit.h"

static void cursor_reads_either_order_unaligned(void **state)
{
	static const u8 bytes[] = { 0xff, 1, 2, 3, 4 };
	struct cursor big = cursor_over(bytes + 1, 4, !HOST_IS_BIG_ENDIAN);
	struct cursor little = cursor_over(bytes + 1, 4, HOST_IS_BIG_ENDIAN);

	assert_int_equal(cursor_u32(&big), 0x01020304);
	assert_int_equal(cursor_u32(&little), 0x04030201);
	assert_false(big.overrun);
}

static void cursor_stays_failed(void **state)
{
	struct cursor c = cursor_over("abcdef", 6, false);

	assert_int_equal(cursor_u64(&c), 0);
	assert_int_equal(cursor_u16(&c), 0);
	assert_true(c.overrun);
}

static void cursor_refuses_counts_that_wrap(void **state)
{
	struct cursor c = cursor_over("12345678", 8, false);

	assert_int_equal(cursor_array(&c, BIT(61) + 1, 8).size, 0);
	assert_true(c.overrun);
}

static void cursor_needs_a_strings_nul(void **state)
{
	struct cursor c = cursor_over("ab\0cd", 5, false);

	assert_string_equal(cursor_string(&c), "ab");
	assert_string_equal(cursor_string(&c), "");
	assert_true(c.overrun);
}

static void text_is_padded_with_at_least_one_nul(void **state)
{
	auto_buffer struct buffer b = { 0 };

	buffer_put_text(&b, "1234567", 7, 8);
	assert_int_equal(b.size, 8);
	buffer_put_text(&b, "12345678", 8, 8);
	assert_int_equal(b.size, 24);
}

static void names_stay_text(void **state)
{
	auto_free char *escaped = NULL;

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	escaped = text_escape("a\033[1m\n\xc3\xa9\xc2\x9b\xff\xc3");
	assert_string_equal(escaped, "a\\x1b[1m\\x0a\xc3\xa9\\xc2\\x9b\\xff\\xc3");
}

static void scaling_is_exact_past_64_bits(void **state)
{
	assert_int_equal(multiply_divide(10, 3, 4), 7);
	assert_int_equal(multiply_divide(UINT64_MAX - 1, UINT64_MAX, UINT64_MAX), UINT64_MAX - 1);
	assert_int_equal(multiply_divide(UINT64_C(12345678901234567890),
					 UINT64_C(9876543210987654321),
					 UINT64_C(10000000000000000000)),
			 UINT64_C(12193263113702179522));
}

static void ids_keep_their_numbers_however_they_are_spaced(void **state)
{
	for (unsigned int shift = 0; shift < 54; shift++) {
		struct id_map map = { 0 };

		assert_int_equal(id_map_get(&map, 0), 0);
		for (u64 i = 0; i < 500; i++)
			assert_int_equal(id_map_set(&map, 2 * i << shift, i + 1), 0);
		for (u64 i = 0; i < 500; i++) {
			assert_int_equal(id_map_get(&map, (2 * i + 1) << shift), 0);
			assert_int_equal(id_map_set(&map, 2 * i << shift, 7), i + 1);
			assert_int_equal(id_map_get(&map, 2 * i << shift), 7);
		}
		id_map_release(&map);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_keep_their_numbers_however_they_are_spaced),
		cmocka_unit_test(scaling_is_exact_past_64_bits),
		cmocka_unit_test(cursor_reads_either_order_unaligned),
		cmocka_unit_test(cursor_stays_failed),
		cmocka_unit_test(cursor_refuses_counts_that_wrap),
		cmocka_unit_test(cursor_needs_a_strings_nul),
		cmocka_unit_test(text_is_padded_with_at_least_one_nul),
		cmocka_unit_test(names_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "digits.h"

// clang-format off
#define TEN_WITH(first) \
	first "0" first "1" first "2" first "3" first "4" first "5" first "6" first "7" first "8" first "9"
#define SIXTEEN_WITH(first) TEN_WITH(first) first "a" first "b" first "c" first "d" first "e" first "f"

const char decimal_pairs[] =
	TEN_WITH("0") TEN_WITH("1") TEN_WITH("2") TEN_WITH("3") TEN_WITH("4")
	TEN_WITH("5") TEN_WITH("6") TEN_WITH("7") TEN_WITH("8") TEN_WITH("9");

const char hex_pairs[] =
	SIXTEEN_WITH("0") SIXTEEN_WITH("1") SIXTEEN_WITH("2") SIXTEEN_WITH("3")
	SIXTEEN_WITH("4") SIXTEEN_WITH("5") SIXTEEN_WITH("6") SIXTEEN_WITH("7")
	SIXTEEN_WITH("8") SIXTEEN_WITH("9") SIXTEEN_WITH("a") SIXTEEN_WITH("b")
	SIXTEEN_WITH("c") SIXTEEN_WITH("d") SIXTEEN_WITH("e") SIXTEEN_WITH("f");
// clang-format on

static int count_decimal_digits(u64 value)
{
	int count = 1;

	for (; value >= 10000; value /= 10000)
		count += 4;
	return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

char *write_long_decimal(char *out, u64 value)
{
	char *end = out + count_decimal_digits(value), *at = end;

	for (; value >= 10; value /= 100)
		memcpy(at -= 2, &decimal_pairs[2 * (value % 100)], 2);
	if (at > out)
		*out = (char)('0' + value);
	return end;
}

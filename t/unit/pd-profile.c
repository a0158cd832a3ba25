/* pd-profile: the names that match across builds, and Student's distribution. */
#include "unit.h"

#include <math.h>

#include "pd-profile/read/stable_name.h"
#include "pd-profile/regression.h"

static void check_names(char *(*stable_name)(const char *), const char *const (*pairs)[2],
			size_t count)
{
	for (size_t i = 0; i < count; i++) {
		auto_free char *name = stable_name(pairs[i][0]);

		assert_string_equal(name, pairs[i][1] ? pairs[i][1] : pairs[i][0]);
	}
}

static void jit_names_lose_what_varies(void **state)
{
	static const char *const pairs[][2] = {
		{ "JS:*parse /srv/my app/app.js:12:3", "JS:parse app.js" },
		{ "LazyCompile:~get size file:///a/b.mjs:1", "JS:get size b.mjs" },
		{ "JS:^f /a/node_modules/x/node_modules/y/index.js:1:2", "JS:f y/index.js" },
		{ "JS:+ /a/app.js:5:9", "JS:(anonymous) app.js:5:9" },
		{ "JS:~emit node:internal/events:4:1", "JS:emit node:internal/events" },
		{ "JS:wasm-function[3]-3-turbofan", "JS:wasm-function[3]-3" },
		{ "JS:", NULL },
		{ "py::work:/builds/17/work.py", "py::work:work.py" },
		{ "int32 [w] W::F(int32[])[OptimizedTier1]", "int32 [w] W::F(int32[])" },
		{ "void W$$Lambda$14/0x0000000800c03000.run()", "void W$$Lambda.run()" },
		{ "julia_sum_1234", "julia_sum" },
		{ "one_1", NULL },
	};

	check_names(stable_jit_name, pairs, ARRAY_SIZE(pairs));
}

static void clones_count_as_their_function(void **state)
{
	static const char *const pairs[][2] = {
		{ "parse.constprop.0.isra.0", "parse" },
		{ "parse.cold", "parse" },
		{ "f(int) [clone .part.1]", "f(int)" },
		{ "a::b::h0123456789abcdef.llvm.42", "a::b" },
		{ "read@@GLIBC_2.2.5", "read" },
		{ "read@plt", NULL },
		{ "main.part.String", NULL },
		{ "", NULL },
	};

	check_names(stable_native_name, pairs, ARRAY_SIZE(pairs));
}

static void anonymous_functions_lose_their_numbers(void **state)
{
	static const char *const pairs[][2] = {
		{ "JS:(anonymous) app2.js:7:13", "JS:(anonymous) app2.js" },
		{ "long App2.lambda$main$12(java.util.List)",
		  "long App2.lambda$main$(java.util.List)" },
		{ "void App$3.run()", "void App$.run()" },
		{ "main.sha256.func2.1", "main.sha256.func" },
		{ "main.main.gowrap1", "main.main.gowrap" },
		{ "f(int)::{lambda(long)#2}::operator()", "f(int)::{lambda(long)#}::operator()" },
		{ "app::main::{closure#0}::{closure#11}", "app::main::{closure#}::{closure#}" },
		{ "main::$_4::operator()", "main::$_::operator()" },
		{ "App::<Main>b__7_0(int32)", "App::<Main>b__(int32)" },
	};

	check_names(name_without_numbers, pairs, ARRAY_SIZE(pairs));
	assert_null(name_without_numbers("sha256_block"));
	assert_null(name_without_numbers("main.function2"));
	assert_null(name_without_numbers("[libc.so.6]"));
}

static void tails_match_the_printed_tables(void **state)
{
	assert_true(fabs(student_tail(6.314, 1) - 0.05) < 1e-5);
	assert_true(fabs(student_tail(3.365, 5) - 0.01) < 1e-5);
	assert_true(fabs(student_tail(4.501, 8) - 0.001) < 1e-6);
	assert_true(fabs(student_tail(-1.972, 200) - 0.975) < 1e-4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jit_names_lose_what_varies),
		cmocka_unit_test(clones_count_as_their_function),
		cmocka_unit_test(anonymous_functions_lose_their_numbers),
		cmocka_unit_test(tails_match_the_printed_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

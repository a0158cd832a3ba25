#include <fcntl.h>

#include "base/diag.h"
#include "base/os/io.h"
#include "buildid/elf_file.h"
#include "symbols/dso.h"
#include "symbols/kallsyms.h"
#include "unit.h"

static char *own_path;

static const char *name_at(const struct symtab *symtab, u64 address)
{
	const struct symbol *symbol = symtab_find(symtab, address);

	return symbol ? symtab_name(symtab, symbol) : "nothing";
}

static void symbols_end_at_their_size_or_at_the_next(void **state)
{
	on_scope_exit(symtab_release) struct symtab symtab = { 0 };

	symtab_add(&symtab, BIT(40), BIT(40) + 1, "far", RANK_SIZED);
	symtab_add(&symtab, 300, 1000, "unsized", 0);
	symtab_add(&symtab, 400, 410, "next", RANK_SIZED);
	symtab_add(&symtab, 150, 1000, "label", 0);
	symtab_add(&symtab, 100, 200, "sized", RANK_SIZED);
	symtab_seal(&symtab);
	assert_string_equal(name_at(&symtab, 99), "nothing");
	assert_string_equal(name_at(&symtab, 149), "sized");
	assert_string_equal(name_at(&symtab, 199), "label");
	assert_string_equal(name_at(&symtab, 200), "nothing");
	assert_string_equal(name_at(&symtab, 399), "unsized");
	assert_string_equal(name_at(&symtab, 410), "nothing");
	assert_string_equal(name_at(&symtab, BIT(40)), "far");
}

static void aliases_are_chosen_as_perf_chooses(void **state)
{
	on_scope_exit(symtab_release) struct symtab symtab = { 0 };

	symtab_add(&symtab, 10, 20, "weak", 1);
	symtab_add(&symtab, 10, 20, "__strong", 2);
	symtab_add(&symtab, 20, 30, "__libc_read", 1);
	symtab_add(&symtab, 20, 30, "read64", 1);
	symtab_add(&symtab, 20, 30, "read", 1);
	symtab_seal(&symtab);
	assert_string_equal(name_at(&symtab, 10), "__strong");
	assert_string_equal(name_at(&symtab, 20), "read64");
}

/* The symbols are added in no order, and many stretches of their addresses have none. */
static void a_large_table_is_sorted_wherever_it_is_searched(void **state)
{
	on_scope_exit(symtab_release) struct symtab symtab = { 0 };
	const u64 count = 1000;

	for (u64 i = 0; i < count; i++) {
		const u64 n = i * 7919 % count + 1;

		symtab_add(&symtab, n * n * n, UINT64_MAX, "better", 2);
		symtab_add(&symtab, n * n * n, UINT64_MAX, "worse", 1);
	}
	symtab_seal(&symtab);
	for (u64 n = count; n; n--) {
		const u64 last = (n + 1) * (n + 1) * (n + 1) - 1;

		assert_string_equal(name_at(&symtab, last), "better");
		assert_int_equal(symtab_find(&symtab, last)->start, n * n * n);
	}
}

#define KERNEL_START UINT64_C(0xffffffff81000000)
#define NR_KERNEL_FUNCTIONS 20000
#define MODULE_LINE "ffffffffc0000000 t in_module\t[module]\n"
#define APPENDED_LINE "ffffffff81010004 t appended"

/* Function N is at 16 N, after an alias. They are listed `step` apart, and `tail` follows. */
static int large_kallsyms_file(u64 step, const char *tail)
{
	auto_buffer struct buffer text = { 0 };

	for (u64 i = 0; i < NR_KERNEL_FUNCTIONS; i++) {
		const u64 n = i * step % NR_KERNEL_FUNCTIONS, address = KERNEL_START + 16 * n;

		buffer_printf(&text, "%" PRIx64 " T alias\n%" PRIx64 " t function_%" PRIu64 "\r\n",
			      address, address, n);
		buffer_printf(&text, "%" PRIx64 " d data\n", address + 8);
	}
	buffer_printf(&text, "%s", tail);
	return open_in_memory(text.data, text.size, 0600);
}

static struct kallsyms *open_large(int fd)
{
	u64 ref_address;
	struct kallsyms *kallsyms = kallsyms_open(fd, "function_3", &ref_address);

	assert_int_equal(ref_address, KERNEL_START + 48);
	return kallsyms;
}

/* Checks a function's last byte, and returns the number of symbols in the table that had it. */
static size_t check_function(struct kallsyms *kallsyms, u64 n)
{
	const u64 address = KERNEL_START + 16 * n + 15;
	const struct symtab *symtab = kallsyms_around(kallsyms, address);
	auto_free char *name = xasprintf("function_%" PRIu64, n);

	assert_string_equal(name_at(symtab, address), name);
	return symtab->count;
}

static void a_large_kallsyms_is_read_by_pages(void **state)
{
	struct kallsyms *kallsyms = open_large(large_kallsyms_file(1, MODULE_LINE));

	for (u64 n = 1; n < NR_KERNEL_FUNCTIONS - 1; n++)
		assert_in_range(check_function(kallsyms, n), 1, 200);
	check_function(kallsyms, 0);
	check_function(kallsyms, NR_KERNEL_FUNCTIONS - 1);
	assert_string_equal(name_at(kallsyms_modules(kallsyms), UINT64_C(0xffffffffc0000010)),
			    "in_module");
	kallsyms_free(kallsyms);
}

static void a_line_appended_to_a_kallsyms_counts(void **state)
{
	static const char *const tails[] = { APPENDED_LINE, APPENDED_LINE "\n",
					     MODULE_LINE APPENDED_LINE "\n" };
	const u64 address = KERNEL_START + 0x10005;

	for (size_t i = 0; i < ARRAY_SIZE(tails); i++) {
		struct kallsyms *kallsyms = open_large(large_kallsyms_file(1, tails[i]));

		assert_string_equal(name_at(kallsyms_around(kallsyms, address), address),
				    "appended");
		kallsyms_free(kallsyms);
	}
}

static void an_open_kallsyms_no_longer_needs_its_file(void **state)
{
	const int fd = large_kallsyms_file(1, MODULE_LINE);
	auto_close int same_file = dup(fd);
	struct kallsyms *kallsyms = open_large(fd);

	assert_int_equal(fcntl(fd, F_GETFD), -1);
	assert_int_equal(ftruncate(same_file, 0), 0);
	assert_in_range(check_function(kallsyms, 12345), 1, 200);
	kallsyms_free(kallsyms);
}

static void a_kallsyms_out_of_order_is_read_whole(void **state)
{
	struct kallsyms *kallsyms = open_large(large_kallsyms_file(7919, MODULE_LINE));

	assert_int_equal(check_function(kallsyms, 12345), 2 * NR_KERNEL_FUNCTIONS);
	kallsyms_free(kallsyms);
}

/* Looks this program up as a capture would, whose binaries are gone afterwards. */
static struct dso *own_dso(struct dso_cache *cache, u8 change_to_id)
{
	on_scope_exit(binaries_release) struct binaries binaries = { 0 };
	auto_close int fd = open(own_path, O_RDONLY);
	struct binary_name name = { HOST_MACHINE, BINARY_PROGRAM, own_path, elf_examine(fd).id };

	assert_int_not_equal(name.id.size, 0);
	name.id.bytes[0] ^= change_to_id;
	return dso_cache_get(cache, &binaries, binaries_get(&binaries, &name));
}

static void a_dso_outlives_its_capture(void **state)
{
	on_scope_exit(finder_release) struct finder finder = { 0 };
	on_scope_exit(dso_cache_release) struct dso_cache cache;
	const struct dso *first;

	dso_cache_init(&cache, &finder, 0);
	first = own_dso(&cache, 0);
	assert_true(first && first->symtab.count);
	assert_ptr_equal(own_dso(&cache, 0), first);
	assert_null(own_dso(&cache, 1));
}

#define NR_THREADS 4
#define MAX_SYMBOLS_NAMED 200

struct naming {
	struct dso_cache *cache;
	const struct dso *dso;
	const char *names[MAX_SYMBOLS_NAMED];
	const struct source_frames *sources[MAX_SYMBOLS_NAMED];
};

static void *name_own_symbols(void *argument)
{
	struct naming *naming = argument;
	struct dso *dso = own_dso(naming->cache, 0);

	naming->dso = dso;
	for (size_t i = 0; dso && i < MIN(dso->symtab.count, MAX_SYMBOLS_NAMED); i++) {
		struct symbol *symbol = &dso->symtab.symbols[i];

		naming->names[i] = dso_cache_demangle(naming->cache, &dso->symtab, symbol);
		naming->sources[i] = dso_find_source(naming->cache, dso, symbol->start);
		dso_cache_warn_once(naming->cache, "a binary", "it is warned of by every thread");
	}
	return NULL;
}

static void threads_share_one_dso_and_its_names(void **state)
{
	on_scope_exit(finder_release) struct finder finder = { 0 };
	on_scope_exit(dso_cache_release) struct dso_cache cache;
	const u64 nr_warnings = diagnostics.nr_unresolved;
	struct naming namings[NR_THREADS] = { 0 };
	pthread_t threads[NR_THREADS];

	dso_cache_init(&cache, &finder, DSO_INLINED);
	for (int i = 0; i < NR_THREADS; i++) {
		namings[i].cache = &cache;
		assert_int_equal(pthread_create(&threads[i], NULL, name_own_symbols, &namings[i]),
				 0);
	}
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
	assert_non_null(namings[0].names[0]);
	for (int i = 1; i < NR_THREADS; i++)
		assert_memory_equal(&namings[i], &namings[0], sizeof(namings[0]));
	assert_int_equal(diagnostics.nr_unresolved, nr_warnings + 1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_end_at_their_size_or_at_the_next),
		cmocka_unit_test(aliases_are_chosen_as_perf_chooses),
		cmocka_unit_test(a_large_table_is_sorted_wherever_it_is_searched),
		cmocka_unit_test(a_large_kallsyms_is_read_by_pages),
		cmocka_unit_test(a_line_appended_to_a_kallsyms_counts),
		cmocka_unit_test(an_open_kallsyms_no_longer_needs_its_file),
		cmocka_unit_test(a_kallsyms_out_of_order_is_read_whole),
		cmocka_unit_test(a_dso_outlives_its_capture),
		cmocka_unit_test(threads_share_one_dso_and_its_names),
	};

	own_path = allocated(realpath(argv[0], NULL));
	return cmocka_run_group_tests(tests, NULL, NULL);
}

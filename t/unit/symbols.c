#include <fcntl.h>

#include "base/diag.h"
#include "base/os/io.h"
#include "buildid/elf_file.h"
#include "symbols/dso.h"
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
		cmocka_unit_test(a_dso_outlives_its_capture),
		cmocka_unit_test(threads_share_one_dso_and_its_names),
	};

	own_path = allocated(realpath(argv[0], NULL));
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "pd-buildid/hits/sampled_pages.h"
#include "stream/order.h"
#include "unit.h"

#define PID 7
#define NR_MAPPINGS 4
#define MAPPING_PAGES 16

/* Mapping number i starts at page (i + 1) * MAPPING_PAGES. */
struct fixture {
	struct sampled_pages set;
	struct page_logs logs;
	struct maps *maps;
	u64 nr_new_pages, last_first_use, nr_freed_samples;
};

static u64 page_in(unsigned int mapping)
{
	return (mapping + 1ULL) * MAPPING_PAGES;
}

static void map(struct fixture *f, unsigned int number, u64 since)
{
	maps_insert(&f->maps, &(struct mapping){ .start = page_in(number) << PAGE_BITS,
						 .end = page_in(number + 1) << PAGE_BITS,
						 .pgoff = number,
						 .since = since });
}

static void count_new_page(void *context, pid_t pid, const struct page_use *use)
{
	struct fixture *f = context;

	f->nr_new_pages++;
	f->last_first_use = use->first;
}

static void count_freed_samples(void *context, const struct process_pages *process)
{
	((struct fixture *)context)->nr_freed_samples += process_pages_count_samples(process).all;
}

static int set_up(void **state)
{
	struct fixture *f = *state = xzalloc(sizeof(*f));

	f->set = (struct sampled_pages){ .logs = &f->logs,
					 .on_new_page = count_new_page,
					 .before_free = count_freed_samples,
					 .context = f };
	for (unsigned int i = 0; i < NR_MAPPINGS; i++)
		map(f, i, 0);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	sampled_pages_release(&f->set);
	maps_release(&f->maps);
	free(f);
	return 0;
}

/* Notes a sample in the way that hits.c does. */
static void sample(struct fixture *f, pid_t pid, u64 page, u64 time)
{
	struct process_pages *process = sampled_pages_findnew(&f->set, pid);

	process_pages_advance(process, time);
	process_pages_note(process, page, time, true);
}

static enum page_marks set_bit_of_mapping(void *context, const struct mapping *mapping,
					  bool has_samples)
{
	*(u64 *)context |= BIT(mapping->pgoff);
	return HAD_MAPPING;
}

/* Returns one bit for each mapping below `end` that PID had hit by `until`. */
static u64 hits_below(struct fixture *f, u64 end, u64 until)
{
	u64 bits = 0;

	process_pages_visit(sampled_pages_find(&f->set, PID),
			    (struct hit_search){ f->maps, 0, end, until, 0, UINT64_MAX,
						 set_bit_of_mapping, &bits });
	return bits;
}

static u64 hits_by(struct fixture *f, u64 until)
{
	return hits_below(f, UINT64_MAX, until);
}

static void only_the_sampled_mappings_are_hit(void **state)
{
	struct fixture *f = *state;

	sample(f, PID, page_in(0), 10);
	sample(f, PID, page_in(3) - 1, 10);
	sample(f, PID + 1, page_in(1), 10);
	assert_int_equal(hits_by(f, END_OF_TIME), BIT(0) | BIT(2));
	assert_int_equal(hits_below(f, page_in(2) << PAGE_BITS, END_OF_TIME), BIT(0));
}

static void a_late_sample_moves_the_first_use_back(void **state)
{
	struct fixture *f = *state;

	sample(f, PID, page_in(0), 20);
	sample(f, PID, page_in(1), 20);
	sample(f, PID, page_in(1), 10);
	assert_int_equal(hits_by(f, 9), 0);
	assert_int_equal(hits_by(f, 10), BIT(1));
	page_logs_merge(&f->logs, END_OF_TIME);
	assert_int_equal(f->nr_new_pages, 2);
	assert_int_equal(hits_by(f, 9), 0);
	assert_int_equal(hits_by(f, 10), BIT(1));
}

static void a_new_mapping_needs_a_new_sample(void **state)
{
	struct fixture *f = *state;

	sample(f, PID, page_in(0), 10);
	map(f, 0, 20);
	assert_int_equal(hits_by(f, END_OF_TIME), 0);
	sample(f, PID, page_in(0), 30);
	assert_int_equal(hits_by(f, END_OF_TIME), BIT(0));
}

static void pages_survive_growth_until_every_mapping_counts(void **state)
{
	struct fixture *f = *state;
	u64 page = page_in(NR_MAPPINGS);

	sample(f, PID, page_in(1), 10);
	while (page < 10000)
		sample(f, PID, page++, 10);
	assert_int_equal(hits_by(f, END_OF_TIME), BIT(1));
	while (page < 1000000)
		sample(f, PID, page++, 10);
	assert_int_equal(hits_by(f, END_OF_TIME), BIT(NR_MAPPINGS) - 1);
	assert_true(f->set.nr_slots * sizeof(struct page_use) <= 8 * MIB);
}

static void a_reused_pid_is_not_forgotten(void **state)
{
	struct fixture *f = *state;

	sample(f, PID, page_in(0), 20);
	sampled_pages_forget(&f->set, PID, 19);
	assert_non_null(sampled_pages_find(&f->set, PID));
	sampled_pages_forget(&f->set, PID, 20);
	assert_null(sampled_pages_find(&f->set, PID));
	assert_int_equal(f->set.nr_slots, 0);
	sample(f, PID, page_in(1), 30);
	assert_int_equal(hits_by(f, END_OF_TIME), BIT(1));
}

static void only_logs_that_began_by_then_are_merged(void **state)
{
	struct fixture *f = *state;

	sample(f, PID, page_in(0), 10);
	sample(f, PID + 1, page_in(0), 20);
	page_logs_merge(&f->logs, 19);
	assert_int_equal(f->nr_new_pages, 1);
	sampled_pages_forget(&f->set, PID + 1, 20);
	assert_int_equal(f->nr_new_pages, 1);
	assert_int_equal(f->logs.capacity, 0);
}

static void samples_and_marks_outlast_a_merge(void **state)
{
	const u64 many = 3 * MAX_LOGGED_SAMPLES + 1;
	struct fixture *f = *state;

	for (u64 i = 0; i < many; i++) {
		sample(f, PID, page_in(0), 10);
		sample(f, PID, page_in(0) + OPEN_CACHE_SIZE * (i % 2 + 1), 10);
		sample(f, PID, page_in(0) + 1, 10);
	}
	assert_int_equal(hits_by(f, END_OF_TIME), BIT(0));
	for (int merges = 0; merges < 2; merges++) {
		assert_int_equal(
			process_pages_count_samples(sampled_pages_find(&f->set, PID)).unmapped,
			many);
		assert_int_equal(process_pages_count_samples(sampled_pages_find(&f->set, PID)).all,
				 3 * many);
		page_logs_merge(&f->logs, END_OF_TIME);
	}
	sampled_pages_forget(&f->set, PID, 10);
	assert_int_equal(f->nr_freed_samples, 3 * many);
}

static void a_tag_that_comes_round_again_opens_nothing(void **state)
{
	struct fixture *f = *state;

	sample(f, PID + 1, page_in(0), 10);
	for (pid_t other = PID + 2; other < 3 << PAGE_BITS; other++) {
		sample(f, other, page_in(1), 10);
		assert_false(process_pages_is_open(sampled_pages_find(&f->set, other), page_in(0)));
		assert_int_equal(
			process_pages_count_samples(sampled_pages_find(&f->set, other)).all, 1);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void a_new_page_is_reported_with_its_first_use(void **state)
{
	struct fixture *f = *state;

	sample(f, PID, page_in(0), 10);
	process_pages_close(sampled_pages_findnew(&f->set, PID));
	sample(f, PID, page_in(0), 20);
	page_logs_merge(&f->logs, 10);
	assert_int_equal(f->nr_new_pages, 1);
	assert_int_equal(f->last_first_use, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_the_sampled_mappings_are_hit),
		TEST(a_late_sample_moves_the_first_use_back),
		TEST(a_new_mapping_needs_a_new_sample),
		TEST(pages_survive_growth_until_every_mapping_counts),
		TEST(a_reused_pid_is_not_forgotten),
		TEST(a_tag_that_comes_round_again_opens_nothing),
		TEST(only_logs_that_began_by_then_are_merged),
		TEST(samples_and_marks_outlast_a_merge),
		TEST(a_new_page_is_reported_with_its_first_use),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

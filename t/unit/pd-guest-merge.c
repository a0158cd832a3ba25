/* Fitting a guest's clock offset to a schedule whose true offset is known. */
#include "base/alloc.h"
#include "pd-guest-merge/clock/fit.h"
#include "unit.h"

#define HOST_START ((u64)1000 * NSEC_PER_SEC)
#define NR_RUNS 400

/* One vCPU that runs NR_RUNS times, with one guest record in each run. */
struct recording {
	struct schedule schedule;
	struct vm vm;
	struct vcpu vcpu;
	struct probes probes;
};

/* With a seed of 0, every run and every pause has the same length. */
static u64 next_length(u64 *seed)
{
	return NSEC_PER_MSEC + next_random(seed) % (4 * NSEC_PER_MSEC);
}

static void record(struct recording *r, u64 seed, s64 offset, s32 probed_vcpu)
{
	u64 time = HOST_START;

	*r = (struct recording){ .vm = { .vcpus = &r->vcpu, .nr_vcpus = 1 }, .vcpu.tid = 1 };
	for (int i = 0; i < NR_RUNS; i++) {
		const u64 run = next_length(&seed), inside = next_random(&seed) % run;
		const struct pause pause = { time + run, next_length(&seed) };

		probes_offer(&r->probes, (struct probe){ time + inside - offset, probed_vcpu });
		ARRAY_APPEND(r->vcpu.pauses.list, r->vcpu.pauses.count, pause);
		time = pause.start + pause.length;
	}
	r->schedule = (struct schedule){ .first_time = HOST_START, .last_time = time };
}

static struct fit fit_and_release(struct recording *r)
{
	const struct fit fit = fit_offset(&r->probes, &r->schedule, &r->vm);

	free(r->vcpu.pauses.list);
	return fit;
}

static void finds_offsets_of_either_sign(void **state)
{
	const s64 offsets[] = { 0, 987654321012, -123456789012345 };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		struct recording r;
		struct fit fit;

		record(&r, 7 + i, offsets[i], 0);
		fit = fit_and_release(&r);
		assert_true(fit.is_clear);
		assert_int_equal(fit.nr_fitting, NR_RUNS);
		assert_int_equal(fit.nr_in_pauses, 0);
		assert_in_range(llabs(fit.offset - offsets[i]), 0, fit.margin);
		assert_in_range(fit.margin, 1, NSEC_PER_MSEC / 10);
	}
}

static void a_periodic_schedule_fits_but_is_not_clear(void **state)
{
	struct recording r;
	struct fit fit;

	record(&r, 0, NSEC_PER_SEC, 0);
	fit = fit_and_release(&r);
	assert_int_equal(fit.nr_fitting, NR_RUNS);
	assert_false(fit.is_clear);
}

static void another_guests_records_do_not_fit(void **state)
{
	struct recording r, other;

	record(&r, 7, 0, 0);
	record(&other, 8, 0, 0);
	r.probes = other.probes;
	assert_true(fit_and_release(&other).is_clear);
	assert_false(fit_and_release(&r).is_clear);
}

static void a_vcpu_without_a_thread_gives_no_evidence(void **state)
{
	struct recording r;
	struct fit fit;

	record(&r, 7, 0, 1);
	fit = fit_and_release(&r);
	assert_int_equal(fit.nr_fitting, 0);
	assert_false(fit.is_clear);
}

static void probes_come_from_the_whole_capture(void **state)
{
	const u64 count = 100000;
	struct probes probes = { 0 };
	size_t nr_late = 0;

	for (u64 time = 0; time < count; time++)
		probes_offer(&probes, (struct probe){ time });
	for (size_t i = 0; i < MAX_PROBES; i++)
		nr_late += probes.list[i].time >= count / 2;
	assert_in_range(nr_late, MAX_PROBES * 2 / 5, MAX_PROBES * 3 / 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_offsets_of_either_sign),
		cmocka_unit_test(a_periodic_schedule_fits_but_is_not_clear),
		cmocka_unit_test(another_guests_records_do_not_fit),
		cmocka_unit_test(a_vcpu_without_a_thread_gives_no_evidence),
		cmocka_unit_test(probes_come_from_the_whole_capture),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

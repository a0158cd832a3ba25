#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os/io.h"
#include "stream/order.h"
#include "stream/rounds.h"
#include "unit.h"

#define NR_ITEMS 20000

struct item {
	struct moment at;
	u8 filler[3000];
};

struct checker {
	struct moment last;
	u64 count;
};

/* Now and then an item is larger than all the memory that the order has. */
static size_t size_of_item(u64 serial)
{
	return sizeof(struct moment) + (serial % 1000 ? serial % 29 : 3000);
}

must_check static struct error *try_push(struct order *order, u64 time, u64 serial)
{
	struct item item = { { time, serial } };

	memset(item.filler, (u8)serial, sizeof(item.filler));
	return order_push(order, time, &item, size_of_item(serial));
}

static void push(struct order *order, u64 time, u64 serial)
{
	assert_ok(try_push(order, time, serial));
}

static void pop_until(struct order *order, u64 limit, struct checker *checker)
{
	for (;;) {
		struct order_item popped;
		const struct item *item;

		assert_ok(order_pop(order, limit, &popped));
		if (!popped.bytes.data)
			return;
		item = (const void *)popped.bytes.data;
		assert_int_equal(popped.time, item->at.time);
		assert_int_equal(popped.bytes.size, size_of_item(item->at.serial));
		for (size_t i = sizeof(item->at); i < popped.bytes.size; i++)
			assert_int_equal(popped.bytes.data[i], (u8)item->at.serial);
		assert_true(item->at.time <= limit);
		assert_true(moment_before(checker->last, item->at));
		checker->last = item->at;
		checker->count++;
	}
}

/* Times lie up to `spread` past the horizon, with many equal. */
static void check_stream(size_t memory, u64 round_length, u64 spread)
{
	struct checker checker = { 0 };
	struct rounds rounds = { 0 };
	struct order order;
	u64 seed = 7;

	order_init(&order, memory);
	for (u64 serial = 1; serial <= NR_ITEMS; serial++) {
		u64 time = rounds.horizon + next_random(&seed) % spread;

		push(&order, time, serial);
		rounds_note(&rounds, time);
		if (serial % round_length == 0) {
			rounds_finish(&rounds);
			pop_until(&order, rounds.horizon, &checker);
		}
	}
	pop_until(&order, END_OF_TIME, &checker);
	assert_int_equal(checker.count, NR_ITEMS);
	order_release(&order);
}

static void rounds_come_out_sorted_and_stable(void **state)
{
	check_stream(MIB, 100, 50);
}

static void rounds_larger_than_memory_do_too(void **state)
{
	check_stream(2 * KIB, 700, 300);
}

static void a_stream_without_rounds_does_too(void **state)
{
	check_stream(2 * KIB, UINT64_MAX, 5000);
}

/* If `one_in` is set, that share of the items stays for long, in the way of the newer ones. */
static bool needs_compacting(u64 one_in)
{
	struct checker checker = { 0 };
	struct order order;
	bool has_compacted;
	u64 seed = 5;

	order_init(&order, 256 * KIB);
	for (u64 serial = 1; serial <= NR_ITEMS; serial++) {
		const u64 delay = one_in && next_random(&seed) % one_in == 0 ? 3000 : 50;

		push(&order, 1000 + serial + next_random(&seed) % delay, serial);
		if (serial % 100 == 0)
			pop_until(&order, 900 + serial, &checker);
	}
	pop_until(&order, END_OF_TIME, &checker);
	assert_int_equal(checker.count, NR_ITEMS);
	has_compacted = order.spare.data;
	order_release(&order);
	return has_compacted;
}

static void room_is_used_again_but_never_that_of_a_waiting_item(void **state)
{
	assert_false(needs_compacting(0));
	assert_true(needs_compacting(300));
}

static void a_ring_that_grows_moves_no_item(void **state)
{
	struct checker checker = { 0 };
	struct order order;
	u64 serial = 0;

	order_init(&order, 128 * KIB);
	/* Items stop leaving once the ring has started again, so the last ones are in its way. */
	for (size_t before = 0; order.arena.size >= before; push(&order, serial, serial)) {
		before = order.arena.size;
		pop_until(&order, serial - MIN(serial, 40), &checker);
		serial++;
	}
	for (const u64 last = serial + 1200; serial < last; push(&order, serial, serial))
		serial++;
	assert_null(order.spare.data);
	pop_until(&order, END_OF_TIME, &checker);
	assert_int_equal(checker.count, serial);
	order_release(&order);
}

static void a_nearly_sorted_stream_is_one_run(void **state)
{
	struct checker checker = { 0 };
	struct order order;
	u64 seed = 3;

	order_init(&order, 32 * KIB);
	for (u64 serial = 1; serial <= NR_ITEMS; serial++)
		push(&order, serial + next_random(&seed) % 20, serial);
	assert_int_equal(order.runs.count, 1);
	pop_until(&order, END_OF_TIME, &checker);
	assert_int_equal(checker.count, NR_ITEMS);
	order_release(&order);
}

static void the_spool_holds_only_what_waits(void **state)
{
	const u64 count = UINT64_C(20) * NR_ITEMS;
	struct checker checker = { 0 };
	struct order order;

	order_init(&order, 32 * KIB);
	for (u64 serial = 1; serial <= count; serial++) {
		push(&order, serial, serial);
		if (serial > NR_ITEMS && serial % 1000 == 0)
			pop_until(&order, serial - NR_ITEMS / 2, &checker);
	}
	/* About NR_ITEMS items wait at most, which is under 2 MiB of the 26 that were pushed. */
	assert_in_range(lseek(order.spool.fd, 0, SEEK_END), 1, 2 * MIB);
	pop_until(&order, END_OF_TIME, &checker);
	assert_int_equal(checker.count, count);
	order_release(&order);
}

/* Pushes NR_ITEMS items with random times, and returns how many the order accepted. */
static u64 push_despite_failures(struct order *order, u64 first_serial)
{
	u64 seed = first_serial, accepted = 0;

	for (u64 serial = first_serial; serial < first_serial + NR_ITEMS; serial++) {
		auto_error struct error *err = try_push(order, next_random(&seed) % 5000, serial);

		accepted += !err;
	}
	return accepted;
}

/* The spool fills at `spool_limit` bytes. If `recovers`, there is then room for more pushes. */
static void check_full_spool(rlim_t spool_limit, bool recovers)
{
	struct checker checker = { 0 };
	struct rlimit before;
	struct order order;
	u64 accepted;

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
	order_init(&order, 8 * KIB);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ spool_limit, before.rlim_max }),
			 0);
	accepted = push_despite_failures(&order, 1);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
	assert_in_range(accepted, 1, NR_ITEMS - 1);
	if (recovers) {
		assert_int_equal(push_despite_failures(&order, NR_ITEMS + 1), NR_ITEMS);
		accepted += NR_ITEMS;
	}
	pop_until(&order, END_OF_TIME, &checker);
	assert_int_equal(checker.count, accepted);
	order_release(&order);
}

static void a_full_spool_loses_no_accepted_item(void **state)
{
	check_full_spool(0, false);
	check_full_spool(50001, false);
}

static void pushes_succeed_again_once_the_spool_has_room(void **state)
{
	check_full_spool(50001, true);
}

static void an_unreadable_spool_loses_no_accepted_item(void **state)
{
	auto_close int write_only = -1;
	auto_error struct error *err = NULL;
	struct checker checker = { 0 };
	struct order_item popped;
	struct order order;
	char path[32];
	u64 accepted;
	int spool;

	order_init(&order, 8 * KIB);
	accepted = push_despite_failures(&order, 1);
	spool = order.spool.fd;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", spool);
	order.spool.fd = write_only = open(path, O_WRONLY | O_CLOEXEC);
	assert_true(write_only >= 0);
	accepted += push_despite_failures(&order, NR_ITEMS + 1);
	assert_in_range(accepted, NR_ITEMS, 2 * NR_ITEMS - 1);

	/* A pop must fail too, rather than skip the run that cannot be read. */
	err = order_pop(&order, END_OF_TIME, &popped);
	assert_non_null(err);
	order.spool.fd = spool;
	pop_until(&order, END_OF_TIME, &checker);
	assert_int_equal(checker.count, accepted);
	order_release(&order);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounds_come_out_sorted_and_stable),
		cmocka_unit_test(rounds_larger_than_memory_do_too),
		cmocka_unit_test(a_stream_without_rounds_does_too),
		cmocka_unit_test(room_is_used_again_but_never_that_of_a_waiting_item),
		cmocka_unit_test(a_ring_that_grows_moves_no_item),
		cmocka_unit_test(a_nearly_sorted_stream_is_one_run),
		cmocka_unit_test(the_spool_holds_only_what_waits),
		cmocka_unit_test(a_full_spool_loses_no_accepted_item),
		cmocka_unit_test(pushes_succeed_again_once_the_spool_has_room),
		cmocka_unit_test(an_unreadable_spool_loses_no_accepted_item),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "machine/machine.h"
#include "unit.h"

static void map(struct machine *machine, pid_t pid, u64 start, u64 end, const char *name)
{
	machine_apply(machine, &(struct change){
				       .kind = CHANGE_MAP,
				       .pid = pid,
				       .mapping = { start, end, .object = (void *)name },
			       });
}

static void task(struct machine *machine, enum change_kind kind, pid_t pid, pid_t tid, pid_t parent)
{
	machine_apply(
		machine,
		&(struct change){ .kind = kind, .pid = pid, .tid = tid, .parent_pid = parent });
}

static const char *name_at(const struct machine *machine, pid_t pid, u64 address)
{
	const struct process *process = machine_find(machine, pid);
	const struct mapping *mapping = process ? maps_find(process->maps, address) : NULL;

	return mapping ? mapping->object : "nothing";
}

static void ranges_are_half_open(void **state)
{
	struct machine machine = { 0 };

	map(&machine, 1, 100, 200, "a");
	map(&machine, 1, 150, 150, "empty");
	assert_string_equal(name_at(&machine, 1, 99), "nothing");
	assert_string_equal(name_at(&machine, 1, 100), "a");
	assert_string_equal(name_at(&machine, 1, 150), "a");
	assert_string_equal(name_at(&machine, 1, 199), "a");
	assert_string_equal(name_at(&machine, 1, 200), "nothing");
	machine_release(&machine);
}

static void check_ascending(void *context, const struct mapping *mapping)
{
	u64 *previous_end = context;

	assert_true(*previous_end <= mapping->start);
	*previous_end = mapping->end;
}

/* The model is an array that holds each address's file offset. */
static void assert_flat(const struct maps *maps, const u64 *flat, u64 start, u64 end)
{
	for (u64 at = start; at < end; at++) {
		const struct mapping *found = maps_find(maps, at);

		assert_int_equal(found ? found->pgoff + at - found->start : 0, flat[at]);
	}
}

static void splitting_agrees_with_a_flat_model(void **state)
{
	u64 flat[500] = { 0 }, seed = 1;
	struct maps *maps = NULL;

	for (u64 step = 1; step < 2000; step++) {
		u64 start = next_random(&seed) % 450, end = start + next_random(&seed) % 50;
		u64 previous_end = 0;

		maps_insert(&maps, &(struct mapping){ start, end, .pgoff = 1000 * step });
		for (u64 address = start; address < end; address++)
			flat[address] = 1000 * step + address - start;
		assert_flat(maps, flat, 0, ARRAY_SIZE(flat));
		maps_visit(maps, 0, UINT64_MAX, check_ascending, &previous_end);
	}
	maps_release(&maps);
}

/* Enough mappings for many blocks, with a copy taken now and then that must stay as it was. */
static void sharing_agrees_with_a_flat_model(void **state)
{
	static u64 flat[2][5000];
	struct maps *maps[2] = { NULL };
	u64 seed = 1;

	for (u64 step = 1; step < 20000; step++) {
		u64 length = next_random(&seed) % (step % 500 ? 4 : 1500), side = step % 2;
		u64 start = next_random(&seed) % (ARRAY_SIZE(*flat) - length);

		maps_insert(&maps[side],
			    &(struct mapping){ start, start + length, .pgoff = 10000 * step });
		for (u64 i = 0; i < length; i++)
			flat[side][start + i] = 10000 * step + i;
		/* At first the blocks are few, so each copy's slices are cut as well. */
		if (step % (step < 1000 ? 7 : 101))
			continue;
		assert_flat(maps[0], flat[0], 0, ARRAY_SIZE(*flat));
		assert_flat(maps[1], flat[1], 0, ARRAY_SIZE(*flat));
		maps_release(&maps[!side]);
		maps[!side] = maps_share(maps[side]);
		memcpy(flat[!side], flat[side], sizeof(*flat));
	}
	maps_release(&maps[0]);
	maps_release(&maps[1]);
}

/* As a JIT fills an area: mostly end to end, but with gaps, and sometimes from further back. */
static void rising_addresses_agree_with_a_flat_model(void **state)
{
	static u64 flat[5000];
	struct maps *maps = NULL;
	u64 seed = 1, next = 0;

	for (u64 step = 1; step < 5000; step++) {
		const u64 start = next, length = step == 1 ? 4000 : 1 + next_random(&seed) % 3;

		maps_insert(&maps,
			    &(struct mapping){ start, start + length, .pgoff = 10000 * step });
		for (u64 i = 0; i < length; i++)
			flat[start + i] = 10000 * step + i;
		next = start + length + (step % 7 == 0);
		if (step % 700 == 1 || next + 3 > ARRAY_SIZE(flat))
			next = next_random(&seed) % ARRAY_SIZE(flat) / 8 * 7;
		assert_flat(maps, flat, start, MIN(start + 10, ARRAY_SIZE(flat)));
		if (step % 100 == 0)
			assert_flat(maps, flat, 0, ARRAY_SIZE(flat));
	}
	maps_release(&maps);
}

/* As mmap() hands them out. The number of mappings below decides where a block is split. */
static void falling_addresses_agree_with_a_flat_model(void **state)
{
	u64 flat[500];

	for (u64 below = 0; below < 140; below++) {
		struct maps *maps = NULL;

		for (u64 i = 0; i < ARRAY_SIZE(flat); i++) {
			const u64 start = i < below ? i : ARRAY_SIZE(flat) - 1 - (i - below);

			flat[start] = 10000 * (i + 1);
			maps_insert(&maps,
				    &(struct mapping){ start, start + 1, .pgoff = flat[start] });
		}
		assert_flat(maps, flat, 0, ARRAY_SIZE(flat));
		maps_release(&maps);
	}
}

static void fork_copies_and_exec_clears(void **state)
{
	struct machine machine = { 0 };

	map(&machine, 1, 100, 200, "shared");
	task(&machine, CHANGE_FORK, 2, 2, 1);
	task(&machine, CHANGE_FORK, 3, 3, 1);
	map(&machine, 1, 100, 200, "parent's");
	map(&machine, 2, 300, 400, "child's");
	task(&machine, CHANGE_EXEC, 3, 3, 0);

	assert_string_equal(name_at(&machine, 1, 100), "parent's");
	assert_string_equal(name_at(&machine, 1, 300), "nothing");
	assert_string_equal(name_at(&machine, 2, 100), "shared");
	assert_string_equal(name_at(&machine, 3, 100), "nothing");

	task(&machine, CHANGE_FORK, 2, 2, -1);
	assert_string_equal(name_at(&machine, 2, 300), "nothing");
	machine_release(&machine);
}

static void a_process_ends_with_its_last_thread(void **state)
{
	struct machine machine = { 0 };

	task(&machine, CHANGE_THREAD, 1, 7, 1);
	map(&machine, 1, 100, 200, "a");
	task(&machine, CHANGE_EXIT, 1, 1, 0);
	assert_string_equal(name_at(&machine, 1, 100), "a");
	task(&machine, CHANGE_EXIT, 1, 7, 0);
	assert_null(machine_find(&machine, 1));
	machine_release(&machine);
}

static enum mapping_kind kind_of(const char *path)
{
	return mmap_kind(&(struct mmap){ .path = path });
}

static void anonymous_areas_are_no_files(void **state)
{
	static const char *const anonymous[] = {
		"//anon",
		"/dev/zero (deleted)",
		"/anon_hugepage (deleted)",
		"[heap]",
		"[stack]",
		"[stack:12]",
		"/SYSV00000000 (deleted)",
		"[anon:v8]",
		"/memfd:doublemapper (deleted)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(anonymous); i++)
		assert_int_equal(kind_of(anonymous[i]), MAPPING_ANONYMOUS);
	assert_int_equal(kind_of("[vdso]"), MAPPING_SPECIAL);
	assert_int_equal(kind_of("//toolong"), MAPPING_SPECIAL);
	assert_int_equal(kind_of("/app/jit-12.dump"), MAPPING_JIT_MARKER);
	assert_int_equal(kind_of("/app/jit-12.dump.so"), MAPPING_FILE);
	assert_int_equal(kind_of("/app/jit-.dump"), MAPPING_FILE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_are_half_open),
		cmocka_unit_test(splitting_agrees_with_a_flat_model),
		cmocka_unit_test(sharing_agrees_with_a_flat_model),
		cmocka_unit_test(rising_addresses_agree_with_a_flat_model),
		cmocka_unit_test(falling_addresses_agree_with_a_flat_model),
		cmocka_unit_test(fork_copies_and_exec_clears),
		cmocka_unit_test(a_process_ends_with_its_last_thread),
		cmocka_unit_test(anonymous_areas_are_no_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

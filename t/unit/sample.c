#include "format/sample.h"
#include "format/header/header.h"
#include "format/sample_run.h"
#include "unit.h"

#define ALL_SAMPLE_BITS (BIT(25) - 1)
#define SIMD_ABI 6

struct built {
	struct header header;
	struct buffer bytes;
	u64 type;
	size_t starts[NR_SAMPLE_FIELDS], sizes[NR_SAMPLE_FIELDS];
};

static void begin(struct built *b, u64 type, bool swap, u64 read_format, u64 branch_type)
{
	bool big_endian = HOST_IS_BIG_ENDIAN != swap;
	u8 attr[128] = { 0 };

	*b = (struct built){ .header.swap = swap, .bytes.swap = swap, .type = type };
	store_u32(attr + 4, sizeof(attr), swap);
	store_u64(attr + 24, type, swap);
	store_u64(attr + 32, read_format, swap);
	attr[42] = big_endian ? 0x20 : 0x04; /* sample_id_all */
	store_u64(attr + 72, branch_type, swap);
	store_u64(attr + 80, 0x15, swap); /* three user registers */
	store_u64(attr + 96, 0x30, swap); /* two at the interrupt */
	assert_ok(header_add_event(&b->header, (struct span){ attr, sizeof(attr) },
				   (struct span){ attr, 0 }));
}

static void word(struct built *b, u64 bit, u64 value)
{
	if (b->type & bit)
		buffer_put_u64(&b->bytes, value);
}

static void pair(struct built *b, u64 bit, u32 first, u32 second)
{
	if (b->type & bit) {
		buffer_put_u32(&b->bytes, first);
		buffer_put_u32(&b->bytes, second);
	}
}

static void values(struct built *b, u64 bit, enum sample_field field, size_t size)
{
	if (b->type & bit) {
		b->starts[field] = b->bytes.size;
		b->sizes[field] = size;
		memset(buffer_extend(&b->bytes, size), 'a' + (int)field, size);
	}
}

/* In the order of the comment on PERF_RECORD_SAMPLE in perf_event.h. */
static void build_sample(struct built *b)
{
	record_begin(&b->bytes, RECORD_SAMPLE, 0);
	word(b, SAMPLE_IDENTIFIER, 6);
	word(b, SAMPLE_IP, 1);
	pair(b, SAMPLE_TID, 2, 3);
	word(b, SAMPLE_TIME, 4);
	word(b, SAMPLE_ADDR, 5);
	word(b, SAMPLE_ID, 6);
	word(b, SAMPLE_STREAM_ID, 7);
	pair(b, SAMPLE_CPU, 8, 0);
	word(b, SAMPLE_PERIOD, 9);

	word(b, SAMPLE_READ, 2); /* one time, and two counters with an id each */
	values(b, SAMPLE_READ, FIELD_READ, 40);
	word(b, SAMPLE_CALLCHAIN, 3);
	values(b, SAMPLE_CALLCHAIN, FIELD_CALLCHAIN, 24);
	if (b->type & SAMPLE_RAW)
		buffer_put_u32(&b->bytes, 12);
	values(b, SAMPLE_RAW, FIELD_RAW, 12);
	word(b, SAMPLE_BRANCH_STACK, 1);
	word(b, SAMPLE_BRANCH_STACK, 77); /* the hardware's index */
	values(b, SAMPLE_BRANCH_STACK, FIELD_BRANCH_STACK, 24);
	word(b, SAMPLE_BRANCH_STACK, 78); /* the counters */
	word(b, SAMPLE_REGS_USER, SIMD_ABI);
	values(b, SAMPLE_REGS_USER, FIELD_REGS_USER, 24);
	for (int i = 0; i < 4 + 2; i++) /* one vector and one predicate, of one word each */
		word(b, SAMPLE_REGS_USER, 1);
	word(b, SAMPLE_STACK_USER, 24);
	values(b, SAMPLE_STACK_USER, FIELD_STACK_USER, 16);
	word(b, SAMPLE_STACK_USER, 0);
	word(b, SAMPLE_STACK_USER, 16);
	values(b, SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, FIELD_WEIGHT, 8);
	values(b, SAMPLE_DATA_SRC, FIELD_DATA_SRC, 8);
	values(b, SAMPLE_TRANSACTION, FIELD_TRANSACTION, 8);
	word(b, SAMPLE_REGS_INTR, 2);
	values(b, SAMPLE_REGS_INTR, FIELD_REGS_INTR, 16);
	values(b, SAMPLE_PHYS_ADDR, FIELD_PHYS_ADDR, 8);
	values(b, SAMPLE_CGROUP, FIELD_CGROUP, 8);
	values(b, SAMPLE_DATA_PAGE_SIZE, FIELD_DATA_PAGE_SIZE, 8);
	values(b, SAMPLE_CODE_PAGE_SIZE, FIELD_CODE_PAGE_SIZE, 8);
	word(b, SAMPLE_AUX, 8);
	values(b, SAMPLE_AUX, FIELD_AUX, 8);
}

static struct record finish(struct built *b)
{
	struct record rec;

	record_end(&b->bytes, 0);
	rec = record_at(b->bytes.data, b->bytes.swap);
	header_attribute(&b->header, &rec);
	return rec;
}

static void release(struct built *b)
{
	header_release(&b->header);
	buffer_release(&b->bytes);
}

static void check_id(const struct built *b, const struct record *rec)
{
	struct sample_id id = rec->event ? sample_id_decode(rec) : (struct sample_id){ 0 };
	u64 type = b->type;

	assert_non_null(rec->event);
	if (rec->type != RECORD_SAMPLE)
		type &= ~(u64)(SAMPLE_IP | SAMPLE_ADDR | SAMPLE_PERIOD);
	assert_int_equal(id.ip, type & SAMPLE_IP ? 1 : 0);
	assert_int_equal(id.pid, type & SAMPLE_TID ? 2 : -1);
	assert_int_equal(id.tid, type & SAMPLE_TID ? 3 : -1);
	assert_int_equal(id.time, type & SAMPLE_TIME ? 4 : 0);
	assert_int_equal(rec->time, id.time);
	assert_int_equal(id.addr, type & SAMPLE_ADDR ? 5 : 0);
	assert_int_equal(id.id, type & (SAMPLE_ID | SAMPLE_IDENTIFIER) ? 6 : 0);
	assert_int_equal(id.stream_id, type & SAMPLE_STREAM_ID ? 7 : 0);
	assert_int_equal(id.cpu, type & SAMPLE_CPU ? 8 : -1);
	assert_int_equal(id.period, type & SAMPLE_PERIOD ? 9 : 0);
}

static void begin_any(struct built *b, u64 type, bool swap)
{
	begin(b, type & ALL_SAMPLE_BITS, swap, READ_GROUP | READ_ID | READ_TIME_ENABLED,
	      BRANCH_HW_INDEX | BRANCH_COUNTERS);
}

static void samples_of_any_type_decode(void **state)
{
	for (u64 i = 0, seed = 5; i < 20000; i++) {
		struct span fields[NR_SAMPLE_FIELDS];
		struct record rec;
		struct built b;

		begin_any(&b, next_random(&seed), i & 1);
		build_sample(&b);
		rec = finish(&b);
		check_id(&b, &rec);
		assert_ok(sample_fields(&rec, FIELD_AUX, fields));
		for (int field = 0; field < NR_SAMPLE_FIELDS; field++) {
			assert_int_equal(fields[field].size, b.sizes[field]);
			if (b.sizes[field])
				assert_ptr_equal(fields[field].data, rec.data + b.starts[field]);
		}
		release(&b);
	}
}

static void assert_puts_as(const struct sample *sample, const struct record *expected)
{
	auto_buffer struct buffer out = { .swap = expected->swap };

	assert_true(sample_put(sample, expected->event, &out));
	assert_int_equal(out.size, expected->size);
	assert_memory_equal(out.data, expected->data, out.size);
}

static void samples_are_written_again_whole_or_with_fewer_fields(void **state)
{
	for (u64 i = 0, seed = 7; i < 5000; i++) {
		struct record rec, smaller;
		struct built whole, part;
		struct sample sample;

		begin_any(&whole, next_random(&seed), i & 1);
		begin_any(&part, whole.type & next_random(&seed), i & 1);
		build_sample(&whole);
		build_sample(&part);
		rec = finish(&whole);
		smaller = finish(&part);
		assert_ok(sample_parse(&rec, &sample));
		assert_puts_as(&sample, &rec);
		assert_puts_as(&sample, &smaller);
		release(&whole);
		release(&part);
	}
}

static void trailers_of_any_type_decode_and_encode(void **state)
{
	const struct sample_id id = {
		.pid = 2, .tid = 3, .time = 4, .id = 6, .stream_id = 7, .cpu = 8
	};

	for (u64 i = 0, seed = 9; i < 2000; i++) {
		auto_buffer struct buffer encoded = { .swap = i & 1 };
		struct record rec;
		struct built b;

		begin_any(&b, next_random(&seed), i & 1);
		record_begin(&b.bytes, RECORD_SWITCH, 0);
		pair(&b, SAMPLE_TID, 2, 3);
		word(&b, SAMPLE_TIME, 4);
		word(&b, SAMPLE_ID, 6);
		word(&b, SAMPLE_STREAM_ID, 7);
		pair(&b, SAMPLE_CPU, 8, 0);
		word(&b, SAMPLE_IDENTIFIER, 6);
		rec = finish(&b);
		check_id(&b, &rec);

		sample_id_put(rec.event, &id, &encoded);
		assert_int_equal(encoded.size, rec.size - RECORD_HEADER_SIZE);
		assert_memory_equal(encoded.data, rec.data + RECORD_HEADER_SIZE, encoded.size);
		release(&b);
	}
}

static void a_sample_cut_anywhere_is_noticed(void **state)
{
	struct span fields[NR_SAMPLE_FIELDS];
	struct built b;

	begin_any(&b, ALL_SAMPLE_BITS, false);
	build_sample(&b);
	while (--b.bytes.size >= RECORD_HEADER_SIZE) {
		struct record rec = finish(&b);
		auto_error struct error *err =
			rec.event ? sample_fields(&rec, FIELD_AUX, fields) : NULL;

		assert_true(!rec.event || err);
	}
	release(&b);
}

/* The words of a sample with an id, an ip, a pid, a time and a chain of two. */
enum {
	W_HEADER,
	W_ID,
	W_IP,
	W_TID,
	W_TIME,
	W_DEPTH,
	W_MARKER,
	W_LEAF,
	NR_WORDS
};

/* Returns the length of the run in three samples, after one word of the last has been replaced. */
static size_t run_length_with(size_t changed, u64 value, size_t cut)
{
	const size_t size = NR_WORDS * sizeof(u64);
	struct sample_run run = { 0 };
	struct record first;
	struct built b;

	begin(&b, SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CALLCHAIN,
	      false, 0, 0);
	for (u64 time = 5; time < 8; time++) {
		const u64 words[] = { 6, 0x1000, 7, time, 2, CONTEXT_USER, 0x1000 };
		const size_t start = record_begin(&b.bytes, RECORD_SAMPLE, CPUMODE_USER);

		buffer_put(&b.bytes, words, sizeof(words));
		record_end(&b.bytes, start);
	}
	store_u64(b.bytes.data + 2 * size + changed * sizeof(u64), value, false);
	header_view_in(&b.header, &first, b.bytes.data);
	assert_true(sample_run_find(&run, &first, b.bytes.size - cut, W_ID * sizeof(u64)));
	assert_int_equal(run.end - run.start, run.count * size);
	release(&b);
	return run.count;
}

static u64 header_word(u32 type, u16 misc, u16 size)
{
	u8 bytes[RECORD_HEADER_SIZE];

	store_u32(bytes, type, false);
	store_u16(bytes + 4, misc, false);
	store_u16(bytes + 6, size, false);
	return load_u64(bytes, false);
}

static void a_run_ends_before_the_first_sample_that_differs_or_is_damaged(void **state)
{
	const u64 enders[][2] = {
		{ W_HEADER, header_word(RECORD_COMM, CPUMODE_USER, 64) },
		{ W_HEADER, header_word(RECORD_SAMPLE, CPUMODE_GUEST_USER, 64) },
		{ W_HEADER, header_word(RECORD_SAMPLE, CPUMODE_USER, 40) },
		{ W_ID, 9 },
		{ W_TID, UINT64_MAX },
		{ W_TIME, 5 },
		{ W_TIME, OFF_CPU_TIMESTAMP },
		{ W_DEPTH, 3 },
		{ W_DEPTH, BIT(61) },
	};

	assert_int_equal(
		run_length_with(W_HEADER, header_word(RECORD_SAMPLE, CPUMODE_KERNEL, 64), 0), 3);
	assert_int_equal(run_length_with(W_TIME, 6, 0), 3);
	assert_int_equal(run_length_with(W_TIME, 6, 1), 2);
	for (size_t i = 0; i < ARRAY_SIZE(enders); i++)
		assert_int_equal(run_length_with(enders[i][0], enders[i][1], 0), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_of_any_type_decode),
		cmocka_unit_test(samples_are_written_again_whole_or_with_fewer_fields),
		cmocka_unit_test(trailers_of_any_type_decode_and_encode),
		cmocka_unit_test(a_sample_cut_anywhere_is_noticed),
		cmocka_unit_test(a_run_ends_before_the_first_sample_that_differs_or_is_damaged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

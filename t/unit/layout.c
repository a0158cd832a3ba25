/* The layout tables, tried on random bytes that are mostly small numbers, so that many parse. */
#include "format/layout/layouts.h"
#include "format/records/ksymbol.h"
#include "format/records/mmap.h"
#include "format/records/task.h"
#include "unit.h"

#define TRIES 3000
#define MARKER "marker!"

/* The fields that an editor has been shown. */
static const struct field *seen[1024];
static size_t nr_seen;

static bool was_seen(const struct field *field)
{
	for (size_t i = nr_seen; i--;)
		if (seen[i] == field)
			return true;
	return false;
}

static void put_random(struct buffer *out, u64 *seed, size_t size)
{
	static const u8 numbers[] = { 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 4, 8, 17, 40, 96, 160 };
	const size_t end = out->size + size;

	while (out->size < end) {
		const u64 dice = next_random(seed),
			  number = numbers[dice / 8 % ARRAY_SIZE(numbers)];

		if (dice % 8 < 3 && out->size % 8 == 0)
			buffer_put_u64(out, number);
		else if (dice % 8 < 6 && out->size % 4 == 0)
			buffer_put_u32(out, number);
		else
			buffer_put_u16(out, number);
	}
	out->size = end;
}

static void random_header(struct header *header, u64 *seed, bool swap)
{
	auto_buffer struct buffer attr = { .swap = swap };
	const u64 sparse = next_random(seed);

	*header = (struct header){ .swap = swap };
	buffer_put_zeros(&attr, 128);
	store_u32(attr.data + ATTR_SIZE, attr.size, swap);
	store_u64(attr.data + ATTR_SAMPLE_TYPE, sparse & next_random(seed), swap);
	store_u64(attr.data + ATTR_READ_FORMAT, next_random(seed), swap);
	store_u64(attr.data + ATTR_BRANCH_SAMPLE_TYPE, next_random(seed), swap);
	store_u64(attr.data + ATTR_REGS_USER, 5, swap);
	store_u64(attr.data + ATTR_REGS_INTR, 1, swap);
	attr_set_flag(&attr, ATTR_SAMPLE_ID_ALL, true);
	assert_ok(header_add_event(header, buffer_span(&attr), (struct span){ attr.data, 0 }));
	buffer_put_u32(header_feature(header, FEATURE_NRCPUS), 1);
}

static bool is_text(const struct field *field)
{
	return field->type >= TYPE_CHARS && field->type <= TYPE_SIZED_STRING;
}

/* Encodes every number and every run of bytes anew. */
static enum field_edit keep_values(void *context, const struct fields *fields,
				   struct field_value *value)
{
	if (!was_seen(value->field))
		seen[nr_seen++] = value->field;
	return is_text(value->field) ? EDIT_KEEP : EDIT_REPLACE;
}

static enum field_edit mark_strings(void *context, const struct fields *fields,
				    struct field_value *value)
{
	if (!is_text(value->field))
		return EDIT_KEEP;
	value->bytes = (struct span){ (const u8 *)MARKER, strlen(MARKER) };
	return EDIT_REPLACE;
}

/* The values that marking must not change. If `is_marked`, every string must be the marker. */
struct summary {
	struct buffer values;
	bool is_marked;
};

static enum field_edit summarize(void *context, const struct fields *fields,
				 struct field_value *value)
{
	const struct field *field = value->field;
	struct summary *summary = context;

	if (field->kind == KIND_UNKNOWN)
		return EDIT_KEEP;
	buffer_put(&summary->values, field->name, strlen(field->name));
	if (field->type == TYPE_NUMBER || field->type == TYPE_BYTES)
		buffer_put(&summary->values, value->bytes.data, value->bytes.size);
	if (is_text(field) && summary->is_marked) {
		assert_int_equal(value->bytes.size, MIN(strlen(MARKER), value->number));
		assert_memory_equal(value->bytes.data, MARKER, value->bytes.size);
		for (size_t i = value->bytes.size; i < value->number; i++)
			assert_int_equal(value->bytes.data[i], 0);
	}
	return EDIT_KEEP;
}

static void check_marked(const struct fields *before, const struct fields *after)
{
	struct summary old = { 0 }, new = { .is_marked = true };
	auto_buffer struct buffer copy = { .swap = before->rest.swap };

	assert_true(fields_put(before, &(struct field_editor){ summarize, &old }, &copy));
	assert_true(fields_put(after, &(struct field_editor){ summarize, &new }, &copy));
	assert_true(span_equal(buffer_span(&old.values), buffer_span(&new.values)));
	buffer_release(&old.values);
	buffer_release(&new.values);
}

static void assert_text(const struct fields *fields, const char *name, const char *text)
{
	assert_ptr_equal(fields_get(fields, name)->bytes.data, text);
}

#define assert_field(name, value) assert_int_equal(fields_number(fields, name), value)

static void check_mmap(const struct fields *fields)
{
	struct mmap mmap;

	assert_ok(mmap_decode(fields->rec, &mmap));
	assert_field("pid", (u32)mmap.pid);
	assert_field("tid", (u32)mmap.tid);
	assert_field("start", mmap.start);
	assert_field("len", mmap.size);
	assert_field("pgoff", mmap.pgoff);
	assert_field("major", mmap.inode.major);
	assert_field("inode", mmap.inode.number);
	assert_field("flags", mmap.flags);
	assert_memory_equal(fields_get(fields, "build_id")->bytes.data, mmap.build_id.bytes,
			    mmap.build_id.size);
	assert_text(fields, "filename", mmap.path);
}

static void check_sample(const struct fields *fields)
{
	struct sample sample;
	auto_error struct error *err = sample_parse(fields->rec, &sample);

	if (err) {
		assert_true(fields_number(fields, "stack_filled") >
			    fields_number(fields, "stack_size"));
		return;
	}
	assert_field("ip", sample.id.ip);
	assert_field("time", sample.id.time);
	assert_field("addr", sample.id.addr);
	assert_field("period", sample.id.period);
	assert_ptr_equal(fields_get(fields, "callchain")->bytes.data,
			 sample.fields[FIELD_CALLCHAIN].data);
	assert_ptr_equal(fields_get(fields, "phys_addr")->bytes.data,
			 sample.fields[FIELD_PHYS_ADDR].data);
	assert_ptr_equal(fields->rest.next, sample.tail.data);
}

static void check_id_index(const struct fields *record)
{
	const struct id_index index = id_index_decode(record->rec);
	struct fields entry, *fields = &entry;

	assert_int_equal(fields_number(record, "entries"), index.count);
	assert_int_equal(fields_get(record, "origins")->bytes.size, index.origins.size);
	for (fields_enter(&entry, record, "entries"); fields_next(&entry);) {
		assert_field("id", id_index_entry(&index, entry.index).id);
		assert_field("tid", id_index_entry(&index, entry.index).tid);
	}
}

/* The typed decoders must agree with the tables. */
static void check_decoders(const struct fields *fields)
{
	const struct record *rec = fields->rec;
	struct ksymbol ksymbol;
	struct build_id_entry build_id;
	struct task task;

	if (record_is_mmap(rec)) {
		check_mmap(fields);
	} else if (rec->type == RECORD_SAMPLE && rec->event) {
		check_sample(fields);
	} else if (record_is_task(rec)) {
		assert_ok(task_decode(rec, &task));
		assert_field("pid", (u32)task.pid);
		assert_field("tid", (u32)task.tid);
		assert_field("ppid", (u32)task.parent_pid);
		assert_field("ptid", (u32)task.parent_tid);
		assert_text(fields, "comm", task.comm);
		if (fields_get(fields, "task_time")->field)
			assert_field("task_time", task.time);
	} else if (rec->type == RECORD_SWITCH_CPU_WIDE) {
		assert_true(switch_decode(rec, &task.pid, &task.tid));
		assert_field("next_prev_pid", (u32)task.pid);
		assert_field("next_prev_tid", (u32)task.tid);
	} else if (rec->type == RECORD_ID_INDEX) {
		check_id_index(fields);
	} else if (rec->type == RECORD_BUILD_ID) {
		assert_true(build_id_entry_decode(rec, &build_id));
		assert_field("pid", (u32)build_id.machine);
		assert_memory_equal(fields_get(fields, "build_id")->bytes.data, build_id.id.bytes,
				    build_id.id.size);
		assert_text(fields, "filename", build_id.path);
	} else if (rec->type == RECORD_KSYMBOL) {
		assert_true(ksymbol_decode(rec, &ksymbol));
		assert_field("addr", ksymbol.start);
		assert_field("len", ksymbol.size);
		assert_field("ksym_type", ksymbol.type);
		assert_field("flags", ksymbol.flags);
		assert_text(fields, "name", ksymbol.name);
	}
}

static void try_record(const struct header *header, u32 type, u64 *seed)
{
	auto_buffer struct buffer in = { .swap = header->swap }, out = { .swap = header->swap };
	struct fields before, after;
	struct record rec, marked;

	record_begin(&in, type, next_random(seed));
	put_random(&in, seed, next_random(seed) % (type == RECORD_BPF_METADATA ? 128 : 40) * 8);
	record_end(&in, 0);
	put_random(&in, seed, type == RECORD_AUXTRACE ? 16 : 0);
	rec = header_view(header, buffer_span(&in));
	if (!record_parse(&before, header, &rec))
		return;
	check_decoders(&before);
	assert_true(record_rewrite(header, &rec, &(struct field_editor){ keep_values }, &out));
	assert_true(span_equal(buffer_span(&in), buffer_span(&out)));

	out.size = 0;
	assert_true(record_rewrite(header, &rec, &(struct field_editor){ mark_strings }, &out));
	marked = header_view(header, buffer_span(&out));
	assert_int_equal(marked.size % sizeof(u64), 0);
	assert_true(record_parse(&after, header, &marked));
	check_marked(&before, &after);
	if (rec.event)
		assert_int_equal(marked.time, rec.time);
}

static void try_feature(const struct header *header, u32 id, u64 *seed)
{
	auto_buffer struct buffer in = { .swap = header->swap }, out = { .swap = header->swap };
	struct fields before, after;

	if (id == FEATURE_BUILD_ID) {
		record_begin(&in, 0, 0);
		put_random(&in, seed, 44);
		record_end(&in, 0);
	} else {
		put_random(&in, seed, 4 + next_random(seed) % 64 * 4);
	}
	if (!fields_parse(&before, feature_layout(id), buffer_cursor(&in), header, NULL))
		return;
	assert_true(fields_put(&before, &(struct field_editor){ keep_values }, &out));
	assert_true(span_equal(buffer_span(&in), buffer_span(&out)));

	out.size = 0;
	assert_true(fields_put(&before, &(struct field_editor){ mark_strings }, &out));
	assert_true(fields_parse(&after, feature_layout(id), buffer_cursor(&out), header, NULL));
	check_marked(&before, &after);
}

/* Checks that every field is well described, and that the random inputs have reached it. */
/* NOLINTNEXTLINE(misc-no-recursion): the tables limit the depth. */
static void check_layout(const char *owner, const struct field *layout)
{
	assert_non_null(layout);
	for (const struct field *field = layout; field->type != TYPE_END; field++) {
		const struct field *count = layout;

		assert_true(field - layout < MAX_FIELDS);
		if (field->kind <= KIND_UNKNOWN || (field->kind == KIND_NESTED) != !!field->members)
			fail_msg("%s: %s has no proper kind", owner, field->name);
		while (field->counted_by && count < field &&
		       strcmp(count->name, field->counted_by) != 0)
			count++;
		if (field->counted_by && count->kind != KIND_COUNT)
			fail_msg("%s: %s has no count", owner, field->name);
		if (field->members)
			check_layout(owner, field->members);
		else if (field->kind != KIND_COUNT && !was_seen(field))
			fail_msg("%s: %s was never written", owner, field->name);
	}
}

static void every_field_has_a_kind_and_is_written_again(void **state)
{
	for (u64 i = 0, seed = 3; i < TRIES; i++) {
		struct header header;

		random_header(&header, &seed, i & 1);
		for (u32 type = 0; type < NR_RECORD_TYPES; type++)
			if (record_type_name(type))
				try_record(&header, type, &seed);
		for (u32 id = 1; id < NR_KNOWN_FEATURES; id++)
			try_feature(&header, id, &seed);
		header_release(&header);
	}
	check_layout("sample id", sample_id_layout);
	for (u32 type = 0; type < NR_RECORD_TYPES; type++)
		if (record_type_name(type))
			check_layout(record_type_name(type), record_layout(type));
	for (u32 id = 1; id < NR_KNOWN_FEATURES; id++)
		check_layout(feature_name(id), feature_layout(id));
}

static enum field_edit drop_first_entry(void *array, const struct fields *fields,
					struct field_value *value)
{
	const bool is_chosen =
		array ? !strcmp(value->field->name, array) : value->field->type == TYPE_ARRAY;

	return is_chosen && !fields->index ? EDIT_DROP : EDIT_KEEP;
}

static void dropping_entries_keeps_their_count_true(void **state)
{
	const struct id_index_entry entries[] = { { 1, .origin = { 7 } }, { 2, .origin = { 8 } } };
	const struct header header = { 0 };

	for (int swap = 0; swap < 2; swap++) {
		auto_buffer struct buffer in = { .swap = swap }, out = { .swap = swap },
					  second = { .swap = swap };
		struct record rec;

		id_index_put(entries, 2, &in);
		id_index_put(entries + 1, 1, &second);
		rec = record_at(in.data, swap);
		assert_false(record_rewrite(
			&header, &rec,
			&(struct field_editor){ drop_first_entry, (char[]){ "origins" } }, &out));
		assert_true(record_rewrite(&header, &rec,
					   &(struct field_editor){ drop_first_entry }, &out));
		assert_true(span_equal(buffer_span(&out), buffer_span(&second)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_has_a_kind_and_is_written_again),
		cmocka_unit_test(dropping_entries_keeps_their_count_true),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

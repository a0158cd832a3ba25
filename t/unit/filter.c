/* A filter with a header hook, between every combination of file and pipe mode. */
#include "cli/filter.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "format/header/event_desc.h"
#include "format/header/merge.h"
#include "format/header/pipe_header.h"
#include "format/sample.h"
#include "unit.h"

#define KEPT_FIELDS (SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_PERIOD)
#define ATTR_BYTES 128
#define NR_EVENTS 3
#define PERIOD 77

static const struct tool tool = { .name = "filter-test" };
static char directory[] = "/tmp/pd-filter-XXXXXX";

static void add_event(struct header *header, u64 id, const char *name)
{
	u8 attr[ATTR_BYTES] = { 0 };

	store_u32(attr + ATTR_SIZE, sizeof(attr), false);
	store_u64(attr + ATTR_SAMPLE_TYPE, KEPT_FIELDS | SAMPLE_ADDR, false);
	assert_ok(header_add_event(header, (struct span){ attr, sizeof(attr) },
				   (struct span){ (const u8 *)&id, sizeof(id) }));
	if (name)
		header_name_event(header, header->events[header->nr_events - 1], name, SIZE_MAX);
}

static void set_string(struct header *header, enum feature_id id, const char *text)
{
	struct buffer *feature = header_reset_feature(header, id);

	buffer_put_u32(feature, align_up(strlen(text) + 1, sizeof(u32)));
	buffer_put_text(feature, text, strlen(text), sizeof(u32));
}

static void add_build_id(struct header *header, const char *path)
{
	build_id_entry_put(&(struct build_id_entry){ .id.size = 20, .path = path },
			   header_feature(header, FEATURE_BUILD_ID));
}

static void put_sample(u64 id, struct buffer *out)
{
	size_t start = record_begin(out, RECORD_SAMPLE, 0);

	buffer_put_u64(out, id);
	buffer_put_u64(out, 0x1000 * id);
	buffer_put(out, "secret.", sizeof(u64));
	buffer_put_u64(out, PERIOD);
	record_end(out, start);
}

/* Writes a pipe that announces an event, a name and some features only after its first samples. */
static void write_pipe(const char *path)
{
	on_scope_exit(header_release) struct header early = { 0 }, late = { 0 };
	auto_buffer struct buffer out = { 0 };
	FILE *file = fopen(path, "we");

	add_event(&early, 1, "secret-a");
	add_event(&early, 2, NULL);
	event_desc_update(&early);
	set_string(&early, FEATURE_HOSTNAME, "secret-host");
	set_string(&early, FEATURE_OSRELEASE, "secret-release");
	buffer_put(header_feature(&early, FEATURE_TRACING_DATA), "formats", sizeof(u64));
	add_build_id(&early, "/early");
	add_event(&late, 3, "secret-c");
	set_string(&late, FEATURE_ARCH, "arch");
	add_build_id(&late, "/late");

	pipe_header_put_preamble(&out);
	pipe_header_put_records(&early, &out);
	put_sample(1, &out);
	put_sample(2, &out);
	header_name_event(&early, early.events[1], "secret-b", SIZE_MAX);
	pipe_header_put_name(early.events[1], false, &out);
	pipe_header_put_records(&late, &out);
	put_sample(3, &out);
	assert_non_null(file);
	assert_int_equal(fwrite(out.data, 1, out.size, file), out.size);
	assert_int_equal(fclose(file), 0);
}

/* Cuts the first 7 characters from names, so a name that is edited twice comes out wrong. */
must_check static struct error *edit_header(void *state, struct header *part)
{
	const char *host = header_string(part, FEATURE_HOSTNAME);
	auto_free char *new_host = host ? xstrdup(host + strlen("secret-")) : NULL;

	for (size_t i = 0; i < part->nr_events; i++) {
		struct event *event = part->events[i];
		auto_free char *name = event->name ? xstrdup(event->name) : NULL;

		store_u64(event->attr.data + ATTR_SAMPLE_TYPE, event->sample_type ^ SAMPLE_ADDR,
			  false);
		if (name) {
			assert_true(starts_with(name, "secret-"));
			header_name_event(part, event, name + strlen("secret-"), SIZE_MAX);
		}
	}
	if (new_host)
		set_string(part, FEATURE_HOSTNAME, new_host);
	header_drop_feature(part, FEATURE_OSRELEASE);
	return NULL;
}

must_check static struct error *begin(void *state, struct filter *filter)
{
	*(struct filter **)state = filter;
	return NULL;
}

must_check static struct error *rewrite_sample(void *state, const struct record *rec)
{
	struct filter *filter = *(struct filter **)state;
	auto_buffer struct buffer out = { 0 };
	struct sample sample;

	assert_int_equal(rec->type, RECORD_SAMPLE);
	assert_ok(sample_parse(rec, &sample));
	assert_true(sample_put(&sample, filter_output_event(filter, rec), &out));
	writer_put(&filter->job.writer, &out);
	return NULL;
}

static void run(const char *input, const char *output, enum output_format format,
		const struct filter_hooks *hooks)
{
	const struct options options = { &tool, input, output, .format = format };
	struct filter *filter;

	assert_ok(filter_run(&options, hooks, &filter));
}

static void check_header(struct header *header)
{
	on_scope_exit(path_ids_release) struct path_ids ids = { 0 };

	event_desc_read(header);
	assert_int_equal(header->nr_events, NR_EVENTS);
	for (size_t i = 0; i < NR_EVENTS; i++) {
		assert_int_equal(header->events[i]->sample_type, KEPT_FIELDS);
		assert_string_equal(header->events[i]->name, ((char[]){ (char)('a' + i), 0 }));
	}
	/* The first attr in EVENT_DESC follows two u32 counts. */
	assert_int_equal(load_u64(header->features[FEATURE_EVENT_DESC]->data + sizeof(u64) +
					  ATTR_SAMPLE_TYPE,
				  false),
			 KEPT_FIELDS);
	assert_string_equal(header_string(header, FEATURE_HOSTNAME), "host");
	assert_string_equal(header_string(header, FEATURE_ARCH), "arch");
	assert_null(header->features[FEATURE_OSRELEASE]);
	assert_string_equal((const char *)header->features[FEATURE_TRACING_DATA]->data, "formats");
	assert_true(path_ids_note_table(&ids, header->features[FEATURE_BUILD_ID]));
	assert_int_equal(HASH_COUNT(ids.by_path), 2);
}

static void check_output(const char *path, enum output_format format)
{
	FILE *file = fopen(path, "re");
	struct reader reader;
	struct record rec;
	char bytes[8192];
	size_t size, nr_checked = 0;

	assert_non_null(file);
	size = fread(bytes, 1, sizeof(bytes), file);
	fclose(file);
	assert_in_range(size, 1, sizeof(bytes) - 1);
	assert_null(memmem(bytes, size, "secret", strlen("secret")));

	assert_ok(reader_open(&reader, path));
	assert_ok(reader_read_header(&reader));
	assert_int_equal(reader.header.mode, format == FORMAT_FILE ? MODE_FILE : MODE_PIPE);
	while (!reader.at_end) {
		assert_ok(reader_fill(&reader));
		while (!reader.at_end && reader_next(&reader, &rec)) {
			if (rec.type != RECORD_SAMPLE || !rec.event)
				continue;
			assert_int_equal(sample_id_decode(&rec).ip, 0x1000 * ++nr_checked);
			assert_int_equal(sample_id_decode(&rec).period, PERIOD);
		}
	}
	assert_int_equal(nr_checked, NR_EVENTS);
	check_header(&reader.header);
	reader_close(&reader);
}

static void check_modes(const char *input, enum output_format format)
{
	run(input, "out", format,
	    &(struct filter_hooks){ begin, rewrite_sample, .header = edit_header });
	check_output("out", format);
}

static void pipe_to_pipe(void **state)
{
	check_modes("pipe", FORMAT_PIPE);
}

static void pipe_to_file(void **state)
{
	check_modes("pipe", FORMAT_FILE);
}

static void file_to_pipe(void **state)
{
	check_modes("file", FORMAT_PIPE);
}

static void file_to_file(void **state)
{
	check_modes("file", FORMAT_FILE);
}

static int write_inputs(void **state)
{
	assert_non_null(mkdtemp(directory));
	assert_int_equal(chdir(directory), 0);
	write_pipe("pipe");
	run("pipe", "file", FORMAT_FILE, &(struct filter_hooks){ 0 });
	return 0;
}

static int remove_files(void **state)
{
	return unlink("pipe") | unlink("file") | unlink("out") | rmdir(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pipe_to_pipe),
		cmocka_unit_test(pipe_to_file),
		cmocka_unit_test(file_to_pipe),
		cmocka_unit_test(file_to_file),
	};

	return cmocka_run_group_tests(tests, write_inputs, remove_files);
}

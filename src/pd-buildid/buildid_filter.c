#include "buildid_filter.h"

#include "base/diag.h"
#include "base/os/clock.h"
#include "binary_state.h"
#include "buildid/content_id.h"
#include "buildid/identify.h"
#include "cli/filter.h"
#include "format/records/task.h"
#include "id_table.h"
#include "pd-buildid/cache/cache_writer.h"
#include "pd-buildid/hits/hits.h"

/* Hits are looked for this often in a pipe, up to the newest time that the last look saw. */
#define LOOK_AHEAD_MS 500

/*
 * Binaries that are no longer mapped are forgotten when the tables have doubled, and have at least
 * this many entries. An open file counts as several.
 */
#define MIN_SWEEP_WEIGHT 8192
#define OPEN_FILE_WEIGHT 32

struct buildid_filter {
	struct buildid_options *options;
	bool writes_capture;
	struct filter *filter;
	struct identifier identifier;
	struct hits hits;
	struct cache_writer cache_writer;
	struct buffer record;
	u64 nr_stamped, nr_hit, nr_skipped;

	s64 looked_at;	    /* When hits were last looked for, on CLOCK_MONOTONIC. */
	u64 newest_at_look; /* The newest time in the input by then. */
	u64 next_sweep;
};

static bool will_cache(const struct buildid_filter *self, const struct binary *binary)
{
	return self->writes_capture && self->options->finder.cache.path && binary->name.id.size &&
	       !id_set_has(self->options->skipped, &binary->name.id);
}

static enum elf_form form_to_cache(const struct buildid_filter *self, const struct binary *binary)
{
	const struct header *header = self->hits.header;

	/* A JIT image is mostly symbols, and is laid out with care for its readers. */
	if (!self->options->symbols_only || path_is_jit_image(binary->name.path))
		return FORM_WHOLE;
	for (size_t i = 0; i < header->nr_events; i++)
		if (header->events[i]->sample_type & SAMPLE_STACK_USER)
			return FORM_SPARSE;
	/* The attrs of perf record --overwrite come last, and may yet have stack copies. */
	return header->nr_events ? FORM_PACKED : FORM_SPARSE;
}

static void add_to_cache(struct buildid_filter *self, struct binary *binary)
{
	if (will_cache(self, binary))
		cache_writer_add(&self->cache_writer, binary,
				 binary_take_files(&self->identifier.binaries, binary),
				 form_to_cache(self, binary));
}

static void on_found(void *context, struct binary *binary)
{
	struct buildid_filter *self = context;
	const struct binaries *all = &self->identifier.binaries;

	/* If descriptors run short, cache the binary before it is hit, so that it is not lost. */
	if (binary_is_hit(binary) || all->nr_open > all->max_open)
		add_to_cache(self, binary);
}

static void on_hit(void *context, const struct mapping *mapping)
{
	struct buildid_filter *self = context;
	struct binary *binary = mapping->object;

	/* A file that is not ELF might hold JIT code, so hits.c decides whether to report it. */
	if (!binary || binary_is_hit(binary) || binary->is_not_elf)
		return;
	binary = identify_again(&self->identifier, binary);
	if (binary_is_hit(binary))
		return;
	binary_state(binary)->is_hit = true;
	self->nr_hit++;
	self->nr_skipped += id_set_has(self->options->skipped, &binary->name.id);
	add_to_cache(self, binary);
}

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct buildid_filter *self = state;
	struct binaries *binaries = &self->identifier.binaries;
	struct error *err;

	use_huge_heap();
	identifier_init(&self->identifier, &self->options->finder, &self->options->known,
			&filter->reader);
	/*
	 * perf rejects a file that lacks its mapping's id. Only a cached copy can be given a
	 * made-up id, so a capture gets such ids only if there is a cache.
	 */
	self->identifier.checker.makes_ids =
		!self->writes_capture || self->options->finder.cache.path;
	binaries->on_found = on_found;
	binaries->context = self;
	if ((err = cache_writer_start(&self->cache_writer, &self->options->finder,
				      binaries->max_open / 2)))
		return error_first(err, cache_writer_finish(&self->cache_writer));

	self->filter = filter;
	self->record.swap = filter->reader.header.swap;
	hits_init(&self->hits, &filter->reader.header, self->options->all, on_hit, self);
	self->hits.looks_ahead = self->writes_capture && self->options->finder.cache.path &&
				 !S_ISREG(filter->reader.input.identity.st_mode);
	filter->idle_ms = self->hits.looks_ahead ? LOOK_AHEAD_MS : 0;
	self->looked_at = clock_now(CLOCK_MONOTONIC);
	/* A file's table and --list need every binary at the end. */
	self->next_sweep = self->writes_capture && filter->job.writer.mode == MODE_PIPE ?
				   MIN_SWEEP_WEIGHT :
				   UINT64_MAX;
	return NULL;
}

/* perf takes the id of a vdso, or of a plain MMAP, only from a BUILD_ID entry for its path. */
static void write_build_id_record(struct buildid_filter *self, const struct binary *binary)
{
	struct writer *writer = &self->filter->job.writer;
	struct record rec;

	/* perf stat maps the kernel too, but has no samples, so it gets no BUILD_ID record. */
	if (!writer->header->features[FEATURE_STAT])
		id_table_put_record(binary, &self->record);
	if (!self->record.size)
		return;
	rec = header_view(writer->header, buffer_span(&self->record));
	rec.in_header = true;
	writer_pass(writer, &rec);
	writer_settle(writer);
	self->record.size = 0;
}

static void write_mapping(struct buildid_filter *self, const struct record *rec, struct mmap *mmap,
			  struct identity identity)
{
	struct writer *writer = &self->filter->job.writer;
	const struct binary *binary = identity.binary;
	bool has_id = identity.is_new_id && binary && binary->name.id.size;

	/* perf's unwinder takes a file's mappings for one binary only if all state the same id. */
	if (has_id && rec->type == RECORD_MMAP2 && binary->name.kind != BINARY_VDSO) {
		mmap->build_id = binary->name.id;
		mmap_put_changed(rec, mmap, &self->record);
		filter_replace(self->filter, rec, &self->record);
		self->nr_stamped++;
		return;
	}
	/* Programs get no BUILD_ID record, as it would also apply to a later build at that path. */
	if (has_id && identity.is_first_mapping && binary->name.kind != BINARY_PROGRAM)
		write_build_id_record(self, binary);
	writer_pass(writer, rec);
}

static bool samples_data(const struct header *header)
{
	for (size_t i = 0; i < header->nr_events; i++)
		if ((header->events[i]->sample_type & (SAMPLE_ADDR | SAMPLE_STACK_USER)) ==
		    SAMPLE_ADDR)
			return true;
	return false;
}

must_check static struct error *on_change(struct buildid_filter *self, const struct record *rec)
{
	struct identity identity = { 0 };
	struct change change;
	struct error *err;
	struct mmap mmap;

	if ((err = change_decode_any(self->hits.header, rec, &change, &mmap)))
		return err;
	if (change.kind == CHANGE_MAP)
		identity = identify(&self->identifier, rec, &mmap, change.machine);
	change.mapping.object = identity.is_data ? NULL : identity.binary;
	if (identity.binary) {
		u64 *until = &binary_state(identity.binary)->queued_until;

		*until = MAX(*until, MAX(change.time, self->hits.rounds.horizon));
	}
	/* Data addresses are not tracked, and perf can name them only from the cached copy. */
	if (change.mapping.object && is_content_id(&identity.binary->name.id) &&
	    samples_data(self->hits.header))
		on_hit(self, &change.mapping);
	if (self->writes_capture)
		write_mapping(self, rec, &mmap, identity);
	return hits_note_change(&self->hits, &change);
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct buildid_filter *self = state;
	struct error *err;

	if (unlikely(rec->type != RECORD_SAMPLE) && (record_is_mmap(rec) || record_is_task(rec)))
		return on_change(self, rec);
	err = hits_note(&self->hits, rec);
	if (likely(!err && self->writes_capture))
		writer_pass(&self->filter->job.writer, rec);
	return err;
}

must_check static struct error *on_samples(void *state, const struct sample_run *run)
{
	struct buildid_filter *self = state;

	if (self->writes_capture)
		writer_pass_run(&self->filter->job.writer, run);
	return hits_note_run(&self->hits, run);
}

static void report_binary(const struct buildid_filter *self, const struct binary *binary)
{
	auto_free char *title = binary_title(binary);

	if (binary_is_hit(binary) && will_cache(self, binary))
		cache_writer_report(&self->cache_writer, binary);
	if (binary->name.id.size || !binary->was_mapped)
		return;
	if (binary_is_hit(binary))
		diag_missing_binary(title, NULL, binary->problem);
	else
		diag_verbose("%s, which no sample hit: %s", title, binary->problem);
}

static void finish_binary(const struct buildid_filter *self, struct binary *binary)
{
	report_binary(self, binary);
	free(binary_state(binary)->copy_problem);
	free(binary->priv);
}

static u64 table_weight(const struct identifier *identifier)
{
	return HASH_COUNT(identifier->binaries.table) + file_checker_count(&identifier->checker) +
	       OPEN_FILE_WEIGHT * identifier->binaries.nr_open;
}

/* Reports and frees the programs that nothing maps any more, so that a stream may be endless. */
static void sweep(struct buildid_filter *self)
{
	struct binaries *binaries = &self->identifier.binaries;
	const size_t nr_mappings = hits_mark_binaries(&self->hits);

	for (struct binary *binary = binaries->table; binary; binary = binary->hh.next) {
		const struct binary_state *state = binary_state(binary);

		binary->is_marked |= binary->name.kind != BINARY_PROGRAM || state->nr_jobs ||
				     state->queued_until >= self->hits.rounds.horizon;
		if (!binary->is_marked)
			finish_binary(self, binary);
	}
	file_checker_forget(&self->identifier.checker);
	binaries_sweep(binaries);
	self->next_sweep =
		2 * table_weight(&self->identifier) + nr_mappings / 16 + MIN_SWEEP_WEIGHT;
}

/* Does what an endless stream would otherwise put off for ever. */
must_check static struct error *keep_up(void *state)
{
	struct buildid_filter *self = state;
	const s64 now = clock_now(CLOCK_MONOTONIC);
	const u64 until = self->newest_at_look;

	if (table_weight(&self->identifier) >= self->next_sweep)
		sweep(self);
	if (!self->hits.looks_ahead || now - self->looked_at < LOOK_AHEAD_MS * NSEC_PER_MSEC)
		return NULL;
	self->looked_at = now;
	self->newest_at_look = self->hits.rounds.newest;
	return hits_look_ahead(&self->hits, MAX(until, self->hits.rounds.horizon));
}

must_check static struct error *end(void *state)
{
	struct buildid_filter *self = state;
	const struct binaries *binaries = &self->identifier.binaries;
	struct header *header = &self->filter->reader.header;
	struct job *job = &self->filter->job;
	struct error *err = hits_finish(&self->hits);

	err = error_first(err, cache_writer_finish(&self->cache_writer));
	if (self->writes_capture)
		id_table_extend(header, binaries);
	else if (self->options->list)
		id_table_list(header, binaries, &job->printer.text);
	else if (id_table_list_missing(&self->options->finder.cache, self->options->skipped,
				       binaries, &job->printer.text))
		diag_fail_check();
	for (struct binary *binary = binaries->table; binary; binary = binary->hh.next)
		finish_binary(self, binary);

	report_count(&job->report, "mappings_stamped", self->nr_stamped);
	report_count(&job->report, "binaries_hit", self->nr_hit);
	report_count(&job->report, "binaries_copied", self->cache_writer.nr_copied);
	if (self->options->skipped)
		report_count(&job->report, "binaries_skipped", self->nr_skipped);
	buffer_release(&self->record);
	return err;
}

struct error *buildid_filter_run(const struct options *options, struct buildid_options *own)
{
	static const struct filter_hooks hooks = { begin,   on_record, end,
						   keep_up, keep_up,   on_samples };
	struct buildid_filter self = { own, .writes_capture = !options->prints_text };
	struct error *err = filter_run(options, &hooks, &self);

	identifier_release(&self.identifier);
	return err;
}

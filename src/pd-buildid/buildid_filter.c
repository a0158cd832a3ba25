#include "buildid_filter.h"

#include "base/diag.h"
#include "format/records/task.h"
#include "id_table.h"

static bool fills_cache(const struct stamper *stamper)
{
	return stamper->purpose == PURPOSE_STAMP && stamper->finder.cache.path;
}

static void keep(struct stamper *stamper, struct binary *binary)
{
	if (fills_cache(stamper) && binary->name.id.size)
		keeper_keep(&stamper->keeper, binary,
			    binary_take_files(&stamper->identifier.binaries, binary));
}

static void on_found(void *context, struct binary *binary)
{
	struct stamper *stamper = context;
	const struct binaries *all = &stamper->identifier.binaries;

	/* Out of descriptors, a needless copy is better than a lost one. */
	if (binary->hit || all->nr_open > all->max_open)
		keep(stamper, binary);
}

static void on_hit(void *context, const struct mapping *mapping)
{
	struct stamper *stamper = context;
	struct binary *binary = mapping->object;

	if (!binary || binary->hit || (binary = identify_again(&stamper->identifier, binary))->hit)
		return;
	binary->hit = true;
	stamper->nr_hit++;
	keep(stamper, binary);
}

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct stamper *stamper = state;
	struct binaries *binaries = &stamper->identifier.binaries;
	struct error *err;

	identifier_init(&stamper->identifier, &stamper->finder, &stamper->known, &filter->reader);
	binaries->on_found = on_found;
	binaries->context = stamper;
	stamper->keeper.finder = &stamper->finder;
	if ((err = keeper_start(&stamper->keeper, binaries->max_open / 2)))
		return error_first(err, keeper_finish(&stamper->keeper));

	stamper->filter = filter;
	stamper->record.swap = filter->reader.header.swap;
	stamper->hits.header = &filter->reader.header;
	stamper->hits.on_hit = on_hit;
	stamper->hits.context = stamper;
	hits_begin(&stamper->hits);
	return NULL;
}

/* perf takes the id of a vdso, and of any plain MMAP, only from an entry for its path. */
static void announce(struct stamper *stamper, const struct binary *binary)
{
	struct writer *writer = &stamper->filter->job.writer;
	struct record rec;

	/* perf stat maps the kernel too, and has no samples that could hit it. */
	if (!writer->header->features[FEATURE_STAT])
		table_put_record(binary, &stamper->record);
	if (!stamper->record.size)
		return;
	rec = header_view(writer->header, buffer_span(&stamper->record));
	rec.in_header = true;
	writer_pass(writer, &rec);
	writer_settle(writer);
	stamper->record.size = 0;
}

static void write_mapping(struct stamper *stamper, const struct record *rec, struct mmap *mmap,
			  struct identity identity)
{
	struct writer *writer = &stamper->filter->job.writer;
	const struct binary *binary = identity.binary;
	bool has_id = identity.is_new_id && binary && binary->name.id.size;

	if (has_id && rec->type == RECORD_MMAP2 && binary->name.kind != BINARY_VDSO) {
		mmap->build_id = binary->name.id;
		mmap_put_changed(rec, mmap, &stamper->record);
		writer_put(writer, &stamper->record);
		stamper->nr_stamped++;
		return;
	}
	/* A program's path may go on to hold another build, which an entry would misname. */
	if (has_id && identity.is_first_mapping && binary->name.kind != BINARY_PROGRAM)
		announce(stamper, binary);
	writer_pass(writer, rec);
}

must_check static struct error *on_change(struct stamper *stamper, const struct record *rec)
{
	struct identity identity = { 0 };
	struct change change;
	struct error *err;
	struct mmap mmap;

	if ((err = change_decode_any(stamper->hits.header, rec, &change, &mmap)))
		return err;
	if (change.kind == CHANGE_MAP)
		identity = identify(&stamper->identifier, rec, &mmap, change.machine);
	change.mapping.object = identity.binary;
	if (stamper->purpose == PURPOSE_STAMP)
		write_mapping(stamper, rec, &mmap, identity);
	return hits_note_change(&stamper->hits, &change);
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct stamper *stamper = state;
	struct error *err;

	if (unlikely(rec->type != RECORD_SAMPLE) && (record_is_mmap(rec) || record_is_task(rec)))
		return on_change(stamper, rec);
	err = hits_note(&stamper->hits, rec);
	if (likely(!err && stamper->purpose == PURPOSE_STAMP))
		writer_pass(&stamper->filter->job.writer, rec);
	return err;
}

static void account_for(const struct keeper *keeper, struct binary *binary)
{
	auto_free char *title = binary_title(binary);

	keeper_account_for(keeper, binary);
	if (binary->name.id.size || !binary->was_mapped)
		return;
	if (binary->hit)
		diag_unresolved(title, "%s", binary->problem);
	else
		diag_verbose("%s, which no sample hit: %s", title, binary->problem);
}

must_check static struct error *end(void *state)
{
	struct stamper *stamper = state;
	const struct binaries *binaries = &stamper->identifier.binaries;
	struct header *header = &stamper->filter->reader.header;
	struct job *job = &stamper->filter->job;
	struct error *err = hits_end(&stamper->hits);

	err = error_first(err, keeper_finish(&stamper->keeper));
	if (stamper->purpose == PURPOSE_STAMP)
		table_extend(header, binaries);
	else if (stamper->purpose == PURPOSE_LIST)
		table_list(header, binaries, &job->printer.text);
	else if (table_list_missing(&stamper->finder.cache, binaries, &job->printer.text))
		diag_fail_check();
	for (struct binary *binary = binaries->table; binary; binary = binary->hh.next)
		account_for(&stamper->keeper, binary);

	report_count(&job->report, "mappings_stamped", stamper->nr_stamped);
	report_count(&job->report, "binaries_hit", stamper->nr_hit);
	report_count(&job->report, "binaries_copied", stamper->keeper.nr_copied);
	buffer_release(&stamper->record);
	return err;
}

const struct filter_hooks stamper_hooks = { begin, on_record, end };

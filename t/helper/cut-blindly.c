/*
 * The floor of pd-split's benchmark: the least work that cutting takes. It follows the processes,
 * and writes the records to files that it syncs. Each file ends after BYTES of input, and gets
 * PADDING zeros where pd-split would repeat the live records. The files are no captures.
 */
#include "cli/filter.h"
#include "cli/status.h"
#include "machine/machine.h"

struct cutter {
	const char *prefix;
	u64 bytes, padding, nr_files;
	struct machine machine;
	struct output file;
	struct sink sink;
};

must_check static struct error *open_file(struct cutter *self)
{
	auto_free char *path = xasprintf("%s%" PRIu64, self->prefix, self->nr_files++);
	struct error *err = output_open(&self->file, path, (struct protected_files){ 0 });

	sink_init(&self->sink, self->file.fd, self->file.name, NULL);
	return err;
}

must_check static struct error *close_file_padded(struct cutter *self)
{
	static u8 zeros[SINK_BLOCK_SIZE];
	struct error *err;

	for (u64 done = 0; done < self->padding; done += sizeof(zeros))
		sink_copy(&self->sink, zeros, MIN(sizeof(zeros), self->padding - done));
	if (!(err = sink_finish(&self->sink)))
		err = output_commit(&self->file);
	sink_release(&self->sink);
	output_close(&self->file);
	self->sink = (struct sink){ 0 };
	return err;
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct cutter *self = state;
	struct change change;
	struct error *err;
	struct mmap mmap;

	if (!self->sink.name && (err = open_file(self)))
		return err;
	sink_borrow(&self->sink, rec->data, rec->size);
	if (record_is_mmap(rec) || record_is_task(rec)) {
		if ((err = change_decode(rec, &change, &mmap)))
			return err;
		machine_apply(&self->machine, &change);
	}
	return sink_position(&self->sink) >= self->bytes ? close_file_padded(self) : NULL;
}

must_check static struct error *after_batch(void *state)
{
	sink_settle(&((struct cutter *)state)->sink);
	return NULL;
}

must_check static struct error *end(void *state)
{
	struct cutter *self = state;

	machine_release(&self->machine);
	return self->sink.name ? close_file_padded(self) : NULL;
}

must_check static struct error *run(struct options *options)
{
	static const struct filter_hooks hooks = { NULL, on_record, end,
						   .after_batch = after_batch };
	char **operands = options->operands;

	if (options->nr_operands != 3)
		return error_new(ERROR_USAGE, "give PREFIX, BYTES and PADDING");
	options->opens_outputs = true;
	return filter_run(options, &hooks,
			  &(struct cutter){ operands[0], strtoull(operands[1], NULL, 10),
					    strtoull(operands[2], NULL, 10) });
}

int main(int argc, char **argv)
{
	const struct cli_option own[] = { { 0 } };
	const struct tool tool = { "cut-blindly", "Cut by size.", "PREFIX BYTES PADDING", own };
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	return conclude(err ? err : run(&options), options.strict);
}

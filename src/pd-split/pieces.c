#include "pieces.h"

#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"
#include "base/text.h"
#include "format/header/merge.h"

/* Past this many pieces that wait for the finisher, the input is held up. */
#define MAX_UNFINISHED 4

static void piece_free(struct piece *piece)
{
	writer_close(&piece->writer);
	writer_close(&piece->spool_writer);
	output_close(&piece->output);
	output_close(&piece->spool);
	error_clear(&piece->spool_error);
	free(piece->name);
	free(piece);
}

must_check static struct error *save_spool(struct piece *piece, const char *path)
{
	on_scope_exit(output_close) struct output saved = { 0 };
	struct error *err = output_open(&saved, path, (struct protected_files){ 0 });

	if (err)
		return err;
	if (!copy_range(saved.fd, 0, piece->spool.fd, 0, piece->spool_writer.sink.written))
		return error_errno("cannot write %s", path);
	return output_commit(&saved);
}

/* Saves a piece for which its own directory has no room. Returns the file's path, or NULL. */
static char *save_in_tmpdir(struct piece *piece, const char *name)
{
	auto_free char *directory = xasprintf("%s/pd-split.XXXXXX", temporary_directory());
	auto_error struct error *err = NULL;
	char *path;

	if (!mkdtemp(directory))
		return NULL;
	path = xasprintf("%s/%s", directory, name);
	if (!(err = save_spool(piece, path)))
		return path;
	rmdir(directory);
	free(path);
	return NULL;
}

/* What a failed command left in $FILE must not pass for a whole piece, here or in a later run. */
static void set_output_aside(const char *name)
{
	auto_free char *partial = xasprintf("%s.partial", name);
	struct stat status;

	if (!lstat(name, &status) && (status.st_size ? rename(name, partial) : unlink(name)))
		diag_error("%s may be incomplete, and cannot be moved away: %m", name);
}

/* A failed command stops the run only if its piece cannot be saved beside the others. */
must_check static struct error *finish_command(struct pieces *pieces, struct piece *piece)
{
	auto_error struct error *failure = command_wait(&piece->command), *unsaved = NULL;
	auto_free char *path = xasprintf("%s.unfiltered", piece->name), *elsewhere = NULL;

	if (!failure) {
		series_add_finished(&pieces->series, piece->number);
		return NULL;
	}
	pieces->nr_failed++;
	set_output_aside(piece->name);
	if (!piece->spool_error && !(unsaved = save_spool(piece, path))) {
		diag_error("%s: %s; the piece is saved in %s", piece->name, failure->cause, path);
		return NULL;
	}
	if (unsaved && (elsewhere = save_in_tmpdir(piece, last_component(path))))
		return error_new(ERROR_SYSTEM, "%s: %s; %s; the piece is saved in %s", piece->name,
				 failure->cause, unsaved->cause, elsewhere);
	return error_new(ERROR_SYSTEM, "%s: %s, and the piece is lost: %s", piece->name,
			 failure->cause, (unsaved ? unsaved : piece->spool_error)->cause);
}

/* Keeps what was written of a file before `failure`. */
static void keep_partial(struct piece *piece, struct error *failure)
{
	auto_error struct error *err = NULL;

	if (piece->output.fd >= 0 && lseek(piece->output.fd, 0, SEEK_END) > 0 &&
	    !(err = output_commit_partial(&piece->output)))
		error_append(failure, "pd-cat --salvage recovers what is in %s",
			     piece->output.name);
}

must_check static struct error *finish_file(struct pieces *pieces, struct piece *piece)
{
	struct error *err = output_commit(&piece->output);

	if (err)
		keep_partial(piece, err);
	else
		series_add_finished(&pieces->series, piece->number);
	return err;
}

static void finish_piece(void *context, void *item)
{
	struct pieces *pieces = context;
	struct piece *piece = item;
	auto_error struct error *err =
		pieces->command ? finish_command(pieces, piece) : finish_file(pieces, piece);

	if (!err) {
		diag_verbose("%s: %" PRIu64 " sample%s", piece->name, piece->writer.nr_samples,
			     plural(piece->writer.nr_samples));
	} else if (pieces->must_stop) {
		diag_error("%s", err->cause);
	} else {
		pieces->failure = error_take(&err);
		pieces->must_stop = true;
	}
	piece_free(piece);
}

struct error *pieces_begin(struct pieces *pieces)
{
	const enum output_format format = pieces->options->format;
	const bool file_mode = format == FORMAT_AUTO ? !pieces->command : format == FORMAT_FILE;

	pieces->written =
		(struct stream_summary){ pieces->series.prefix, file_mode ? MODE_FILE : MODE_PIPE };
	worker_init(&pieces->finisher, finish_piece, pieces, MAX_UNFINISHED);
	return series_scan(&pieces->series);
}

struct error *pieces_end(struct pieces *pieces, struct report *report)
{
	worker_finish(&pieces->finisher);
	report_stream(report, "output", &pieces->written);
	report_count(report, "pieces", pieces->count);
	report_count(report, "commands_failed", pieces->nr_failed);
	if (pieces->failure || !pieces->nr_failed)
		return error_take(&pieces->failure);
	return error_new(ERROR_SYSTEM, "the command failed for %" PRIu64 " of %" PRIu64 " pieces",
			 pieces->nr_failed, pieces->count);
}

/* The piece goes to the command even if there is no room for its copy. */
static void open_copy(struct piece *piece, struct header *header)
{
	piece->spool = (struct output){ .name = xstrdup(SPOOL_NAME), .fd = -1 };
	if (!(piece->spool_error = open_spool(&piece->spool.fd)))
		piece->spool_error = writer_open(&piece->spool_writer, &piece->spool, MODE_PIPE,
						 (struct compression){ 0 }, header);
}

struct error *piece_open(struct pieces *pieces, struct header *header)
{
	struct piece *piece = xzalloc(sizeof(*piece));
	struct error *err;

	piece->name = series_next_name(&pieces->series, &piece->number);
	if (header->features[FEATURE_SAMPLE_TIME])
		header_clear_sample_times(header);
	if (pieces->command) {
		piece->output = (struct output){ .name = xstrdup("the command's pipe"), .fd = -1 };
		err = command_start(&piece->command, pieces->command, piece->name,
				    &piece->output.fd);
	} else {
		err = output_open(&piece->output, piece->name, pieces->series.inputs);
	}
	if (!err &&
	    (err = writer_open(&piece->writer, &piece->output, pieces->written.mode,
			       pieces->options->compression, header)) &&
	    pieces->command) {
		close_fd(&piece->output.fd);
		err = error_first(err, command_wait(&piece->command));
	}
	if (err) {
		piece_free(piece);
		return err;
	}
	piece->writer.fills_sample_times = true;
	if (pieces->command)
		open_copy(piece, header);
	pieces->open = piece;
	pieces->count++;
	return NULL;
}

struct error *piece_close(struct pieces *pieces)
{
	struct piece *piece = pieces->open;
	struct error *err = writer_finish(&piece->writer);

	pieces->open = NULL;
	pieces->written.bytes += piece->writer.sink.written;
	pieces->written.records += piece->writer.nr_records;
	pieces->written.samples += piece->writer.nr_samples;
	if (piece->writer.packer.level)
		header_drop_feature(piece->writer.header, FEATURE_COMPRESSED);
	if (pieces->command) {
		close_fd(&piece->output.fd);
		if (!piece->spool_error)
			piece->spool_error = writer_finish(&piece->spool_writer);
	} else if (err) {
		keep_partial(piece, err);
		piece_free(piece);
		return err;
	}
	worker_push(&pieces->finisher, piece);
	return err;
}

void piece_settle(struct piece *piece)
{
	writer_settle(&piece->writer);
	if (piece->spool_writer.header)
		writer_settle(&piece->spool_writer);
}

struct error *piece_flush(struct pieces *pieces)
{
	struct piece *piece = pieces->open;

	if (piece && pieces->command)
		writer_flush(&piece->writer);
	if (piece)
		piece_settle(piece);
	if (piece && !pieces->command && writer_has_failed(&piece->writer))
		return piece_close(pieces);
	return pieces->must_stop ? error_take(&pieces->failure) : NULL;
}

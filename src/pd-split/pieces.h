/*
 * Writes one piece after another, each to a file or to a command. A second thread syncs the file or
 * waits for the command, so that the next piece need not.
 */
#pragma once

#include "base/os/worker.h"
#include "cli/job.h"
#include "command.h"
#include "series.h"

struct piece {
	char *name;
	u64 number;
	struct output output; /* The file, or the pipe to the command. */
	struct writer writer;

	/* The remaining fields are for --filter. */
	struct command command;
	struct output spool; /* A copy of the piece, which is saved if the command fails. */
	struct writer spool_writer;
	struct error *spool_error;
};

struct pieces {
	const struct options *options;
	const char *command; /* The command of --filter, or NULL. */
	struct series series;
	struct piece *open; /* The piece that is being written, or NULL. */
	u64 count;
	struct stream_summary written;

	struct worker finisher;
	u64 nr_failed;		/* The number of commands that have failed. */
	struct error *failure;	/* The finisher's reason to stop the run. */
	_Atomic bool must_stop; /* The finisher has set `failure`. */
};

/* Set `options`, `command` and what series_scan() needs first. */
must_check struct error *pieces_begin(struct pieces *pieces);

/* Waits until all pieces are finished, and reports on them. None may be open. */
must_check struct error *pieces_end(struct pieces *pieces, struct report *report);

must_check struct error *piece_open(struct pieces *pieces, struct header *header);
must_check struct error *piece_close(struct pieces *pieces);

/* `rec` must stay valid until piece_settle() or piece_flush(). */
static force_inline void piece_write(struct piece *piece, const struct record *rec)
{
	writer_pass(&piece->writer, rec);
	if (piece->spool_writer.header)
		writer_pass(&piece->spool_writer, rec);
}

void piece_settle(struct piece *piece);

/* Settles the open piece, if any, and sends a command all of it. Returns a reason to stop. */
must_check struct error *piece_flush(struct pieces *pieces);

/* A run's text. Append to `text`; a failure to write is kept for printer_finish(). */
#pragma once

#include "stream/write/output.h"
#include "stream/write/sink.h"

struct printer {
	struct output output;
	struct sink sink;
	struct buffer text;
};

/* Once its output is open. */
void printer_begin(struct printer *printer);
void printer_flush(struct printer *printer);

/* Writes as much as ends at a block's end, where the page cache takes it fastest. */
void printer_send_blocks(struct printer *printer);

/* For between lines: keeps `text` small. */
static inline void printer_settle(struct printer *printer)
{
	if (unlikely(printer->text.size >= SINK_BLOCK_SIZE))
		printer_send_blocks(printer);
}

/* A file that is not whole becomes FILE.partial. */
must_check struct error *printer_finish(struct printer *printer, bool is_whole);
void printer_close(struct printer *printer);

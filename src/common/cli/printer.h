/* Buffered text output. Tools append to `text`, and printer_finish() returns any write error. */
#pragma once

#include "stream/write/output.h"
#include "stream/write/sink.h"

struct printer {
	struct output output;
	struct sink sink;
	struct buffer text;
};

/* Starts printing to printer->output, which must be open. */
void printer_begin(struct printer *printer);
void printer_flush(struct printer *printer);

/* Writes the text up to the last block boundary, since the page cache takes blocks fastest. */
void printer_send_blocks(struct printer *printer);

/* Writes some text if a block has gathered. Call this between lines. */
static inline void printer_settle(struct printer *printer)
{
	if (unlikely(printer->text.size >= SINK_BLOCK_SIZE))
		printer_send_blocks(printer);
}

/* Writes the remaining text. Unless `is_whole`, an output file is saved as FILE.partial. */
must_check struct error *printer_finish(struct printer *printer, bool is_whole);
void printer_close(struct printer *printer);

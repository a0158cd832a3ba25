/* One pass over a capture, with the progress meter. */
#pragma once

#include "cli/options.h"
#include "stream/read/reader.h"

/* Takes the records that reader_next() has. Sets `*stop` if there is no point in going on. */
typedef must_check struct error *batch_taker(void *context, bool *stop);

must_check struct error *walk_batches(struct reader *reader, enum when show_progress,
				      batch_taker *take, void *context);

#include "stream/sink.h"

#include "base/io.h"

void sink_release(struct sink *sink)
{
	buffer_release(&sink->staged);
	error_free(error_take(&sink->error));
}

/* Writes the bytes before `position`, which is not inside the staged ones, and stages the rest. */
static void write_until(struct sink *sink, u64 position)
{
	struct span run = sink->run;

	if (position > sink->written) {
		size_t from_run = position - sink->written - sink->staged.size;
		struct iovec parts[] = {
			{ sink->staged.data, sink->staged.size },
			{ (void *)run.data, from_run },
		};

		if (!sink->error && !write_parts(sink->fd, parts, ARRAY_SIZE(parts)))
			sink->error = error_errno("cannot write %s", sink->name);
		sink->written = position;
		sink->staged.size = 0;
		if (from_run)
			run = (struct span){ run.data + from_run, run.size - from_run };
	}
	buffer_put(&sink->staged, run.data, run.size);
	sink->run = (struct span){ 0 };
}

void sink_settle(struct sink *sink)
{
	/* Staged bytes never reach the end of a block, so this is before them or in the run. */
	write_until(sink, align_down(sink_position(sink), SINK_BLOCK_SIZE));
}

void sink_flush(struct sink *sink)
{
	write_until(sink, sink_position(sink));
}

void sink_copy(struct sink *sink, const void *data, size_t size)
{
	sink_borrow(sink, data, size);
	sink_settle(sink);
}

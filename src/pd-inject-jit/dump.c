#include "dump.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/diag.h"
#include "base/io.h"
#include "step.h"

#define READ_SIZE (256 * KIB)

/* An image is built in memory. */
#define FULL_IMAGE_SIZE (8 * MIB)

/*
 * A runtime that keeps compiling would get an image for each round. So the wait
 * between a live dump's images doubles, and their number grows slowly.
 */
#define FIRST_IMAGE_WAIT_NS (50 * NSEC_PER_MSEC)
#define MAX_IMAGE_WAIT_DOUBLINGS 10

/* One image's worth of records. */
struct harvest {
	struct buffer unread;
	struct image_draft draft;
	struct dump_image *image;
	bool reached_end; /* of what has been written */
};

struct dump *dump_new(const struct marker *marker, const struct dump_file *file)
{
	struct dump *dump = xzalloc(sizeof(*dump));

	dump->marker = *marker;
	dump->file = *file;
	dump->covered = marker->time;
	dump->may_grow = true;
	return dump;
}

static void dump_close(struct dump *dump)
{
	close_fd(&dump->file.fd);
	anonymous_release(&dump->anonymous);
}

void dump_free(struct dump *dump)
{
	dump_close(dump);
	for (size_t i = 0; i < dump->nr_images; i++) {
		free(dump->images[i]->image.path);
		free(dump->images[i]);
	}
	free(dump->images);
	free(dump->marker.path);
	free(dump);
}

/* A bad dump costs only its own functions. */
static void give_up(struct dump *dump, const char *reason)
{
	diag_unresolved(dump->marker.path, "offset 0x%" PRIx64 ": %s", dump->next_record, reason);
	dump_close(dump);
}

/* False if there are no records to read, or none yet. */
static bool check_header(struct dump *dump)
{
	u8 head[JITDUMP_HEADER_SIZE];
	bool whole = read_at(dump->file.fd, head, sizeof(head), 0) == sizeof(head);

	if (dump->next_record) {
		if (!whole || memcmp(head, dump->head, sizeof(head)) != 0)
			give_up(dump, "the dump was overwritten while it was being read");
	} else if (!whole) {
		return false;
	} else if (!jitdump_header_decode(head, &dump->header)) {
		give_up(dump, "not a jitdump");
	} else if (dump->header.flags & JITDUMP_ARCH_TIMESTAMP) {
		give_up(dump, "its times are CPU cycles; run without JITDUMP_USE_ARCH_TIMESTAMP");
	} else {
		memcpy(dump->head, head, sizeof(head));
		dump->next_record = dump->header.size;
	}
	return dump_is_open(dump);
}

static u64 capture_time(struct dump *dump, struct host *host, u64 dump_time)
{
	const struct marker *marker = &dump->marker;
	s64 time;

	if (!dump->has_clock) {
		dump->clock = dump_clock_find(host, marker, &dump->file,
					      jitdump_birth(&dump->header, dump_time));
		dump->has_clock = true;
		diag_verbose("%s: pid %d, clock offset %" PRId64 " ns (%s)", marker->path,
			     marker->pid, dump->clock.offset,
			     offset_method_name(dump->clock.method));
	}
	/* No earlier than the marker, which is when the process is known to exist; and not 0. */
	time = (s64)(dump_time + dump->clock.offset);
	return MAX((u64)MAX(time, 1), marker->time);
}

/* Finds the pid and tid that perf knows the code's thread by. */
static bool find_owner(const struct dump *dump, const struct jitdump_code *code,
		       struct change *change)
{
	const struct marker *marker = &dump->marker;
	bool in_namespace = marker->pid != marker->inner_pid;
	bool is_own = code->pid == marker->inner_pid || code->pid == dump->header.pid;

	change->pid = is_own ? marker->pid : code->pid;
	change->tid = in_namespace || code->tid <= 0 ? change->pid : code->tid;
	return is_own || !in_namespace;
}

static struct error *take_code(struct dump *dump, struct dump_context *context,
			       struct harvest *harvest, enum jitdump_type type, struct cursor body,
			       u64 time)
{
	struct step step = { .change = { .time = time, .kind = CHANGE_MAP }, .dump = dump };
	struct mapping *mapping = &step.change.mapping;
	struct jitdump_code code;

	if (!jitdump_code_decode(&body, type, &code)) {
		dump->nr_malformed++;
		return NULL;
	}
	if (!code.size)
		return NULL;
	if (!find_owner(dump, &code, &step.change)) {
		dump->nr_strangers++;
		return NULL;
	}

	mapping->start = code.address;
	mapping->end = range_end(code.address, code.size);
	step.moved_from = code.old_address;
	if (type == JIT_CODE_LOAD) {
		if (!harvest->image) {
			harvest->image = xzalloc(sizeof(*harvest->image));
			harvest->image->dump = dump;
			ARRAY_APPEND(dump->images, dump->nr_images, harvest->image);
		}
		mapping->object = harvest->image;
		mapping->pgoff = image_add(&harvest->draft, code.name, code.bytes, code.size);
		dump->nr_functions++;
	}
	return order_push(&context->steps, time, &step, sizeof(step));
}

/* Takes the whole records from harvest->unread. */
static struct error *take_records(struct dump *dump, struct dump_context *context,
				  struct harvest *harvest)
{
	struct cursor c =
		cursor_over(harvest->unread.data, harvest->unread.size, dump->header.swap);
	struct error *err = NULL;
	size_t taken = 0;

	while (!err && dump_is_open(dump) && c.left >= JITDUMP_PREFIX_SIZE) {
		struct jitdump_prefix prefix = jitdump_prefix_decode(&c);
		struct span body;
		u64 time;

		if (prefix.size < JITDUMP_PREFIX_SIZE || prefix.size > MAX_JITDUMP_RECORD_SIZE) {
			give_up(dump, "a record's size is impossible, or past the limit of 64 MiB");
			break;
		}
		body = cursor_array(&c, prefix.size - JITDUMP_PREFIX_SIZE, 1);
		if (c.overrun)
			break;

		time = capture_time(dump, &context->host, prefix.time);
		if (prefix.type == JIT_CODE_LOAD || prefix.type == JIT_CODE_MOVE)
			err = take_code(dump, context, harvest, prefix.type,
					cursor_over(body.data, body.size, c.swap), time);
		else if (prefix.type == JIT_CODE_CLOSE)
			dump_close(dump);
		dump->covered = MAX(dump->covered, time);
		dump->next_record += prefix.size;
		taken += prefix.size;
	}
	buffer_consume(&harvest->unread, taken);
	return err;
}

static struct error *gather(struct dump *dump, struct dump_context *context,
			    struct harvest *harvest)
{
	struct buffer *unread = &harvest->unread;
	struct error *err;

	while (dump_is_open(dump) && image_size(&harvest->draft) < FULL_IMAGE_SIZE) {
		ssize_t count = read_at(dump->file.fd, buffer_reserve(unread, READ_SIZE), READ_SIZE,
					dump->next_record + unread->size);

		if (count < 0)
			give_up(dump, strerror(errno));
		if (count <= 0) {
			harvest->reached_end = true;
			break;
		}
		unread->size += count;
		if ((err = take_records(dump, context, harvest)))
			return err;
	}
	return NULL;
}

static void seal(struct dump *dump, struct dump_context *context, const struct harvest *harvest)
{
	auto_free char *name = xasprintf("jitted-%d.so", dump->marker.pid);
	struct image *image = &harvest->image->image;
	struct error *err = image_seal(&harvest->draft, &dump->header, &context->cache, name,
				       dump->file.status.st_mode, image);

	if (!err)
		diag_verbose("%s: %zu functions", image->path, harvest->draft.nr_symbols);
	context->cache_error = error_first(context->cache_error, err);
	dump->next_image_due =
		clock_now(CLOCK_MONOTONIC) +
		(FIRST_IMAGE_WAIT_NS << MIN(dump->nr_images - 1, MAX_IMAGE_WAIT_DOUBLINGS));
}

/* Makes images until the dump covers more than `time`. `*drained` says if it ran out first. */
static struct error *take_until(struct dump *dump, struct dump_context *context, u64 time,
				bool *drained)
{
	struct error *err = NULL;

	*drained = !check_header(dump);
	if (dump->may_grow && dump->clock.method == OFFSET_MEASURED)
		host_clock_offset(&context->host, &dump->clock.offset);

	while (!err && !*drained && dump_is_open(dump) && dump->covered <= time) {
		struct harvest harvest = { 0 };

		err = gather(dump, context, &harvest);
		if (harvest.image)
			seal(dump, context, &harvest);
		*drained = harvest.reached_end;
		image_draft_release(&harvest.draft);
		buffer_release(&harvest.unread);
	}
	return err;
}

static bool writer_is_running(const struct dump *dump, struct host *host)
{
	struct proc_status status;

	if (dump->replaced ||
	    !host_find_process(host, dump->marker.pid, dump->marker.time, &status))
		return false;
	return status.leader_has_exited ? status.nr_threads > 1 : !dump->leader_exited;
}

/* Closes a drained dump, and says what may be missing from it. */
static void close_drained(struct dump *dump)
{
	const char *path = dump->marker.path;
	struct stat status;

	if (!dump_is_open(dump))
		return;
	if (dump->may_grow)
		diag_unresolved(path,
				"pid %d is still running, and may not have written its newest code",
				dump->marker.pid);
	else if (!dump->next_record)
		diag_unresolved(path, "the dump is empty; was its process killed?");
	else if (!fstat(dump->file.fd, &status) && (u64)status.st_size > dump->next_record)
		diag_unresolved(path,
				"offset 0x%" PRIx64
				": the dump ends inside a record, so its newest "
				"code is missing; was its process killed?",
				dump->next_record);
	dump_close(dump);
}

struct error *dump_advance(struct dump *dump, struct dump_context *context, u64 time, u64 batch)
{
	bool has_ended = dump->leader_exited || dump->replaced, drained;
	struct error *err;

	if (!has_ended && (dump->covered > time || dump->idle_in_batch == batch))
		return NULL;

	/* The process first: if it has gone, the file that we then read is complete. */
	dump->may_grow = dump->may_grow && writer_is_running(dump, &context->host);
	if (dump->may_grow && clock_now(CLOCK_MONOTONIC) < dump->next_image_due) {
		dump->idle_in_batch = batch;
		return NULL;
	}
	has_ended = has_ended && !dump->may_grow;
	if ((err = take_until(dump, context, has_ended ? END_OF_TIME : time, &drained)))
		return err;
	if (drained)
		dump->idle_in_batch = batch;
	if (has_ended)
		close_drained(dump);
	return NULL;
}

struct error *dump_finish(struct dump *dump, struct dump_context *context, u64 time)
{
	struct error *err;
	bool drained;

	dump->may_grow = dump->may_grow && writer_is_running(dump, &context->host);
	err = take_until(dump, context, time, &drained);
	if (!err && dump->covered <= time)
		close_drained(dump);
	dump_close(dump);
	return err;
}

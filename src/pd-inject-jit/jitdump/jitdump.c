#include "jitdump.h"

#include <errno.h>

#include "base/diag.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "batch.h"
#include "reader.h"

/*
 * This long after mapping its dump, a runtime has mapped the code memory that identifies the dump.
 */
#define ADDRESSES_KNOWN_NS (5 * NSEC_PER_SEC)

struct jitdump *jitdump_new(const struct jit_marker *marker, struct marker_files candidates)
{
	struct jitdump *dump = xzalloc(sizeof(*dump));

	dump->state = JITDUMP_CHOOSING;
	dump->marker = *marker;
	dump->marker.path = xstrdup(marker->path);
	dump->candidates = candidates;
	dump->file.fd = -1;
	marker->runtime->has_dump = true;
	dump->read_up_to = marker->time;
	marker->runtime->nr_open_dumps++;
	return dump;
}

/* Lets the runtime's perf map name the code that is newer than the dump's last record. */
static void enable_perf_map(struct jitdump *dump)
{
	struct runtime *runtime = dump->marker.runtime;

	if (dump->state >= JITDUMP_DRAINED)
		return;
	dump->state = JITDUMP_DRAINED;
	runtime->nr_open_dumps--;
	runtime->map_applies_from = MAX(runtime->map_applies_from, dump->read_up_to);
}

void jitdump_close(struct jitdump *dump)
{
	enable_perf_map(dump);
	dump->state = JITDUMP_CLOSED;
	close_fd(&dump->file.fd);
	marker_files_release(&dump->candidates);
	function_info_release(&dump->info);
}

void jitdump_free(struct jitdump *dump)
{
	jitdump_close(dump);
	for (size_t i = 0; i < dump->nr_children; i++)
		runtime_put(dump->children[i]);
	free(dump->children);
	free(dump->marker.path);
	free(dump);
}

void jitdump_note_fork(struct jitdump *dump, const struct runtime *parent, struct runtime *child)
{
	bool parent_writes = dump->marker.runtime == parent;

	for (size_t i = 0; !parent_writes && i < dump->nr_children; i++)
		parent_writes = dump->children[i] == parent;
	if (parent_writes) {
		ARRAY_APPEND(dump->children, dump->nr_children, child);
		child->references++;
		dump->has_had_children = true;
	}
}

/* Stops reading a bad dump. The run goes on, and only this dump's functions are lost. */
static void give_up(struct jitdump *dump, const char *reason)
{
	diag_unresolved(dump->marker.path, "offset 0x%" PRIx64 ": %s", dump->next_record, reason);
	jitdump_close(dump);
}

/* Reads or rechecks the header. Returns true if records can be read. */
static bool check_header(struct jitdump *dump)
{
	struct jitdump_header header;
	bool is_valid = read_jitdump_header(dump->file.fd, &header);

	if (!is_valid && errno) {
		give_up(dump, strerror(errno));
	} else if (dump->next_record) {
		if (!is_valid || header.time != dump->header.time || header.pid != dump->header.pid)
			give_up(dump, "the dump was overwritten while it was being read");
	} else if (is_valid) {
		dump->header = header;
		dump->next_record = header.size;
		dump->source = (struct code_source){
			.pid = dump->marker.runtime->ns.pid,
			.trailer = dump->marker.trailer,
			.elf_machine = header.elf_machine,
			.swap = header.swap,
			.line_shift = header.is_from_v8 ? SHIFT_ELF_HEADER : SHIFT_UNKNOWN,
		};
	} else if (!fstat(dump->file.fd, &dump->file.status) &&
		   dump->file.status.st_size >= JITDUMP_HEADER_SIZE &&
		   !read_jitdump_header(dump->file.fd, &header)) {
		give_up(dump, errno ? strerror(errno) : "not a jitdump");
	}
	return dump->state != JITDUMP_CLOSED && dump->next_record;
}

static bool align_clock(struct jitdump *dump, struct jit_env *env, u64 first_time)
{
	if (!jitdump_clock_align(&dump->clock, env, &dump->marker, &dump->file, &dump->header,
				 first_time))
		return false;
	diag_verbose("%s: pid %d, clock offset %" PRId64 " ns (%s)", dump->marker.path,
		     dump->marker.runtime->ns.pid, dump->clock.offset,
		     align_method_name(dump->clock.method));
	return true;
}

/* Reads up to one batch of records. Sets `*drained` if the records ran out first. */
must_check static struct error *read_batch(struct jitdump *dump, struct jit_env *env, bool may_grow,
					   bool *drained)
{
	auto_jitdump_reader struct jitdump_reader reader =
		jitdump_reader_at(dump->file.fd, &dump->header, dump->next_record, !may_grow);
	on_scope_exit(batch_release) struct jitdump_batch batch = batch_begin(dump, env);
	struct jitdump_prefix prefix = { 0 };
	struct error *err = NULL;
	struct cursor body;

	while (!err && batch.size < FULL_BATCH_SIZE &&
	       !(*drained = !jitdump_reader_next(&reader, &prefix, &body))) {
		s64 time;

		if (dump->clock.method == ALIGN_UNKNOWN && !align_clock(dump, env, prefix.time)) {
			reader.failure =
				"its times are CPU cycles, and the capture has no TIME_CONV; "
				"record without -k, or run without JITDUMP_USE_ARCH_TIMESTAMP";
			break;
		}
		/*
		 * The time must not be 0 or precede the dump's MMAP, when the process surely
		 * exists.
		 */
		time = MAX(jitdump_clock_convert(&dump->clock, prefix.time),
			   MAX((s64)dump->marker.time, 1));
		if (reader.nr_skips)
			function_info_skip(&dump->info);
		dump->stats.malformed += reader.nr_skips;
		reader.nr_skips = 0;
		err = batch_add(&batch, prefix.type, body, reader.offset, time);
		dump->queued_until = MAX(dump->queued_until, (u64)time);
		/* Step back after a wild future time, which would hide the rest of the dump. */
		if ((u64)time > dump->read_up_to || (u64)time + NSEC_PER_SEC < dump->read_up_to)
			dump->read_up_to = time;
		dump->next_record = reader.offset;
		dump->last_type = prefix.type;
	}
	if (reader.failure)
		give_up(dump, reader.failure);
	return err;
}

static void note_ending(struct jitdump *dump)
{
	struct stat status;

	if (dump->state == JITDUMP_CLOSED)
		return;
	if (!dump->next_record)
		dump->ending = ENDS_BEFORE_HEADER;
	else if (!fstat(dump->file.fd, &status) && (u64)status.st_size > dump->next_record)
		dump->ending = ENDS_INSIDE_RECORD;
	dump->marker.runtime->dump_is_cut |= dump->ending != ENDS_WHOLE;
}

struct jitdump_writers {
	bool parent_is_running, any_is_running;
	bool all_are_gone;  /* Whether no writer runs, and the stream has shown each one's end. */
	u64 complete_until; /* A running child may still write functions newer than this. */
};

static struct jitdump_writers poll_writers(struct jitdump *dump, struct jit_env *env)
{
	struct runtime *runtime = dump->marker.runtime;
	const bool is_running = runtime_is_running(runtime, env);
	struct jitdump_writers writers = { is_running, is_running, runtime->ended_at, END_OF_TIME };

	for (size_t i = 0; i < dump->nr_children; i++) {
		struct runtime *child = dump->children[i];

		if (runtime_is_running(child, env)) {
			writers.any_is_running = true;
			writers.complete_until = MIN(writers.complete_until, child->since);
		}
		writers.all_are_gone &= !!child->ended_at;
	}
	writers.all_are_gone &= !writers.any_is_running;
	return writers;
}

/* Drops the children that have ended, once no function in the queue can be theirs. */
static void drop_ended_children(struct jitdump *dump, const struct jit_env *env)
{
	/* A child also runs its parent's shared code, so then any function might be the child's. */
	const u64 last_use =
		dump->marker.runtime->has_shared_code ? dump->read_up_to : dump->child_wrote_at;
	size_t kept = 0;

	for (size_t i = 0; i < dump->nr_children; i++) {
		struct runtime *child = dump->children[i];

		if (child->is_running || !child->ended_at ||
		    (child->ended_at >= env->replayed_until &&
		     (dump->drained_in_poll != env->poll || last_use >= child->since)))
			dump->children[kept++] = child;
		else
			runtime_put(child);
	}
	dump->nr_children = kept;
}

/* Returns false if the choice of file must wait, or fails. */
static bool choose_file(struct jitdump *dump, struct jit_env *env, bool can_wait, u64 wanted)
{
	if (dump->state != JITDUMP_CHOOSING)
		return true;
	if (can_wait && marker_files_need_addresses(&dump->candidates, &dump->marker) &&
	    wanted < dump->marker.time + ADDRESSES_KNOWN_NS)
		return false;
	if (marker_files_choose(&dump->candidates, &dump->marker, env, &dump->file))
		dump->state = JITDUMP_READING;
	else
		jitdump_close(dump);
	return dump->state != JITDUMP_CLOSED;
}

static bool read_is_due(const struct jitdump *dump, const struct jit_env *env, u64 wanted)
{
	return dump->read_up_to <= wanted && dump->drained_in_poll != env->poll;
}

must_check static struct error *read_until(struct jitdump *dump, struct jit_env *env, u64 time,
					   bool may_grow, bool *drained)
{
	struct error *err = NULL;

	if (may_grow)
		jitdump_clock_refresh(&dump->clock, env, &dump->marker);
	*drained = !check_header(dump);
	while (!err && !*drained && dump->state != JITDUMP_CLOSED && dump->read_up_to <= time)
		err = read_batch(dump, env, may_grow, drained);
	if (*drained)
		dump->drained_in_poll = env->poll;
	return err;
}

static void close_if_finished(struct jitdump *dump, bool drained, bool may_grow, bool is_last_poll)
{
	/* A CLOSE record does not end a dump that forked children may write to. */
	const bool is_finished = is_last_poll || (drained && dump->last_type == JIT_CODE_CLOSE &&
						  !dump->has_had_children);
	const bool is_fully_read = drained && !may_grow;

	if (is_fully_read)
		enable_perf_map(dump);
	if (is_fully_read && is_finished)
		note_ending(dump);
	if (is_finished)
		jitdump_close(dump);
}

struct error *jitdump_advance(struct jitdump *dump, struct jit_env *env, enum poll_urgency urgency,
			      u64 wanted, u64 *known_until)
{
	/* Poll the writers before reading: if they have exited, the file is complete. */
	const struct jitdump_writers writers = poll_writers(dump, env);
	const bool is_last_poll = urgency == LAST_CHANCE || writers.all_are_gone;
	const bool may_grow = writers.any_is_running, can_wait = may_grow && urgency == CAN_WAIT;
	struct error *err = NULL;
	bool drained = false;

	if (!choose_file(dump, env, urgency == CAN_WAIT && !is_last_poll, wanted)) {
		if (dump->state != JITDUMP_CLOSED)
			*known_until = MIN(*known_until, dump->read_up_to);
		return NULL;
	}

	/* Read to the end if children write out of order, or if the dump is about to close. */
	if (dump->has_had_children || (is_last_poll && urgency != LAST_CHANCE))
		wanted = END_OF_TIME;
	if (is_last_poll || read_is_due(dump, env, wanted))
		err = read_until(dump, env, wanted, may_grow, &drained);
	drop_ended_children(dump, env);
	close_if_finished(dump, drained, may_grow, is_last_poll);

	if (dump->state == JITDUMP_CLOSED || !can_wait)
		return err;
	*known_until = MIN(*known_until, MIN(dump->read_up_to, writers.complete_until));
	/* A child's newer functions say nothing about those that its parent still buffers. */
	if (writers.parent_is_running && dump->child_wrote_at && !dump->marker.is_inherited)
		*known_until = MIN(*known_until, MAX(dump->parent_wrote_at, dump->marker.time));
	return err;
}

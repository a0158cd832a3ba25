/* How perf report -D prints the kernel's records, other than samples. */
#include <sys/mman.h>

#include "describe.h"
#include "format/records/mmap.h"
#include "format/records/task.h"

#define MISC_PROC_MAP_TIMEOUT BIT(12)
#define MISC_SWITCH_PREEMPT BIT(14)

static void describe_identity(struct emitter *e, const struct record *rec, const struct mmap *mmap)
{
	const struct inode *inode = &mmap->inode;

	if (rec->misc & MISC_MMAP_BUILD_ID) {
		emit_string(e, " <", "build_id", build_id_hex(&mmap->build_id).text);
		emit_text(e, ">");
		return;
	}
	emit_printf(e, " %02x:%02x", inode->major, inode->minor);
	emit_unsigned(e, NULL, "major", inode->major);
	emit_unsigned(e, NULL, "minor", inode->minor);
	emit_unsigned(e, " ", "inode", inode->number);
	emit_unsigned(e, " ", "generation", inode->generation);
}

static void describe_mmap(struct dump_context *ctx)
{
	const struct record *rec = ctx->rec;
	struct emitter *e = ctx->emitter;
	struct mmap mmap;

	if (!dump_check(ctx, mmap_decode(rec, &mmap)))
		return;
	emit_signed(e, " ", "pid", mmap.pid);
	emit_signed(e, "/", "tid", mmap.tid);
	emit_hex(e, ": [", "start", mmap.start);
	emit_hex(e, "(", "len", mmap.size);
	emit_hex(e, ") @ ", "pgoff", mmap.pgoff);
	if (rec->type == RECORD_MMAP2) {
		describe_identity(e, rec, &mmap);
		emit_string(e, "]: ", "prot",
			    (char[]){ "-r"[!!(mmap.prot & PROT_READ)],
				      "-w"[!!(mmap.prot & PROT_WRITE)],
				      "-x"[!!(mmap.prot & PROT_EXEC)],
				      "ps"[!!(mmap.flags & MAP_SHARED)], '\0' });
		emit_hex(e, NULL, "flags", mmap.flags);
	} else {
		emit_string(e, "]: ", "prot", rec->misc & MISC_MMAP_DATA ? "r" : "x");
	}
	emit_string(e, " ", "filename", mmap.path);
	if (rec->misc & MISC_PROC_MAP_TIMEOUT)
		emit_flag(e, "\n... perf stopped reading this process's mappings", "timed_out",
			  true);
}

static void describe_comm(struct dump_context *ctx)
{
	struct task task;

	if (!dump_check(ctx, task_decode(ctx->rec, &task)))
		return;
	emit_flag(ctx->emitter, " exec", "exec", ctx->rec->misc & MISC_COMM_EXEC);
	emit_string(ctx->emitter, ": ", "comm", task.comm);
	emit_signed(ctx->emitter, ":", "pid", task.pid);
	emit_signed(ctx->emitter, "/", "tid", task.tid);
}

static void describe_task(struct dump_context *ctx)
{
	struct emitter *e = ctx->emitter;
	struct task task;

	if (!dump_check(ctx, task_decode(ctx->rec, &task)))
		return;
	emit_signed(e, "(", "pid", task.pid);
	emit_signed(e, ":", "tid", task.tid);
	emit_signed(e, "):(", "ppid", task.parent_pid);
	emit_signed(e, ":", "ptid", task.parent_tid);
	emit_text(e, ")");
	if (task.has_time)
		emit_unsigned(e, NULL, "task_time", task.time);
}

static void describe_lost_samples(struct dump_context *ctx, const struct fields *fields)
{
	const struct record *rec = ctx->rec;
	const bool has_id = rec->event && id_offset(&rec->event->trailer);

	emit_unsigned(ctx->emitter, ": id:", NULL, has_id ? sample_id_decode(rec).id : UINT64_MAX);
	emit_fields(ctx->emitter, fields, ": lost samples :{lost}");
	emit_flag(ctx->emitter, " (BPF)", "by_filter", rec->misc & MISC_LOST_BY_FILTER);
}

static void describe_aux_flags(struct dump_context *ctx, const struct fields *fields)
{
	const u64 flags = fields_number(fields, "flags");
	struct emitter *e = ctx->emitter;

	emit_text(e, " [");
	emit_flag(e, "T", "truncated", flags & BIT(0));
	emit_flag(e, "O", "overwrite", flags & BIT(1));
	emit_flag(e, "P", "partial", flags & BIT(2));
	emit_flag(e, "C", "collision", flags & BIT(3));
	emit_text(e, "]");
}

static void describe_switch(struct dump_context *ctx)
{
	const bool is_out = ctx->rec->misc & MISC_SWITCH_OUT;
	const bool is_preempted = ctx->rec->misc & MISC_SWITCH_PREEMPT;
	struct emitter *e = ctx->emitter;

	emit_text(e, !is_out ? " IN         " : is_preempted ? " OUT preempt" : " OUT        ");
	emit_flag(e, NULL, "out", is_out);
	emit_flag(e, NULL, "preempt", is_preempted);
}

static void describe_cpu_wide_switch(struct dump_context *ctx)
{
	pid_t pid, tid;

	if (!switch_decode(ctx->rec, &pid, &tid))
		cursor_fail(&ctx->body);
	describe_switch(ctx);
	emit_signed(ctx->emitter, NULL, "next_prev_pid", pid);
	emit_signed(ctx->emitter, NULL, "next_prev_tid", tid);
	emit_printf(ctx->emitter, "  %s pid/tid: %5d/%-5d",
		    ctx->rec->misc & MISC_SWITCH_OUT ? "next" : "prev", pid, tid);
}

static void describe_namespaces(struct dump_context *ctx, const struct fields *fields)
{
	static const char *const names[] = { "net",  "uts", "ipc",    "pid",
					     "user", "mnt", "cgroup", "time" };
	struct emitter *e = ctx->emitter;
	struct fields entry;

	for (emit_begin_list(e, &entry, fields, "namespaces"); emit_next_entry(e, &entry);) {
		const u64 i = entry.index;

		emit_unsigned(e, !i ? "" : i % 4 ? ", " : ", \n\t\t ", NULL, i);
		emit_string(e, "/", "name", NAME_OR(names, i, "UNKNOWN"));
		emit_fields(e, &entry, ": {dev}/{inode:#}");
	}
	emit_text(e, "]");
}

static void describe_poked_bytes(struct emitter *e, const char *age, struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (i % 16 == 0)
			emit_printf(e, "\n            %s bytes:", age);
		emit_printf(e, " %02x", bytes.data[i]);
	}
}

static void describe_text_poke(struct dump_context *ctx, const struct fields *fields)
{
	describe_poked_bytes(ctx->emitter, "Old", fields_get(fields, "old_bytes")->bytes);
	describe_poked_bytes(ctx->emitter, "New", fields_get(fields, "new_bytes")->bytes);
}

#define THROTTLE "\n... time {throttle_time}, id {id}, stream id {stream_id}"

const struct description kernel_descriptions[FIRST_USER_RECORD_TYPE] = {
	[RECORD_MMAP] = { .describe_directly = describe_mmap },
	[RECORD_LOST] = { ": id:{id}: lost:{lost}" },
	[RECORD_COMM] = { .describe_directly = describe_comm },
	[RECORD_EXIT] = { .describe_directly = describe_task },
	[RECORD_THROTTLE] = { THROTTLE },
	[RECORD_UNTHROTTLE] = { THROTTLE },
	[RECORD_FORK] = { .describe_directly = describe_task },
	[RECORD_READ] = { ": {pid:d} {tid:d}", .describe = describe_read },
	[RECORD_SAMPLE] = { .describe_directly = describe_sample },
	[RECORD_MMAP2] = { .describe_directly = describe_mmap },
	[RECORD_AUX] = { " offset: {aux_offset:#} size: {aux_size:#} flags: {flags:#}",
			 .describe = describe_aux_flags },
	[RECORD_ITRACE_START] = { " pid: {pid} tid: {tid}" },
	[RECORD_LOST_SAMPLES] = { .describe = describe_lost_samples },
	[RECORD_SWITCH] = { .describe_directly = describe_switch },
	[RECORD_SWITCH_CPU_WIDE] = { .describe_directly = describe_cpu_wide_switch },
	[RECORD_NAMESPACES] = { " {pid:d}/{tid:d} - nr_namespaces: {-nr_namespaces}\n\t\t[",
				.describe = describe_namespaces },
	[RECORD_KSYMBOL] = { " addr {addr:x} len {len} type {ksym_type} flags 0x{flags:x}"
			     " name {name}" },
	[RECORD_BPF_EVENT] = { " type {bpf_type}, flags {flags}, id {id}\n... tag {tag}" },
	[RECORD_CGROUP] = { " cgroup: {id} {path}" },
	[RECORD_TEXT_POKE] = { " {addr:x}  old len {-old_len} new len {-new_len}"
			       "{+old_bytes}{+new_bytes}",
			       .describe = describe_text_poke },
	[RECORD_AUX_OUTPUT_HW_ID] = { " hw_id: {hw_id:#}" },
	[RECORD_CALLCHAIN_DEFERRED] = { .describe_directly = describe_deferred_callchain },
};

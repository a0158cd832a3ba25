/* Layouts: include/uapi/linux/perf_event.h. */
#include <sys/mman.h>

#include "describe.h"
#include "format/records/mmap.h"
#include "format/records/task.h"

#define MISC_PROC_MAP_TIMEOUT BIT(12)
#define MISC_SWITCH_PREEMPT BIT(14)
#define BPF_TAG_SIZE 8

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
	cursor_array(&ctx->body, 4, sizeof(u32));
	if (ctx->body.left >= sizeof(u64))
		emit_unsigned(e, NULL, "task_time", cursor_u64(&ctx->body));
}

static void describe_lost(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, ": id:", "id", cursor_u64(&ctx->body));
	emit_unsigned(ctx->emitter, ": lost:", "lost", cursor_u64(&ctx->body));
}

static void describe_lost_samples(struct dump_context *ctx)
{
	const struct record *rec = ctx->rec;

	emit_unsigned(ctx->emitter, ": id:", NULL,
		      rec->event && id_offset(&rec->event->trailer) ? sample_id_decode(rec).id :
								      UINT64_MAX);
	emit_unsigned(ctx->emitter, ": lost samples :", "lost", cursor_u64(&ctx->body));
	emit_flag(ctx->emitter, " (BPF)", "by_filter", rec->misc & MISC_LOST_BY_FILTER);
}

static void describe_throttle(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "\n... time ", "throttle_time", cursor_u64(&ctx->body));
	emit_unsigned(ctx->emitter, ", id ", "id", cursor_u64(&ctx->body));
	emit_unsigned(ctx->emitter, ", stream id ", "stream_id", cursor_u64(&ctx->body));
}

static void describe_aux(struct dump_context *ctx)
{
	struct emitter *e = ctx->emitter;
	u64 flags;

	emit_hex(e, " offset: ", "aux_offset", cursor_u64(&ctx->body));
	emit_hex(e, " size: ", "aux_size", cursor_u64(&ctx->body));
	emit_hex(e, " flags: ", "flags", flags = cursor_u64(&ctx->body));
	emit_text(e, " [");
	emit_flag(e, "T", "truncated", flags & BIT(0));
	emit_flag(e, "O", "overwrite", flags & BIT(1));
	emit_flag(e, "P", "partial", flags & BIT(2));
	emit_flag(e, "C", "collision", flags & BIT(3));
	emit_text(e, "]");
}

static void describe_itrace_start(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, " pid: ", "pid", cursor_u32(&ctx->body));
	emit_unsigned(ctx->emitter, " tid: ", "tid", cursor_u32(&ctx->body));
}

static void describe_switch(struct dump_context *ctx)
{
	const struct record *rec = ctx->rec;
	const bool is_out = rec->misc & MISC_SWITCH_OUT,
		   is_preempted = rec->misc & MISC_SWITCH_PREEMPT;
	struct emitter *e = ctx->emitter;
	pid_t pid, tid;

	emit_printf(e, " %-11s", !is_out ? "IN" : is_preempted ? "OUT preempt" : "OUT");
	emit_flag(e, NULL, "out", is_out);
	emit_flag(e, NULL, "preempt", is_preempted);
	if (rec->type == RECORD_SWITCH)
		return;
	emit_signed(e, NULL, "next_prev_pid", pid = (pid_t)cursor_u32(&ctx->body));
	emit_signed(e, NULL, "next_prev_tid", tid = (pid_t)cursor_u32(&ctx->body));
	emit_printf(e, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev", pid, tid);
}

static void describe_namespaces(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	struct emitter *e = ctx->emitter;
	u64 count;

	emit_signed(e, " ", "pid", (pid_t)cursor_u32(c));
	emit_signed(e, "/", "tid", (pid_t)cursor_u32(c));
	emit_unsigned(e, " - nr_namespaces: ", NULL, count = cursor_u64(c));
	emit_text(e, "\n\t\t[");
	emit_open(e, "namespaces", "[");
	for (u64 i = 0; i < count && !c->overrun; i++) {
		struct span name = nth_word("net uts ipc pid user mnt cgroup time", i);

		emit_open(e, ELEMENT, "{");
		emit_unsigned(e, !i ? "" : i % 4 ? ", " : ", \n\t\t ", NULL, i);
		emit_padded(e, "/", "name", name.size ? name : nth_word("UNKNOWN", 0));
		emit_unsigned(e, ": ", "dev", cursor_u64(c));
		emit_hex(e, "/", "inode", cursor_u64(c));
		emit_close(e, "}");
	}
	emit_close(e, "]");
	emit_text(e, "]");
}

static void describe_ksymbol(struct dump_context *ctx)
{
	emit_bare_hex(ctx->emitter, " addr ", "addr", cursor_u64(&ctx->body));
	emit_unsigned(ctx->emitter, " len ", "len", cursor_u32(&ctx->body));
	emit_unsigned(ctx->emitter, " type ", "ksym_type", cursor_u16(&ctx->body));
	emit_bare_hex(ctx->emitter, " flags 0x", "flags", cursor_u16(&ctx->body));
	emit_string(ctx->emitter, " name ", "name", cursor_string(&ctx->body));
}

static void describe_bpf_event(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, " type ", "bpf_type", cursor_u16(&ctx->body));
	emit_unsigned(ctx->emitter, ", flags ", "flags", cursor_u16(&ctx->body));
	emit_unsigned(ctx->emitter, ", id ", "id", cursor_u32(&ctx->body));
	emit_bytes(ctx->emitter, "\n... tag ", "tag", cursor_array(&ctx->body, BPF_TAG_SIZE, 1));
}

static void describe_cgroup(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, " cgroup: ", "id", cursor_u64(&ctx->body));
	emit_string(ctx->emitter, " ", "path", cursor_string(&ctx->body));
}

static void describe_poked(struct emitter *e, const char *age, const char *key, struct span bytes)
{
	emit_bytes(e, NULL, key, bytes);
	for (size_t i = 0; i < bytes.size; i++) {
		if (i % 16 == 0)
			emit_printf(e, "\n            %s bytes:", age);
		emit_printf(e, " %02x", bytes.data[i]);
	}
}

static void describe_text_poke(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	u16 old_size, new_size;

	emit_bare_hex(ctx->emitter, " ", "addr", cursor_u64(c));
	emit_unsigned(ctx->emitter, "  old len ", NULL, old_size = cursor_u16(c));
	emit_unsigned(ctx->emitter, " new len ", NULL, new_size = cursor_u16(c));
	describe_poked(ctx->emitter, "Old", "old_bytes", cursor_array(c, old_size, 1));
	describe_poked(ctx->emitter, "New", "new_bytes", cursor_array(c, new_size, 1));
}

static void describe_hw_id(struct dump_context *ctx)
{
	emit_hex(ctx->emitter, " hw_id: ", "hw_id", cursor_u64(&ctx->body));
}

describer *kernel_record_describer(u32 type)
{
	static describer *const describers[] = {
		[RECORD_MMAP] = describe_mmap,
		[RECORD_LOST] = describe_lost,
		[RECORD_COMM] = describe_comm,
		[RECORD_EXIT] = describe_task,
		[RECORD_THROTTLE] = describe_throttle,
		[RECORD_UNTHROTTLE] = describe_throttle,
		[RECORD_FORK] = describe_task,
		[RECORD_READ] = describe_read,
		[RECORD_SAMPLE] = describe_sample,
		[RECORD_MMAP2] = describe_mmap,
		[RECORD_AUX] = describe_aux,
		[RECORD_ITRACE_START] = describe_itrace_start,
		[RECORD_LOST_SAMPLES] = describe_lost_samples,
		[RECORD_SWITCH] = describe_switch,
		[RECORD_SWITCH_CPU_WIDE] = describe_switch,
		[RECORD_NAMESPACES] = describe_namespaces,
		[RECORD_KSYMBOL] = describe_ksymbol,
		[RECORD_BPF_EVENT] = describe_bpf_event,
		[RECORD_CGROUP] = describe_cgroup,
		[RECORD_TEXT_POKE] = describe_text_poke,
		[RECORD_AUX_OUTPUT_HW_ID] = describe_hw_id,
		[RECORD_CALLCHAIN_DEFERRED] = describe_deferred_callchain,
	};

	return type < ARRAY_SIZE(describers) ? describers[type] : NULL;
}

#include "unidentified.h"

#include "base/diag.h"
#include "base/text.h"
#include "machine/change.h"

/* Samples skid into the kernel even if only user space is recorded, so this share is tolerated. */
#define KERNEL_SKID_PERCENT 1

static void look_for_jit(void *context, const struct mapping *mapping)
{
	const struct binary *binary = mapping->object;
	struct process_pages *pages = context;

	pages->runs_jit |= mapping->kind == MAPPING_JIT_MARKER ||
			   (binary && starts_with(last_component(binary->name.path), "jitted-"));
}

void unidentified_look_for_jit(struct process_pages *pages, const struct maps *maps, u64 start,
			       u64 end)
{
	if (!pages->runs_jit)
		maps_visit(maps, start, end, look_for_jit, pages);
}

static void add_strays(struct stray_samples *strays, pid_t pid, u64 nr_samples)
{
	if (!nr_samples)
		return;
	if (strays->nr_processes < MAX_PIDS_NAMED)
		strays->pids[strays->nr_processes] = pid;
	strays->nr_processes++;
	strays->nr_samples += nr_samples;
}

void unidentified_add_process(struct unidentified *counts, const struct process_pages *pages)
{
	const struct sample_counts own = process_pages_count_samples(pages);
	const u64 nr_without_binary = own.all - own.in_binaries - own.unmapped;

	counts->nr_samples += own.all;
	/* BPF programs and the like lie outside the kernel's mappings, and KSYMBOLs name them. */
	if (pages->pid == KERNEL_PID) {
		counts->nr_in_kernel += own.unmapped == own.all ? own.all : 0;
		return;
	}
	add_strays(&counts->unmapped, pages->pid, own.unmapped);
	/* A JIT process is not counted, since pd-inject-jit reports its unnamed samples. */
	if (pages->runs_jit || !nr_without_binary)
		return;
	add_strays(pages->not_elf ? &counts->in_other_format : &counts->anonymous, pages->pid,
		   nr_without_binary);
	if (pages->not_elf)
		counts->not_elf = pages->not_elf;
}

static void report_strays(const struct stray_samples *strays, const char *guest, const char *reason)
{
	auto_buffer struct buffer what = { 0 };

	if (!strays->nr_samples)
		return;
	buffer_printf(&what, strays->nr_processes > 1 ? "processes" : "process");
	for (u64 i = 0; i < MIN(strays->nr_processes, MAX_PIDS_NAMED); i++)
		buffer_printf(&what, "%s %d", i ? "," : "", strays->pids[i]);
	if (strays->nr_processes > MAX_PIDS_NAMED)
		buffer_printf(&what, " and %" PRIu64 " more",
			      strays->nr_processes - MAX_PIDS_NAMED);
	buffer_put_text(&what, guest, strlen(guest), 1);
	diag_unresolved((char *)what.data, "%" PRIu64 " %s %s", strays->nr_samples,
			strays->nr_samples > 1 ? "samples are" : "sample is", reason);
}

void unidentified_report(const struct unidentified *counts, pid_t machine)
{
	auto_free char *guest =
		machine == HOST_MACHINE ? xstrdup("") : xasprintf(" in guest %d", machine);
	auto_free char *kernel = xasprintf(KERNEL_PATH "%s", guest);
	auto_free char *not_elf = xasprintf("in no binary; %s is not an ELF file",
					    counts->not_elf ? counts->not_elf->name.path : "");

	report_strays(
		&counts->unmapped, guest,
		machine == HOST_MACHINE ?
			"in no mapping; perf lost the records, or put them in an earlier piece of --switch-output (give pd-cat all the pieces)" :
			"in no mapping; record in the guest too, and add that capture with pd-guest-merge");
	report_strays(
		&counts->anonymous, guest,
		"in memory that no file backs; for a JIT, run pd-inject-jit first, and for a program in a memfd, run pd-buildid behind perf record --no-buffering");
	report_strays(&counts->in_other_format, guest, not_elf);
	if (counts->nr_in_kernel * 100 > counts->nr_samples * KERNEL_SKID_PERCENT)
		diag_unresolved(
			kernel,
			"%" PRIu64
			" of the samples are in a kernel that the capture does not map; perf needs CAP_SYSLOG, and kernel.kptr_restrict below 2, to see where it is",
			counts->nr_in_kernel);
}

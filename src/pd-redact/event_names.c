/*
 * An event's name may hold a probe's function, a breakpoint's address, or any label that the user
 * gave with name=. So a word stays only if perf or the kernel is known to have chosen it.
 */
#include "base/alloc.h"
#include "names.h"

#define SEPARATORS ":/,={} "

/* These are perf's generic events, the usual PMUs, and the terms and modifiers of an event. */
static const char *const public_words[] = {
	"?(cpu-|bus-|ref-)cycles|instructions|branches|branch-@(instructions|misses)",
	"cache-@(references|misses)|@(stalled|idle)-cycles-@(front|back)end",
	"@(cpu|task)-clock|?(page-|minor-|major-|alignment-|emulation-)faults",
	"@(context|cgroup)-switches|cs|?(cpu-)migrations|dummy|bpf-output|offcpu-time",
	"@(L1-[di]cache|LLC|[di]TLB|branch|node)-@(load|store|prefetch)@(s|es|-misses)",
	"@(duration|user|system)_time|mem|mem-@(loads?(-aux)|stores)|anon_group|raw",
	"cpu?(_core|_atom|_lowpower)|armv[789]_pmuv3?(_[0-9])|ibs_@(op|fetch)|intel_pt|cs_etm",
	"period|freq|call-graph|fp|dwarf|lbr|no|max-stack|stack-size|name|event|umask|cmask|ldlat",
};

/* The tracepoints of these systems are in the kernel's source. Probes go into other systems. */
static const char *const public_systems[] = {
	"sched|irq|irq_vectors|ipi|timer|signal|task|workqueue|rcu|lock|power|cgroup|module",
	"syscalls|raw_syscalls|exceptions|kmem|vmscan|compaction|migrate|oom|tlb|mmap_lock|kvm",
	"block|filemap|writeback|jbd2|ext4|xfs|btrfs|nvme|scsi|io_uring|net|napi|skb|sock|tcp|udp",
};

static bool is_among(const char *const *patterns, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++) {
		auto_free char *pattern = xasprintf("@(%s)", patterns[i]);

		if (name_matches(pattern, word))
			return true;
	}
	return false;
}

static bool is_short_run(const char *word, const char *characters, size_t limit)
{
	return strlen(word) <= limit && !word[strspn(word, characters)];
}

/* `before` is the separator that precedes the word, and `rest` is all that follows it. */
static bool is_public(const char *word, int before, const char *rest)
{
	const bool is_last = !*rest || !strcmp(rest, "/");

	/* A number that is this short is no address. */
	if (before == '=' &&
	    (is_short_run(word, "0123456789", 7) ||
	     (starts_with(word, "0x") && is_short_run(word, "0123456789abcdefx", 6))))
		return true;
	if (is_last && (before == ':' || before == '/') && is_short_run(word, "ukhIGHpPSDWrwx", 6))
		return true;
	return is_among(public_words, ARRAY_SIZE(public_words), word);
}

/* Returns the length of "system:tracepoint" at the start of `name` if it is public, or else 0. */
static size_t public_tracepoint_length(const char *name)
{
	const char *colon = strchr(name, ':');
	auto_free char *system = colon ? allocated(strndup(name, colon - name)) : NULL;

	if (!system || !is_among(public_systems, ARRAY_SIZE(public_systems), system))
		return 0;
	return colon + 1 + strcspn(colon + 1, SEPARATORS) - name;
}

void event_name_put(const struct stand_ins *stand_ins, const char *name, struct buffer *out)
{
	size_t at = public_tracepoint_length(name);

	buffer_put(out, name, at);
	for (size_t length; name[at]; at += MAX(length, 1)) {
		auto_free char *word = NULL;

		length = strcspn(name + at, SEPARATORS);
		word = allocated(strndup(name + at, MAX(length, 1)));
		if (!length || is_public(word, at ? name[at - 1] : '\0', name + at + length)) {
			buffer_printf(out, "%s", word);
		} else {
			buffer_printf(out, "e_");
			stand_in_put(stand_ins, word, length, out);
		}
	}
}

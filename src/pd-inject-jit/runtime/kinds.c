#include "kinds.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/text.h"

#define JCMD "run jcmd PID Compiler.perfmap just before the recording ends"
#define DOTNET_ADVICE                                                              \
	"start .NET with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2 " \
	"DOTNET_EnableWriteXorExecute=0",                                          \
		"start .NET with DOTNET_PerfMapStubGranularity=2",                 \
		"start .NET with DOTNET_PerfMapEnabled=1, whose dump also lists precompiled code"
#define LET_IT_EXIT "let it exit normally before the recording ends"

/* docs/runtimes.md has the same commands, with what each achieves. */
static const struct runtime_kind kinds[] = {
	{ { "node", "nodejs", "libnode" },
	  { "start node with --perf-prof --interpreted-frames-native-stack",
	    "start node with --perf-basic-prof too" } },
	{ { "deno" },
	  { "start deno with --v8-flags=--perf-prof,--interpreted-frames-native-stack",
	    "add --perf-basic-prof to deno's --v8-flags" } },
	{ { "bun" }, { "start bun with BUN_JSC_useJITDump=1" } },
	{ { "libjvm" },
	  { JCMD ", or start java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit", JCMD,
	    JCMD },
	  .writes_snapshots = true },
	/* CPython lists all code that it generates, so its advice does not cover unlisted code. */
	{ { "python", "libpython" },
	  { [ADVICE_UNWRITTEN] =
		    "CPython buffers its dump, and forked workers do not flush it; -X perf "
		    "writes every function at once, though its stacks need frame pointers" } },
	{ { "libcoreclr" }, { DOTNET_ADVICE } },
	/* .NET keeps its code in this memfd only while write-xor-execute is on. */
	{ { "memfd:doublemapper" },
	  { DOTNET_ADVICE,
	    ".NET leaves out some helpers unless it has DOTNET_EnableWriteXorExecute=0" } },
	{ { "mono" }, { "start mono with --jitmap", "start mono with --jitmap too" } },
	{ { "beam" }, { "start erl with +JPperf true" } },
	{ { "php", "libphp" }, { "start PHP with opcache.jit_debug=0x20" } },
	{ { "ruby", "libruby" }, { "start ruby with --yjit-perf" } },
	{ { "julia", "libjulia" }, { "start julia with ENABLE_JITPROFILING=1" } },
	{ { "postgres" }, { "connect with PGOPTIONS='-c jit_profiling_support=on'" } },
	{ { "qemu" }, { "start QEMU with -jitdump", LET_IT_EXIT } },
	{ { "wasmtime" }, { "start wasmtime with --profile=jitdump" } },
};

static const struct runtime_kind unknown = {
	.advice = { "have its runtime write a jitdump or a perf map",
		    "have it write a perf map too, or " LET_IT_EXIT },
};

/* Tells whether `name` is `stem` with at most a version or a suffix, as in php-fpm8.2. */
static bool has_stem(const char *name, const char *stem)
{
	const char *rest;

	if (!starts_with(name, stem))
		return false;
	rest = name + strlen(stem);
	return !isalpha((u8)*rest) && *rest != '_';
}

const struct runtime_kind *runtime_kind_of(const char *path)
{
	const char *name = last_component(path);

	for (const struct runtime_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
		for (size_t i = 0; i < ARRAY_SIZE(kind->binaries) && kind->binaries[i]; i++)
			if (has_stem(name, kind->binaries[i]))
				return kind;
	return NULL;
}

const char *runtime_advice(const struct runtime_kind *kind, enum advice_topic topic)
{
	if (kind && (kind->advice[topic] || topic != ADVICE_NO_FILE))
		return kind->advice[topic];
	return unknown.advice[topic];
}

void recent_kinds_add(struct recent_kinds *recent, pid_t pid, u64 time,
		      const struct runtime_kind *kind)
{
	recent->slots[hash_slot(pid, RECENT_KINDS_BITS)] = (struct recent_kind){ pid, time, kind };
}

void recent_kinds_forget(struct recent_kinds *recent, pid_t pid, u64 time)
{
	struct recent_kind *slot = &recent->slots[hash_slot(pid, RECENT_KINDS_BITS)];

	if (slot->pid == pid && slot->time < time)
		slot->kind = NULL;
}

const struct runtime_kind *recent_kinds_find(const struct recent_kinds *recent, pid_t pid)
{
	const struct recent_kind *slot = &recent->slots[hash_slot(pid, RECENT_KINDS_BITS)];

	return slot->pid == pid ? slot->kind : NULL;
}

#include "names.h"

#include "base/alloc.h"
#include "format/records/mmap.h"

#define MODULE_SUFFIX ".ko?(.gz|.xz|.zst)"

static void put_hashed(const struct stand_ins *stand_ins, const char *prefix, const char *text,
		       struct buffer *out)
{
	buffer_printf(out, "%s", prefix);
	stand_in_put(stand_ins, text, strlen(text), out);
}

/* Returns true for a name that the kernel or perf gives, and that readers look for. */
static bool is_standard_path(const char *path)
{
	static const char *const patterns[] = {
		"//@(anon|toolong|enomem)",
		"/@(dev/zero|anon_hugepage)?( \\(deleted\\))",
		"\\[@(vdso?(32|x32)|vsyscall|vectors|sigpage|uprobes|heap|stack)]",
		"\\[?(guest.)kernel.kallsyms?(.+([0-9]))]?(_text|_stext)",
		"__entry_SYSCALL_64_trampoline",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (name_matches(patterns[i], path))
			return true;
	return false;
}

/* A module is "[name]" in one record and "/path/name.ko" in another, and the two must match. */
static bool put_module(const struct stand_ins *stand_ins, const char *path, struct buffer *out)
{
	const char *suffix = strstr(last_component(path), ".ko");
	const bool is_file = path[0] == '/' && suffix;
	const bool is_usual = is_file ? name_matches(MODULE_SUFFIX, suffix) :
					name_matches("\\[+([-_[:alnum:]])]", path);
	auto_free char *module = kernel_object_name(path);

	if (!is_file && !is_usual)
		return false;
	if (is_usual && (stand_ins->keep & KEEP_KERNEL)) {
		buffer_printf(out, "%s", path);
	} else {
		put_hashed(stand_ins, is_file ? "/module_" : "[module_", module, out);
		buffer_printf(out, "%s", !is_file ? "]" : is_usual ? suffix : ".ko");
	}
	return true;
}

static void put_path(const struct stand_ins *stand_ins, const char *path, struct buffer *out)
{
	/* These prefixes tell readers that the mapping is not of a file. */
	static const char *const prefixes[] = {
		MEMFD_PREFIX, "/SYSV", "/dev/zero", "/anon_hugepage",
		"//anon",     "[anon", "[stack",    "//",
	};
	const char *prefix = path[0] == '/' ? "/file-" : "mapping-";

	if (is_standard_path(path)) {
		buffer_printf(out, "%s", path);
	} else if (strlen(last_component(path)) < MAX_KNOWN_NAME && path_is_jit_image(path)) {
		/* An image's own name has only a pid and a number, so it stays. */
		buffer_printf(out, "/dir-");
		stand_in_put(stand_ins, path, last_component(path) - path, out);
		buffer_printf(out, "/%s", last_component(path));
	} else if (!put_module(stand_ins, path, out)) {
		for (size_t i = ARRAY_SIZE(prefixes); i--;)
			if (starts_with(path, prefixes[i]))
				prefix = prefixes[i];
		put_hashed(stand_ins, prefix, path, out);
	}
}

/* Each level is replaced on its own, so that a cgroup stays below its parent. */
static void put_cgroup(const struct stand_ins *stand_ins, const char *path, struct buffer *out)
{
	for (size_t length; *path; path += MAX(length, 1))
		if ((length = strcspn(path, "/")))
			stand_in_put(stand_ins, path, length, out);
		else
			buffer_printf(out, "/");
}

/* Keeps the numbers of "6.1.0-acme". The rest is the builder's choice. */
static void put_release(const struct stand_ins *stand_ins, const char *release, struct buffer *out)
{
	size_t length = strspn(release, "0123456789.");

	buffer_put(out, release, length - (length && release[length - 1] == '.'));
}

static void put_host(const struct stand_ins *stand_ins, const char *name, struct buffer *out)
{
	put_hashed(stand_ins, "host-", name, out);
}

static void put_comm(const struct stand_ins *stand_ins, const char *name, struct buffer *out)
{
	put_hashed(stand_ins, "comm-", name, out);
}

static void put_symbol(const struct stand_ins *stand_ins, const char *name, struct buffer *out)
{
	put_hashed(stand_ins, starts_with(name, "bpf_prog_") ? "bpf_prog_" : "ksymbol_", name, out);
}

static const struct {
	const char *label;
	enum keep kept_by;
	void (*put)(const struct stand_ins *stand_ins, const char *name, struct buffer *out);
} replacers[] = {
	[KIND_RELEASE] = { "release", KEEP_KERNEL, put_release },
	[KIND_HOST_NAME] = { "host", KEEP_HOST, put_host },
	[KIND_PATH] = { "path", KEEP_PATHS, put_path },
	[KIND_THREAD_NAME] = { "thread", KEEP_NAMES, put_comm },
	[KIND_CGROUP_NAME] = { "cgroup", KEEP_NAMES, put_cgroup },
	[KIND_SYMBOL_NAME] = { "symbol", KEEP_NAMES, put_symbol },
	[KIND_EVENT_NAME] = { "event", KEEP_NAMES, event_name_put },
};

char *name_replace(struct stand_ins *stand_ins, enum field_kind kind, const char *name)
{
	/* A breakpoint is named after its address. */
	const bool has_address = kind == KIND_EVENT_NAME && starts_with(name, "mem:");
	struct buffer out = { 0 };

	if (!*name || ((stand_ins->keep & replacers[kind].kept_by) && !has_address))
		return xstrdup(name);
	replacers[kind].put(stand_ins, name, &out);
	buffer_put_zeros(&out, 1);
	stand_ins_note(stand_ins, replacers[kind].label, (char *)out.data, name);
	return (char *)out.data;
}

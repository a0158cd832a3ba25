#include "kernel_maps.h"

#include <sys/utsname.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/text.h"
#include "host/kernel.h"

struct installed_module {
	char *name, *path;
	UT_hash_handle hh;
};

static void installed_module_free(struct installed_module *module)
{
	free(module->name);
	free(module->path);
	free(module);
}

/* depmod lists the one file that modprobe takes for each name, as "PATH: DEPENDENCIES". */
static struct installed_module *read_installed(const char *release)
{
	auto_free char *list = xasprintf("/lib/modules/%s/modules.dep", release);
	auto_lines struct lines lines = lines_open(open_in_root(AT_FDCWD, list));
	struct installed_module *all = NULL;

	for (char *line; (line = lines_next(&lines));) {
		struct installed_module *module = xzalloc(sizeof(*module));
		const char *path = strsep(&line, ":");

		module->path = *path == '/' ? xstrdup(path) :
					      xasprintf("/lib/modules/%s/%s", release, path);
		module->name = kernel_object_name(module->path);
		HASH_ADD_KEYPTR(hh, all, module->name, strlen(module->name), module);
	}
	return all;
}

static void print_line(struct buffer *text, const char *name, u64 start, u64 end, const char *path)
{
	auto_free char *escaped = text_escape(path);
	struct build_id id;

	kernel_read_build_id(AT_FDCWD, name, &id);
	buffer_printf(text, "%s %16" PRIx64 " %16" PRIx64 " %s\n", build_id_hex(&id).text, start,
		      end, escaped);
}

static void print_modules(struct buffer *text)
{
	auto_lines struct lines modules = lines_open(open_in_root(AT_FDCWD, "/proc/modules"));
	struct installed_module *installed, *found;
	struct utsname system = { 0 };

	uname(&system);
	installed = read_installed(system.release);
	for (struct kernel_module module; modules_next(&modules, &module);) {
		HASH_FIND_STR(installed, module.name, found);
		print_line(text, module.name, module.start, module.start + module.size,
			   found ? found->path : module.name);
	}
	HASH_RELEASE(installed, installed_module_free);
}

void kernel_maps_print(struct buffer *text)
{
	auto_lines struct lines kallsyms = lines_open(open_in_root(AT_FDCWD, KALLSYMS));
	u64 start = 0, text_end = 0, data_end = 0;

	for (struct kernel_symbol next; !(start && data_end) && kallsyms_next(&kallsyms, &next);) {
		if (!strcmp(next.name, "_text"))
			start = next.address;
		else if (!strcmp(next.name, "_etext"))
			text_end = next.address;
		else if (!strcmp(next.name, "_edata"))
			data_end = next.address;
	}
	if (!start)
		diag_unresolved(KERNEL_PATH, KERNEL_IS_HIDDEN);
	/* As in perf, the range includes the data if the kernel lists its end. */
	print_line(text, KERNEL_PATH, start, data_end ? data_end : text_end, KERNEL_PATH);
	print_modules(text);
}

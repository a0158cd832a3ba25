#include "buildid/finder.h"

#include "base/os/io.h"
#include "base/text.h"
#include "host/kernel.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

void finder_release(struct finder *finder)
{
	roots_release(&finder->roots);
	roots_release(&finder->guest_roots);
	search_dirs_release(&finder->search_dirs);
	cache_release(&finder->perf_cache);
}

struct file_search finder_search(const struct finder *finder, pid_t machine, pid_t pid,
				 const char *path)
{
	return machine == HOST_MACHINE ? file_search_begin(&finder->roots, pid, path) :
					 file_search_begin(&finder->guest_roots, machine, path);
}

/* Takes over `fd`. It must have code or, if `known` is given, tell more than that. */
static int if_useful(int fd, const struct build_id *id, const struct elf_facts *known)
{
	struct elf_facts facts = elf_examine(fd);

	if (!build_id_equal(&facts.id, id) || facts.is_cut_short ||
	    !(known ? elf_tells_more(&facts, known) : facts.has_code))
		close_fd(&fd);
	return fd;
}

static int open_path(const struct finder *finder, const struct binary_name *name, pid_t pid,
		     const char *path, const struct elf_facts *known)
{
	auto_file_search struct file_search search =
		finder_search(finder, name->machine, pid, path);
	int fd = -1;

	while (fd < 0 && file_search_next(&search))
		fd = if_useful(elf_unpack_module(take_fd(&search.fd), path), &name->id, known);
	return fd;
}

static int open_shelved(struct finder *finder, const struct build_id *id,
			const struct elf_facts *known)
{
	const char *path = search_dirs_find(&finder->search_dirs, id, !known);

	return path ? if_useful(elf_unpack_module(open_in_root(AT_FDCWD, path), path), id, known) :
		      -1;
}

/* The places are gdb's. */
int finder_open_installed_debug(const struct finder *finder, const struct binary_name *name,
				pid_t pid, const struct elf_facts *code)
{
	const struct build_id_hex hex = build_id_hex(&name->id);
	const char *path = name->path, *link = code->debug_link;
	const int directory = (int)(last_component(path) - path);
	char *places[] = {
		xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2),
		xasprintf(DEBUG_DIRECTORY "%s", path),
		xasprintf("%.*s%s", directory, path, link),
		xasprintf("%.*s.debug/%s", directory, path, link),
		xasprintf(DEBUG_DIRECTORY "%.*s%s", directory, path, link),
	};
	const size_t nr_without_link = 2;
	int fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (fd < 0 && name->id.size && !code->has_dwarf && (*link || i < nr_without_link))
			fd = open_path(finder, name, pid, places[i], code);
		free(places[i]);
	}
	return fd;
}

int finder_open_code(struct finder *finder, const struct binary *binary)
{
	const struct binary_name *name = &binary->name;
	int fd = -1;

	if (name->kind == BINARY_VDSO)
		fd = if_useful(kernel_open_vdso(), &name->id, NULL);
	else if (name->path[0] == '/')
		fd = open_path(finder, name, 0, name->path, NULL);
	if (fd < 0)
		fd = cache_open(&finder->perf_cache, &name->id, binary_code_part(binary));
	return fd >= 0 ? fd : open_shelved(finder, &name->id, NULL);
}

int finder_open_debug(struct finder *finder, const struct binary *binary,
		      const struct elf_facts *code)
{
	const struct build_id *id = &binary->name.id;
	int fd;

	if (code->has_dwarf)
		return -1;
	if ((fd = finder_open_installed_debug(finder, &binary->name, 0, code)) >= 0 ||
	    (fd = if_useful(cache_open(&finder->perf_cache, id, PART_DEBUG), id, code)) >= 0)
		return fd;
	return open_shelved(finder, id, code);
}

static int open_kallsyms_in(int root, const struct binary *kernel, bool *is_recorded_boot)
{
	const struct kernel_anchor *anchor = &kernel->anchor;
	const u64 address = kernel_address_of(root, anchor->symbol);
	const bool is_same_boot = root == AT_FDCWD ? anchor->is_running :
						     address == anchor->address || !anchor->address;
	bool is_same_kernel = is_same_boot;
	struct build_id id;
	int fd;

	if (kernel->name.id.size && kernel_read_build_id(root, KERNEL_PATH, &id))
		is_same_kernel = build_id_equal(&id, &kernel->name.id);
	fd = address && is_same_kernel ? open_in_root(root, KALLSYMS) : -1;
	*is_recorded_boot = fd >= 0 && is_same_boot;
	return fd;
}

int finder_open_kallsyms(const struct finder *finder, const struct binary *kernel,
			 bool *is_recorded_boot)
{
	const bool is_host = kernel->name.machine == HOST_MACHINE;
	const struct roots *roots = is_host ? &finder->roots : &finder->guest_roots;
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < roots->count; i++)
		if (roots->list[i].pid == (is_host ? 0 : kernel->name.machine))
			fd = open_kallsyms_in(roots->list[i].fd, kernel, is_recorded_boot);
	return fd >= 0 ? fd : open_kallsyms_in(AT_FDCWD, kernel, is_recorded_boot);
}

static const char *why_not_found(const struct binary *binary)
{
	if (binary->name.kind == BINARY_KERNEL && binary->anchor.is_running)
		return KERNEL_IS_HIDDEN;
	if (binary->name.kind == BINARY_KERNEL)
		return binary->name.machine == HOST_MACHINE ?
			       "it is not the running kernel; its vmlinux or a bundle can come from --search" :
			       "put the recorded boot's proc/kallsyms under --guest-root";
	if (binary->name.kind == BINARY_VDSO)
		return "it is not the running kernel's; if a cache has it, use --search";
	return binary->name.machine == HOST_MACHINE ? "if it is elsewhere, use --search or --root" :
						      "use --guest-root or --search";
}

char *finder_explain(const struct binary *binary)
{
	return xasprintf("build id %s: %s%s%s", build_id_hex(&binary->name.id).text,
			 binary->problem ? binary->problem : "", binary->problem ? "; " : "",
			 why_not_found(binary));
}

#include "buildid/finder.h"

#include "base/os/io.h"
#include "base/text.h"
#include "buildid/content_id.h"
#include "host/kernel.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct error *finder_set_cache(struct finder *finder, const char *directory)
{
	struct error *err;

	/* A bundle must exist even if it stays empty. A failure is reported at the first copy. */
	if (directory)
		mkdir(directory, 0755);
	err = cache_init(&finder->cache, directory);
	return err ? err : cache_init(&finder->perf_cache, NULL);
}

struct error *finder_set_cache_to_read(struct finder *finder, const char *path)
{
	struct error *err = cache_init_to_read(&finder->cache, path);

	return err ? err : cache_init(&finder->perf_cache, NULL);
}

struct error *finder_add_cache(struct finder *finder, const char *directory)
{
	ARRAY_APPEND(finder->more_caches, finder->nr_more_caches, (struct cache){ 0 });
	return cache_init_to_read(&finder->more_caches[finder->nr_more_caches - 1], directory);
}

static int open_in_own_caches(const struct finder *finder, const struct build_id *id,
			      enum cache_part part)
{
	int fd = cache_open(&finder->cache, id, part);

	for (size_t i = 0; fd < 0 && i < finder->nr_more_caches; i++)
		fd = cache_open(&finder->more_caches[i], id, part);
	return fd;
}

void finder_release(struct finder *finder)
{
	for (size_t i = 0; i < finder->nr_more_caches; i++)
		cache_release(&finder->more_caches[i]);
	free(finder->more_caches);
	roots_release(&finder->roots);
	roots_release(&finder->guest_roots);
	search_dirs_release(&finder->search_dirs);
	cache_release(&finder->cache);
	cache_release(&finder->perf_cache);
}

struct file_search finder_search(const struct finder *finder, pid_t machine, pid_t pid,
				 const char *path)
{
	return machine == HOST_MACHINE ? file_search_begin(&finder->roots, pid, path) :
					 file_search_begin(&finder->guest_roots, machine, path);
}

/* Returns true if the file is a debug file of the binary with this id, and adds to `code`. */
static bool is_debug_file(int fd, const struct elf_facts *facts, const struct build_id *id,
			  const struct elf_facts *code)
{
	if (!elf_tells_more(facts, code))
		return false;
	return !facts->id.size && is_content_id(id) ? elf_matches_debug_link(fd, code) :
						      build_id_equal(&facts->id, id);
}

/* Returns `fd` if it has the id and has code (or adds to `known`, if given). Else closes it. */
static int if_useful(int fd, const struct build_id *id, const struct elf_facts *known)
{
	struct elf_facts facts = elf_examine(fd);

	if (facts.is_cut_short || !(known ? is_debug_file(fd, &facts, id, known) :
					    facts.has_code && elf_matches_id(fd, &facts, id)))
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

static int open_in_search_dirs(struct finder *finder, const struct build_id *id,
			       const struct elf_facts *known)
{
	const char *path = search_dirs_find(&finder->search_dirs, id, !known);
	int fd =
		path ? if_useful(elf_unpack_module(open_in_root(AT_FDCWD, path), path), id, known) :
		       -1;

	if (fd < 0 && known && is_content_id(id))
		fd = search_dirs_open_debug_link(&finder->search_dirs, known);
	return fd;
}

/* Looks for a vmlinux where perf does; see vmlinux_path__init() in its util/symbol.c. */
static int open_vmlinux(const struct finder *finder, const struct binary *kernel,
			const struct elf_facts *known)
{
	static const char *const places[] = {
		"vmlinux",
		"/boot/vmlinux",
		"/boot/vmlinux-%s",
		DEBUG_DIRECTORY "/boot/vmlinux-%s",
		"/lib/modules/%s/build/vmlinux",
		DEBUG_DIRECTORY "/lib/modules/%s/vmlinux",
		DEBUG_DIRECTORY "/boot/vmlinux-%s.debug",
	};
	int fd = -1;

	for (size_t i = 0; kernel->name.kind == BINARY_KERNEL && fd < 0 && i < ARRAY_SIZE(places);
	     i++) {
		auto_free char *path = xasprintf(places[i], kernel->release ? kernel->release : "");

		fd = open_path(finder, &kernel->name, 0, path, known);
	}
	return fd;
}

int finder_open_installed_debug(const struct finder *finder, const struct binary_name *name,
				pid_t pid, const struct elf_facts *code)
{
	const struct build_id_hex hex = build_id_hex(&name->id);
	const char *path = name->path, *link = code->debug_link;
	const int directory = (int)(last_component(path) - path);
	char *places[] = {
		xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2),
		xasprintf(DEBUG_DIRECTORY "%s", path),
		xasprintf(DEBUG_DIRECTORY "%s.debug", path),
		xasprintf("%.*s%s", directory, path, link),
		xasprintf("%.*s.debug/%s", directory, path, link),
		xasprintf(DEBUG_DIRECTORY "%.*s%s", directory, path, link),
	};
	const size_t nr_without_link = 3;
	int fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (fd < 0 && name->id.size && !code->has_dwarf && (*link || i < nr_without_link))
			fd = open_path(finder, name, pid, places[i], code);
		free(places[i]);
	}
	return fd;
}

/* The fullest copy of a binary that has been found so far. */
struct best_copy {
	int fd;
	enum elf_form form;
};

/* Takes over `fd`, which may be -1. Returns true if the search can end. */
static bool offer(struct best_copy *best, int fd)
{
	auto_close int other = fd;
	const enum elf_form form = elf_examine(fd).form;

	if (fd >= 0 && (best->fd < 0 || form < best->form)) {
		other = best->fd;
		*best = (struct best_copy){ fd, form };
	}
	return best->fd >= 0 && best->form == FORM_WHOLE;
}

static int open_original(const struct finder *finder, const struct binary *binary)
{
	const struct binary_name *name = &binary->name;

	if (name->kind == BINARY_VDSO)
		return if_useful(kernel_open_vdso(name->path), &name->id, NULL);
	return name->path[0] == '/' ? open_path(finder, name, 0, name->path, NULL) :
				      open_vmlinux(finder, binary, NULL);
}

int finder_open_code(struct finder *finder, const struct binary *binary,
		     const char **download_problem)
{
	const struct build_id *id = &binary->name.id;
	const enum cache_part part = binary_code_part(binary);
	struct best_copy best = { -1 };

	if (offer(&best, cache_open(&finder->cache, id, part)))
		return best.fd;
	for (size_t i = 0; i < finder->nr_more_caches; i++)
		if (offer(&best, cache_open(&finder->more_caches[i], id, part)))
			return best.fd;
	if (offer(&best, open_original(finder, binary)) ||
	    offer(&best, cache_open(&finder->perf_cache, id, part)) ||
	    offer(&best, open_in_search_dirs(finder, id, NULL)) ||
	    offer(&best, cache_open(&finder->search_dirs.bundles, id, part)))
		return best.fd;
	if (download_problem && part != PART_VDSO && !is_content_id(id))
		offer(&best, debuginfod_fetch(&finder->debuginfod, id, PART_ELF, download_problem));
	return best.fd;
}

static int open_part_as_debug(const struct cache *cache, const struct build_id *id,
			      enum cache_part part, const struct elf_facts *code)
{
	struct elf_facts facts;
	auto_close int fd = cache_open_examined(cache, id, part, &facts);

	return elf_tells_more(&facts, code) ? take_fd(&fd) : -1;
}

/* A cached binary may have more symbols than the stripped one that was preferred as whole. */
static int open_cached_debug(const struct cache *cache, const struct build_id *id,
			     const struct elf_facts *code)
{
	const int fd = open_part_as_debug(cache, id, PART_DEBUG, code);

	return fd >= 0 ? fd : open_part_as_debug(cache, id, PART_ELF, code);
}

/* Skips perf's cache if it is also ours, which has been searched already. */
static int open_debug_in_perf_cache(const struct finder *finder, const struct build_id *id,
				    const struct elf_facts *code)
{
	const char *ours = finder->cache.path, *perfs = finder->perf_cache.path;

	return ours && perfs && !strcmp(ours, perfs) ?
		       -1 :
		       open_cached_debug(&finder->perf_cache, id, code);
}

static int open_own_code_as_debug(const struct finder *finder, const struct build_id *id,
				  const struct elf_facts *code)
{
	int fd = open_part_as_debug(&finder->cache, id, PART_ELF, code);

	for (size_t i = 0; fd < 0 && i < finder->nr_more_caches; i++)
		fd = open_part_as_debug(&finder->more_caches[i], id, PART_ELF, code);
	return fd;
}

int finder_open_debug(struct finder *finder, const struct binary *binary,
		      const struct elf_facts *code, const char **download_problem)
{
	const struct build_id *id = &binary->name.id;
	int fd;

	if (code->has_dwarf)
		return -1;
	if ((fd = open_in_own_caches(finder, id, PART_DEBUG)) >= 0 ||
	    (fd = finder_open_installed_debug(finder, &binary->name, 0, code)) >= 0 ||
	    (fd = open_vmlinux(finder, binary, code)) >= 0 ||
	    (fd = open_own_code_as_debug(finder, id, code)) >= 0 ||
	    (fd = open_debug_in_perf_cache(finder, id, code)) >= 0 ||
	    (fd = open_in_search_dirs(finder, id, code)) >= 0 ||
	    (fd = open_cached_debug(&finder->search_dirs.bundles, id, code)) >= 0 ||
	    !download_problem || is_content_id(id))
		return fd;
	return debuginfod_fetch(&finder->debuginfod, id, PART_DEBUG, download_problem);
}

struct binary_files finder_open_files(struct finder *finder, const struct binary *binary,
				      struct binary_files held, bool wants_dwarf)
{
	const struct build_id *id = &binary->name.id;
	struct binary_files files = { -1, open_in_own_caches(finder, id, PART_DEBUG) };
	struct elf_facts facts;

	if (!id->size)
		return held;
	/* The open file might have been overwritten since, so check its id again. */
	facts = elf_examine(held.code);
	if (elf_matches_id(held.code, &facts, id) &&
	    !cache_has_as_good(&finder->cache, id, binary_code_part(binary), held.code))
		files.code = take_fd(&held.code);
	else
		files.code = finder_open_code(finder, binary, NULL);
	facts = elf_examine(files.code);
	if (files.debug < 0)
		files.debug = if_useful(take_fd(&held.debug), id, &facts);
	binary_files_close(&held);

	if (files.debug < 0 && (wants_dwarf || !facts.has_symbols))
		files.debug = finder_open_debug(finder, binary, &facts, NULL);
	return files;
}

/* kallsyms hold no build id, so the kernel is recognized by /sys or else by its address. */
static struct kallsyms_file open_proc_kallsyms(int root, const struct binary *kernel)
{
	const struct ref_reloc_sym *ref = &kernel->ref_reloc_sym;
	const u64 address = kernel_address_of(root, ref->name);
	const bool is_same_boot = root == AT_FDCWD ? kernel->is_running_kernel :
						     address == ref->address || !ref->address;
	bool is_same_kernel = is_same_boot;
	struct build_id id;
	int fd;

	if (kernel->name.id.size && kernel_read_build_id(root, KERNEL_PATH, &id))
		is_same_kernel = build_id_equal(&id, &kernel->name.id);
	fd = address && is_same_kernel ? open_in_root(root, KALLSYMS) : -1;
	return (struct kallsyms_file){ fd, fd >= 0, true, fd >= 0 && is_same_boot };
}

static struct kallsyms_file examine_kallsyms_copy(int fd, const struct binary *kernel)
{
	const struct ref_reloc_sym *ref = &kernel->ref_reloc_sym;
	const u64 address = fd < 0 ? 0 : kallsyms_address_of(reopen(fd), ref->name);

	return (struct kallsyms_file){ fd, address, false, address && address == ref->address };
}

static struct kallsyms_file open_cached_kallsyms(const struct finder *finder,
						 const struct binary *kernel)
{
	int fd = open_in_own_caches(finder, &kernel->name.id, PART_KALLSYMS);

	if (fd < 0)
		fd = cache_open(&finder->perf_cache, &kernel->name.id, PART_KALLSYMS);
	return examine_kallsyms_copy(fd, kernel);
}

struct kallsyms_file finder_open_newest_kallsyms(struct finder *finder, const struct binary *kernel)
{
	const bool is_host = kernel->name.machine == HOST_MACHINE;
	const struct roots *roots = is_host ? &finder->roots : &finder->guest_roots;
	struct kallsyms_file file = { -1 };
	int fd;

	for (size_t i = 0; file.fd < 0 && i < roots->count; i++)
		if (roots->list[i].pid == (is_host ? 0 : kernel->name.machine))
			file = open_proc_kallsyms(roots->list[i].fd, kernel);
	if (file.fd < 0)
		file = open_proc_kallsyms(AT_FDCWD, kernel);
	if (file.fd < 0)
		file = open_cached_kallsyms(finder, kernel);
	if (file.has_ref_reloc_sym ||
	    (fd = search_dirs_open_kallsyms(&finder->search_dirs, &kernel->name.id)) < 0)
		return file;
	close_fd(&file.fd);
	return examine_kallsyms_copy(fd, kernel);
}

struct kallsyms_file finder_open_kallsyms(struct finder *finder, const struct binary *kernel)
{
	struct kallsyms_file cached = open_cached_kallsyms(finder, kernel);

	if (cached.is_recorded_boot)
		return cached;
	close_fd(&cached.fd);
	return finder_open_newest_kallsyms(finder, kernel);
}

static const char *why_not_found(const struct binary *binary)
{
	if (binary->name.kind == BINARY_KERNEL && binary->is_running_kernel)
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

#include "symbols/dso.h"

#include <stdio.h>

#include "base/diag.h"
#include "base/os/io.h"
#include "base/text.h"
#include "symbols/kallsyms.h"

void dso_cache_init(struct dso_cache *cache, struct finder *finder, bool wants_lines)
{
	*cache = (struct dso_cache){ finder, wants_lines };
}

static void close_elf_files(struct dso *dso)
{
	elf_end(dso->code);
	elf_end(dso->debug);
	elf_end(dso->shared_debug);
	dso->code = dso->debug = dso->shared_debug = NULL;
}

static void dso_free(struct dso *dso)
{
	symtab_release(&dso->symtab);
	symtab_release(&dso->plt_stubs);
	symtab_release(&dso->modules);
	source_lines_release(&dso->lines);
	free(dso->layout.sections);
	close_elf_files(dso);
	free(dso);
}

void dso_cache_release(struct dso_cache *cache)
{
	HASH_RELEASE(cache->table, dso_free);
	string_pool_release(&cache->strings);
}

/* Opens an ELF file unless its tables are too large. `role` names the file in the warning. */
static Elf *open_elf(const struct binary *binary, int fd, const char *role)
{
	Elf *elf = elf_open(fd);
	auto_free char *title = NULL;

	if (!elf_overstates_tables(elf, fd))
		return elf;
	title = binary_title(binary);
	diag_unresolved(title, "%s claims tables past the limit of twice the bytes that it holds",
			role);
	elf_end(elf);
	return NULL;
}

static bool read_lines(const struct finder *finder, const struct binary *binary, struct dso *dso,
		       Elf *elf)
{
	struct binary_name name = { binary->name.machine };
	struct elf_facts link = { 0 };
	auto_close int fd = -1;
	Elf *shared;

	if ((name.path = source_lines_take_link(elf, &name.id))) {
		snprintf(link.debug_link, sizeof(link.debug_link), "%s", last_component(name.path));
		fd = finder_open_installed_debug(finder, &name, 0, &link);
	}
	shared = open_elf(binary, fd, "its shared debug file");
	source_lines_take_link(shared, &name.id);
	if (!source_lines_open(&dso->lines, elf, shared)) {
		elf_end(shared);
		return false;
	}
	elf_cntl(shared, ELF_C_FDDONE);
	dso->shared_debug = shared;
	return true;
}

static bool find_ref_reloc_sym(struct dso *dso, const char *name)
{
	const struct symtab *symtab = &dso->symtab;

	for (size_t i = 0; i < symtab->count; i++) {
		if (!strcmp(symtab_name(symtab, &symtab->symbols[i]), name)) {
			dso->ref_reloc_address = symtab->symbols[i].start;
			return true;
		}
	}
	return false;
}

/* Returns false if the files cannot name the binary's addresses. */
static bool read_elf(const struct dso_cache *cache, struct binary *binary,
		     struct binary_files files, struct dso *dso)
{
	const enum binary_kind kind = binary->name.kind;

	dso->code = open_elf(binary, files.code, "it");
	dso->debug = open_elf(binary, files.debug, "its debug file");
	if (!dso->code && files.code >= 0)
		binary_set_problem(binary, "it cannot be read as ELF");
	/* A program is mapped by file offsets, which a debug file does not have. */
	if (!dso->code && (!dso->debug || kind == BINARY_PROGRAM))
		return false;

	code_layout_read(&dso->layout, dso->code);
	elf_add_symbols(dso->debug, files.debug, &dso->symtab);
	elf_add_symbols(dso->code, files.code, &dso->symtab);
	if (kind == BINARY_KERNEL && !find_ref_reloc_sym(dso, binary->ref_reloc_sym.name))
		return false;
	symtab_seal(&dso->symtab);
	plt_read(dso->code, files.code, &dso->symtab, &dso->plt_stubs);

	/* A module gets no lines, since its DWARF would have to be relocated. */
	if (cache->wants_lines && kind != BINARY_MODULE &&
	    !read_lines(cache->finder, binary, dso, dso->debug))
		read_lines(cache->finder, binary, dso, dso->code);
	/* libdw has read all its sections by now, so the descriptors can be closed. */
	elf_cntl(dso->code, ELF_C_FDDONE);
	elf_cntl(dso->debug, ELF_C_FDDONE);
	if (!dso->lines.dwarf)
		close_elf_files(dso);
	return true;
}

static struct dso *dso_new(const struct dso_cache *cache, const struct binary *binary)
{
	struct dso *dso = xzalloc(sizeof(*dso));

	dso->key.id = binary->name.id;
	dso->key.kind = binary->name.kind;
	strcpy(dso->key.ref_reloc_name, binary->ref_reloc_sym.name);
	dso->key.serial = binary->name.id.size ? 0 : HASH_COUNT(cache->table);
	return dso;
}

static struct dso *find_same_key(const struct dso_cache *cache, const struct dso *dso)
{
	struct dso *found;

	HASH_FIND(hh, cache->table, &dso->key, sizeof(dso->key), found);
	return found;
}

/* Adds `dso` to the cache if it has been read. Otherwise frees it, and returns `known`. */
static struct dso *keep_if_read(struct dso_cache *cache, struct dso *dso, bool was_read,
				struct dso *known)
{
	if (!was_read) {
		dso_free(dso);
		return known;
	}
	HASH_ADD(hh, cache->table, key, sizeof(dso->key), dso);
	return dso;
}

/* Returns the file's status, or zeros if `fd` is -1. */
static struct stat status_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? (struct stat){ 0 } : status;
}

static struct dso *get_from_elf(struct dso_cache *cache, struct binaries *binaries,
				struct binary *binary)
{
	on_scope_exit(binary_files_close) struct binary_files files = finder_open_files(
		cache->finder, binary, binary_take_files(binaries, binary), cache->wants_lines);
	struct dso *dso = dso_new(cache, binary), *known;

	dso->key.code_size = status_of(files.code).st_size;
	dso->key.debug_size = status_of(files.debug).st_size;
	known = find_same_key(cache, dso);
	return keep_if_read(cache, dso, !known && read_elf(cache, binary, files, dso), known);
}

static struct dso *get_from_kallsyms(struct dso_cache *cache, const struct binary *kernel)
{
	const struct kallsyms_file file = finder_open_kallsyms(cache->finder, kernel);
	const struct stat status = status_of(file.fd);
	struct dso *dso = dso_new(cache, kernel), *known;
	auto_close int fd = file.fd;

	dso->key.kallsyms_device = status.st_dev;
	dso->key.kallsyms_inode = status.st_ino;
	dso->key.has_modules = file.is_recorded_boot;
	if (!(known = find_same_key(cache, dso)))
		dso->ref_reloc_address = kallsyms_read(take_fd(&fd), kernel->ref_reloc_sym.name,
						       &dso->symtab, &dso->modules);
	if (!file.is_recorded_boot)
		symtab_release(&dso->modules);
	return keep_if_read(cache, dso, dso->ref_reloc_address, known);
}

struct dso *dso_cache_get(struct dso_cache *cache, struct binaries *binaries, struct binary *binary)
{
	struct dso *dso;

	if (binary->name.kind != BINARY_KERNEL)
		return get_from_elf(cache, binaries, binary);
	if (!binary->ref_reloc_sym.address) {
		binary_set_problem(binary, "its address was hidden from perf");
		return NULL;
	}
	/* A vmlinux is much slower to read than kallsyms, but only a vmlinux has lines. */
	if (cache->wants_lines && (dso = get_from_elf(cache, binaries, binary)))
		return dso;
	dso = get_from_kallsyms(cache, binary);
	return dso || cache->wants_lines ? dso : get_from_elf(cache, binaries, binary);
}

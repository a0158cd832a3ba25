#include "symbols/dso.h"

#include <stdio.h>

#include "base/diag.h"
#include "base/os/io.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/go/program.h"
#include "symbols/kallsyms.h"

struct known_source {
	u64 address;
	struct source_frames *frames;
	UT_hash_handle hh;
};

struct found_dso {
	struct found_dso_key {
		struct dso_key binary;
		u64 ref_reloc_address; /* Another boot of a kernel has other kallsyms. */
	} key;
	struct dso *dso;
	UT_hash_handle hh;
};

void dso_cache_init(struct dso_cache *cache, struct finder *finder, enum dso_extras extras)
{
	*cache = (struct dso_cache){ finder, extras != 0, (extras & DSO_INLINED) != 0 };
}

static void known_source_free(struct known_source *source)
{
	free(source->frames);
	free(source);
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
	kallsyms_free(dso->kallsyms);
	source_lines_release(&dso->lines);
	pclntab_release(&dso->go_table);
	HASH_RELEASE(dso->sources, known_source_free);
	free(dso->layout.sections);
	close_elf_files(dso);
	free(dso);
}

void dso_cache_release(struct dso_cache *cache)
{
	HASH_RELEASE(cache->table, dso_free);
	HASH_RELEASE(cache->found, free);
	string_pool_release(&cache->strings);
	string_pool_release(&cache->warnings);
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

static void read_dwarf(const struct dso_cache *cache, const struct binary *binary, struct dso *dso)
{
	auto_free char *title = binary_title(binary);

	if (!read_lines(cache->finder, binary, dso, dso->debug))
		read_lines(cache->finder, binary, dso, dso->code);
	if (dso->lines.problem)
		diag_unresolved(title, "lines and inlined calls are missing from its DWARF: %s",
				dso->lines.problem);
}

/* Takes from a Go program's own table whatever has been stripped: the symbols, or the lines. */
static void read_go_table(const struct dso_cache *cache, int fd, struct dso *dso)
{
	const bool needs_lines = cache->wants_lines && !dso->lines.dwarf;

	if ((dso->has_all_symbols && !needs_lines) ||
	    !go_program_read(&dso->go_table, dso->code, fd, needs_lines && cache->wants_inlined))
		return;
	if (!dso->has_all_symbols)
		pclntab_add_symbols(&dso->go_table, &dso->symtab);
	if (!needs_lines)
		pclntab_release(&dso->go_table);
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
static bool read_elf(const struct dso_cache *cache, const struct binary *binary,
		     struct binary_files files, struct dso *dso)
{
	const enum binary_kind kind = binary->name.kind;

	dso->code = open_elf(binary, files.code, "it");
	dso->debug = open_elf(binary, files.debug, "its debug file");
	dso->is_code_unreadable = !dso->code && files.code >= 0;
	/* A program is mapped by file offsets, which a debug file does not have. */
	if (!dso->code && (!dso->debug || kind == BINARY_PROGRAM))
		return false;

	code_layout_read(&dso->layout, dso->code);
	dso->has_all_symbols = elf_add_symbols(dso->debug, files.debug, &dso->symtab);
	dso->has_all_symbols |= elf_add_symbols(dso->code, files.code, &dso->symtab);
	if (kind == BINARY_KERNEL && !find_ref_reloc_sym(dso, binary->ref_reloc_sym.name))
		return false;
	/* A module gets no lines, since its DWARF would have to be relocated. */
	if (cache->wants_lines && kind != BINARY_MODULE)
		read_dwarf(cache, binary, dso);
	read_go_table(cache, files.code, dso);
	dso->symtab.keeps_last_mangled = cache->wants_inlined;
	symtab_seal(&dso->symtab);
	plt_read(dso->code, files.code, &dso->symtab, &dso->plt_stubs);

	/* libdw has read all its sections by now, so the descriptors can be closed. */
	elf_cntl(dso->code, ELF_C_FDDONE);
	elf_cntl(dso->debug, ELF_C_FDDONE);
	if (!dso->lines.dwarf)
		close_elf_files(dso);
	return true;
}

static void key_init(struct dso_key *key, const struct binary *binary)
{
	memset(key, 0, sizeof(*key));
	key->id = binary->name.id;
	key->kind = binary->name.kind;
	snprintf(key->ref_reloc_name, sizeof(key->ref_reloc_name), "%s",
		 binary->ref_reloc_sym.name);
}

static struct dso *findnew_dso(struct dso_cache *cache, struct dso_key *key)
{
	LOCK_SCOPE(&cache->lock);

	key->serial = key->id.size ? 0 : HASH_COUNT(cache->table);
	return HASH_FINDNEW(cache->table, key, key, sizeof(*key));
}

/* Records the outcome of reading the dso. A dso that is of no use stays, but holds nothing. */
static void finish_reading(struct dso *dso, bool is_usable)
{
	dso->was_read = true;
	dso->is_usable = is_usable;
	if (is_usable)
		return;
	symtab_release(&dso->symtab);
	kallsyms_free(dso->kallsyms);
	dso->kallsyms = NULL;
	close_elf_files(dso);
}

/* Returns the file's status, or zeros if `fd` is -1. */
static struct stat status_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		memset(&status, 0, sizeof(status));
	return status;
}

static struct dso *get_from_elf(struct dso_cache *cache, struct binaries *binaries,
				struct binary *binary)
{
	on_scope_exit(binary_files_close) struct binary_files files = finder_open_files(
		cache->finder, binary, binary_take_files(binaries, binary), cache->wants_lines);
	struct dso_key key;
	struct dso *dso;

	if (files.code < 0 && files.debug < 0)
		return NULL;
	key_init(&key, binary);
	key.code_size = status_of(files.code).st_size;
	key.debug_size = status_of(files.debug).st_size;
	dso = findnew_dso(cache, &key);

	LOCK_SCOPE(&dso->lock);
	if (!dso->was_read)
		finish_reading(dso, read_elf(cache, binary, files, dso));
	if (dso->is_code_unreadable)
		binary_set_problem(binary, "it cannot be read as ELF");
	return dso->is_usable ? dso : NULL;
}

static struct dso *get_from_kallsyms(struct dso_cache *cache, const struct binary *kernel)
{
	const struct kallsyms_file file = finder_open_kallsyms(cache->finder, kernel);
	const struct stat status = status_of(file.fd);
	auto_close int fd = file.fd;
	struct dso_key key;
	struct dso *dso;

	if (fd < 0)
		return NULL;
	key_init(&key, kernel);
	key.kallsyms_device = status.st_dev;
	key.kallsyms_inode = status.st_ino;
	key.has_modules = file.is_recorded_boot;
	dso = findnew_dso(cache, &key);

	LOCK_SCOPE(&dso->lock);
	if (!dso->was_read) {
		dso->kallsyms = kallsyms_open(take_fd(&fd), kernel->ref_reloc_sym.name,
					      &dso->ref_reloc_address);
		dso->has_all_symbols = true;
		finish_reading(dso, dso->ref_reloc_address);
	}
	return dso->is_usable ? dso : NULL;
}

static struct dso *search_and_read(struct dso_cache *cache, struct binaries *binaries,
				   struct binary *binary)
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

static struct found_dso *findnew_found(struct dso_cache *cache, const struct binary *binary)
{
	struct found_dso_key key;
	LOCK_SCOPE(&cache->lock);

	memset(&key, 0, sizeof(key));
	key_init(&key.binary, binary);
	key.ref_reloc_address = binary->ref_reloc_sym.address;
	return HASH_FINDNEW(cache->found, key, &key, sizeof(key));
}

struct dso *dso_cache_get(struct dso_cache *cache, struct binaries *binaries, struct binary *binary)
{
	struct found_dso *found;
	struct dso *dso;

	if (!cache->searches_once || !binary->name.id.size)
		return search_and_read(cache, binaries, binary);
	found = findnew_found(cache, binary);
	dso = __atomic_load_n(&found->dso, __ATOMIC_ACQUIRE);
	/* A file that this capture holds may have the symbols that the earlier file lacks. */
	if (dso && (dso->has_all_symbols || !binary->was_found))
		return dso;
	if ((dso = search_and_read(cache, binaries, binary)))
		__atomic_store_n(&found->dso, dso, __ATOMIC_RELEASE);
	return dso;
}

/* Two threads may demangle one symbol at once, but both then store the same pointer. */
const char *dso_cache_demangle(struct dso_cache *cache, const struct symtab *symtab,
			       struct symbol *symbol)
{
	const char *name = __atomic_load_n(&symbol->demangled, __ATOMIC_ACQUIRE);

	if (!name) {
		name = intern_and_free(&cache->strings, demangle(symtab_name(symtab, symbol)));
		__atomic_store_n(&symbol->demangled, name, __ATOMIC_RELEASE);
	}
	return name;
}

static struct source_frames *read_source(struct dso_cache *cache, struct dso *dso, u64 address)
{
	auto_buffer struct buffer list = { 0 };
	struct source_frames *frames;

	if (dso->lines.dwarf)
		source_lines_find(&dso->lines, address, cache->wants_inlined, &cache->strings,
				  &list);
	else
		pclntab_find_source(&dso->go_table, address, cache->wants_inlined, &cache->strings,
				    &list);
	frames = xzalloc(sizeof(*frames) + list.size);
	frames->count = list.size / sizeof(*frames->list);
	if (list.size)
		memcpy(frames->list, list.data, list.size);
	return frames;
}

const struct source_frames *dso_find_source(struct dso_cache *cache, struct dso *dso, u64 address)
{
	struct known_source *known;

	if (!dso->lines.dwarf && !dso->go_table.nr_functions)
		return NULL;

	LOCK_SCOPE(&dso->lock);
	known = HASH_FINDNEW(dso->sources, address, &address, sizeof(address));
	if (!known->frames)
		known->frames = read_source(cache, dso, address);
	return known->frames->count ? known->frames : NULL;
}

bool dso_cache_is_new_warning(struct dso_cache *cache, const char *what, const char *reason)
{
	auto_free char *warning = xasprintf("%s: %s", what, reason);

	return intern_is_new(&cache->warnings, warning);
}

void dso_cache_warn_once(struct dso_cache *cache, const char *what, const char *reason)
{
	if (dso_cache_is_new_warning(cache, what, reason))
		diag_unresolved(what, "%s", reason);
}

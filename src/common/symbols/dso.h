/*
 * A dso is what has been read from inside a binary: its symbols, lines and inlined calls.
 *
 * A `struct binary` belongs to one capture. A dso belongs to a dso_cache, which keeps it by
 * build id, so a tool that reads many captures reads each binary's symbols only once.
 * Threads may share a cache, as long as each has its own binaries.
 */
#pragma once

#include "base/intern.h"
#include "buildid/finder.h"
#include "symbols/dwarf/source_lines.h"
#include "symbols/elf_symbols.h"
#include "symbols/go/pclntab.h"

/* A stripped copy has the id of its original, so the files that were found are part of the key. */
struct dso_key {
	struct build_id id;
	enum binary_kind kind;
	char ref_reloc_name[sizeof(((struct ref_reloc_sym *)0)->name)];
	u64 code_size, debug_size;
	u64 kallsyms_device, kallsyms_inode;
	bool has_modules;
	u64 serial; /* A binary without a build id gets a key of its own from this. */
};

struct dso {
	struct dso_key key;
	pthread_mutex_t lock; /* This is held to read the files, and to use `lines` or `sources`. */
	bool was_read, is_usable;
	bool is_code_unreadable;
	bool has_all_symbols; /* The symbols are not only those that the binary exports. */

	struct symtab symtab, plt_stubs;
	struct code_layout layout;
	struct source_lines lines;
	struct pclntab go_table;      /* A Go program's lines come from here if it has no DWARF. */
	struct known_source *sources; /* The addresses that dso_find_source() has looked up. */
	Elf *code, *debug, *shared_debug; /* These stay open only while `lines` reads from them. */

	/* Only a kernel has these two. */
	u64 ref_reloc_address; /* Where the symbol is that the kernel's mapping names. */
	struct kallsyms
		*kallsyms; /* If this is not NULL, it has the symbols instead of `symtab`. */
	UT_hash_handle hh;
};

/* What is read from a binary besides its symbols. */
enum dso_extras {
	DSO_LINES = 1 << 0,
	DSO_INLINED = 1 << 1, /* Inlined calls are read, and so are lines. */
};

struct dso_cache {
	struct finder *finder;
	bool wants_lines, wants_inlined;
	bool searches_once;   /* A binary that one capture has found is not searched for again. */
	pthread_mutex_t lock; /* This is held to use `table` or `found`. */
	struct dso *table;
	struct found_dso *found;
	struct string_pool strings;  /* Every name that has been handed out. */
	struct string_pool warnings; /* The warnings that any session has given. */
};

void dso_cache_init(struct dso_cache *cache, struct finder *finder, enum dso_extras extras);
void dso_cache_release(struct dso_cache *cache);

/* Finds the binary's files, and reads them unless that is done. Returns NULL if there are none. */
struct dso *dso_cache_get(struct dso_cache *cache, struct binaries *binaries,
			  struct binary *binary);

/* Returns the symbol's demangled name, interned. The symbol must be from `symtab`. */
const char *dso_cache_demangle(struct dso_cache *cache, const struct symtab *symtab,
			       struct symbol *symbol);

/* Returns the address's lines and inlined calls, which last as long as the cache, or NULL. */
const struct source_frames *dso_find_source(struct dso_cache *cache, struct dso *dso, u64 address);

/* Returns true only the first time that any session asks about this warning. */
bool dso_cache_is_new_warning(struct dso_cache *cache, const char *what, const char *reason);

/* Calls diag_unresolved(), unless another session has already given the same warning. */
void dso_cache_warn_once(struct dso_cache *cache, const char *what, const char *reason);

/*
 * A dso is what has been read from inside a binary: its symbols and source lines.
 *
 * A `struct binary` belongs to one capture. A dso belongs to a dso_cache, which keeps it by
 * build id, so a tool that reads many captures reads each binary's symbols only once.
 */
#pragma once

#include "base/intern.h"
#include "buildid/finder.h"
#include "symbols/elf_symbols.h"
#include "symbols/source_lines.h"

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
	struct symtab symtab, plt_stubs;
	struct code_layout layout;
	struct source_lines lines;
	Elf *code, *debug, *shared_debug; /* These stay open only while `lines` reads from them. */

	/* Only a kernel has these two. */
	u64 ref_reloc_address; /* Where `symtab` has the symbol that the kernel's mapping names. */
	struct symtab modules; /* The modules' symbols, if kallsyms is from the recorded boot. */
	UT_hash_handle hh;
};

struct dso_cache {
	struct finder *finder;
	bool wants_lines;
	struct dso *table;
	struct string_pool strings; /* Every name that has been handed out. */
};

void dso_cache_init(struct dso_cache *cache, struct finder *finder, bool wants_lines);
void dso_cache_release(struct dso_cache *cache);

/* Finds the binary's files, and reads them unless that is done. Returns NULL if there are none. */
struct dso *dso_cache_get(struct dso_cache *cache, struct binaries *binaries,
			  struct binary *binary);

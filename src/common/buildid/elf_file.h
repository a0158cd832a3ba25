/* Opens ELF files within limits, and says what they contain. */
#pragma once

#include <gelf.h>
#include <limits.h>

#include "format/build_id.h"

/* How much of a binary a file holds. Each form serves wherever a later one does. */
enum elf_form {
	FORM_WHOLE,
	FORM_SPARSE, /* A copy without code and data (symbols_only.h), with holes in their place. */
	FORM_PACKED, /* Such a copy whose other sections have been moved together. */
};

/* An empty section with one of these names marks a copy that is not whole. */
#define SPARSE_SECTION ".pd.symbols-only"
#define PACKED_SECTION ".pd.symbols-only.packed"

struct elf_facts {
	bool is_elf, is_cut_short;
	const char *past_limit; /* The limit that kept the file from being read, or NULL. */
	struct build_id id;	/* The size is 0 if the file has no id. */
	bool is_linked;		/* The file is a program or a library, or the debug file of one. */
	bool has_code;		/* A separate debug file has no code. */
	bool has_symbols;	/* The file has a .symtab, not only a .dynsym. */
	bool has_dwarf;
	enum elf_form form; /* Every form counts as having code, since it stands for the binary. */
	char debug_link[NAME_MAX + 1]; /* The name in .gnu_debuglink, or "". */
	u32 debug_link_crc;
};

/* Returns NULL if the file is not ELF. It is not mapped, as truncation would cause SIGBUS. */
Elf *elf_open(int fd);

/* Returns the section after `section` (NULL for the first) and its header, or NULL. */
Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* Returns "" for a section without a name. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);

/* Returns the first section with this name and its header, or NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Returns all zero if `fd` is -1. */
struct elf_facts elf_examine(int fd);

/* Returns true if `debug` has symbols or DWARF that `known` lacks. */
static inline bool elf_tells_more(const struct elf_facts *debug, const struct elf_facts *known)
{
	return !known->has_dwarf &&
	       (debug->has_dwarf || (debug->has_symbols && !known->has_symbols));
}

/* Takes over `fd`. Returns an unpacked copy if it is a compressed ELF file, or else `fd`. */
int elf_unpack(int fd);

/* Calls elf_unpack() if `path` names a compressed kernel module, or else returns `fd`. */
int elf_unpack_module(int fd, const char *path);

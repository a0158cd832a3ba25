/* What an ELF file is good for. */
#pragma once

#include <gelf.h>
#include <limits.h>

#include "format/build_id.h"

struct elf_facts {
	bool is_elf, is_cut_short;
	const char *past_limit; /* if set, why nothing more is known */
	struct build_id id;	/* its size is 0 if there is none */
	bool has_code;		/* a separate debug file has none */
	bool has_symbols;	/* more than the dynamic ones */
	bool has_dwarf;
	char debug_link[NAME_MAX + 1]; /* the name of its debug file, or "" */
};

/* NULL if the file is not ELF. It is read, not mapped: a file that shrank would kill us. */
Elf *elf_open(int fd);

/* The section after `section`, which is NULL at first, with its header; or NULL. */
Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* "" if it has none. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);

/* All zero if `fd` is -1. */
struct elf_facts elf_examine(int fd);

/* Would `debug` tell more about a binary than `known` does? */
static inline bool elf_tells_more(const struct elf_facts *debug, const struct elf_facts *known)
{
	return !known->has_dwarf &&
	       (debug->has_dwarf || (debug->has_symbols && !known->has_symbols));
}

/* Does the file have this build id? */
bool elf_has_build_id(int fd, const struct build_id *id);

/* Takes over `fd`, and returns it or, if it is a compressed ELF file, what it holds. */
int elf_unpack(int fd);

/* Likewise, but only if `path` is that of a compressed kernel module. */
int elf_unpack_module(int fd, const char *path);

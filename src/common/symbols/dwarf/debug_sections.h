/* Unpacks the compressed sections of an ELF file, and readies the file for libdw. */
#pragma once

#include "buildid/elf_file.h"

/* Holds the sections that were unpacked without libelf. A zeroed list is empty. */
struct unpacked_sections {
	void **list;
	size_t count;
};

void unpacked_sections_release(struct unpacked_sections *unpacked);

/*
 * Unpacks a section that has SHF_COMPRESSED, after which elf_getdata() gives its contents for as
 * long as `unpacked` lasts. Returns NULL, or else why the section cannot be read.
 */
const char *debug_section_unpack(Elf *elf, Elf_Scn *section, struct unpacked_sections *unpacked);

/*
 * Unpacks the sections that hold lines and inlined calls, and hides the other debug sections,
 * since libdw would read them all. Returns NULL, or else why a section cannot be read.
 */
const char *debug_sections_prepare(Elf *elf, struct unpacked_sections *unpacked);

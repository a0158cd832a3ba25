/*
 * Copies a binary without its code and data, for pd-buildid --symbols-only.
 *
 * Unlike a debug file, the copy keeps the unwinding tables, and its headers give the file offset at
 * which each piece of code was, since mappings go by those. The sections that are left out become
 * SHT_NOBITS. In FORM_SPARSE every other section stays where it was, which a perf that unwinds with
 * libunwind needs: it reads .eh_frame at the offset of the recorded mapping.
 */
#pragma once

#include "buildid/elf_file.h"

/* Returns true if the file is a whole program or library whose sections describe its contents. */
bool symbols_only_can_copy(int fd, const struct elf_facts *facts);

/* Writes the copy of such a file into an empty one. Returns false and errno on failure. */
must_check bool symbols_only_copy(int to, int from, const struct elf_facts *facts,
				  enum elf_form form);

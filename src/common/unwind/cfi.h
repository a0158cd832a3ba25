/*
 * Call frame information: an .eh_frame or .debug_frame section. An FDE describes one function,
 * and a CIE holds what several FDEs share (DWARF 5, section 6.4, and the Linux Standard Base).
 */
#pragma once

#include <gelf.h>

#include "base/cursor.h"

/* A zeroed structure covers no address. */
struct cfi {
	Elf_Data data;
	u64 address; /* Where the section is loaded. */
	u8 ident[EI_NIDENT];
	bool swap, is_eh_frame;
	bool is_unreadable;	    /* The section exists, but reading or unpacking it failed. */
	struct fde_position *index; /* The FDEs, sorted by the address of their code. */
	size_t nr_fdes;
};

/* An FDE, together with what its CIE says. */
struct fde {
	u64 start, size;
	struct span initial_instructions, instructions;
	u64 code_factor, data_factor;
	u64 return_register;
	u8 pointer_encoding;
	bool has_augmentation_data, is_signal_frame;
};

/* These read their section from `elf`, which is open as `fd` and may be closed afterwards. */
void cfi_read_eh_frame(struct cfi *cfi, Elf *elf, int fd);
void cfi_read_debug_frame(struct cfi *cfi, Elf *elf, int fd);
void cfi_release(struct cfi *cfi);

/* Returns false if no well-formed FDE covers the address. */
bool cfi_find_fde(const struct cfi *cfi, u64 address, struct fde *fde);

/* Returns the start of the first FDE after the address, or UINT64_MAX. */
u64 cfi_next_start(const struct cfi *cfi, u64 address);

/* Reads a pointer with a DW_EH_PE encoding. The cursor must be inside the section. */
u64 cfi_take_pointer(const struct cfi *cfi, struct cursor *c, u8 encoding);

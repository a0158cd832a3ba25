/* All that one binary says about unwinding its code. A table never changes once it is read. */
#pragma once

#include "buildid/binary.h"
#include "symbols/elf_symbols.h"
#include "unwind/cfi.h"
#include "unwind/rule.h"

struct unwind_table {
	u16 elf_machine;
	bool is_go;
	struct code_layout layout;
	struct cfi eh_frame, debug_frame;
	struct known_code *known_code; /* Code whose rule no section gives, or gives wrongly. */
	size_t nr_known_code;
};

/* Returns NULL if the code or a table cannot be read. The files stay the caller's. */
struct unwind_table *unwind_table_read(struct binary_files files);
void unwind_table_free(struct unwind_table *table);

/* Sets the rule for an offset in the binary's file. Returns the number of instructions run. */
size_t unwind_table_find(const struct unwind_table *table, const struct unwind_arch *arch,
			 u64 offset, struct frame_rule *rule);

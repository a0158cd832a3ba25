/* Encodes an image's source lines as one DWARF 2 compile unit. */
#pragma once

#include "builder.h"

struct dwarf_sections {
	struct buffer info, abbrev, line, aranges;
};

void dwarf_sections_release(struct dwarf_sections *sections);

void dwarf_put_lines(const struct elf_builder *builder, u8 address_size, bool swap,
		     struct dwarf_sections *out);

#pragma once

#include "format/build_id.h"

/* Reads an ELF file's build id; id->size is 0 if it has none. False if it is not ELF. */
bool elf_read_build_id(int fd, struct build_id *id);

/* Does the file have this build id? */
bool elf_has_build_id(int fd, const struct build_id *id);

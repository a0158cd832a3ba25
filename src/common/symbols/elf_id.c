#include "symbols/elf_id.h"

#include <elfutils/libdwelf.h>

bool elf_read_build_id(int fd, struct build_id *id)
{
	const void *bytes;
	ssize_t size;
	bool is_elf;
	Elf *elf;

	/* Read, not mapped: a file that shrinks under a mapping would kill us. */
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	is_elf = elf_kind(elf) == ELF_K_ELF;
	size = is_elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	*id = size > 0 ? build_id_from(bytes, size) : (struct build_id){ 0 };
	elf_end(elf);
	return is_elf;
}

bool elf_has_build_id(int fd, const struct build_id *id)
{
	struct build_id actual;

	return elf_read_build_id(fd, &actual) && build_id_equal(&actual, id);
}

/* Names the PLT stubs, through which an x86-64 binary calls other libraries. */
#include "symbols/elf_symbols.h"

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"

/* A stub with a longer name stays unnamed. */
#define MAX_NAME_SIZE (2 * KIB)

/* The names are limited in total too, since any number of stubs can share one long name. */
#define MAX_NAMES_SIZE (32 * MIB)

static bool has_room(const struct symtab *symtab)
{
	return symtab->strings.size < MAX_NAMES_SIZE;
}

/* The dynamic symbols come before the relocations. If they are few, they are read at once. */
#define MAX_HEAD_SIZE MIB

struct import_source {
	int fd;
	struct buffer head;
};

static void read_head(struct import_source *file, size_t size)
{
	const ssize_t count = read_at(file->fd, buffer_reserve(&file->head, size), size, 0);

	file->head.size = MAX(count, 0);
}

static ssize_t read_part(const struct import_source *file, void *to, size_t size, u64 offset)
{
	if (offset >= file->head.size || size > file->head.size - offset)
		return read_at(file->fd, to, size, offset);
	memcpy(to, file->head.data + offset, size);
	return (ssize_t)size;
}

/* Reads only the one name, since a large program exports megabytes of names. */
static bool read_import(Elf *elf, const struct import_source *file, size_t table, u64 index,
			char name[MAX_NAME_SIZE])
{
	GElf_Shdr symbols, strings;
	u8 st_name[sizeof(u32)];
	ssize_t size;
	u32 at;

	if (!gelf_getshdr(elf_getscn(elf, table), &symbols) ||
	    !gelf_getshdr(elf_getscn(elf, symbols.sh_link), &strings) || !symbols.sh_entsize ||
	    index >= symbols.sh_size / symbols.sh_entsize ||
	    read_part(file, st_name, sizeof(st_name),
		      symbols.sh_offset + index * symbols.sh_entsize) != sizeof(st_name) ||
	    (at = load_u32(st_name, HOST_IS_BIG_ENDIAN)) >= strings.sh_size)
		return false;
	size = read_part(file, name, MIN(MAX_NAME_SIZE, strings.sh_size - at),
			 strings.sh_offset + at);
	return size > 0 && memchr(name, 0, size);
}

/* Finds the function that the dynamic linker puts into each slot of the global offset table. */
static void read_slots(Elf *elf, int fd, const struct symtab *symtab, struct symtab *slots)
{
	struct import_source file = { fd };
	char import[MAX_NAME_SIZE];
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));) {
		Elf_Data *data = header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC) ?
					 elf_getdata(section, NULL) :
					 NULL;
		GElf_Rela entry;

		if (data && !file.head.data && header.sh_offset <= MAX_HEAD_SIZE)
			read_head(&file, header.sh_offset);
		for (int i = 0; data && has_room(slots) && gelf_getrela(data, i, &entry); i++) {
			const u32 type = GELF_R_TYPE(entry.r_info);
			const struct symbol *chooser;
			const char *name = NULL;

			if (type == R_X86_64_IRELATIVE &&
			    (chooser = symtab_find(symtab, entry.r_addend)))
				name = symtab_name(symtab, chooser);
			else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
				 read_import(elf, &file, header.sh_link, GELF_R_SYM(entry.r_info),
					     import))
				name = import;
			if (name)
				symtab_add(slots, entry.r_offset, entry.r_offset + 1, name,
					   RANK_SIZED);
		}
	}
	buffer_release(&file.head);
	symtab_seal(slots);
}

/* Each stub has a "jmp *slot(%rip)" near its start. */
static void add_stubs(Elf_Scn *section, const GElf_Shdr *header, const struct symtab *slots,
		      struct symtab *stubs)
{
	const size_t jump_size = 6, stub_size = header->sh_entsize == 8 ? 8 : 16;
	const Elf_Data *data = elf_rawdata(section, NULL);

	for (size_t at = 0;
	     data && data->d_buf && has_room(stubs) && at + stub_size <= data->d_size;
	     at += stub_size) {
		const u8 *stub = (const u8 *)data->d_buf + at;
		const u8 *jump = memmem(stub, stub_size - sizeof(u32), "\xff\x25", 2);
		const u64 start = header->sh_addr + at;
		const struct symbol *slot =
			jump ? symtab_find(slots,
					   start + (jump - stub) + jump_size +
						   (s32)load_u32(jump + 2, HOST_IS_BIG_ENDIAN)) :
			       NULL;
		auto_free char *name = slot ? xasprintf("%s@plt", symtab_name(slots, slot)) : NULL;

		if (name)
			symtab_add(stubs, start, start + stub_size, name, RANK_SIZED);
	}
}

void plt_read(Elf *elf, int fd, const struct symtab *symtab, struct symtab *stubs)
{
	on_scope_exit(symtab_release) struct symtab slots = { 0 };
	GElf_Shdr header;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
		return;
	read_slots(elf, fd, symtab, &slots);
	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		if (starts_with(elf_section_name(elf, &header), ".plt"))
			add_stubs(section, &header, &slots, stubs);
	symtab_seal(stubs);
}

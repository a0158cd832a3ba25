#include "symbols/go/program.h"

#include "base/os/io.h"
#include "base/text.h"

/* These are indexes of words in the runtime's moduledata, from Go 1.18 on. */
#define MODULE_NAMES 1
#define MODULE_MIN_PC 20
#define MODULE_TEXT 22
#define MODULE_RODATA_1_18 37
#define MODULE_RODATA_1_20 39 /* The address of the funcdata is in the next word. */

struct go_program {
	Elf *elf;
	int fd;
	bool swap;
	size_t word_size;
};

/* In a position-independent program, a pointer may be only in its relocation. */
static void relocate(const struct go_program *program, u64 address, struct buffer *bytes)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL;
	     (section = elf_next_section(program->elf, section, &header));) {
		Elf_Data *data = header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC) ?
					 elf_getdata(section, NULL) :
					 NULL;

		for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
			const u64 at = entry.r_offset - address;

			if (GELF_R_SYM(entry.r_info) || at >= bytes->size ||
			    bytes->size - at < program->word_size)
				continue;
			if (program->word_size == sizeof(u64))
				store_u64(bytes->data + at, entry.r_addend, bytes->swap);
			else
				store_u32(bytes->data + at, entry.r_addend, bytes->swap);
		}
	}
}

/* Replaces `bytes` with a section's contents from `address` on, or with nothing on failure. */
static void read_from(const struct go_program *program, const GElf_Shdr *section, u64 address,
		      struct buffer *bytes)
{
	const u64 skipped = address - section->sh_addr, size = section->sh_size - skipped;

	bytes->size = 0;
	bytes->swap = program->swap;
	/* Half is enough, since copying a file may turn its zeros into holes. */
	if (section->sh_type == SHT_NOBITS || size / 2 > size_without_holes(program->fd) ||
	    !buffer_try_reserve(bytes, size + 1) ||
	    read_at(program->fd, bytes->data, size, section->sh_offset + skipped) != (ssize_t)size)
		return;
	bytes->size = size;
	if (section->sh_flags & SHF_WRITE)
		relocate(program, address, bytes);
}

static bool read_section(const struct go_program *program, const char *name, GElf_Shdr *header,
			 struct buffer *bytes)
{
	if (!elf_find_section(program->elf, name, header))
		return false;
	read_from(program, header, header->sh_addr, bytes);
	return bytes->size;
}

static bool find_section_at(const struct go_program *program, u64 address, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_next_section(program->elf, section, header));)
		if (header->sh_type == SHT_PROGBITS && (header->sh_flags & SHF_ALLOC) &&
		    address - header->sh_addr < header->sh_size)
			return true;
	return false;
}

/* Returns word number `index` of the bytes at `c`, or 0. */
static u64 word_at(const struct go_program *program, struct cursor c, size_t index)
{
	cursor_array(&c, index, program->word_size);
	return program->word_size == sizeof(u64) ? cursor_u64(&c) : cursor_u32(&c);
}

/* Reads the table and returns its address, or 0. A C linker may put it among other data. */
static u64 read_table(const struct go_program *program, struct pclntab *table)
{
	GElf_Shdr header;
	struct cursor c;
	size_t skipped;

	if (!read_section(program, ".gopclntab", &header, &table->bytes) &&
	    !read_section(program, ".data.rel.ro.gopclntab", &header, &table->bytes) &&
	    !(elf_find_section(program->elf, ".go.buildinfo", &header) &&
	      read_section(program, ".data.rel.ro", &header, &table->bytes)))
		return 0;
	for (c = buffer_cursor(&table->bytes); c.left && !pclntab_has_magic(c);)
		cursor_bytes(&c, program->word_size);
	skipped = table->bytes.size - c.left;
	buffer_consume(&table->bytes, skipped);
	return pclntab_read_header(table) ? header.sh_addr + skipped : 0;
}

static void read_funcdata(const struct go_program *program, struct cursor module,
			  struct pclntab *table)
{
	const size_t index = table->version >= GO_1_20 ? MODULE_RODATA_1_20 : MODULE_RODATA_1_18;
	const u64 address = word_at(program, module, index + 1);
	GElf_Shdr header;

	/* The moduledata has no version, so check that its fields are where we expect them. */
	if (find_section_at(program, word_at(program, module, index), &header) &&
	    !strcmp(elf_section_name(program->elf, &header), ".rodata") &&
	    find_section_at(program, address, &header))
		read_from(program, &header, address, &table->funcdata);
}

/* The moduledata has no symbol in a stripped program, but it starts with the table's address. */
static bool read_module(const struct go_program *program, u64 address, struct pclntab *table,
			bool wants_inlined)
{
	auto_buffer struct buffer data = { 0 };
	GElf_Shdr header;
	struct cursor c;

	if (!read_section(program, ".go.module", &header, &data) &&
	    !read_section(program, ".noptrdata", &header, &data))
		return false;
	for (c = buffer_cursor(&data); c.left; cursor_bytes(&c, program->word_size))
		if (word_at(program, c, 0) == address &&
		    word_at(program, c, MODULE_NAMES) == address + table->names)
			break;
	table->text = word_at(program, c, MODULE_TEXT);
	if (!table->text || word_at(program, c, MODULE_MIN_PC) != pclntab_function_start(table, 0))
		return false;
	if (wants_inlined)
		read_funcdata(program, c, table);
	return true;
}

bool go_program_read(struct pclntab *table, Elf *elf, int fd, bool wants_inlined)
{
	const char *ident = elf ? elf_getident(elf, NULL) : NULL;
	struct go_program program = { elf, fd };
	u64 address;

	if (!ident)
		return false;
	program.swap = (ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
	program.word_size = ident[EI_CLASS] == ELFCLASS64 ? sizeof(u64) : sizeof(u32);
	if ((address = read_table(&program, table)) &&
	    (table->version < GO_1_18 || read_module(&program, address, table, wants_inlined)))
		return true;
	pclntab_release(table);
	return false;
}

#include "buildid/section_table.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/os/io.h"

bool section_table_read(struct section_table *table, Elf *elf)
{
	const Elf_Data *names = NULL;
	GElf_Shdr header = { 0 };
	size_t index;

	errno = ENOEXEC;
	if (!gelf_getehdr(elf, &table->file))
		return false;
	table->is_64_bit = table->file.e_ident[EI_CLASS] == ELFCLASS64;
	table->swap = (table->file.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
	gelf_getshdr(elf_getscn(elf, 0), &header);
	section_table_add(table, header);
	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		section_table_add(table, header);
	if (!elf_getshdrstrndx(elf, &index) && index)
		names = elf_rawdata(elf_getscn(elf, index), NULL);
	if (names && names->d_buf)
		buffer_put(&table->names, names->d_buf, names->d_size);
	buffer_put_zeros(&table->names, 1);
	return true;
}

void section_table_release(struct section_table *table)
{
	free(table->headers);
	buffer_release(&table->names);
}

u32 section_table_add_name(struct section_table *table, const char *name)
{
	const u32 at = table->names.size;

	buffer_put(&table->names, name, strlen(name) + 1);
	return at;
}

void section_table_add(struct section_table *table, GElf_Shdr header)
{
	ARRAY_APPEND(table->headers, table->count, header);
}

static void put_word(const struct section_table *table, struct buffer *out, u64 value)
{
	if (table->is_64_bit)
		buffer_put_u64(out, value);
	else
		buffer_put_u32(out, value);
}

static void put_header(const struct section_table *table, struct buffer *out,
		       const GElf_Shdr *header)
{
	buffer_put_u32(out, header->sh_name);
	buffer_put_u32(out, header->sh_type);
	put_word(table, out, header->sh_flags);
	put_word(table, out, header->sh_addr);
	put_word(table, out, header->sh_offset);
	put_word(table, out, header->sh_size);
	buffer_put_u32(out, header->sh_link);
	buffer_put_u32(out, header->sh_info);
	put_word(table, out, header->sh_addralign);
	put_word(table, out, header->sh_entsize);
}

/* Rewrites the file's header from e_shoff to its end. */
static bool write_header_tail(const struct section_table *table, int fd, u64 headers_at)
{
	const GElf_Ehdr *file = &table->file;
	const bool fits = table->count < SHN_LORESERVE;
	auto_buffer struct buffer out = { .swap = table->swap };

	put_word(table, &out, headers_at);
	buffer_put_u32(&out, file->e_flags);
	buffer_put_u16(&out, file->e_ehsize);
	buffer_put_u16(&out, file->e_phentsize);
	buffer_put_u16(&out, file->e_phnum);
	buffer_put_u16(&out, table->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	buffer_put_u16(&out, fits ? table->count : 0);
	buffer_put_u16(&out, fits ? table->count - 1 : SHN_XINDEX);
	return write_at(fd, out.data, out.size,
			table->is_64_bit ? offsetof(Elf64_Ehdr, e_shoff) :
					   offsetof(Elf32_Ehdr, e_shoff));
}

bool section_table_write(struct section_table *table, int fd, u64 offset)
{
	const u32 name = section_table_add_name(table, ".shstrtab");
	const u64 headers_at = align_up(offset + table->names.size, sizeof(u64));
	auto_buffer struct buffer out = { .swap = table->swap };

	section_table_add(table, (GElf_Shdr){ name, SHT_STRTAB, .sh_offset = offset,
					      .sh_size = table->names.size, .sh_addralign = 1 });
	/* Section 0 holds the numbers that are too large for the file's header. */
	table->headers[0].sh_size = table->count < SHN_LORESERVE ? 0 : table->count;
	table->headers[0].sh_link = table->count < SHN_LORESERVE ? 0 : table->count - 1;
	for (size_t i = 0; i < table->count; i++)
		put_header(table, &out, &table->headers[i]);
	return write_at(fd, table->names.data, table->names.size, offset) &&
	       write_at(fd, out.data, out.size, headers_at) &&
	       write_header_tail(table, fd, headers_at);
}

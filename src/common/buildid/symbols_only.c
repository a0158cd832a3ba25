#include "buildid/symbols_only.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"
#include "buildid/section_table.h"

/*
 * Sections with this name stand at the addresses of the missing code. objdump prints the name of
 * the section that it disassembles, so perf annotate shows this text.
 */
#define NOTICE "[no code: this copy was made by pd-buildid --symbols-only]"

/* Those sections share one block of zeros, which is made larger if there would be too many. */
#define MIN_NOTICE_SIZE (4 * KIB)
#define MAX_NOTICES 1024

#define MAX_ALIGNMENT 64

struct copy {
	int to, from;
	Elf *elf;
	struct section_table table;
	bool needs_go_table;
	u64 plt_start, plt_end; /* perf finds PLT stubs by file offset, so they are not moved. */
	u64 next, end;		/* Where the next section may go, and the end of all so far. */
};

static bool is_plt(const char *name)
{
	return starts_with(name, ".plt") || !strcmp(name, ".iplt");
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

static bool is_needed(const struct copy *copy, const GElf_Shdr *header)
{
	static const char *const tables[] = { ".eh_frame",  ".eh_frame_hdr", ".sframe",
					      ".ARM.extab", ".opd",	     ".interp",
					      ".gopclntab", ".go.buildinfo", NULL };
	/* symbols/go/program.c reads these to make sense of Go's table. */
	static const char *const go_data[] = { ".data.rel.ro.gopclntab",
					       ".data.rel.ro",
					       ".go.module",
					       ".noptrdata",
					       ".rodata",
					       NULL };
	const char *name = elf_section_name(copy->elf, header);

	if (header->sh_type == SHT_NOBITS || header->sh_type == SHT_GNU_HASH ||
	    header->sh_type == SHT_HASH)
		return false;
	return header->sh_type != SHT_PROGBITS || !(header->sh_flags & SHF_ALLOC) || is_plt(name) ||
	       is_among(name, tables) || (copy->needs_go_table && is_among(name, go_data));
}

static bool is_code(const GElf_Shdr *header)
{
	return header->sh_type == SHT_PROGBITS && (header->sh_flags & SHF_ALLOC) &&
	       (header->sh_flags & SHF_EXECINSTR);
}

static u64 program_headers_end(const GElf_Ehdr *file)
{
	return file->e_phoff + (u64)file->e_phnum * file->e_phentsize;
}

/* Sections that overlap, or lie outside the file, could make the copy larger than the original. */
static bool sections_fit(Elf *elf, u64 file_size)
{
	bool has_code = false;
	GElf_Shdr header;
	u64 total = 0;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));) {
		if (header.sh_type == SHT_NOBITS)
			continue;
		if (header.sh_offset > file_size || header.sh_size > file_size - header.sh_offset ||
		    (total += header.sh_size) > file_size)
			return false;
		has_code |= is_code(&header);
	}
	return has_code;
}

bool symbols_only_can_copy(int fd, const struct elf_facts *facts)
{
	Elf *elf = facts->is_linked && facts->form == FORM_WHOLE ? elf_open(fd) : NULL;
	struct stat status;
	GElf_Ehdr file;
	const bool can_copy = gelf_getehdr(elf, &file) && !fstat(fd, &status) &&
			      file.e_phoff == gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT) &&
			      file.e_phentsize == gelf_fsize(elf, ELF_T_PHDR, 1, EV_CURRENT) &&
			      sections_fit(elf, status.st_size);

	elf_end(elf);
	return can_copy;
}

static void find_plt(struct copy *copy)
{
	for (size_t i = 1; i < copy->table.count; i++) {
		const GElf_Shdr *header = &copy->table.headers[i];

		if (!is_plt(elf_section_name(copy->elf, header)) || !is_needed(copy, header))
			continue;
		copy->plt_start =
			copy->plt_end ? MIN(copy->plt_start, header->sh_offset) : header->sh_offset;
		copy->plt_end = MAX(copy->plt_end, header->sh_offset + header->sh_size);
	}
}

/* Returns the offset of a section in a packed copy: the next free one that avoids the PLT. */
static u64 pack(struct copy *copy, const GElf_Shdr *header)
{
	const u64 alignment = header->sh_addralign > sizeof(u64) ?
				      MAX_ALIGNMENT :
				      MAX(header->sh_addralign & -header->sh_addralign, 1);
	u64 offset = align_up(copy->next, alignment);

	if (is_plt(elf_section_name(copy->elf, header)))
		return header->sh_offset;
	if (offset < copy->plt_end && offset + header->sh_size > copy->plt_start)
		offset = align_up(copy->plt_end, alignment);
	copy->next = offset + header->sh_size;
	return offset;
}

static bool copy_sections(struct copy *copy, enum elf_form form)
{
	for (size_t i = 1; i < copy->table.count; i++) {
		GElf_Shdr *header = &copy->table.headers[i];
		const u64 old_offset = header->sh_offset;

		if (!is_needed(copy, header)) {
			header->sh_type = SHT_NOBITS;
			continue;
		}
		if (form == FORM_PACKED)
			header->sh_offset = pack(copy, header);
		copy->end = MAX(copy->end, header->sh_offset + header->sh_size);
		if (!copy_range(copy->to, header->sh_offset, copy->from, old_offset,
				header->sh_size))
			return false;
	}
	return true;
}

/* Returns where a segment that starts with a section, as PT_NOTE does, lies in the copy. */
static u64 new_offset(const struct copy *copy, const GElf_Phdr *segment)
{
	for (size_t i = 1; i < copy->table.count; i++) {
		const GElf_Shdr *header = &copy->table.headers[i];

		if ((header->sh_flags & SHF_ALLOC) && header->sh_type != SHT_NOBITS &&
		    header->sh_addr == segment->p_vaddr)
			return header->sh_offset;
	}
	return segment->p_offset;
}

static bool write_word(const struct copy *copy, u64 value, u64 at, size_t in_64, size_t in_32)
{
	u8 bytes[sizeof(u64)];

	if (copy->table.is_64_bit) {
		store_u64(bytes, value, copy->table.swap);
		return write_at(copy->to, bytes, sizeof(u64), at + in_64);
	}
	store_u32(bytes, value, copy->table.swap);
	return write_at(copy->to, bytes, sizeof(u32), at + in_32);
}

#define WRITE_SEGMENT_FIELD(copy, at, field, value) \
	write_word(copy, value, at, offsetof(Elf64_Phdr, field), offsetof(Elf32_Phdr, field))

/* Segments of code get a file size of 0, or a disassembler would read other sections as code. */
static bool adjust_segments(const struct copy *copy)
{
	const GElf_Ehdr *file = &copy->table.file;
	bool is_written = true;
	GElf_Phdr segment;

	for (int i = 0; is_written && i < file->e_phnum && gelf_getphdr(copy->elf, i, &segment);
	     i++) {
		const u64 at = file->e_phoff + (u64)i * file->e_phentsize;

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			is_written = WRITE_SEGMENT_FIELD(copy, at, p_filesz, 0);
		else if (segment.p_type != PT_LOAD)
			is_written =
				WRITE_SEGMENT_FIELD(copy, at, p_offset, new_offset(copy, &segment));
	}
	return is_written;
}

/* Covers the addresses of the missing code with sections that only a disassembler looks at. */
static void add_notices(struct copy *copy)
{
	const u32 name = section_table_add_name(&copy->table, NOTICE);
	u64 block_size = 0;
	GElf_Shdr code;

	for (Elf_Scn *section = NULL; (section = elf_next_section(copy->elf, section, &code));)
		block_size += is_code(&code) ? code.sh_size / MAX_NOTICES : 0;
	block_size = MAX(block_size, MIN_NOTICE_SIZE);
	for (Elf_Scn *section = NULL; (section = elf_next_section(copy->elf, section, &code));) {
		if (!is_code(&code) || is_needed(copy, &code))
			continue;
		for (u64 at = 0; at < code.sh_size; at += block_size)
			section_table_add(&copy->table,
					  (GElf_Shdr){ name, SHT_PROGBITS, SHF_EXECINSTR,
						       code.sh_addr + at, copy->end,
						       MIN(block_size, code.sh_size - at) });
	}
	copy->end += block_size;
}

static bool write_copy(struct copy *copy, const struct elf_facts *facts, enum elf_form form)
{
	struct section_table *table = &copy->table;
	GElf_Shdr header;

	copy->needs_go_table = !(facts->has_symbols && facts->has_dwarf) &&
			       (elf_find_section(copy->elf, ".go.buildinfo", &header) ||
				elf_find_section(copy->elf, ".gopclntab", &header));
	copy->next = copy->end = program_headers_end(&table->file);
	find_plt(copy);
	if (!copy_range(copy->to, 0, copy->from, 0, copy->end) || !copy_sections(copy, form) ||
	    !adjust_segments(copy))
		return false;
	add_notices(copy);
	header = (GElf_Shdr){ .sh_type = SHT_PROGBITS, .sh_offset = copy->end };
	header.sh_name = section_table_add_name(table, form == FORM_PACKED ? PACKED_SECTION :
									     SPARSE_SECTION);
	section_table_add(table, header);
	return section_table_write(table, copy->to, copy->end);
}

bool symbols_only_copy(int to, int from, const struct elf_facts *facts, enum elf_form form)
{
	struct copy copy = { to, from, elf_open(from) };
	const bool is_written =
		section_table_read(&copy.table, copy.elf) && write_copy(&copy, facts, form);

	section_table_release(&copy.table);
	elf_end(copy.elf);
	return is_written;
}

#include "symbols/elf_symbols.h"

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"

/* Tables up to this size are cheap to read, however small the file is. */
#define UNCHECKED_TABLES_SIZE MIB

#define SYMBOLS_PER_READ 1024

/* Returns true if the section is read whole to get symbols, PLT stubs or lines. */
static bool is_table(Elf *elf, const GElf_Shdr *header)
{
	const char *name = elf_section_name(elf, header);
	const u32 type = header->sh_type;

	return type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_STRTAB || type == SHT_RELA ||
	       (type != SHT_NOBITS && (starts_with(name, ".plt") || strstr(name, "debug")));
}

bool elf_overstates_tables(Elf *elf, int fd)
{
	GElf_Shdr header;
	u64 total = 0;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		if (is_table(elf, &header) && __builtin_add_overflow(total, header.sh_size, &total))
			return true;
	/* Half is enough, since copying a file may turn the zeros in its tables into holes. */
	return total > UNCHECKED_TABLES_SIZE && total / 2 > size_without_holes(fd);
}

static bool is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR);
}

void code_layout_read(struct code_layout *layout, Elf *elf)
{
	GElf_Ehdr file = { 0 };
	u64 loaded_size = 0;

	if (!gelf_getehdr(elf, &file) || elf_getshdrnum(elf, &layout->count))
		layout->count = 0;
	layout->sections = xzalloc(layout->count * sizeof(*layout->sections));
	for (size_t i = 0; i < layout->count; i++) {
		GElf_Shdr header;

		if (!gelf_getshdr(elf_getscn(elf, i), &header) || !is_code(&header))
			continue;
		/* The kernel lays a module's code end to end, without the .init sections. */
		if (file.e_type == ET_REL) {
			if (starts_with(elf_section_name(elf, &header), ".init"))
				continue;
			header.sh_addr = align_up(loaded_size, MAX(header.sh_addralign, 1));
			loaded_size = header.sh_addr + header.sh_size;
		}
		layout->sections[i] =
			(struct code_section){ header.sh_offset, header.sh_addr, header.sh_size };
	}
}

bool code_layout_address(const struct code_layout *layout, u64 offset, u64 *address)
{
	for (size_t i = 0; i < layout->count; i++) {
		const struct code_section *section = &layout->sections[i];

		if (offset - section->offset < section->size) {
			*address = section->address + offset - section->offset;
			return true;
		}
	}
	return false;
}

/* Among aliases, perf prefers a sized symbol, then a typed, a strong and a global one. */
static u32 rank_symbol(const GElf_Sym *symbol)
{
	const int binding = GELF_ST_BIND(symbol->st_info);

	return (symbol->st_size ? RANK_SIZED : 0) |
	       (GELF_ST_TYPE(symbol->st_info) != STT_NOTYPE) << 2 | (binding != STB_WEAK) << 1 |
	       (binding == STB_GLOBAL);
}

static bool names_code(const GElf_Sym *symbol, const char *name)
{
	const int type = GELF_ST_TYPE(symbol->st_info);

	if (!symbol->st_name)
		return false;
	/* Arm and RISC-V mark stretches of code and data with labels such as $x. */
	if (type == STT_NOTYPE)
		return *name != '$' && !starts_with(name, ".L") && !starts_with(name, "L0\001") &&
		       GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN;
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

/* Reads a string table without libelf, which would copy its megabytes. Returns its size. */
static u64 read_names(Elf *elf, int fd, size_t section, struct buffer *strings)
{
	GElf_Shdr header;
	ssize_t size;

	if (!gelf_getshdr(elf_getscn(elf, section), &header) || header.sh_type != SHT_STRTAB ||
	    header.sh_size > UINT32_MAX || !buffer_try_reserve(strings, header.sh_size + 1) ||
	    (size = read_at(fd, strings->data + strings->size, header.sh_size, header.sh_offset)) <
		    0)
		return 0;
	strings->size += size;
	buffer_put_zeros(strings, 1);
	return size;
}

/* Reads symbols a few at a time, since libelf would copy the megabytes of a whole table. */
struct symbol_reader {
	Elf *elf;
	int fd;
	u64 offset, left; /* The bytes that are still to be read. */
	size_t next, count;
	bool is_32_bit;
	union {
		Elf32_Sym narrow[SYMBOLS_PER_READ];
		Elf64_Sym wide[SYMBOLS_PER_READ];
	};
};

static bool read_symbols(struct symbol_reader *r)
{
	const size_t entry_size = r->is_32_bit ? sizeof(*r->narrow) : sizeof(*r->wide);
	const size_t size = MIN(r->left / entry_size, SYMBOLS_PER_READ) * entry_size;
	Elf_Data data = { r->wide, ELF_T_SYM, EV_CURRENT, size };

	if (!size || read_at(r->fd, r->wide, size, r->offset) != (ssize_t)size ||
	    !gelf_xlatetom(r->elf, &data, &data, elf_getident(r->elf, NULL)[EI_DATA]))
		return false;
	r->offset += size;
	r->left -= size;
	r->next = 0;
	r->count = size / entry_size;
	return true;
}

static bool next_symbol(struct symbol_reader *r, GElf_Sym *symbol)
{
	if (r->next == r->count && !read_symbols(r))
		return false;
	if (r->is_32_bit) {
		const Elf32_Sym *s = &r->narrow[r->next++];

		*symbol = (GElf_Sym){ s->st_name,  s->st_info,	s->st_other,
				      s->st_shndx, s->st_value, s->st_size };
	} else {
		*symbol = r->wide[r->next++];
	}
	return true;
}

static void add_table(Elf *elf, int fd, const GElf_Shdr *header, struct symtab *symtab)
{
	const u64 names = symtab->strings.size;
	const u64 names_size = read_names(elf, fd, header->sh_link, &symtab->strings);
	struct symbol_reader reader = { elf, fd, header->sh_offset, header->sh_size,
					.is_32_bit = gelf_getclass(elf) == ELFCLASS32 };
	GElf_Ehdr file = { 0 };
	struct code_layout layout;
	GElf_Sym symbol;

	code_layout_read(&layout, elf);
	gelf_getehdr(elf, &file);
	symtab_reserve(symtab, MIN(header->sh_size, size_without_holes(fd)) / sizeof(Elf64_Sym));
	while (next_symbol(&reader, &symbol)) {
		const struct code_section *section =
			&layout.sections[MIN(symbol.st_shndx, layout.count)];
		u64 start = symbol.st_value;

		if (symbol.st_shndx >= layout.count || !section->size ||
		    symbol.st_name >= names_size ||
		    !names_code(&symbol,
				(const char *)symtab->strings.data + names + symbol.st_name))
			continue;
		if (file.e_type == ET_REL)
			start += section->address;
		if (file.e_machine == EM_ARM)
			start &= ~BIT(0); /* This bit only marks Thumb code. */
		symtab_add_named(symtab, start,
				 symbol.st_size ? start + symbol.st_size :
						  section->address + section->size,
				 names + symbol.st_name, rank_symbol(&symbol));
	}
	free(layout.sections);
}

/* Adds the first table of this type. Returns false if there is none. */
static bool add_first_table(Elf *elf, int fd, u32 type, struct symtab *symtab)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));) {
		if (header.sh_type == type) {
			add_table(elf, fd, &header, symtab);
			return true;
		}
	}
	return false;
}

/* Fedora's stripped binaries keep their symbols in an xz-compressed ELF file, as a section. */
static void add_packed_tables(Elf_Scn *section, struct symtab *symtab)
{
	const Elf_Data *data = elf_rawdata(section, NULL);
	auto_close int fd = data && data->d_buf ?
				    elf_unpack(open_in_memory(data->d_buf, data->d_size, 0600)) :
				    -1;
	Elf *inner = elf_open(fd);

	add_first_table(inner, fd, SHT_SYMTAB, symtab);
	elf_end(inner);
}

bool elf_add_symbols(Elf *elf, int fd, struct symtab *symtab)
{
	GElf_Shdr header;
	Elf_Scn *packed;

	/* A full symbol table includes the dynamic symbols. */
	if (add_first_table(elf, fd, SHT_SYMTAB, symtab))
		return true;
	add_first_table(elf, fd, SHT_DYNSYM, symtab);
	if ((packed = elf_find_section(elf, ".gnu_debugdata", &header)))
		add_packed_tables(packed, symtab);
	return false;
}

#include "writer.h"

#include <errno.h>
#include <gelf.h>
#include <sha1.h>

#include "base/os/io.h"
#include "buildid/cache_store.h"
#include "dwarf_lines.h"
#include "eh_frame.h"

/* These offsets leave room for the ELF header, the program headers and the note. */
#define NOTE_OFFSET 0xc0
#define TEXT_OFFSET 0x100

/* perf with libdw finds no source line for an address below this. */
#define TEXT_OFFSET_WITH_LINES 0x10000

#define TEXT_SECTION 2

struct build_id_note {
	Elf32_Nhdr header;
	char owner[4];
	u8 id[SHA1_DIGEST_LENGTH];
};

struct elf_writer {
	const struct elf_builder *builder;
	const struct elf_options *options;
	const struct elf_image *image;
	bool is_64_bit;

	struct build_id_note note;
	struct dwarf_sections dwarf;
	struct buffer frames, frame_index, symbols, section_names;
	Elf *elf;
	u64 end; /* The file offset past the last section added. */
};

static void elf_writer_release(struct elf_writer *writer)
{
	dwarf_sections_release(&writer->dwarf);
	buffer_release(&writer->frames);
	buffer_release(&writer->frame_index);
	buffer_release(&writer->symbols);
	buffer_release(&writer->section_names);
}

/* Computes the build id. It covers names and lines, since equal code may have another name. */
static void hash_contents(struct elf_writer *writer)
{
	const struct elf_builder *builder = writer->builder;
	const u64 parameters[] = { writer->options->elf_machine, writer->options->swap,
				   writer->image->unwind_start };
	const struct span parts[] = {
		{ (const u8 *)parameters, sizeof(parameters) },
		{ (const u8 *)builder->functions,
		  builder->nr_functions * sizeof(*builder->functions) },
		buffer_span(&builder->names),
		buffer_span(&builder->code),
		buffer_span(&writer->dwarf.line),
		buffer_span(&writer->frames),
	};
	SHA1_CTX hash;

	SHA1Init(&hash);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].size)
			SHA1Update(&hash, parts[i].data, parts[i].size);
	SHA1Final(writer->note.id, &hash);
}

/* Returns a new section, or NULL. Out of memory, libelf returns a section with no header. */
static Elf_Scn *new_section(Elf *elf)
{
	Elf_Scn *section;

	elf_errno();
	section = elf_newscn(elf);
	return elf_errno() ? NULL : section;
}

/* Adds the next section. `header` gives its size, and its offset if that is fixed. */
static Elf_Scn *add_section(struct elf_writer *writer, const char *name, GElf_Shdr header)
{
	Elf_Scn *section = new_section(writer->elf);

	header.sh_name = string_table_add(&writer->section_names, name);
	header.sh_addralign = MAX(header.sh_addralign, 1);
	if (!header.sh_offset)
		header.sh_offset = align_up(writer->end, header.sh_addralign);
	if (header.sh_flags & SHF_ALLOC)
		header.sh_addr = header.sh_offset;
	writer->end = header.sh_offset + header.sh_size;
	return gelf_update_shdr(section, &header) ? section : NULL;
}

static Elf_Data *add_data(struct elf_writer *writer, const char *name, GElf_Shdr header,
			  Elf_Type type, struct span bytes)
{
	Elf_Data *data;

	header.sh_size = bytes.size;
	data = elf_newdata(add_section(writer, name, header));
	if (data) {
		data->d_type = type;
		data->d_buf = (void *)bytes.data;
		data->d_size = bytes.size;
		data->d_align = 1;
	}
	return data;
}

static bool add_bytes(struct elf_writer *writer, const char *name, GElf_Shdr header,
		      const struct buffer *bytes)
{
	return !bytes->size || add_data(writer, name, header, ELF_T_BYTE, buffer_span(bytes));
}

/* Adds .symtab. The caller must add .strtab next. */
static bool add_symbols(struct elf_writer *writer)
{
	const struct elf_builder *builder = writer->builder;
	GElf_Shdr header = {
		.sh_type = SHT_SYMTAB,
		.sh_info = 1, /* The index of the first global symbol. */
		.sh_addralign = sizeof(u64),
		.sh_entsize = gelf_fsize(writer->elf, ELF_T_SYM, 1, EV_CURRENT),
	};
	size_t nr_sections = 0;
	Elf_Data *data;

	elf_getshdrnum(writer->elf, &nr_sections);
	header.sh_link = nr_sections + 1;
	buffer_put_zeros(&writer->symbols, (builder->nr_functions + 1) * header.sh_entsize);
	data = add_data(writer, ".symtab", header, ELF_T_SYM, buffer_span(&writer->symbols));
	for (size_t i = 0; data && i < builder->nr_functions; i++) {
		GElf_Sym symbol = {
			.st_name = builder->functions[i].name,
			.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = TEXT_SECTION,
			.st_value = builder->functions[i].position - writer->image->origin,
			.st_size = builder->functions[i].size,
		};

		if (!gelf_update_sym(data, (int)i + 1, &symbol))
			return false;
	}
	return data;
}

/* Adds .shstrtab, leaving room for its own name, which add_section() appends. */
static bool add_section_names(struct elf_writer *writer)
{
	static const char name[] = ".shstrtab";
	struct buffer *names = &writer->section_names;

	buffer_reserve(names, sizeof(name));
	return add_data(writer, name, (GElf_Shdr){ .sh_type = SHT_STRTAB }, ELF_T_BYTE,
			(struct span){ names->data, names->size + sizeof(name) });
}

static bool add_sections(struct elf_writer *writer)
{
	const struct elf_image *image = writer->image;
	const GElf_Shdr note = { .sh_type = SHT_NOTE,
				 .sh_flags = SHF_ALLOC,
				 .sh_offset = NOTE_OFFSET,
				 .sh_addralign = sizeof(u32) };
	/* .text reaches the unwinding tables, since libelf would fill a gap with zeros. */
	const GElf_Shdr text = {
		.sh_type = SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_offset = writer->builder->low - image->origin,
		.sh_size = (writer->frames.size ? image->unwind_start : writer->builder->high) -
			   writer->builder->low,
	};
	const GElf_Shdr frames = { .sh_type = SHT_PROGBITS,
				   .sh_flags = SHF_ALLOC,
				   .sh_offset = image->unwind_start - image->origin };
	const GElf_Shdr frame_index = { .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC };
	const GElf_Shdr debug = { .sh_type = SHT_PROGBITS };

	return add_data(writer, ".note.gnu.build-id", note, ELF_T_NHDR,
			(struct span){ (const u8 *)&writer->note, sizeof(writer->note) }) &&
	       add_section(writer, ".text", text) &&
	       add_bytes(writer, ".eh_frame", frames, &writer->frames) &&
	       add_bytes(writer, ".eh_frame_hdr", frame_index, &writer->frame_index) &&
	       add_bytes(writer, ".debug_info", debug, &writer->dwarf.info) &&
	       add_bytes(writer, ".debug_abbrev", debug, &writer->dwarf.abbrev) &&
	       add_bytes(writer, ".debug_line", debug, &writer->dwarf.line) &&
	       add_bytes(writer, ".debug_aranges", debug, &writer->dwarf.aranges) &&
	       add_symbols(writer) &&
	       add_bytes(writer, ".strtab", (GElf_Shdr){ .sh_type = SHT_STRTAB },
			 &writer->builder->names) &&
	       add_section_names(writer);
}

static bool add_segment(Elf *elf, int index, u32 type, u32 flags, u64 offset, u64 size, u64 align)
{
	GElf_Phdr segment = { type, flags, offset, offset, offset, size, size, align };

	return gelf_update_phdr(elf, index, &segment);
}

/* The unwinding tables stay outside PT_LOAD, which libdw takes as the image's extent. */
static bool add_headers(const struct elf_writer *writer)
{
	bool big_endian = HOST_IS_BIG_ENDIAN != writer->options->swap;
	size_t nr_sections = 0;
	Elf *elf = writer->elf;
	GElf_Ehdr header;

	if (!gelf_newphdr(elf, 2) || !gelf_getehdr(elf, &header) ||
	    elf_getshdrnum(elf, &nr_sections))
		return false;
	header.e_ident[EI_DATA] = big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = writer->options->elf_machine;
	header.e_version = EV_CURRENT;
	header.e_phoff = gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT);
	header.e_shoff = align_up(writer->end, sizeof(u64));
	header.e_shstrndx = nr_sections - 1;
	return gelf_update_ehdr(elf, &header) &&
	       add_segment(elf, 0, PT_LOAD, PF_R | PF_X, 0,
			   writer->builder->high - writer->image->origin, 1) &&
	       add_segment(elf, 1, PT_NOTE, PF_R, NOTE_OFFSET, sizeof(writer->note), sizeof(u32));
}

/* Writes the code, in one call for each run of functions that is contiguous in the file. */
static bool write_code(const struct elf_writer *writer, int fd)
{
	const struct elf_builder *builder = writer->builder;
	const struct elf_function *end = builder->functions + builder->nr_functions;

	for (const struct elf_function *first = builder->functions, *last; first < end;
	     first = last + 1) {
		for (last = first; last + 1 < end && last[1].position - first->position ==
							     last[1].code - first->code;)
			last++;
		if (last->code + last->code_size > first->code &&
		    !write_at(fd, builder->code.data + first->code,
			      last->code + last->code_size - first->code,
			      first->position - writer->image->origin))
			return false;
	}
	return true;
}

must_check static struct error *write_image(void *context, int fd)
{
	struct elf_writer *writer = context;
	struct error *err = NULL;

	elf_version(EV_CURRENT);
	errno = 0;
	writer->elf = elf_begin(fd, ELF_C_WRITE, NULL);
	if (!elf_flagelf(writer->elf, ELF_C_SET, ELF_F_LAYOUT) ||
	    !gelf_newehdr(writer->elf, writer->is_64_bit ? ELFCLASS64 : ELFCLASS32) ||
	    !add_sections(writer) || !add_headers(writer) ||
	    elf_update(writer->elf, ELF_C_WRITE) < 0 || !write_code(writer, fd))
		err = error_new(ERROR_SYSTEM, "cannot write a JIT image into the cache: %s",
				errno ? strerror(errno) : elf_errmsg(-1));
	elf_end(writer->elf);
	return err;
}

struct error *elf_image_write(const struct elf_builder *builder, const struct elf_options *options,
			      u64 tables, const struct cache *cache, struct elf_image *image)
{
	const u32 machine = options->elf_machine;
	auto_free char *name = xasprintf("jitted-%d.so", options->pid);
	on_scope_exit(elf_writer_release) struct elf_writer writer = {
		.builder = builder,
		.options = options,
		.image = image,
		.is_64_bit = machine != EM_386 && machine != EM_ARM && machine != EM_PPC,
		.note = { { sizeof(writer.note.owner), sizeof(writer.note.id), NT_GNU_BUILD_ID },
			  "GNU" },
		.frames.swap = options->swap,
		.frame_index.swap = options->swap,
	};

	image->unwind_start = tables;
	image->origin = builder->low - (builder->nr_lines ? TEXT_OFFSET_WITH_LINES : TEXT_OFFSET);
	if (builder->nr_lines)
		dwarf_put_lines(builder, image->origin, writer.is_64_bit ? 8 : 4, options->swap,
				&writer.dwarf);
	if (builder->keeps_addresses)
		eh_frame_put(builder, image->unwind_start, &writer.frames, &writer.frame_index);
	image->unwind_size = writer.frames.size + writer.frame_index.size;

	hash_contents(&writer);
	image->id = build_id_from(writer.note.id, sizeof(writer.note.id));
	return cache_add_image(cache, &image->id, name, options->source_fd, write_image, &writer,
			       &image->path);
}

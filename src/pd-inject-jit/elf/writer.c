#include "writer.h"

#include <errno.h>
#include <gelf.h>
#include <sha1.h>
#include <zlib.h>

#include "base/os/io.h"
#include "buildid/cache/cache_store.h"
#include "dwarf_lines.h"
#include "eh_frame.h"
#include "pd-inject-jit/replay/viewers.h"

/* The note follows the ELF header and three program headers. */
#define NOTE_OFFSET 0xe8
#define TEXT_START 0x110

/*
 * objdump names a call's target after the nearest symbol below it. This label starts each gap
 * between functions. It is hidden and has no type, so that perf does not load it.
 */
#define GAP_LABEL "[unknown]"

#define TEXT_SECTION 2

/* A gap of this size between functions is too small to be a hole in the file. */
#define MAX_FILLED_GAP 1024

struct build_id_note {
	Elf32_Nhdr header;
	char owner[4];
	u8 id[SHA1_DIGEST_LENGTH];
};

/* An image with source lines is split in two if its last PT_LOAD is cut short (see viewers.h). */
enum image_file {
	WHOLE_IMAGE,
	DEBUG_FILE, /* The symbols and the DWARF. */
	CODE_FILE,  /* The code, and the symbols again, so that it gives names on its own. */
};

struct elf_writer {
	const struct elf_builder *builder;
	u32 elf_machine;
	bool swap;
	u64 tables_offset;
	bool is_64_bit;

	struct build_id_note note;
	struct dwarf_sections dwarf;
	struct buffer frames, frame_index, names, debug_link;

	enum image_file file; /* The file being written, which the remaining fields are for. */
	struct buffer symbols, section_names;
	Elf *elf;
	u64 end; /* The file offset past the last section added. */
};

static void elf_writer_release(struct elf_writer *writer)
{
	dwarf_sections_release(&writer->dwarf);
	buffer_release(&writer->frames);
	buffer_release(&writer->frame_index);
	buffer_release(&writer->symbols);
	buffer_release(&writer->names);
	buffer_release(&writer->debug_link);
	buffer_release(&writer->section_names);
}

/* Computes the build id. It covers names and lines, since equal code may have another name. */
static void hash_contents(struct elf_writer *writer)
{
	const struct elf_builder *builder = writer->builder;
	const u64 parameters[] = { writer->elf_machine, writer->swap, writer->tables_offset };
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
	if (header.sh_type != SHT_NOBITS)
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

static bool put_symbol(Elf_Data *table, size_t *count, GElf_Sym symbol)
{
	symbol.st_shndx = TEXT_SECTION;
	return gelf_update_sym(table, (int)(*count)++, &symbol);
}

/* There can be a label after each function, one before the code, and a last one for hotspot. */
static size_t max_labels(const struct elf_builder *builder)
{
	return builder->nr_functions + 2;
}

/* Returns the offset of a label, or 0 if a function starts there. */
static u64 label_offset(const struct elf_builder *builder, size_t index)
{
	u64 end;

	if (index >= builder->nr_functions)
		return index == builder->nr_functions ? TEXT_START : builder->high + 1;
	end = (u64)builder->functions[index].offset + builder->functions[index].size;
	return maps_find(builder->occupied, end) ? 0 : end;
}

/* Adds the symbols and their names. perf takes lines from the first file that has a .symtab. */
static bool add_symbols(struct elf_writer *writer)
{
	const struct elf_builder *builder = writer->builder;
	const bool is_dynamic = writer->file == CODE_FILE;
	GElf_Shdr header = {
		.sh_type = is_dynamic ? SHT_DYNSYM : SHT_SYMTAB,
		.sh_info = 1, /* The index of the first global symbol. */
		.sh_addralign = sizeof(u64),
		.sh_entsize = gelf_fsize(writer->elf, ELF_T_SYM, 1, EV_CURRENT),
	};
	GElf_Sym label = { .st_info = GELF_ST_INFO(STB_LOCAL, STT_NOTYPE), .st_other = STV_HIDDEN };
	size_t nr_sections = 0, count = 1;
	Elf_Data *table;

	writer->names.size = 0;
	buffer_put(&writer->names, builder->names.data, builder->names.size);
	label.st_name = string_table_add(&writer->names, GAP_LABEL);
	for (size_t i = 0; i < max_labels(builder); i++)
		header.sh_info += !!label_offset(builder, i);
	elf_getshdrnum(writer->elf, &nr_sections);
	header.sh_link = nr_sections + 1;
	buffer_put_zeros(&writer->symbols,
			 (header.sh_info + builder->nr_functions) * header.sh_entsize);
	table = add_data(writer, is_dynamic ? ".dynsym" : ".symtab", header, ELF_T_SYM,
			 buffer_span(&writer->symbols));

	for (size_t i = 0; i < max_labels(builder); i++)
		if ((label.st_value = label_offset(builder, i)) &&
		    !put_symbol(table, &count, label))
			return false;
	for (size_t i = 0; i < builder->nr_functions; i++)
		if (!put_symbol(table, &count,
				(GElf_Sym){ .st_name = builder->functions[i].name,
					    .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
					    .st_value = builder->functions[i].offset,
					    .st_size = builder->functions[i].size }))
			return false;
	return add_bytes(writer, is_dynamic ? ".dynstr" : ".strtab",
			 (GElf_Shdr){ .sh_type = SHT_STRTAB }, &writer->names);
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

static bool add_dwarf(struct elf_writer *writer)
{
	const GElf_Shdr debug = { .sh_type = SHT_PROGBITS };
	const GElf_Shdr link = { .sh_type = SHT_PROGBITS, .sh_addralign = sizeof(u32) };

	if (writer->file == CODE_FILE)
		return add_bytes(writer, ".gnu_debuglink", link, &writer->debug_link);
	return add_bytes(writer, ".debug_info", debug, &writer->dwarf.info) &&
	       add_bytes(writer, ".debug_abbrev", debug, &writer->dwarf.abbrev) &&
	       add_bytes(writer, ".debug_line", debug, &writer->dwarf.line) &&
	       add_bytes(writer, ".debug_aranges", debug, &writer->dwarf.aranges);
}

static bool add_sections(struct elf_writer *writer)
{
	const GElf_Shdr note = { .sh_type = SHT_NOTE,
				 .sh_flags = SHF_ALLOC,
				 .sh_offset = NOTE_OFFSET,
				 .sh_addralign = sizeof(u32) };
	/* .text reaches from the note to the tables, since libelf would fill a gap with zeros. */
	const GElf_Shdr text = {
		.sh_type = writer->file == DEBUG_FILE ? SHT_NOBITS : SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_offset = TEXT_START,
		.sh_size = MAX(writer->tables_offset, writer->builder->high + 1) - TEXT_START,
	};
	const GElf_Shdr frames = { .sh_type = SHT_PROGBITS,
				   .sh_flags = SHF_ALLOC,
				   .sh_offset = writer->tables_offset };
	const GElf_Shdr frame_index = { .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC };

	return add_data(writer, ".note.gnu.build-id", note, ELF_T_NHDR,
			(struct span){ (const u8 *)&writer->note, sizeof(writer->note) }) &&
	       add_section(writer, ".text", text) &&
	       add_bytes(writer, ".eh_frame", frames, &writer->frames) &&
	       add_bytes(writer, ".eh_frame_hdr", frame_index, &writer->frame_index) &&
	       add_dwarf(writer) && add_symbols(writer) && add_section_names(writer);
}

static bool add_segment(Elf *elf, int index, u32 type, u64 offset, u64 size, u64 file_size)
{
	GElf_Phdr segment = { type, PF_R | PF_X, offset, offset, offset, file_size, size, 1 };

	if (type == PT_NOTE) {
		segment.p_flags = PF_R;
		segment.p_align = sizeof(u32);
	}
	return gelf_update_phdr(elf, index, &segment);
}

/*
 * The unwinding tables stay outside PT_LOAD, which libdw takes as the image's extent. An image
 * without them gets the short extent of viewers.h from a second PT_LOAD, inside the first.
 */
static bool add_headers(const struct elf_writer *writer)
{
	bool big_endian = HOST_IS_BIG_ENDIAN != writer->swap;
	const int nr_loads = writer->tables_offset || writer->file == DEBUG_FILE ? 1 : 2;
	const u64 size = writer->builder->high + 1;
	size_t nr_sections = 0;
	Elf *elf = writer->elf;
	GElf_Ehdr header;

	if (!gelf_newphdr(elf, nr_loads + 1) || !gelf_getehdr(elf, &header) ||
	    elf_getshdrnum(elf, &nr_sections))
		return false;
	header.e_ident[EI_DATA] = big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = writer->elf_machine;
	header.e_version = EV_CURRENT;
	header.e_phoff = gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT);
	header.e_shoff = align_up(writer->end, sizeof(u64));
	header.e_shstrndx = nr_sections - 1;
	return gelf_update_ehdr(elf, &header) &&
	       add_segment(elf, 0, PT_LOAD, 0, size,
			   writer->file == DEBUG_FILE ? NOTE_OFFSET + sizeof(writer->note) :
							size) &&
	       (nr_loads == 1 ||
		add_segment(elf, 1, PT_LOAD, 1, ANCHOR_SIZE - 1, ANCHOR_SIZE - 1)) &&
	       add_segment(elf, nr_loads, PT_NOTE, NOTE_OFFSET, sizeof(writer->note),
			   sizeof(writer->note));
}

/* Neighbouring functions leave in one write, with zeros between them. */
static bool write_code(const struct elf_builder *builder, int fd)
{
	auto_buffer struct buffer run = { 0 };
	u64 start = 0;

	for (size_t i = 0; i < builder->nr_functions; i++) {
		const struct elf_function *function = &builder->functions[i];
		const u64 end = start + run.size;

		if (!function->code_size)
			continue;
		if (!run.size || function->offset - end > MAX_FILLED_GAP ||
		    maps_find_overlap(builder->occupied, end, function->offset)) {
			if (!write_at(fd, run.data, run.size, start))
				return false;
			run.size = 0;
			start = function->offset;
		}
		buffer_put_zeros(&run, function->offset - start - run.size);
		buffer_put(&run, builder->code.data + function->code, function->code_size);
	}
	return write_at(fd, run.data, run.size, start);
}

/* Makes the contents of .gnu_debuglink from the debug file that has just been written. */
static bool put_debug_link(struct elf_writer *writer, int fd)
{
	const char *name = cache_part_names[PART_DEBUG];
	u8 bytes[16 * KIB];
	uLong crc = 0;
	ssize_t count;

	for (u64 at = 0; (count = read_at(fd, bytes, sizeof(bytes), at)) > 0; at += count)
		crc = crc32(crc, bytes, count);
	writer->debug_link.swap = writer->swap;
	buffer_put_text(&writer->debug_link, name, strlen(name), sizeof(u32));
	buffer_put_u32(&writer->debug_link, crc);
	return !count;
}

must_check static struct error *write_image(void *context, int fd)
{
	struct elf_writer *writer = context;
	struct error *err = NULL;

	elf_version(EV_CURRENT);
	errno = 0;
	writer->symbols.size = writer->section_names.size = writer->end = 0;
	writer->elf = elf_begin(fd, ELF_C_WRITE, NULL);
	if (!elf_flagelf(writer->elf, ELF_C_SET, ELF_F_LAYOUT) ||
	    !gelf_newehdr(writer->elf, writer->is_64_bit ? ELFCLASS64 : ELFCLASS32) ||
	    !add_sections(writer) || !add_headers(writer) ||
	    elf_update(writer->elf, ELF_C_WRITE) < 0 ||
	    !(writer->file == DEBUG_FILE ? put_debug_link(writer, fd) :
					   write_code(writer->builder, fd)))
		err = error_new(ERROR_SYSTEM, "cannot write a JIT image into the cache: %s",
				errno ? strerror(errno) : elf_errmsg(-1));
	elf_end(writer->elf);
	return err;
}

struct error *elf_image_write(const struct elf_builder *builder, const struct code_source *source,
			      u64 tables_offset, const struct cache *cache, struct elf_image *image)
{
	/* An image without code gets EM_NONE, so that objdump refuses it and shows no zeros. */
	const u32 machine = builder->has_code ? source->elf_machine : EM_NONE;
	auto_free char *name = NULL;
	struct error *err;
	on_scope_exit(elf_writer_release) struct elf_writer writer = {
		.builder = builder,
		.elf_machine = machine,
		.swap = source->swap,
		.tables_offset = tables_offset,
		.is_64_bit = machine != EM_386 && machine != EM_ARM && machine != EM_PPC,
		.note = { { sizeof(writer.note.owner), sizeof(writer.note.id), NT_GNU_BUILD_ID },
			  "GNU" },
		.frames.swap = source->swap,
		.frame_index.swap = source->swap,
	};

	if (builder->nr_lines)
		dwarf_put_lines(builder, writer.is_64_bit ? 8 : 4, source->swap, &writer.dwarf);
	if (tables_offset)
		eh_frame_put(builder, tables_offset, &writer.frames, &writer.frame_index);
	image->tables_size = writer.frames.size + writer.frame_index.size;

	hash_contents(&writer);
	image->id = build_id_from(writer.note.id, sizeof(writer.note.id));
	if (builder->has_source_lines && !tables_offset) {
		writer.file = DEBUG_FILE;
		if ((err = cache_add_image_debug(cache, &image->id, source->fd, write_image,
						 &writer)))
			return err;
		writer.file = CODE_FILE;
	}
	name = xasprintf(IMAGE_NAME_FORMAT, source->pid, build_id_hex(&image->id).text);
	return cache_add_image(cache, &image->id, name, source->fd, write_image, &writer,
			       &image->path);
}

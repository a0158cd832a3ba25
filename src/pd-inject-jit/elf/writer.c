#include "writer.h"

#include <errno.h>
#include <gelf.h>
#include <sha1.h>

#include "base/os/io.h"
#include "buildid/cache_store.h"
#include "dwarf_lines.h"
#include "eh_frame.h"

/* Leaves room for the ELF header, the program headers and the note. */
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

struct image_file {
	const struct draft *draft;
	const struct image_options *options;
	const struct image *image;
	bool is_64_bit;

	struct build_id_note note;
	struct dwarf_sections dwarf;
	struct buffer frames, frame_index, symbols, section_names;
	Elf *elf;
	u64 end; /* of the sections so far */
};

static void image_file_release(struct image_file *file)
{
	dwarf_sections_release(&file->dwarf);
	buffer_release(&file->frames);
	buffer_release(&file->frame_index);
	buffer_release(&file->symbols);
	buffer_release(&file->section_names);
}

/* Names and lines count: equal code under another name must not take this image's place. */
static void hash_contents(struct image_file *file)
{
	const struct draft *draft = file->draft;
	const u64 facts[] = { file->options->elf_machine, file->options->swap,
			      file->image->tables };
	const struct span parts[] = {
		{ (const u8 *)facts, sizeof(facts) },
		{ (const u8 *)draft->functions, draft->nr_functions * sizeof(*draft->functions) },
		buffer_span(&draft->names),
		buffer_span(&draft->code),
		buffer_span(&file->dwarf.line),
		buffer_span(&file->frames),
	};
	SHA1_CTX hash;

	SHA1Init(&hash);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].size)
			SHA1Update(&hash, parts[i].data, parts[i].size);
	SHA1Final(file->note.id, &hash);
}

/* Out of memory, libelf still returns a section, with no header. */
static Elf_Scn *new_section(Elf *elf)
{
	Elf_Scn *section;

	elf_errno();
	section = elf_newscn(elf);
	return elf_errno() ? NULL : section;
}

/* Adds the next section. `header` gives its size, and its offset if that is fixed. */
static Elf_Scn *add_section(struct image_file *file, const char *name, GElf_Shdr header)
{
	Elf_Scn *section = new_section(file->elf);

	header.sh_name = string_table_add(&file->section_names, name);
	header.sh_addralign = MAX(header.sh_addralign, 1);
	if (!header.sh_offset)
		header.sh_offset = align_up(file->end, header.sh_addralign);
	if (header.sh_flags & SHF_ALLOC)
		header.sh_addr = header.sh_offset;
	file->end = header.sh_offset + header.sh_size;
	return gelf_update_shdr(section, &header) ? section : NULL;
}

static Elf_Data *add_data(struct image_file *file, const char *name, GElf_Shdr header,
			  Elf_Type type, struct span bytes)
{
	Elf_Data *data;

	header.sh_size = bytes.size;
	data = elf_newdata(add_section(file, name, header));
	if (data) {
		data->d_type = type;
		data->d_buf = (void *)bytes.data;
		data->d_size = bytes.size;
		data->d_align = 1;
	}
	return data;
}

/* An empty section is left out. */
static bool add_bytes(struct image_file *file, const char *name, GElf_Shdr header,
		      const struct buffer *bytes)
{
	return !bytes->size || add_data(file, name, header, ELF_T_BYTE, buffer_span(bytes));
}

/* The names are the next section. */
static bool add_symbols(struct image_file *file)
{
	const struct draft *draft = file->draft;
	GElf_Shdr header = {
		.sh_type = SHT_SYMTAB,
		.sh_info = 1, /* the first symbol that is not local */
		.sh_addralign = sizeof(u64),
		.sh_entsize = gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT),
	};
	size_t nr_sections = 0;
	Elf_Data *data;

	elf_getshdrnum(file->elf, &nr_sections);
	header.sh_link = nr_sections + 1;
	buffer_put_zeros(&file->symbols, (draft->nr_functions + 1) * header.sh_entsize);
	data = add_data(file, ".symtab", header, ELF_T_SYM, buffer_span(&file->symbols));
	for (size_t i = 0; data && i < draft->nr_functions; i++) {
		GElf_Sym symbol = {
			.st_name = draft->functions[i].name,
			.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = TEXT_SECTION,
			.st_value = draft->functions[i].position - file->image->origin,
			.st_size = draft->functions[i].size,
		};

		if (!gelf_update_sym(data, (int)i + 1, &symbol))
			return false;
	}
	return data;
}

/* The section's own name is the last string in it. */
static bool add_section_names(struct image_file *file)
{
	static const char name[] = ".shstrtab";
	struct buffer *names = &file->section_names;

	buffer_reserve(names, sizeof(name));
	return add_data(file, name, (GElf_Shdr){ .sh_type = SHT_STRTAB }, ELF_T_BYTE,
			(struct span){ names->data, names->size + sizeof(name) });
}

static bool add_sections(struct image_file *file)
{
	const struct image *image = file->image;
	const GElf_Shdr note = { .sh_type = SHT_NOTE,
				 .sh_flags = SHF_ALLOC,
				 .sh_offset = NOTE_OFFSET,
				 .sh_addralign = sizeof(u32) };
	/* It reaches up to the tables: libelf would fill a gap with zeros, and it must stay a hole.
	 */
	const GElf_Shdr text = {
		.sh_type = SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_offset = file->draft->low - image->origin,
		.sh_size =
			(file->frames.size ? image->tables : file->draft->high) - file->draft->low,
	};
	const GElf_Shdr frames = { .sh_type = SHT_PROGBITS,
				   .sh_flags = SHF_ALLOC,
				   .sh_offset = image->tables - image->origin };
	const GElf_Shdr frame_index = { .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC };
	const GElf_Shdr debug = { .sh_type = SHT_PROGBITS };

	return add_data(file, ".note.gnu.build-id", note, ELF_T_NHDR,
			(struct span){ (const u8 *)&file->note, sizeof(file->note) }) &&
	       add_section(file, ".text", text) &&
	       add_bytes(file, ".eh_frame", frames, &file->frames) &&
	       add_bytes(file, ".eh_frame_hdr", frame_index, &file->frame_index) &&
	       add_bytes(file, ".debug_info", debug, &file->dwarf.info) &&
	       add_bytes(file, ".debug_abbrev", debug, &file->dwarf.abbrev) &&
	       add_bytes(file, ".debug_line", debug, &file->dwarf.line) &&
	       add_bytes(file, ".debug_aranges", debug, &file->dwarf.aranges) &&
	       add_symbols(file) &&
	       add_bytes(file, ".strtab", (GElf_Shdr){ .sh_type = SHT_STRTAB },
			 &file->draft->names) &&
	       add_section_names(file);
}

static bool add_segment(Elf *elf, int index, u32 type, u32 flags, u64 offset, u64 size, u64 align)
{
	GElf_Phdr segment = { type, flags, offset, offset, offset, size, size, align };

	return gelf_update_phdr(elf, index, &segment);
}

/* The tables lie outside the loaded segment, which is all that libdw takes the image to span. */
static bool add_headers(const struct image_file *file)
{
	bool big_endian = HOST_IS_BIG_ENDIAN != file->options->swap;
	size_t nr_sections = 0;
	Elf *elf = file->elf;
	GElf_Ehdr header;

	if (!gelf_newphdr(elf, 2) || !gelf_getehdr(elf, &header) ||
	    elf_getshdrnum(elf, &nr_sections))
		return false;
	header.e_ident[EI_DATA] = big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = file->options->elf_machine;
	header.e_version = EV_CURRENT;
	header.e_phoff = gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT);
	header.e_shoff = align_up(file->end, sizeof(u64));
	header.e_shstrndx = nr_sections - 1;
	return gelf_update_ehdr(elf, &header) &&
	       add_segment(elf, 0, PT_LOAD, PF_R | PF_X, 0, file->draft->high - file->image->origin,
			   1) &&
	       add_segment(elf, 1, PT_NOTE, PF_R, NOTE_OFFSET, sizeof(file->note), sizeof(u32));
}

/* Functions that lie in memory as they do in the file go in one write. */
static bool write_code(const struct image_file *file, int fd)
{
	const struct draft *draft = file->draft;
	const struct drafted_function *end = draft->functions + draft->nr_functions;

	for (const struct drafted_function *first = draft->functions, *last; first < end;
	     first = last + 1) {
		for (last = first; last + 1 < end && last[1].position - first->position ==
							     last[1].code - first->code;)
			last++;
		if (last->code + last->code_size > first->code &&
		    !write_at(fd, draft->code.data + first->code,
			      last->code + last->code_size - first->code,
			      first->position - file->image->origin))
			return false;
	}
	return true;
}

must_check static struct error *write_image(void *context, int fd)
{
	struct image_file *file = context;
	struct error *err = NULL;

	elf_version(EV_CURRENT);
	errno = 0;
	file->elf = elf_begin(fd, ELF_C_WRITE, NULL);
	if (!elf_flagelf(file->elf, ELF_C_SET, ELF_F_LAYOUT) ||
	    !gelf_newehdr(file->elf, file->is_64_bit ? ELFCLASS64 : ELFCLASS32) ||
	    !add_sections(file) || !add_headers(file) || elf_update(file->elf, ELF_C_WRITE) < 0 ||
	    !write_code(file, fd))
		err = error_new(ERROR_SYSTEM, "cannot write a JIT image into the cache: %s",
				errno ? strerror(errno) : elf_errmsg(-1));
	elf_end(file->elf);
	return err;
}

struct error *image_seal(const struct draft *draft, const struct image_options *options,
			 struct image *image)
{
	const u32 machine = options->elf_machine;
	auto_free char *name = xasprintf("jitted-%d.so", options->pid);
	on_scope_exit(image_file_release) struct image_file file = {
		.draft = draft,
		.options = options,
		.image = image,
		.is_64_bit = machine != EM_386 && machine != EM_ARM && machine != EM_PPC,
		.note = { { sizeof(file.note.owner), sizeof(file.note.id), NT_GNU_BUILD_ID },
			  "GNU" },
		.frames.swap = options->swap,
		.frame_index.swap = options->swap,
	};

	image->origin = draft->low - (draft->nr_lines ? TEXT_OFFSET_WITH_LINES : TEXT_OFFSET);
	if (draft->nr_lines)
		dwarf_put_lines(draft, image->origin, file.is_64_bit ? 8 : 4, options->swap,
				&file.dwarf);
	if (draft->keeps_addresses)
		eh_frame_put(draft, image->tables, &file.frames, &file.frame_index);
	image->tables_size = file.frames.size + file.frame_index.size;

	hash_contents(&file);
	image->id = build_id_from(file.note.id, sizeof(file.note.id));
	return cache_add_image(options->cache, &image->id, name, options->source, write_image,
			       &file, &image->path);
}

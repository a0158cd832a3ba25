#include "image.h"

#include <errno.h>
#include <sha1.h>

#include "base/alloc.h"

/* Leaves room for the ELF header, the program headers and the note. */
#define NOTE_OFFSET 0xc0
#define TEXT_OFFSET 0x100
#define CODE_ALIGNMENT 16

enum section_index {
	SECTION_NOTE = 1,
	SECTION_TEXT,
	SECTION_SYMTAB,
	SECTION_STRTAB,
	SECTION_SHSTRTAB,
};

struct build_id_note {
	Elf32_Nhdr header;
	char owner[4];
	u8 id[SHA1_DIGEST_LENGTH];
};

struct image_file {
	const struct image_draft *draft;
	const struct jitdump_header *target;
	struct build_id_note note;
	Elf *elf;
	struct buffer section_names;
	u64 end; /* of the sections so far */
};

void image_draft_release(struct image_draft *draft)
{
	buffer_release(&draft->text);
	buffer_release(&draft->names);
	free(draft->symbols);
	*draft = (struct image_draft){ 0 };
}

/* Adds to an ELF string table, which starts with the empty string. Returns the offset. */
static u32 add_string(struct buffer *table, const char *string)
{
	size_t offset = MAX(table->size, 1);

	buffer_put_zeros(table, offset - table->size);
	buffer_put_text(table, string, strlen(string), 1);
	return offset;
}

u64 image_add(struct image_draft *draft, const char *name, const u8 *code, size_t size)
{
	GElf_Sym symbol = {
		.st_name = add_string(&draft->names, name),
		.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
		.st_shndx = SECTION_TEXT,
		.st_value = TEXT_OFFSET + draft->text.size,
		.st_size = size,
	};

	ARRAY_APPEND(draft->symbols, draft->nr_symbols, symbol);
	buffer_put(&draft->text, code, size);
	buffer_put_zeros(&draft->text, align_up(size, CODE_ALIGNMENT) - size);
	return symbol.st_value;
}

size_t image_size(const struct image_draft *draft)
{
	return draft->text.size + draft->names.size + draft->nr_symbols * sizeof(GElf_Sym);
}

/* Names count: equal code under another name must not take this image's place in a cache. */
static void hash_contents(const struct image_draft *draft, u32 machine, u8 *digest)
{
	SHA1_CTX hash;

	SHA1Init(&hash);
	SHA1Update(&hash, (const u8 *)&machine, sizeof(machine));
	SHA1Update(&hash, (const u8 *)draft->symbols, draft->nr_symbols * sizeof(GElf_Sym));
	SHA1Update(&hash, draft->names.data, draft->names.size);
	SHA1Update(&hash, draft->text.data, draft->text.size);
	SHA1Final(digest, &hash);
}

/* Adds the next section. `header` gives its size, and its offset if that is fixed. */
static Elf_Data *add_section(struct image_file *file, const char *name, GElf_Shdr header,
			     Elf_Type type, const void *bytes)
{
	Elf_Scn *section = elf_newscn(file->elf);
	Elf_Data *data = elf_newdata(section);

	header.sh_name = add_string(&file->section_names, name);
	if (!bytes) {
		bytes = file->section_names.data;
		header.sh_size = file->section_names.size;
	}
	if (!header.sh_offset)
		header.sh_offset = align_up(file->end, header.sh_addralign);
	if (header.sh_flags & SHF_ALLOC)
		header.sh_addr = header.sh_offset;
	file->end = header.sh_offset + header.sh_size;
	if (!data || !gelf_update_shdr(section, &header))
		return NULL;
	data->d_type = type;
	data->d_buf = (void *)bytes;
	data->d_size = header.sh_size;
	data->d_align = header.sh_addralign;
	return data;
}

/* `room` has space for the symbols, after the null one. */
static bool add_symbols(struct image_file *file, void *room)
{
	const struct image_draft *draft = file->draft;
	size_t entry_size = gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	GElf_Shdr header = {
		.sh_type = SHT_SYMTAB,
		.sh_size = (draft->nr_symbols + 1) * entry_size,
		.sh_link = SECTION_STRTAB,
		.sh_info = 1, /* the first symbol that is not local */
		.sh_addralign = sizeof(u64),
		.sh_entsize = entry_size,
	};
	Elf_Data *data = add_section(file, ".symtab", header, ELF_T_SYM, room);

	for (size_t i = 0; data && i < draft->nr_symbols; i++)
		if (!gelf_update_sym(data, (int)i + 1, &draft->symbols[i]))
			return false;
	return data;
}

static bool add_sections(struct image_file *file, void *symbol_room)
{
	const struct image_draft *draft = file->draft;
	const GElf_Shdr note = {
		.sh_type = SHT_NOTE,
		.sh_flags = SHF_ALLOC,
		.sh_offset = NOTE_OFFSET,
		.sh_size = sizeof(file->note),
		.sh_addralign = sizeof(u32),
	};
	const GElf_Shdr text = {
		.sh_type = SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_offset = TEXT_OFFSET,
		.sh_size = draft->text.size,
		.sh_addralign = CODE_ALIGNMENT,
	};
	const GElf_Shdr strings = {
		.sh_type = SHT_STRTAB,
		.sh_size = draft->names.size,
		.sh_addralign = 1,
	};

	return add_section(file, ".note.gnu.build-id", note, ELF_T_NHDR, &file->note) &&
	       add_section(file, ".text", text, ELF_T_BYTE, draft->text.data) &&
	       add_symbols(file, symbol_room) &&
	       add_section(file, ".strtab", strings, ELF_T_BYTE, draft->names.data) &&
	       add_section(file, ".shstrtab", strings, ELF_T_BYTE, NULL);
}

static bool add_segment(Elf *elf, int index, u32 type, u32 flags, u64 offset, u64 size, u64 align)
{
	GElf_Phdr segment = { type, flags, offset, offset, offset, size, size, align };

	return gelf_update_phdr(elf, index, &segment);
}

static bool add_headers(const struct image_file *file)
{
	bool big_endian = HOST_IS_BIG_ENDIAN != file->target->swap;
	Elf *elf = file->elf;
	GElf_Ehdr header;

	if (!gelf_newphdr(elf, 2) || !gelf_getehdr(elf, &header))
		return false;
	header.e_ident[EI_DATA] = big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = file->target->elf_machine;
	header.e_version = EV_CURRENT;
	header.e_phoff = gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT);
	header.e_shoff = align_up(file->end, sizeof(u64));
	header.e_shstrndx = SECTION_SHSTRTAB;
	return gelf_update_ehdr(elf, &header) &&
	       add_segment(elf, 0, PT_LOAD, PF_R | PF_X, 0, TEXT_OFFSET + file->draft->text.size,
			   4 * KIB) &&
	       add_segment(elf, 1, PT_NOTE, PF_R, NOTE_OFFSET, sizeof(file->note), sizeof(u32));
}

static struct error *write_image(void *context, int fd)
{
	struct image_file *file = context;
	u32 machine = file->target->elf_machine;
	int class = machine == EM_386 || machine == EM_ARM || machine == EM_PPC ? ELFCLASS32 :
										  ELFCLASS64;
	auto_free void *symbol_room = xzalloc((file->draft->nr_symbols + 1) * sizeof(GElf_Sym));
	struct error *err = NULL;

	elf_version(EV_CURRENT);
	errno = 0;
	file->elf = elf_begin(fd, ELF_C_WRITE, NULL);
	if (!elf_flagelf(file->elf, ELF_C_SET, ELF_F_LAYOUT) || !gelf_newehdr(file->elf, class) ||
	    !add_sections(file, symbol_room) || !add_headers(file) ||
	    elf_update(file->elf, ELF_C_WRITE) < 0)
		err = error_new(ERROR_SYSTEM, "cannot write a JIT image into the cache: %s",
				errno ? strerror(errno) : elf_errmsg(-1));
	elf_end(file->elf);
	buffer_release(&file->section_names);
	return err;
}

struct error *image_seal(const struct image_draft *draft, const struct jitdump_header *target,
			 const struct cache *cache, const char *name, mode_t source_mode,
			 struct image *image)
{
	struct image_file file = {
		.draft = draft,
		.target = target,
		.note = { { sizeof(file.note.owner), sizeof(file.note.id), NT_GNU_BUILD_ID },
			  "GNU" },
	};

	hash_contents(draft, target->elf_machine, file.note.id);
	image->id = build_id_from(file.note.id, sizeof(file.note.id));
	return cache_add_image(cache, &image->id, name, source_mode, write_image, &file,
			       &image->path);
}

#include "buildid/content_id.h"

#include <errno.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/os/io.h"

/* Larger files get no id, since reading a huge sparse file would stall the stream. */
#define MAX_HASHED_SIZE (UINT64_C(4096) * MIB)
#define CHUNK_SIZE (256 * KIB)

#define NOTE_SECTION ".note.gnu.build-id"
#define NAMES_SECTION ".shstrtab"

static const u8 marker[MAX_BUILD_ID_SIZE - sizeof(XXH128_canonical_t)] = { 'p', 'd', 'i', 'd' };

bool is_content_id(const struct build_id *id)
{
	return !memcmp(id->bytes + sizeof(XXH128_canonical_t), marker, sizeof(marker));
}

/* Passes the whole file to `add`. Returns false if the file is too large or cannot be read. */
static bool read_chunks(int fd, void (*add)(void *state, struct span chunk), void *state)
{
	auto_free u8 *chunk = xresize(NULL, CHUNK_SIZE, 1);
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status) || (u64)status.st_size > MAX_HASHED_SIZE)
		return false;
	for (off_t at = 0; at < status.st_size; at += size) {
		if ((size = read_at(fd, chunk, CHUNK_SIZE, at)) <= 0)
			return false;
		add(state, (struct span){ chunk, size });
	}
	return true;
}

static void add_to_hash(void *state, struct span chunk)
{
	XXH3_128bits_update(state, chunk.data, chunk.size);
}

struct build_id content_id_make(int fd, const struct elf_facts *facts)
{
	struct build_id id = { 0 };
	XXH128_canonical_t hash;
	XXH3_state_t *state;

	if (facts->id.size || !facts->is_linked || !facts->has_code || facts->is_cut_short)
		return id;
	state = allocated(XXH3_createState());
	XXH3_128bits_reset(state);
	if (read_chunks(fd, add_to_hash, state)) {
		XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state));
		memcpy(id.bytes, &hash, sizeof(hash));
		memcpy(id.bytes + sizeof(hash), marker, sizeof(marker));
		id.size = MAX_BUILD_ID_SIZE;
	}
	XXH3_freeState(state);
	return id;
}

bool elf_matches_id(int fd, const struct elf_facts *facts, const struct build_id *id)
{
	const struct build_id own =
		!facts->id.size && is_content_id(id) ? content_id_make(fd, facts) : facts->id;

	return build_id_equal(&own, id);
}

static void add_to_crc(void *state, struct span chunk)
{
	uLong *crc = state;

	*crc = crc32(*crc, chunk.data, chunk.size);
}

bool elf_matches_debug_link(int fd, const struct elf_facts *code)
{
	uLong crc = 0;

	return *code->debug_link && read_chunks(fd, add_to_crc, &crc) &&
	       crc == code->debug_link_crc;
}

/* The bytes to append to an ELF file: a note, the sections' names, and all section headers. */
struct elf_appendix {
	struct buffer bytes;
	u64 start; /* The offset in the file at which the bytes go. */
	bool is_64_bit;
};

static u64 appendix_end(const struct elf_appendix *appendix)
{
	return appendix->start + appendix->bytes.size;
}

static void put_word(struct elf_appendix *appendix, u64 value)
{
	if (appendix->is_64_bit)
		buffer_put_u64(&appendix->bytes, value);
	else
		buffer_put_u32(&appendix->bytes, value);
}

static void put_section_header(struct elf_appendix *appendix, const GElf_Shdr *header)
{
	buffer_put_u32(&appendix->bytes, header->sh_name);
	buffer_put_u32(&appendix->bytes, header->sh_type);
	put_word(appendix, header->sh_flags);
	put_word(appendix, header->sh_addr);
	put_word(appendix, header->sh_offset);
	put_word(appendix, header->sh_size);
	buffer_put_u32(&appendix->bytes, header->sh_link);
	buffer_put_u32(&appendix->bytes, header->sh_info);
	put_word(appendix, header->sh_addralign);
	put_word(appendix, header->sh_entsize);
}

static GElf_Shdr put_note(struct elf_appendix *appendix, const struct build_id *id)
{
	GElf_Shdr note = { .sh_type = SHT_NOTE,
			   .sh_offset = appendix_end(appendix),
			   .sh_addralign = 4 };

	buffer_put_u32(&appendix->bytes, sizeof(ELF_NOTE_GNU));
	buffer_put_u32(&appendix->bytes, id->size);
	buffer_put_u32(&appendix->bytes, NT_GNU_BUILD_ID);
	buffer_put(&appendix->bytes, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
	buffer_put(&appendix->bytes, id->bytes, id->size);
	note.sh_size = appendix_end(appendix) - note.sh_offset;
	return note;
}

/* Puts the old names, then those of the note and of the new table itself. */
static GElf_Shdr put_names(struct elf_appendix *appendix, Elf *elf, GElf_Shdr *note)
{
	GElf_Shdr names = { .sh_type = SHT_STRTAB,
			    .sh_offset = appendix_end(appendix),
			    .sh_addralign = 1 };
	const Elf_Data *old = NULL;
	size_t index;

	if (!elf_getshdrstrndx(elf, &index) && index)
		old = elf_rawdata(elf_getscn(elf, index), NULL);
	if (old && old->d_buf)
		buffer_put(&appendix->bytes, old->d_buf, old->d_size);
	buffer_put_zeros(&appendix->bytes, 1);
	note->sh_name = appendix_end(appendix) - names.sh_offset;
	buffer_put(&appendix->bytes, NOTE_SECTION, sizeof(NOTE_SECTION));
	names.sh_name = appendix_end(appendix) - names.sh_offset;
	buffer_put(&appendix->bytes, NAMES_SECTION, sizeof(NAMES_SECTION));
	names.sh_size = appendix_end(appendix) - names.sh_offset;
	buffer_put_zeros(&appendix->bytes, -appendix->bytes.size % sizeof(u64));
	return names;
}

/* Fills the appendix, and makes `file_header` refer to the section headers in it. */
static void put_sections(struct elf_appendix *appendix, Elf *elf, const struct build_id *id,
			 GElf_Ehdr *file_header)
{
	GElf_Shdr note = put_note(appendix, id), header = { 0 };
	const GElf_Shdr names = put_names(appendix, elf, &note);
	size_t count = 0;

	elf_getshdrnum(elf, &count);
	count = MAX(count, 1) + 2;
	gelf_getshdr(elf_getscn(elf, 0), &header);
	/* Section 0 holds the numbers that are too large for the file's header. */
	header.sh_size = count < SHN_LORESERVE ? 0 : count;
	header.sh_link = count < SHN_LORESERVE ? 0 : count - 1;
	file_header->e_shnum = count < SHN_LORESERVE ? count : 0;
	file_header->e_shstrndx = count < SHN_LORESERVE ? count - 1 : SHN_XINDEX;
	file_header->e_shoff = appendix_end(appendix);
	file_header->e_shentsize = gelf_fsize(elf, ELF_T_SHDR, 1, EV_CURRENT);

	put_section_header(appendix, &header);
	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		put_section_header(appendix, &header);
	put_section_header(appendix, &note);
	put_section_header(appendix, &names);
}

/* Rewrites the file's header from e_shoff to its end. */
static bool write_header_tail(int fd, struct elf_appendix *appendix, const GElf_Ehdr *header)
{
	struct buffer *bytes = &appendix->bytes;
	const u16 fields[] = { header->e_ehsize,    header->e_phentsize, header->e_phnum,
			       header->e_shentsize, header->e_shnum,	 header->e_shstrndx };

	bytes->size = 0;
	put_word(appendix, header->e_shoff);
	buffer_put_u32(bytes, header->e_flags);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		buffer_put_u16(bytes, fields[i]);
	return write_at(fd, bytes->data, bytes->size,
			appendix->is_64_bit ? offsetof(Elf64_Ehdr, e_shoff) :
					      offsetof(Elf32_Ehdr, e_shoff));
}

bool elf_append_build_id(int fd, const struct build_id *id)
{
	struct elf_appendix appendix = { 0 };
	Elf *elf = elf_open(fd);
	struct stat status;
	GElf_Ehdr header;
	bool is_written = false;

	errno = ENOEXEC;
	if (gelf_getehdr(elf, &header) && !fstat(fd, &status)) {
		appendix.start = align_up(status.st_size, sizeof(u64));
		appendix.is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
		appendix.bytes.swap =
			(header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
		put_sections(&appendix, elf, id, &header);
		is_written =
			write_at(fd, appendix.bytes.data, appendix.bytes.size, appendix.start) &&
			write_header_tail(fd, &appendix, &header);
	}
	buffer_release(&appendix.bytes);
	elf_end(elf);
	return is_written;
}

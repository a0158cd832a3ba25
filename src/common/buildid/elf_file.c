#include "buildid/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/os/privacy.h"
#include "base/text.h"
#include "stream/codec/codec.h"

/* Files past these limits are refused, since libelf allocates whatever a file claims to need. */
#define MAX_SECTIONS MIB
#define MAX_METADATA_SIZE (64 * MIB)
#define MAX_PACKED_SIZE (256 * MIB)
#define MAX_UNPACKED_SIZE (255 * MIB)

/* A section count too large for the ELF header is stored as the size of section 0. */
static u64 extended_section_count(int fd)
{
	u8 bytes[sizeof(Elf64_Ehdr)] = { 0 };
	bool is_elf = read_at(fd, bytes, sizeof(bytes), 0) > 0 && !memcmp(bytes, ELFMAG, SELFMAG);
	bool swap = (bytes[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
	bool is_wide = bytes[EI_CLASS] == ELFCLASS64;
	u64 first = is_wide ? load_u64(bytes + offsetof(Elf64_Ehdr, e_shoff), swap) :
			      load_u32(bytes + offsetof(Elf32_Ehdr, e_shoff), swap);
	size_t count_at = is_wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum);

	if (!is_elf || !first || load_u16(bytes + count_at, swap) ||
	    read_at(fd, bytes, sizeof(bytes), first) <= 0)
		return 0;
	return is_wide ? load_u64(bytes + offsetof(Elf64_Shdr, sh_size), swap) :
			 load_u32(bytes + offsetof(Elf32_Shdr, sh_size), swap);
}

/* Measures the notes and names that must be read just to identify a file. */
static bool metadata_is_too_large(Elf *elf)
{
	size_t names = 0, nr_segments = 0;
	GElf_Shdr header;
	GElf_Phdr segment;
	u64 total = 0;

	elf_getshdrstrndx(elf, &names);
	if (gelf_getshdr(elf_getscn(elf, names), &header) && names &&
	    header.sh_size > MAX_METADATA_SIZE)
		return true;
	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		if (header.sh_type == SHT_NOTE ||
		    !strcmp(elf_section_name(elf, &header), ".gnu_debuglink"))
			total += MIN(header.sh_size, UINT32_MAX);
	if (!elf_getphdrnum(elf, &nr_segments) && nr_segments > MAX_SECTIONS)
		return true;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		total += segment.p_type == PT_NOTE ? MIN(segment.p_filesz, UINT32_MAX) : 0;
	return total > MAX_METADATA_SIZE;
}

static Elf *open_within_limits(int fd, const char **past_limit)
{
	Elf *elf = NULL;

	elf_version(EV_CURRENT);
	if (fd >= 0 && extended_section_count(fd) > MAX_SECTIONS)
		*past_limit = "it has more sections than the limit of 1,048,576";
	else if (fd >= 0)
		elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF) {
		if (!metadata_is_too_large(elf))
			return elf;
		*past_limit = "its notes and names are past the limit of 64 MiB";
	}
	elf_end(elf);
	return NULL;
}

Elf *elf_open(int fd)
{
	const char *past_limit;

	return open_within_limits(fd, &past_limit);
}

Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	section = elf_nextscn(elf, section);
	return section && gelf_getshdr(section, header) ? section : NULL;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_next_section(elf, section, header)))
		if (!strcmp(elf_section_name(elf, header), name))
			break;
	return section;
}

static void examine_sections(Elf *elf, struct elf_facts *facts)
{
	bool describes_memory = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));) {
		const char *name = elf_section_name(elf, &header);

		describes_memory |= !!(header.sh_flags & SHF_ALLOC);
		if (starts_with(name, SPARSE_SECTION))
			facts->form = !strcmp(name, PACKED_SECTION) ? FORM_PACKED : FORM_SPARSE;
		if (header.sh_type == SHT_NOBITS)
			continue;
		facts->has_code |= !!(header.sh_flags & SHF_EXECINSTR);
		facts->has_symbols |= header.sh_type == SHT_SYMTAB;
		facts->has_dwarf |= ends_with(name, "debug_info");
	}
	/* A program may be stripped of its section headers, and its cached copy given a note's. */
	facts->has_code |= !elf_nextscn(elf, NULL) || (facts->is_linked && !describes_memory);
}

static void examine(Elf *elf, struct elf_facts *facts)
{
	const char *link;
	const void *bytes;
	GElf_Ehdr header = { 0 };
	ssize_t size;

	if ((size = dwelf_elf_gnu_build_id(elf, &bytes)) > 0)
		facts->id = build_id_from(bytes, size);
	if ((link = dwelf_elf_gnu_debuglink(elf, &facts->debug_link_crc)))
		snprintf(facts->debug_link, sizeof(facts->debug_link), "%s", last_component(link));
	gelf_getehdr(elf, &header);
	facts->is_linked = header.e_type == ET_EXEC || header.e_type == ET_DYN;
	examine_sections(elf, facts);
	/* The section headers come last, and libelf finds none if they are not all there. */
	facts->is_cut_short = header.e_shoff && !elf_nextscn(elf, NULL);
}

/* When libelf runs out of memory, the file seems to lack a section, so errno is checked. */
struct elf_facts elf_examine(int fd)
{
	struct elf_facts facts = { 0 };
	Elf *elf;

	errno = 0;
	if ((elf = open_within_limits(fd, &facts.past_limit)))
		examine(elf, &facts);
	facts.is_elf = elf || facts.past_limit;
	elf_end(elf);
	if (errno == ENOMEM && elf_errno())
		out_of_memory();
	return facts;
}

/* Unpacks zstd, which libdw reads only from elfutils 0.189 on. Returns false on failure. */
static bool unpack_zstd(struct span packed, struct buffer *out)
{
	void *decoder = zstd_codec.decoder_new();
	struct decoding step = { .in = packed, .room = MIB };
	bool is_sound;

	do {
		step.out = buffer_reserve(out, step.room);
		is_sound = !zstd_codec.decode(decoder, &step) && out->size < MAX_UNPACKED_SIZE;
		out->size += step.produced;
	} while (is_sound && (step.in.size || (step.produced && !step.at_boundary)));
	zstd_codec.decoder_free(decoder);
	return is_sound && step.at_boundary;
}

/* libdw maps the file, so it gets a copy that cannot shrink. zstd is unpacked on the way. */
static int copy_into_memory(int fd)
{
	auto_buffer struct buffer unpacked = { 0 };
	auto_free u8 *bytes = NULL;
	struct stat status;
	ssize_t size;

	if (fd < 0 || fstat(fd, &status) || (u64)status.st_size > MAX_PACKED_SIZE)
		return -1;
	bytes = xresize(NULL, status.st_size, 1);
	size = read_at(fd, bytes, status.st_size, 0);
	if (size < CODEC_MAGIC_SIZE)
		return -1;
	if (!zstd_codec.has_magic(bytes))
		return open_in_memory(bytes, size, 0600);
	return unpack_zstd((struct span){ bytes, size }, &unpacked) ?
		       open_in_memory(unpacked.data, unpacked.size, 0600) :
		       -1;
}

int elf_unpack(int fd)
{
	auto_close int copy = copy_into_memory(fd);
	const char *bytes;
	size_t size;
	Elf *elf;

	if (copy < 0)
		return fd;
	elf_version(EV_CURRENT);
	elf = dwelf_elf_begin(copy);
	if (elf_kind(elf) == ELF_K_ELF && (bytes = elf_rawfile(elf, &size))) {
		mode_t mode = mode_for_copy(fd, NULL);

		close_fd(&fd);
		fd = open_in_memory(bytes, size, mode);
	}
	elf_end(elf);
	return fd;
}

int elf_unpack_module(int fd, const char *path)
{
	return strstr(last_component(path), ".ko.") && !ends_with(path, ".debug") ? elf_unpack(fd) :
										    fd;
}

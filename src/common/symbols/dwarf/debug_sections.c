#include "symbols/dwarf/debug_sections.h"

#include <zstd.h>

#include "base/alloc.h"
#include "base/text.h"

/* This is ELFCOMPRESS_ZSTD, which libelf knows only from 0.189 on, and then only as an option. */
#define COMPRESSION_ZSTD 2

/* zlib cannot expand by more than this ratio. zstd can, and may do so for a small section. */
#define MAX_RATIO 1032
#define UNCHECKED_SIZE (64 * MIB)

void unpacked_sections_release(struct unpacked_sections *unpacked)
{
	while (unpacked->count)
		free(unpacked->list[--unpacked->count]);
	free(unpacked->list);
	unpacked->list = NULL;
}

static bool unpack_zstd(Elf *elf, Elf_Scn *section, size_t size, struct unpacked_sections *unpacked)
{
	const size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	auto_free void *bytes = try_resize(NULL, size, 1);
	GElf_Shdr header;

	if (!bytes || !data || !raw || raw->d_size < skipped || !gelf_getshdr(section, &header) ||
	    ZSTD_decompress(bytes, size, (u8 *)raw->d_buf + skipped, raw->d_size - skipped) != size)
		return false;
	/* libelf frees its own buffers through other pointers, so these may be replaced. */
	data->d_buf = raw->d_buf = bytes;
	data->d_size = raw->d_size = header.sh_size = size;
	data->d_type = raw->d_type = ELF_T_BYTE;
	header.sh_flags &= ~(u64)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	ARRAY_APPEND(unpacked->list, unpacked->count, bytes);
	bytes = NULL;
	return true;
}

const char *debug_section_unpack(Elf *elf, Elf_Scn *section, struct unpacked_sections *unpacked)
{
	static const char damaged[] =
		"a compressed section is damaged, or too large for the memory";
	GElf_Shdr header;
	GElf_Chdr packed;

	if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packed))
		return damaged;
	if (packed.ch_size > UNCHECKED_SIZE && packed.ch_size / MAX_RATIO > header.sh_size)
		return "a compressed section expands past the limit of 1,032 times its size";
	if (packed.ch_type == ELFCOMPRESS_ZLIB)
		return elf_compress(section, 0, 0) < 0 ? damaged : NULL;
	if (packed.ch_type == COMPRESSION_ZSTD)
		return unpack_zstd(elf, section, packed.ch_size, unpacked) ? NULL : damaged;
	return "a section is compressed with neither zlib nor zstd";
}

/* Returns true for the first section of each kind that we need. `seen` has a bit for each kind. */
static bool is_needed(const char *name, unsigned int *seen)
{
	static const char *const kinds[] = {
		"debug_info", "debug_abbrev",	   "debug_line",   "debug_line_str", "debug_str",
		"debug_addr", "debug_str_offsets", "debug_ranges", "debug_rnglists",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (ends_with(name, kinds[i]) && !(*seen & BIT(i))) {
			*seen |= BIT(i);
			return true;
		}
	}
	return false;
}

/* libdw 0.188 would read past the end of a section whose last string has no NUL. */
static bool ends_in_nul(Elf_Scn *section, const char *name)
{
	const Elf_Data *data;

	if (starts_with(name, ".zdebug"))
		elf_compress_gnu(section, 0, 0);
	data = elf_getdata(section, NULL);
	return !data || !data->d_size || !((const u8 *)data->d_buf)[data->d_size - 1];
}

const char *debug_sections_prepare(Elf *elf, struct unpacked_sections *unpacked)
{
	const char *problem = NULL;
	unsigned int seen = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     !problem && (section = elf_next_section(elf, section, &header));) {
		const char *name = elf_section_name(elf, &header);

		if (header.sh_type == SHT_NOBITS || !strstr(name, "debug_"))
			continue;
		if (!is_needed(name, &seen)) {
			header.sh_name = 0;
			gelf_update_shdr(section, &header);
			continue;
		}
		if (header.sh_flags & SHF_COMPRESSED)
			problem = debug_section_unpack(elf, section, unpacked);
		if (!problem && ends_with(name, "_str") && !ends_in_nul(section, name))
			problem = "a section of strings is cut short";
	}
	return problem;
}

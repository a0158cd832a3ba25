#include "unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/alloc.h"
#include "base/leb128.h"
#include "base/os/io.h"
#include "symbols/dwarf/debug_sections.h"

/* A larger section is refused. The largest browsers have a tenth of this. */
#define MAX_SECTION_SIZE (256 * MIB)

/*
 * A longer CIE is refused, since each FDE's look-up reads its CIE again. Real ones are far shorter.
 */
#define MAX_CIE_SIZE 256

#define POINTER_FORMAT 0x0f
#define POINTER_BASE 0x70

struct fde_position {
	u64 start, offset;
};

u64 cfi_take_pointer(const struct cfi *cfi, struct cursor *c, u8 encoding)
{
	const bool is_narrow = cfi->ident[EI_CLASS] == ELFCLASS32;
	u64 value = 0;

	if ((encoding & POINTER_BASE) == DW_EH_PE_pcrel)
		value = cfi->address + (c->next - (const u8 *)cfi->data.d_buf);
	else if (encoding & POINTER_BASE)
		cursor_fail(c);
	switch (encoding & POINTER_FORMAT) {
	case DW_EH_PE_absptr:
		value += is_narrow ? cursor_u32(c) : cursor_u64(c);
		break;
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		value += cursor_leb128(c, encoding & DW_EH_PE_signed);
		break;
	case DW_EH_PE_udata2:
		value += cursor_u16(c);
		break;
	case DW_EH_PE_sdata2:
		value += (int16_t)cursor_u16(c);
		break;
	case DW_EH_PE_udata4:
		value += cursor_u32(c);
		break;
	case DW_EH_PE_sdata4:
		value += (s32)cursor_u32(c);
		break;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value += cursor_u64(c);
		break;
	default:
		cursor_fail(c);
	}
	return is_narrow ? (u32)value : value;
}

/* Sets `*next` to the offset of the next entry, or to UINT64_MAX if that cannot be told. */
static bool read_entry(const struct cfi *cfi, u64 offset, Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
	*next = UINT64_MAX;
	return offset < cfi->data.d_size && !dwarf_next_cfi(cfi->ident, (Elf_Data *)&cfi->data,
							    cfi->is_eh_frame, offset, next, entry);
}

static bool read_augmentation(const struct cfi *cfi, const Dwarf_CIE *cie, struct fde *fde)
{
	struct cursor c =
		cursor_over(cie->augmentation_data, cie->augmentation_data_size, cfi->swap);

	fde->has_augmentation_data = cie->augmentation[0] == 'z';
	if (!fde->has_augmentation_data && *cie->augmentation &&
	    strcmp(cie->augmentation, "S") != 0)
		return false;
	for (const char *letter = cie->augmentation + fde->has_augmentation_data; *letter;
	     letter++) {
		if (*letter == 'S')
			fde->is_signal_frame = true;
		else if (*letter == 'R')
			fde->pointer_encoding = cursor_u8(&c);
		else if (*letter == 'L')
			cursor_u8(&c);
		else if (*letter == 'P')
			cfi_take_pointer(cfi, &c, cursor_u8(&c) & POINTER_FORMAT);
		else if (*letter != 'B' && *letter != 'G') /* arm64's key B and tagged stacks. */
			return false;
	}
	return !c.overrun;
}

static bool read_cie(const struct cfi *cfi, u64 offset, struct fde *fde)
{
	struct cfi start = *cfi;
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	Dwarf_Off next;

	/*
	 * libdw refuses an entry that overruns the section, so a shorter section bounds its
	 * work.
	 */
	start.data.d_size = MIN(cfi->data.d_size, offset + MAX_CIE_SIZE);
	if (!read_entry(&start, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry) ||
	    cie->initial_instructions > cie->initial_instructions_end)
		return false;
	*fde = (struct fde){
		.initial_instructions = { cie->initial_instructions,
					  cie->initial_instructions_end -
						  cie->initial_instructions },
		.code_factor = cie->code_alignment_factor,
		.data_factor = cie->data_alignment_factor,
		.return_register = cie->return_address_register,
	};
	return read_augmentation(cfi, cie, fde);
}

static bool read_fde(const struct cfi *cfi, u64 offset, Dwarf_Off *next, struct fde *fde)
{
	Dwarf_CFI_Entry entry;
	struct cursor c;

	if (!read_entry(cfi, offset, next, &entry) || dwarf_cfi_cie_p(&entry) ||
	    entry.fde.start > entry.fde.end || !read_cie(cfi, entry.fde.CIE_pointer, fde))
		return false;
	c = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start, cfi->swap);
	fde->start = cfi_take_pointer(cfi, &c, fde->pointer_encoding);
	fde->size = cfi_take_pointer(cfi, &c, fde->pointer_encoding & POINTER_FORMAT);
	if (fde->has_augmentation_data)
		cursor_bytes(&c, cursor_uleb128(&c));
	fde->instructions = (struct span){ c.next, c.left };
	return !c.overrun;
}

static int compare_positions(const void *a, const void *b)
{
	return COMPARE(((const struct fde_position *)a)->start,
		       ((const struct fde_position *)b)->start);
}

static void build_index(struct cfi *cfi)
{
	Dwarf_Off next;
	struct fde fde;

	/* FDEs at address 0 are skipped: the linker puts discarded code there. */
	for (u64 offset = 0; offset < cfi->data.d_size; offset = next)
		if (read_fde(cfi, offset, &next, &fde) && fde.start && fde.size)
			ARRAY_APPEND(cfi->index, cfi->nr_fdes,
				     ((struct fde_position){ fde.start, offset }));
	if (cfi->nr_fdes)
		qsort(cfi->index, cfi->nr_fdes, sizeof(*cfi->index), compare_positions);
}

/* Takes the index that the linker sorted, in `hdr`. Returns false if it has an unusual form. */
static bool take_index(struct cfi *cfi, const struct cfi *hdr)
{
	struct cursor c = cursor_over(hdr->data.d_buf, hdr->data.d_size, hdr->swap);
	const u8 version = cursor_u8(&c), frame_encoding = cursor_u8(&c);
	const u8 count_encoding = cursor_u8(&c), entry_encoding = cursor_u8(&c);
	u64 count;

	if (version != 1 || entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    cfi_take_pointer(hdr, &c, frame_encoding) != cfi->address)
		return false;
	count = cfi_take_pointer(hdr, &c, count_encoding);
	if (!count || count > c.left / (2 * sizeof(u32)))
		return false;
	cfi->index = xresize(NULL, count, sizeof(*cfi->index));
	cfi->nr_fdes = count;
	for (size_t i = 0; i < count; i++) {
		cfi->index[i].start = hdr->address + (s32)cursor_u32(&c);
		cfi->index[i].offset = hdr->address + (s32)cursor_u32(&c) - cfi->address;
	}
	return true;
}

/* `is_gnu` is for a .zdebug section, which starts with "ZLIB" and its size in big-endian order. */
static void unpack_section(struct cfi *cfi, Elf *elf, Elf_Scn *section, bool is_gnu)
{
	on_scope_exit(unpacked_sections_release) struct unpacked_sections unpacked = { 0 };
	const size_t size_at = strlen("ZLIB");
	const Elf_Data *data;
	GElf_Chdr packed = { .ch_size = UINT64_MAX };

	if (!is_gnu)
		gelf_getchdr(section, &packed);
	else if ((data = elf_rawdata(section, NULL)) && data->d_size >= size_at + sizeof(u64))
		packed.ch_size = load_u64((const u8 *)data->d_buf + size_at, !HOST_IS_BIG_ENDIAN);
	if (packed.ch_size > MAX_SECTION_SIZE ||
	    (is_gnu ? elf_compress_gnu(section, 0, 0) < 0 :
		      debug_section_unpack(elf, section, &unpacked) != NULL) ||
	    !(data = elf_getdata(section, NULL)) || !data->d_size)
		return;
	cfi->data.d_buf = xmemdup(data->d_buf, data->d_size);
	cfi->data.d_size = data->d_size;
}

/* Returns false if there is no such section, or if it cannot be read. */
static bool read_section(struct cfi *cfi, Elf *elf, int fd, const char *name)
{
	const char *ident = elf_getident(elf, NULL);
	const bool is_gnu_packed = name[1] == 'z';
	GElf_Shdr header;
	Elf_Scn *section = elf_find_section(elf, name, &header);

	if (!section || !ident || header.sh_type == SHT_NOBITS || !header.sh_size)
		return false;
	/* A sparse file can claim any size, so refuse a section far larger than the file's data. */
	cfi->is_unreadable =
		header.sh_size > MIN(MAX_SECTION_SIZE, MIB + 2 * size_without_holes(fd));
	if (cfi->is_unreadable)
		return false;
	memcpy(cfi->ident, ident, sizeof(cfi->ident));
	cfi->swap = (cfi->ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
	cfi->address = header.sh_addr;
	if (is_gnu_packed || (header.sh_flags & SHF_COMPRESSED)) {
		unpack_section(cfi, elf, section, is_gnu_packed);
	} else {
		cfi->data.d_buf = xresize(NULL, header.sh_size, 1);
		if (read_at(fd, cfi->data.d_buf, header.sh_size, header.sh_offset) ==
		    (ssize_t)header.sh_size)
			cfi->data.d_size = header.sh_size;
	}
	cfi->is_unreadable = !cfi->data.d_size;
	return !cfi->is_unreadable;
}

void cfi_read_eh_frame(struct cfi *cfi, Elf *elf, int fd)
{
	on_scope_exit(cfi_release) struct cfi hdr = { 0 };

	cfi->is_eh_frame = true;
	if (read_section(cfi, elf, fd, ".eh_frame") &&
	    !(read_section(&hdr, elf, fd, ".eh_frame_hdr") && take_index(cfi, &hdr)))
		build_index(cfi);
}

void cfi_read_debug_frame(struct cfi *cfi, Elf *elf, int fd)
{
	if (read_section(cfi, elf, fd, ".debug_frame") ||
	    (!cfi->is_unreadable && read_section(cfi, elf, fd, ".zdebug_frame")))
		build_index(cfi);
}

void cfi_release(struct cfi *cfi)
{
	free(cfi->data.d_buf);
	free(cfi->index);
	*cfi = (struct cfi){ 0 };
}

/* Returns the number of FDEs that start at or before the address. */
static size_t count_up_to(const struct cfi *cfi, u64 address)
{
	size_t low = 0, high = cfi->nr_fdes;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (cfi->index[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool cfi_find_fde(const struct cfi *cfi, u64 address, struct fde *fde)
{
	const size_t count = count_up_to(cfi, address);
	Dwarf_Off next;

	return count && read_fde(cfi, cfi->index[count - 1].offset, &next, fde) &&
	       address - fde->start < fde->size;
}

u64 cfi_next_start(const struct cfi *cfi, u64 address)
{
	const size_t count = count_up_to(cfi, address);

	return count < cfi->nr_fdes ? cfi->index[count].start : UINT64_MAX;
}

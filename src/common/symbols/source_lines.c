#include "symbols/source_lines.h"

#include "base/alloc.h"
#include "buildid/elf_file.h"

struct unit_range {
	u64 start, end;
	Dwarf_Die unit;
};

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct unit_range *)left)->start,
		       ((const struct unit_range *)right)->start);
}

/* The .gnu_debugaltlink section holds a path and a build id. */
const char *source_lines_take_link(Elf *elf, struct build_id *id)
{
	const char *path = NULL;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));) {
		const Elf_Data *data;
		struct cursor c;

		if (!strstr(elf_section_name(elf, &header), "gnu_debugaltlink"))
			continue;
		data = elf_rawdata(section, NULL);
		header.sh_name = 0;
		gelf_update_shdr(section, &header);
		if (!data || !data->d_buf)
			continue;
		c = cursor_over(data->d_buf, data->d_size, false);
		path = cursor_string(&c);
		*id = build_id_from(c.next, c.left);
	}
	return path;
}

static Dwarf *begin_dwarf(Elf *elf)
{
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (dwarf)
		dwarf_new_oom_handler(dwarf, out_of_memory);
	return dwarf;
}

/* libdw's own look-up needs .debug_aranges, which clang and JITs leave out. */
bool source_lines_open(struct source_lines *lines, Elf *elf, Elf *shared)
{
	struct unit_range range;
	Dwarf_CU *unit = NULL;

	if (!(lines->dwarf = begin_dwarf(elf)))
		return false;
	if ((lines->shared = begin_dwarf(shared)))
		dwarf_setalt(lines->dwarf, lines->shared);
	while (!dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL)) {
		Dwarf_Addr base;

		/* The linker moves the ranges of code that it dropped to 0. */
		for (ptrdiff_t next = 0;
		     (next = dwarf_ranges(&range.unit, next, &base, &range.start, &range.end)) > 0;)
			if (range.start && range.start < range.end)
				ARRAY_APPEND(lines->ranges, lines->count, range);
	}
	if (lines->count)
		qsort(lines->ranges, lines->count, sizeof(range), compare_ranges);
	return true;
}

void source_lines_release(struct source_lines *lines)
{
	dwarf_end(lines->dwarf);
	dwarf_end(lines->shared);
	free(lines->ranges);
}

static int compare_to_range(const void *key, const void *element)
{
	const struct unit_range *range = element;
	const u64 address = *(const u64 *)key;

	return address < range->start ? -1 : address >= range->end;
}

char *source_lines_find(const struct source_lines *lines, u64 address)
{
	struct unit_range *range = lines->count ? bsearch(&address, lines->ranges, lines->count,
							  sizeof(*range), compare_to_range) :
						  NULL;
	Dwarf_Line *line = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	int number;

	return file && !dwarf_lineno(line, &number) && number > 0 ?
		       xasprintf("%s:%d", file, number) :
		       NULL;
}

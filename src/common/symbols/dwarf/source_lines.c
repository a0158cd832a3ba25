#include "symbols/dwarf/source_lines.h"

#include <dwarf.h>

#include "base/hash.h"
#include "buildid/elf_file.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/inlined_calls.h"

struct source_unit {
	Dwarf_Die die;
	bool has_read_calls;
	struct inlined_calls calls;
};

struct unit_range {
	u64 start, end;
	size_t unit;
};

struct function_name {
	const char *mangled; /* The key is this pointer into the DWARF's strings. */
	const char *demangled;
	UT_hash_handle hh;
};

/* Several units may claim one copy of a C++ function. The linker kept the first unit's. */
static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->unit, b->unit);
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

static Dwarf *begin_dwarf(struct source_lines *lines, Elf *elf)
{
	const char *problem = debug_sections_prepare(elf, &lines->unpacked);
	Dwarf *dwarf = elf && !problem ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (problem)
		lines->problem = problem;
	if (dwarf)
		dwarf_new_oom_handler(dwarf, out_of_memory);
	return dwarf;
}

static void add_unit(struct source_lines *lines, Dwarf_Die *die)
{
	struct unit_range range = { .unit = lines->nr_units };
	Dwarf_Addr base;

	ARRAY_APPEND(lines->units, lines->nr_units, (struct source_unit){ *die });
	/* Ranges at address 0 are skipped: the linker puts discarded code there. */
	for (ptrdiff_t next = 0;
	     (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;)
		if (range.start && range.start < range.end)
			ARRAY_APPEND(lines->ranges, lines->nr_ranges, range);
}

/* Sorts the ranges, and gives each address to the first range that has it. */
static void seal_ranges(struct source_lines *lines)
{
	size_t kept = 0;

	if (lines->nr_ranges)
		qsort(lines->ranges, lines->nr_ranges, sizeof(*lines->ranges), compare_ranges);
	for (size_t i = 0; i < lines->nr_ranges; i++) {
		struct unit_range range = lines->ranges[i];

		if (kept)
			range.start = MAX(range.start, lines->ranges[kept - 1].end);
		if (range.start < range.end)
			lines->ranges[kept++] = range;
	}
	lines->nr_ranges = kept;
}

/* libdw's own look-up needs .debug_aranges, which clang and JITs leave out. */
bool source_lines_open(struct source_lines *lines, Elf *elf, Elf *shared)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	int result;

	if (!(lines->dwarf = begin_dwarf(lines, elf)))
		return false;
	if ((lines->shared = begin_dwarf(lines, shared)))
		dwarf_setalt(lines->dwarf, lines->shared);
	while (!(result = dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)))
		add_unit(lines, &die);
	if (result < 0 && lines->nr_units)
		lines->problem = "a unit is damaged";
	seal_ranges(lines);
	return true;
}

void source_lines_release(struct source_lines *lines)
{
	dwarf_end(lines->dwarf);
	dwarf_end(lines->shared);
	for (size_t i = 0; i < lines->nr_units; i++)
		inlined_calls_release(&lines->units[i].calls);
	unpacked_sections_release(&lines->unpacked);
	free(lines->units);
	free(lines->ranges);
	HASH_RELEASE(lines->names, free);
}

static struct source_unit *find_unit(const struct source_lines *lines, u64 address)
{
	const size_t next = BISECT(i, lines->nr_ranges, lines->ranges[i].start <= address);

	return next && address < lines->ranges[next - 1].end ?
		       &lines->units[lines->ranges[next - 1].unit] :
		       NULL;
}

/* Returns a string attribute of the entry or of the declaration that it refers to, or NULL. */
static const char *string_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static u64 number_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

/* Returns a frame without a function. A relative path starts where the unit was compiled. */
static struct source_frame frame_at_line(Dwarf_Die *unit, const char *file, u64 line,
					 struct string_pool *strings)
{
	const char *directory;

	if (!file || !line || line > INT32_MAX)
		return (struct source_frame){ 0 };
	directory = *file == '/' ? NULL : string_attribute(unit, DW_AT_comp_dir);
	file = directory && *directory == '/' ?
		       intern_and_free(strings, xasprintf("%s/%s", directory, file)) :
		       intern(strings, file);
	return (struct source_frame){ .file = file, .line = line };
}

static struct source_frame frame_at_address(Dwarf_Die *unit, u64 address,
					    struct string_pool *strings)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (dwarf_lineno(line, &number))
		return (struct source_frame){ 0 };
	return frame_at_line(unit, dwarf_linesrc(line, NULL, NULL), number, strings);
}

static struct source_frame frame_at_call(Dwarf_Die *unit, Dwarf_Die *call,
					 struct string_pool *strings)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL))
		return (struct source_frame){ 0 };
	return frame_at_line(
		unit, dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL),
		number_attribute(call, DW_AT_call_line), strings);
}

static const char *called_function(struct source_lines *lines, Dwarf_Die *call,
				   struct string_pool *strings)
{
	const char *mangled = string_attribute(call, DW_AT_linkage_name);
	struct function_name *name;

	if (!mangled && !(mangled = string_attribute(call, DW_AT_MIPS_linkage_name)) &&
	    !(mangled = string_attribute(call, DW_AT_name)))
		return NULL;
	name = HASH_FINDNEW(lines->names, mangled, &mangled, sizeof(mangled));
	if (!name->demangled)
		name->demangled = intern_and_free(strings, demangle(mangled));
	return name->demangled;
}

static const struct inlined_call *find_call(const struct source_lines *lines,
					    struct source_unit *unit, u64 address)
{
	if (!unit->has_read_calls)
		inlined_calls_read(&unit->calls, lines->dwarf, &unit->die);
	unit->has_read_calls = true;
	return inlined_calls_find(&unit->calls, address);
}

void source_lines_find(struct source_lines *lines, u64 address, bool wants_inlined,
		       struct string_pool *strings, struct buffer *frames)
{
	struct source_unit *unit = find_unit(lines, address);
	const struct inlined_call *call;
	struct source_frame frame;
	Dwarf_Die die;

	if (!unit)
		return;
	frame = frame_at_address(&unit->die, address, strings);
	call = wants_inlined ? find_call(lines, unit, address) : NULL;
	for (int depth = 0; call && call->caller != NO_CALL && depth < MAX_INLINED_DEPTH &&
			    dwarf_die_addr_die(lines->dwarf, call->die, &die);
	     depth++, call = &unit->calls.calls[call->caller]) {
		frame.function = called_function(lines, &die, strings);
		buffer_put(frames, &frame, sizeof(frame));
		frame = frame_at_call(&unit->die, &die, strings);
	}
	buffer_put(frames, &frame, sizeof(frame));
}

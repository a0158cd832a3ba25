#include "host/kernel.h"

#include <ctype.h>
#include <elf.h>

#include "base/alloc.h"
#include "base/os/io.h"

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Returns a word in which a byte's top bit is set if that ASCII character is within the range. */
static u64 bytes_within(u64 word, u8 lowest, u8 highest)
{
	return (word + EACH_BYTE(0x80 - lowest)) & ~(word + EACH_BYTE(0x7f - highest));
}

/* Parses eight hex digits at once. Returns false if there is any other character. */
static bool parse_eight_digits(const char *text, u64 *value)
{
	const u64 word = load_u64((const u8 *)text, !HOST_IS_BIG_ENDIAN);
	const u64 valid = (bytes_within(word, '0', '9') | bytes_within(word, 'a', 'f')) & ~word;
	u64 digits = (word & EACH_BYTE(0xf)) + 9 * (word >> 6 & EACH_BYTE(1));

	if (~valid & EACH_BYTE(0x80))
		return false;
	digits = (digits | digits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	digits = (digits | digits >> 8) & UINT64_C(0x0000ffff0000ffff);
	*value = *value << 32 | (u32)(digits | digits >> 16);
	return true;
}

/* Parses hex by hand, as strtoull() would take most of the time for kallsyms' 150,000 lines. */
static char *parse_address(char *text, const char *end, u64 *address)
{
	u64 value = 0;

	while (*text != ' ' && end - text >= 8 && parse_eight_digits(text, &value))
		text += 8;
	for (; *text != ' ' && isxdigit((u8)*text); text++)
		value = value << 4 | ((*text & 0xf) + 9 * (*text >> 6));
	*address = value;
	return text;
}

bool kallsyms_next(struct lines *kallsyms, struct kernel_symbol *symbol)
{
	for (char *line, *rest; (line = lines_next(kallsyms));) {
		const char *end = line + kallsyms->length;

		rest = parse_address(line, end, &symbol->address);
		if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
			continue;
		symbol->type = rest[1];
		symbol->name = rest + 3;
		symbol->module = rest = end[-1] == ']' ? strchr(rest + 3, '[') : NULL;
		while (rest && rest > symbol->name && isblank((u8)rest[-1]))
			*--rest = '\0';
		symbol->length = rest ? strlen(symbol->name) : (size_t)(end - symbol->name);
		return true;
	}
	return false;
}

u64 kallsyms_address_of(int fd, const char *symbol)
{
	auto_lines struct lines kallsyms = lines_open(fd);

	for (struct kernel_symbol next; kallsyms_next(&kallsyms, &next);)
		if (!strcmp(next.name, symbol))
			return next.address;
	return 0;
}

/* A line of /proc/modules holds name, size, use count, dependants, state and address. */
bool modules_next(struct lines *modules, struct kernel_module *module)
{
	for (const char *line; (line = lines_next(modules));) {
		char name[sizeof(module->name) - 2];

		if (sscanf(line, "%61s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &module->size,
			   &module->start) == 3) {
			snprintf(module->name, sizeof(module->name), "[%s]", name);
			return true;
		}
	}
	return false;
}

/* Each note is u32 name size, value size and type; then the name and the value, padded to 4. */
static bool find_build_id(struct cursor notes, struct build_id *id)
{
	while (notes.left) {
		u32 name_size = cursor_u32(&notes), size = cursor_u32(&notes);
		u32 type = cursor_u32(&notes);
		const u8 *name = cursor_bytes(&notes, align_up(name_size, 4));
		const u8 *value = cursor_bytes(&notes, align_up(size, 4));

		if (!notes.overrun && type == NT_GNU_BUILD_ID &&
		    span_equal((struct span){ name, name_size },
			       (struct span){ (const u8 *)ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU) })) {
			*id = build_id_from(value, size);
			return id->size;
		}
	}
	return false;
}

bool kernel_read_build_id(int root, const char *name, struct build_id *id)
{
	auto_free char *path = strcmp(name, KERNEL_PATH) != 0 ?
				       xasprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
						 (int)strcspn(name + 1, "]/"), name + 1) :
				       xstrdup("/sys/kernel/notes");
	auto_close int fd = open_in_root(root, path);
	u8 notes[4 * KIB];
	ssize_t size = fd < 0 ? -1 : read_at(fd, notes, sizeof(notes), 0);

	*id = (struct build_id){ 0 };
	return size > 0 && find_build_id(cursor_over(notes, size, false), id);
}

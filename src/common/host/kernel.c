#include "host/kernel.h"

#include <ctype.h>
#include <elf.h>

#include "base/alloc.h"
#include "base/os/io.h"

/* Parses hex by hand, as strtoull() would take most of the time for kallsyms' 150,000 lines. */
static char *parse_address(char *text, u64 *address)
{
	for (*address = 0; isxdigit((u8)*text); text++)
		*address = *address << 4 | ((*text & 0xf) + 9 * (*text >> 6));
	return text;
}

bool kallsyms_next(struct lines *kallsyms, struct kernel_symbol *symbol)
{
	for (char *line, *rest; (line = lines_next(kallsyms));) {
		rest = parse_address(line, &symbol->address);
		if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
			continue;
		symbol->type = rest[1];
		symbol->name = rest + 3;
		symbol->module = rest = strchr(rest + 3, '[');
		while (rest && rest > symbol->name && isblank((u8)rest[-1]))
			*--rest = '\0';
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

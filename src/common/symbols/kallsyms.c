#include "symbols/kallsyms.h"

#include "base/alloc.h"
#include "base/text.h"
#include "host/kernel.h"

/* These sizes are enough for a distribution's kernel. */
#define USUAL_SYMBOLS 250000
#define USUAL_NAME_BYTES (6 * MIB)

/* Returns true for a label that an assembler or a live patch left inside a function. */
static bool is_label(const char *name)
{
	return *name == '$' || (name[0] == 'L' && name[1] == '0') ||
	       (*name == '.' && (name[1] == 'L' || starts_with(name, ".klp.sym.")));
}

u64 kallsyms_read(int fd, const char *ref_name, struct symtab *kernel, struct symtab *modules)
{
	auto_lines struct lines lines = lines_open(fd);
	struct kernel_symbol symbol;
	u64 ref_address = 0;

	if (fd < 0)
		return 0;
	symtab_reserve(kernel, USUAL_SYMBOLS);
	buffer_reserve(&kernel->strings, USUAL_NAME_BYTES);
	/* Among symbols at one address, perf shows the one that is listed last. */
	for (u32 rank = 0; kallsyms_next(&lines, &symbol); rank++) {
		if (!ref_address && !strcmp(symbol.name, ref_name))
			ref_address = symbol.address;
		if (!strchr("tTwW", symbol.type) || is_label(symbol.name))
			continue;
		symtab_add(symbol.module ? modules : kernel, symbol.address, UINT64_MAX,
			   symbol.name, rank);
		/* The module's name is stored right after the symbol's. */
		if (symbol.module)
			buffer_put(&modules->strings, symbol.module, strlen(symbol.module) + 1);
	}
	symtab_seal(kernel);
	symtab_seal(modules);
	/* The last symbol only marks the end of the code. */
	if (kernel->count)
		kernel->symbols[kernel->count - 1].end =
			kernel->symbols[kernel->count - 1].start + 4 * KIB;
	return ref_address;
}

bool kallsyms_is_in_module(const struct symtab *modules, const struct symbol *symbol,
			   const char *path)
{
	auto_free char *module = kernel_object_name(path);
	const char *name = symtab_name(modules, symbol);

	return !strcmp(name + strlen(name) + 1, module);
}

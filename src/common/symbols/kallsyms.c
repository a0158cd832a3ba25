#include "symbols/kallsyms.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/os/lock.h"
#include "base/text.h"
#include "host/kernel.h"

/* These sizes are enough for a distribution's kernel. */
#define USUAL_SYMBOLS 250000
#define USUAL_NAME_BYTES (6 * MIB)

/* A file outside these sizes is read whole. */
#define MIN_PAGED_SIZE MIB
#define MAX_PAGED_SIZE (256 * MIB)

/* A page is read with a margin on each side, which has the symbols that reach into it. */
#define PAGE_BYTES (2 * KIB)
#define MARGIN_BYTES KIB

struct kallsyms_page {
	u64 first_address;     /* This is 0 until it is needed. */
	struct symtab *symtab; /* This is NULL until it is needed. */
};

struct kallsyms {
	pthread_mutex_t lock;
	int fd; /* This is -1 once the whole file has been read into the two tables. */
	struct symtab kernel, modules;
	struct kallsyms_page *pages;
	size_t nr_pages;
};

static bool is_code(char type)
{
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* Returns true for a label that an assembler or a live patch left inside a function. */
static bool is_label(const char *name)
{
	return *name == '$' || (name[0] == 'L' && name[1] == '0') ||
	       (*name == '.' && (name[1] == 'L' || starts_with(name, ".klp.sym.")));
}

static void add_symbol(struct symtab *symtab, const struct kernel_symbol *symbol)
{
	if (!is_code(symbol->type) || is_label(symbol->name))
		return;
	/* Among symbols at one address, perf shows the one that is listed last. */
	symtab_add_named(symtab, symbol->address, UINT64_MAX, symtab->strings.size, symtab->count);
	buffer_put(&symtab->strings, symbol->name, symbol->length + 1);
	/* The module's name is stored right after the symbol's. */
	if (symbol->module)
		buffer_put(&symtab->strings, symbol->module, strlen(symbol->module) + 1);
}

/* Returns the address of the symbol `ref_name`, which may be NULL, or 0. */
static u64 read_whole(struct kallsyms *kallsyms, const char *ref_name)
{
	auto_lines struct lines lines = lines_open(take_fd(&kallsyms->fd));
	struct symtab *kernel = &kallsyms->kernel;
	struct symbol *last;
	u64 ref_address = 0;

	symtab_reserve(kernel, USUAL_SYMBOLS);
	buffer_reserve(&kernel->strings, USUAL_NAME_BYTES);
	for (struct kernel_symbol symbol; kallsyms_next(&lines, &symbol);) {
		if (ref_name && !ref_address && !strcmp(symbol.name, ref_name))
			ref_address = symbol.address;
		add_symbol(symbol.module ? &kallsyms->modules : kernel, &symbol);
	}
	symtab_seal(kernel);
	symtab_seal(&kallsyms->modules);
	/* The last symbol only marks the end of the code. */
	if ((last = symtab_find(kernel, UINT64_MAX - 1)))
		last->end = last->start + 4 * KIB;
	return ref_address;
}

struct kallsyms *kallsyms_open(int fd, const char *ref_name, u64 *ref_address)
{
	struct kallsyms *kallsyms = xmemdup(&(struct kallsyms){ .fd = fd }, sizeof(*kallsyms));
	struct stat status;

	/* The file in /proc has no size. */
	if (fstat(fd, &status) || (u64)status.st_size < MIN_PAGED_SIZE ||
	    (u64)status.st_size > MAX_PAGED_SIZE) {
		*ref_address = read_whole(kallsyms, ref_name);
		return kallsyms;
	}
	*ref_address = kallsyms_address_of(fcntl(fd, F_DUPFD_CLOEXEC, 0), ref_name);
	lseek(fd, 0, SEEK_SET);
	kallsyms->nr_pages = align_up(status.st_size, PAGE_BYTES) / PAGE_BYTES;
	kallsyms->pages = xzalloc(kallsyms->nr_pages * sizeof(*kallsyms->pages));
	return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	for (size_t i = 0; i < kallsyms->nr_pages; i++) {
		if (kallsyms->pages[i].symtab)
			symtab_release(kallsyms->pages[i].symtab);
		free(kallsyms->pages[i].symtab);
	}
	free(kallsyms->pages);
	symtab_release(&kallsyms->kernel);
	symtab_release(&kallsyms->modules);
	close_fd(&kallsyms->fd);
	free(kallsyms);
}

/* The modules come last, and in no order, so their pages count as being past every address. */
static u64 first_address(const struct kallsyms *kallsyms, size_t number)
{
	struct kallsyms_page *page = &kallsyms->pages[number];

	if (!page->first_address) {
		auto_lines struct lines lines =
			lines_within(kallsyms->fd, number * PAGE_BYTES, MARGIN_BYTES);
		struct kernel_symbol symbol;

		page->first_address = kallsyms_next(&lines, &symbol) && !symbol.module ?
					      symbol.address :
					      UINT64_MAX;
	}
	return page->first_address;
}

/* Returns an empty table if the page's symbols are out of order. */
static struct symtab *read_page(int fd, size_t number)
{
	const u64 start = number ? number * PAGE_BYTES - MARGIN_BYTES : 0;
	auto_lines struct lines lines = lines_within(fd, start, PAGE_BYTES + 2 * MARGIN_BYTES);
	struct symtab *symtab = xzalloc(sizeof(*symtab));
	u64 previous = 0;

	for (struct kernel_symbol symbol; kallsyms_next(&lines, &symbol) && !symbol.module;) {
		if (symbol.address < previous) {
			symtab_release(symtab);
			break;
		}
		previous = symbol.address;
		add_symbol(symtab, &symbol);
	}
	symtab_seal(symtab);
	return symtab;
}

/* Returns NULL unless the page has other symbols on both sides of those that are asked for. */
static const struct symtab *page_around(const struct kallsyms *kallsyms, u64 address)
{
	const size_t number =
		BISECT(i, kallsyms->nr_pages - 1, first_address(kallsyms, i + 1) <= address);
	struct kallsyms_page *page = &kallsyms->pages[number];
	const struct symbol *found;

	if (!page->symtab)
		page->symtab = read_page(kallsyms->fd, number);
	found = symtab_find(page->symtab, address - 1);
	if (!found || found->start == page->symtab->symbols[0].start ||
	    address >= page->symtab->symbols[page->symtab->count - 1].start)
		return NULL;
	return page->symtab;
}

const struct symtab *kallsyms_around(struct kallsyms *kallsyms, u64 address)
{
	const struct symtab *page;
	LOCK_SCOPE(&kallsyms->lock);

	if (kallsyms->fd >= 0 && (page = page_around(kallsyms, address)))
		return page;
	if (kallsyms->fd >= 0)
		read_whole(kallsyms, NULL);
	return &kallsyms->kernel;
}

const struct symtab *kallsyms_modules(struct kallsyms *kallsyms)
{
	LOCK_SCOPE(&kallsyms->lock);

	if (kallsyms->fd >= 0)
		read_whole(kallsyms, NULL);
	return &kallsyms->modules;
}

bool kallsyms_is_in_module(const struct symtab *modules, const struct symbol *symbol,
			   const char *path)
{
	auto_free char *module = kernel_object_name(path);
	const char *name = symtab_name(modules, symbol);

	return !strcmp(name + strlen(name) + 1, module);
}

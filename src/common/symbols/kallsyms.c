#include "symbols/kallsyms.h"

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/os/lock.h"
#include "base/text.h"
#include "host/kernel.h"

/* These sizes are enough for a distribution's kernel. */
#define USUAL_SYMBOLS 250000
#define USUAL_NAME_BYTES (6 * MIB)

/* A file outside these sizes is parsed whole. */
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
	struct buffer text; /* A copy of the file, until all of it is parsed into the two tables. */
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

/* Takes over `all`. Returns the address of the symbol `ref_name`, which may be NULL, or 0. */
static u64 read_whole(struct kallsyms *kallsyms, struct lines all, const char *ref_name)
{
	auto_lines struct lines lines = all;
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

static void read_rest(struct kallsyms *kallsyms)
{
	if (!kallsyms->text.size)
		return;
	read_whole(kallsyms, (struct lines){ .text = kallsyms->text }, NULL);
	kallsyms->text = (struct buffer){ 0 };
}

/* Returns a number that sorts as eight hex digits of either case do. */
static inline u64 sort_key(const char *digits)
{
	return load_u64((const u8 *)digits, !HOST_IS_BIG_ENDIAN) | UINT64_C(0x2020202020202020);
}

/* `width` is 8 or 16. */
static inline bool is_lower(const char *a, const char *b, size_t width)
{
	const size_t at = sort_key(a) == sort_key(b) ? width - sizeof(u64) : 0;

	return sort_key(a + at) < sort_key(b + at);
}

/*
 * Tells whether the lines are as the kernel writes them: its own symbols, with rising addresses of
 * one width, and then only modules'. Such addresses sort as text just as they do as numbers.
 */
static bool is_in_order(const char *text, size_t size)
{
	const char *const end = text + size, *const first_module = memchr(text, '[', size);
	const char *const space = memchr(text, ' ', size);
	const size_t width = space ? (size_t)(space - text) : size;

	if (width != 8 && width != 16)
		return false;
	for (const char *line = text, *previous = text, *feed; line < end; line = feed + 1) {
		if (!(feed = memchr(line, '\n', end - line)))
			return false;
		if (first_module && feed > first_module) {
			if (!memchr(line, '[', feed - line))
				return false;
		} else if ((size_t)(feed - line) <= width || line[width] != ' ' ||
			   is_lower(line, previous, width)) {
			return false;
		}
		previous = line;
	}
	return true;
}

struct kallsyms *kallsyms_open(int fd, const char *ref_name, u64 *ref_address)
{
	struct kallsyms *kallsyms = xzalloc(sizeof(*kallsyms));
	struct buffer *text = &kallsyms->text;
	struct stat status;
	/* The file in /proc has no size. */
	const u64 size = fstat(fd, &status) ? 0 : status.st_size;

	/* The file is copied now, since it might be rewritten before a sample needs its page. */
	if (size < MIN_PAGED_SIZE || size > MAX_PAGED_SIZE ||
	    read_at(fd, buffer_reserve(text, size), size, 0) != (ssize_t)size ||
	    !is_in_order((const char *)text->data, size)) {
		buffer_release(text);
		*ref_address = read_whole(kallsyms, lines_open(fd), ref_name);
		return kallsyms;
	}
	text->size = size;
	*ref_address = kallsyms_address_of(fd, ref_name);
	kallsyms->nr_pages = align_up(size, PAGE_BYTES) / PAGE_BYTES;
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
	buffer_release(&kallsyms->text);
	free(kallsyms);
}

/* The modules come last, and in no order, so their pages count as being past every address. */
static u64 first_address(const struct kallsyms *kallsyms, size_t number)
{
	struct kallsyms_page *page = &kallsyms->pages[number];

	if (!page->first_address) {
		auto_lines struct lines lines = lines_within(buffer_span(&kallsyms->text),
							     number * PAGE_BYTES, MARGIN_BYTES);
		struct kernel_symbol symbol;

		page->first_address = kallsyms_next(&lines, &symbol) && !symbol.module ?
					      symbol.address :
					      UINT64_MAX;
	}
	return page->first_address;
}

static struct symtab *read_page(struct span text, size_t number)
{
	const u64 start = number ? number * PAGE_BYTES - MARGIN_BYTES : 0;
	auto_lines struct lines lines = lines_within(text, start, PAGE_BYTES + 2 * MARGIN_BYTES);
	struct symtab *symtab = xzalloc(sizeof(*symtab));

	for (struct kernel_symbol symbol; kallsyms_next(&lines, &symbol) && !symbol.module;)
		add_symbol(symtab, &symbol);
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
		page->symtab = read_page(buffer_span(&kallsyms->text), number);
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

	if (kallsyms->text.size && (page = page_around(kallsyms, address)))
		return page;
	read_rest(kallsyms);
	return &kallsyms->kernel;
}

const struct symtab *kallsyms_modules(struct kallsyms *kallsyms)
{
	LOCK_SCOPE(&kallsyms->lock);

	read_rest(kallsyms);
	return &kallsyms->modules;
}

bool kallsyms_is_in_module(const struct symtab *modules, const struct symbol *symbol,
			   const char *path)
{
	auto_free char *module = kernel_object_name(path);
	const char *name = symtab_name(modules, symbol);

	return !strcmp(name + strlen(name) + 1, module);
}

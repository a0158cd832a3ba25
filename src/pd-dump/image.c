#include "image.h"

#include "base/diag.h"
#include "base/os/io.h"
#include "base/text.h"
#include "symbols/kallsyms.h"
#include "symbols/plt.h"

static void image_free(struct image *image)
{
	if (!image)
		return;
	symtab_release(&image->symtab);
	symtab_release(&image->stubs);
	symtab_release(&image->modules);
	source_lines_release(&image->lines);
	free(image->layout.sections);
	for (size_t i = 0; i < ARRAY_SIZE(image->elves); i++)
		elf_end(image->elves[i]);
	free(image);
}

void library_release(struct library *library)
{
	for (struct binary *binary = library->identifier.binaries.table; binary;
	     binary = binary->hh.next)
		image_free(binary->priv);
	identifier_release(&library->identifier);
	finder_release(&library->finder);
}

static bool find_anchor(const struct symtab *symtab, const struct ref_reloc_sym *anchor, u64 *shift)
{
	for (size_t i = 0; i < symtab->count; i++) {
		if (!strcmp(symtab_name(symtab, &symtab->symbols[i]), anchor->name)) {
			*shift = symtab->symbols[i].start - anchor->address;
			return true;
		}
	}
	return false;
}

/* `role` is what the file is to the binary. */
static Elf *open_tables(const struct binary *binary, int fd, const char *role)
{
	Elf *elf = elf_open(fd);
	auto_free char *title = NULL;

	if (!elf_overstates_tables(elf, fd))
		return elf;
	title = binary_title(binary);
	diag_unresolved(title, "%s claims tables past the limit of twice the bytes that it holds",
			role);
	elf_end(elf);
	return NULL;
}

static bool open_lines(struct library *library, const struct binary *binary, struct image *image,
		       Elf *elf)
{
	struct binary_name name = { binary->name.machine };
	struct elf_facts link = { 0 };
	auto_close int fd = -1;
	Elf *shared;

	if ((name.path = source_lines_take_link(elf, &name.id))) {
		snprintf(link.debug_link, sizeof(link.debug_link), "%s", last_component(name.path));
		fd = finder_open_installed_debug(&library->finder, &name, 0, &link);
	}
	shared = open_tables(binary, fd, "its shared debug file");
	source_lines_take_link(shared, &name.id);
	if (!source_lines_open(&image->lines, elf, shared)) {
		elf_end(shared);
		return false;
	}
	elf_cntl(shared, ELF_C_FDDONE);
	image->elves[2] = shared;
	return true;
}

static bool load_elf(struct library *library, struct binary *binary, struct image *image)
{
	on_scope_exit(binary_files_close) struct binary_files files = finder_open_files(
		&library->finder, binary, binary_take_files(&library->identifier.binaries, binary),
		library->wants_lines);
	Elf *code = open_tables(binary, files.code, "it");
	Elf *debug = open_tables(binary, files.debug, "its debug file");
	const enum binary_kind kind = binary->name.kind;
	/* A debug file does not say where in the binary its code was. */
	bool is_found = code || (debug && kind != BINARY_PROGRAM);

	if (!code && files.code >= 0)
		binary_set_problem(binary, "it cannot be read as ELF");

	code_layout_read(&image->layout, code);
	elf_add_symbols(debug, files.debug, &image->symtab);
	elf_add_symbols(code, files.code, &image->symtab);
	if (kind == BINARY_KERNEL)
		is_found &= find_anchor(&image->symtab, &binary->ref_reloc_sym, &image->shift);
	symtab_seal(&image->symtab);
	plt_read(code, files.code, &image->symtab, &image->stubs);

	/* A module's DWARF would have to be relocated. libdw reads all its sections now. */
	if (library->wants_lines && kind != BINARY_MODULE &&
	    !open_lines(library, binary, image, debug))
		open_lines(library, binary, image, code);
	image->elves[0] = code;
	image->elves[1] = debug;
	for (size_t i = 0; i < ARRAY_SIZE(image->elves); i++) {
		elf_cntl(image->elves[i], ELF_C_FDDONE);
		if (!image->lines.dwarf) {
			elf_end(image->elves[i]);
			image->elves[i] = NULL;
		}
	}
	return is_found;
}

static bool read_kallsyms(struct image *image, const struct binary *kernel, int fd)
{
	u64 anchor;

	symtab_release(&image->symtab);
	symtab_release(&image->modules);
	anchor = kallsyms_read(fd, kernel->ref_reloc_sym.name, &image->symtab, &image->modules);
	image->shift = anchor - kernel->ref_reloc_sym.address;
	return anchor;
}

static bool load_kallsyms(struct library *library, const struct binary *kernel, struct image *image)
{
	struct kallsyms_file file = finder_open_kallsyms(&library->finder, kernel);
	bool is_found = read_kallsyms(image, kernel, file.fd);

	if (!is_found || !file.is_recorded_boot)
		symtab_release(&image->modules);
	return is_found;
}

static bool load_kernel(struct library *library, struct binary *kernel, struct image *image)
{
	if (!kernel->ref_reloc_sym.address) {
		binary_set_problem(kernel, "its address was hidden from perf");
		return false;
	}
	if (library->wants_lines && load_elf(library, kernel, image))
		return true;
	if (load_kallsyms(library, kernel, image))
		return true;
	return !library->wants_lines && load_elf(library, kernel, image);
}

static void leave_unresolved(const struct binary *binary)
{
	auto_free char *title = binary_title(binary);
	auto_free char *explanation = binary->name.id.size ? finder_explain(binary) : NULL;

	diag_unresolved(title, "%s", explanation ? explanation : binary->problem);
}

static struct image *open_once(struct library *library, struct binary *binary)
{
	struct image *image = binary->priv;

	if (image)
		return image;
	image = binary->priv = xzalloc(sizeof(*image));
	image->is_found = (binary->name.kind == BINARY_KERNEL ? load_kernel :
								load_elf)(library, binary, image);
	return image;
}

const struct image *library_translate(struct library *library, struct binary *binary,
				      struct binary *kernel, const struct mapping *mapping,
				      u64 *address, const struct symtab **symtab)
{
	const struct image *image = open_once(library, binary), *around;
	const u64 offset = *address - mapping->start;
	const struct symbol *listed;

	*symtab = &image->symtab;
	if (binary->name.kind == BINARY_MODULE && !image->is_found && kernel) {
		around = open_once(library, kernel);
		listed = symtab_find(&around->modules, *address);
		*symtab = &around->modules;
		if (listed && listed->start >= mapping->start &&
		    kallsyms_is_in_module(&around->modules, listed, binary->name.path))
			return image;
	}
	if (!image->is_found && !binary->hit)
		leave_unresolved(binary);
	binary->hit = true;
	if (!image->is_found)
		return NULL;

	switch (binary->name.kind) {
	case BINARY_KERNEL:
		*address += image->shift;
		return image;
	case BINARY_MODULE:
		*address = offset;
		return image;
	default:
		if (!code_layout_address(
			    &image->layout,
			    offset + (binary->name.kind == BINARY_VDSO ? 0 : mapping->pgoff),
			    address))
			return NULL;
		if (symtab_find(&image->stubs, *address))
			*symtab = &image->stubs;
		return image;
	}
}

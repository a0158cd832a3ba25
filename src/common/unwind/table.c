#include "unwind/table.h"

#include "base/alloc.h"
#include "unwind/cfi_program.h"

/* The code at a program's entry point calls into C within this many bytes. */
#define MAX_ENTRY_CODE_SIZE 128

#define X86_PLT_STUB_SIZE 16
#define ARM64_PLT_HEADER_SIZE 32

enum known_code_kind {
	CODE_OUTERMOST,
	CODE_SWITCHES_STACK,
	CODE_WITHOUT_FRAME, /* The stack is still as it was at the call. */
	CODE_LAZY_STUBS,    /* An x86 stub pushes a word if its first instruction falls through. */
};

struct known_code {
	u64 start, size;
	enum known_code_kind kind;
};

/* Go's tables on x86 mark neither where a stack starts nor where it changes. */
static const struct {
	const char *name;
	enum known_code_kind kind;
} go_functions[] = {
	{ "runtime.goexit", CODE_OUTERMOST },
	{ "runtime.mstart", CODE_OUTERMOST },
	{ "runtime.rt0_go", CODE_OUTERMOST },
	{ "runtime.clone", CODE_OUTERMOST },
	{ "runtime.mcall", CODE_SWITCHES_STACK },
	{ "runtime.morestack", CODE_SWITCHES_STACK },
	{ "runtime.systemstack", CODE_SWITCHES_STACK },
	{ "runtime.asmcgocall", CODE_SWITCHES_STACK },
	{ "runtime.cgocallback", CODE_SWITCHES_STACK },
	{ "runtime.nanotime1", CODE_SWITCHES_STACK },
	{ "runtime.walltime", CODE_SWITCHES_STACK },
	{ "time.now", CODE_SWITCHES_STACK },
};

static void add_known_code(struct unwind_table *table, u64 start, u64 size,
			   enum known_code_kind kind)
{
	ARRAY_APPEND(table->known_code, table->nr_known_code,
		     ((struct known_code){ start, size, kind }));
}

static void add_go_functions(struct unwind_table *table, Elf *elf, int fd)
{
	on_scope_exit(symtab_release) struct symtab symtab = { 0 };

	if (!elf || elf_overstates_tables(elf, fd))
		return;
	elf_add_symbols(elf, fd, &symtab);
	for (size_t i = 0; i < ARRAY_SIZE(go_functions); i++) {
		const size_t length = strlen(go_functions[i].name);

		for (const struct symbol *s = symtab.symbols; s != symtab.symbols + symtab.count;
		     s++) {
			const char *name = symtab_name(&symtab, s);

			if (strncmp(name, go_functions[i].name, length) != 0 ||
			    (name[length] && strcmp(name + length, ".abi0") != 0))
				continue;
			add_known_code(table, s->start, s->end - s->start, go_functions[i].kind);
			break;
		}
	}
}

/* Only GNU ld on x86 writes FDEs for the PLT. */
static void add_plt(struct unwind_table *table, Elf *elf)
{
	static const char *const stubs[] = { ".plt.sec", ".plt.got", ".iplt" };
	const bool is_arm64 = table->elf_machine == EM_AARCH64;
	const u64 header_size = is_arm64 ? ARM64_PLT_HEADER_SIZE : X86_PLT_STUB_SIZE;
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++)
		if (elf_find_section(elf, stubs[i], &header))
			add_known_code(table, header.sh_addr, header.sh_size, CODE_WITHOUT_FRAME);
	if (elf_find_section(elf, ".plt", &header) && header.sh_size > header_size)
		add_known_code(table, header.sh_addr + header_size, header.sh_size - header_size,
			       is_arm64 ? CODE_WITHOUT_FRAME : CODE_LAZY_STUBS);
}

/* _init and _fini have no FDEs, and a page fault at their first instruction is often sampled. */
static void add_init_and_fini(struct unwind_table *table, Elf *elf)
{
	static const char *const names[] = { ".init", ".fini" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (elf_find_section(elf, names[i], &header))
			add_known_code(table, header.sh_addr, 1, CODE_WITHOUT_FRAME);
}

/* The dynamic linker's entry point has no FDE, and ends where the next function starts. */
static void add_entry_point(struct unwind_table *table, u64 entry)
{
	const u64 size = MIN(cfi_next_start(&table->eh_frame, entry),
			     cfi_next_start(&table->debug_frame, entry)) -
			 entry;
	struct fde fde;

	if (entry && size <= MAX_ENTRY_CODE_SIZE && !cfi_find_fde(&table->eh_frame, entry, &fde) &&
	    !cfi_find_fde(&table->debug_frame, entry, &fde))
		add_known_code(table, entry, size, CODE_OUTERMOST);
}

struct unwind_table *unwind_table_read(struct binary_files files)
{
	Elf *code = elf_open(files.code), *debug;
	struct unwind_table *table;
	GElf_Shdr section;
	GElf_Ehdr header;

	if (!gelf_getehdr(code, &header)) {
		elf_end(code);
		return NULL;
	}
	debug = elf_open(files.debug);
	table = xzalloc(sizeof(*table));
	table->elf_machine = header.e_machine;
	code_layout_read(&table->layout, code);
	cfi_read_eh_frame(&table->eh_frame, code, files.code);
	cfi_read_debug_frame(&table->debug_frame, code, files.code);
	if (!table->debug_frame.data.d_buf && !table->debug_frame.is_unreadable)
		cfi_read_debug_frame(&table->debug_frame, debug, files.debug);

	table->is_go = elf_find_section(code, ".go.buildinfo", &section) ||
		       elf_find_section(code, ".gopclntab", &section);
	if (table->is_go) {
		add_go_functions(table, code, files.code);
		add_go_functions(table, debug, files.debug);
	}
	add_plt(table, code);
	add_init_and_fini(table, code);
	add_entry_point(table, header.e_entry);
	elf_end(code);
	elf_end(debug);
	if (!table->eh_frame.is_unreadable && !table->debug_frame.is_unreadable)
		return table;
	unwind_table_free(table);
	return NULL;
}

void unwind_table_free(struct unwind_table *table)
{
	if (!table)
		return;
	free(table->layout.sections);
	cfi_release(&table->eh_frame);
	cfi_release(&table->debug_frame);
	free(table->known_code);
	free(table);
}

static const struct known_code *find_known_code(const struct unwind_table *table, u64 address)
{
	for (size_t i = 0; i < table->nr_known_code; i++)
		if (address - table->known_code[i].start < table->known_code[i].size)
			return &table->known_code[i];
	return NULL;
}

/* Sets the rule that holds at the first instruction of any function. */
static void set_rule_at_call(const struct unwind_arch *arch, struct frame_rule *rule)
{
	rule->kind = FRAME_HAS_CALLER;
	rule->cfa_register = arch->sp;
	rule->return_register = arch->return_address;
	if (arch_has_link_register(arch))
		return;
	rule->cfa_operand = arch->word_size;
	rule->registers[rule->nr_registers++] =
		(struct register_rule){ arch->ip, REGISTER_AT_OFFSET, -arch->word_size };
}

size_t unwind_table_find(const struct unwind_table *table, const struct unwind_arch *arch,
			 u64 offset, struct frame_rule *rule)
{
	const struct known_code *known;
	struct fde fde;
	u64 address;

	*rule = (struct frame_rule){ .kind = FRAME_NO_RULE };
	if (table->elf_machine != arch->elf_machine ||
	    !code_layout_address(&table->layout, offset, &address))
		return 0;
	known = find_known_code(table, address);
	rule->is_function_start = known && address == known->start;
	if (known && known->kind == CODE_OUTERMOST)
		rule->kind = FRAME_IS_OUTERMOST;
	else if (known && known->kind == CODE_SWITCHES_STACK)
		rule->kind = FRAME_SWITCHES_STACK;
	else if (cfi_find_fde(&table->eh_frame, address, &fde))
		return cfi_compile_rule(&table->eh_frame, &fde, arch, address, rule);
	else if (cfi_find_fde(&table->debug_frame, address, &fde))
		return cfi_compile_rule(&table->debug_frame, &fde, arch, address, rule);
	else if (known && (known->kind == CODE_WITHOUT_FRAME ||
			   !((address - known->start) % X86_PLT_STUB_SIZE)))
		set_rule_at_call(arch, rule);
	return 0;
}

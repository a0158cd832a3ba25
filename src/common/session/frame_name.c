#include "session/frame_name.h"

#include "base/diag.h"
#include "base/text.h"
#include "session/user_stack.h"
#include "symbols/kallsyms.h"

/* A binary's `priv`, once a frame has needed the binary. */
struct opened_binary {
	struct dso *dso; /* This is NULL if the binary was not found. */
	bool was_reported;
};

static struct opened_binary *open_binary(struct session *session, struct binary *binary)
{
	if (!binary->priv) {
		const struct opened_binary opened = { dso_cache_get(
			session->dsos, &session->identifier.binaries, binary) };

		binary->priv = xmemdup(&opened, sizeof(opened));
	}
	return binary->priv;
}

static void report_missing(struct session *session, const struct binary *binary)
{
	auto_free char *title = binary_title(binary);
	auto_free char *explanation = binary->name.id.size ? finder_explain(binary) : NULL;
	const char *cause = explanation ? explanation : binary->problem;

	if (dso_cache_is_new_warning(session->dsos, title, cause))
		diag_missing_binary(title, NULL, cause);
}

static struct frame_name name_of_symbol(struct session *session, const struct symtab *symtab,
					struct symbol *symbol, u64 address)
{
	if (!symbol)
		return (struct frame_name){ 0 };
	return (struct frame_name){ dso_cache_demangle(session->dsos, symtab, symbol),
				    address - symbol->start };
}

/* Returns true for code whose first instruction is returned to, although nothing called from it. */
static bool is_trampoline(const char *name)
{
	static const char *const names[] = {
		"__restore",
		"__restore_rt",
		"__start_context",
		"return_to_handler",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return ends_with(name, "_sigreturn") || ends_with(name, "_trampoline");
}

/* Returns true for the padding before a kernel function, which never runs. */
static bool is_padding(const char *name)
{
	return starts_with(name, "__pfx_") || starts_with(name, "__cfi_");
}

/* Returns true for a kernel function that may end with a call that never returns. */
static bool may_end_with_call(const char *name)
{
	return !is_padding(name) &&
	       glob_matches("@(*_exit|*_exit_group|*start_kernel|*_start_reservations|"
			    "start_secondary|rest_init|kthread|get_signal|make_task_dead)",
			    name);
}

/*
 * Returns the address by which a frame is looked up. For a caller that is inside its call, since a
 * call that never returns may be the last instruction of its function.
 */
static u64 address_to_look_up(const struct symtab *symtab, const struct frame *frame, u64 address,
			      bool in_kernel)
{
	const struct symbol *next = frame->is_caller ? symtab_find(symtab, address) : NULL, *before;
	const char *name;

	if (!next || next->start != address)
		return address - frame->is_caller;
	name = symtab_name(symtab, next);
	if (is_trampoline(name))
		return address;
	if (!in_kernel || is_padding(name))
		return address - 1;
	/* In the kernel, a caller at a function's start is mostly one that an interrupt stopped. */
	before = symtab_find(symtab, address - 1);
	return before && may_end_with_call(symtab_name(symtab, before)) ? address - 1 : address;
}

/* The kernel's kallsyms can name a frame in a module whose own file was not found. */
static struct frame_name name_from_kallsyms(struct session *session, const struct frame *frame,
					    const struct binary *module)
{
	struct binary *kernel = frame->object->machine->priv;
	const struct dso *dso =
		kernel ? open_binary(session, identify_again(&session->identifier, kernel))->dso :
			 NULL;
	const struct symtab *modules;
	struct symbol *symbol;

	if (!dso || !dso->key.has_modules)
		return (struct frame_name){ 0 };
	modules = kallsyms_modules(dso->kallsyms);
	symbol = symtab_find(modules, address_to_look_up(modules, frame, frame->ip, true));
	if (!symbol || frame->ip - symbol->start > frame->offset ||
	    !kallsyms_is_in_module(modules, symbol, module->name.path))
		return (struct frame_name){ 0 };
	return name_of_symbol(session, modules, symbol, frame->ip);
}

static struct frame_name name_from_dso(struct session *session, const struct frame *frame,
				       const struct binary *binary, struct dso *dso)
{
	const struct symtab *symtab = &dso->symtab;
	u64 address = frame->offset, instruction;
	struct frame_name name;

	if (binary->name.kind == BINARY_KERNEL) {
		address = frame->ip - binary->ref_reloc_sym.address + dso->ref_reloc_address;
		if (dso->kallsyms)
			symtab = kallsyms_around(dso->kallsyms, address);
	} else if (binary->name.kind != BINARY_MODULE) {
		if (!code_layout_address(&dso->layout, frame->offset - frame->is_caller, &address))
			return (struct frame_name){ 0 };
		if (symtab_find(&dso->plt_stubs, address))
			symtab = &dso->plt_stubs;
		address += frame->is_caller;
	}
	instruction = address_to_look_up(symtab, frame, address,
					 binary->name.kind == BINARY_KERNEL ||
						 binary->name.kind == BINARY_MODULE);
	name = name_of_symbol(session, symtab, symtab_find(symtab, instruction), address);
	name.source = dso_find_source(session->dsos, dso, instruction);
	return name;
}

static struct frame_name name_in_binary(struct session *session, const struct frame *frame)
{
	struct binary *binary = identify_again(&session->identifier, frame->object->binary);
	struct opened_binary *opened = open_binary(session, binary);
	struct frame_name name = { 0 };

	if (opened->dso)
		return name_from_dso(session, frame, binary, opened->dso);
	if (binary->name.kind == BINARY_MODULE)
		name = name_from_kallsyms(session, frame, binary);
	if (!name.symbol && !opened->was_reported) {
		report_missing(session, binary);
		opened->was_reported = true;
	}
	return name;
}

struct frame_name frame_look_up_name(struct session *session, const struct frame *frame)
{
	struct mapped_object *object = frame->object;

	if (!object || !session_has_symbols(session))
		return (struct frame_name){ 0 };
	if (object->binary) {
		user_stack_read_table(session, object);
		return name_in_binary(session, frame);
	}
	if (object->is_ksymbol)
		return (struct frame_name){ object->name, frame->offset };
	if (object->is_anonymous_code && !object->was_reported) {
		dso_cache_warn_once(
			session->dsos, object->name,
			"some code in anonymous memory has no name; pd-inject-jit names "
			"what a JIT has listed in its jitdump or perf map");
		object->was_reported = true;
	}
	return (struct frame_name){ 0 };
}

struct dso *frame_dso(struct session *session, const struct frame *frame)
{
	struct binary *binary = frame->object ? frame->object->binary : NULL;

	if (!binary)
		return NULL;
	user_stack_read_table(session, frame->object);
	return open_binary(session, identify_again(&session->identifier, binary))->dso;
}

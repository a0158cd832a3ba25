#include "session/frame_name.h"

#include <inttypes.h>

#include "base/diag.h"
#include "symbols/demangle.h"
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

static void report_missing(const struct binary *binary)
{
	auto_free char *title = binary_title(binary);
	auto_free char *explanation = binary->name.id.size ? finder_explain(binary) : NULL;

	diag_unresolved(title, "%s", explanation ? explanation : binary->problem);
}

static struct frame_name name_of_symbol(struct session *session, const struct symtab *symtab,
					struct symbol *symbol, u64 address)
{
	if (!symbol)
		return (struct frame_name){ 0 };
	if (!symbol->demangled)
		symbol->demangled = intern_and_free(&session->dsos->strings,
						    demangle(symtab_name(symtab, symbol)));
	return (struct frame_name){ symbol->demangled, address - symbol->start };
}

/* The kernel's kallsyms can name a frame in a module whose own file was not found. */
static struct frame_name name_from_kallsyms(struct session *session, const struct frame *frame,
					    const struct binary *module)
{
	struct binary *kernel = frame->object->machine->priv;
	const struct dso *dso =
		kernel ? open_binary(session, identify_again(&session->identifier, kernel))->dso :
			 NULL;
	struct symbol *symbol = dso ? symtab_find(&dso->modules, frame->ip) : NULL;

	if (!symbol || frame->ip - symbol->start > frame->offset ||
	    !kallsyms_is_in_module(&dso->modules, symbol, module->name.path))
		return (struct frame_name){ 0 };
	return name_of_symbol(session, &dso->modules, symbol, frame->ip);
}

static struct frame_name name_from_dso(struct session *session, const struct frame *frame,
				       const struct binary *binary, const struct dso *dso)
{
	const struct symtab *symtab = &dso->symtab;
	u64 address = frame->offset;
	struct frame_name name;

	if (binary->name.kind == BINARY_KERNEL) {
		address = frame->ip - binary->ref_reloc_sym.address + dso->ref_reloc_address;
	} else if (binary->name.kind != BINARY_MODULE) {
		if (!code_layout_address(&dso->layout, frame->offset, &address))
			return (struct frame_name){ 0 };
		if (symtab_find(&dso->plt_stubs, address))
			symtab = &dso->plt_stubs;
	}
	name = name_of_symbol(session, symtab, symtab_find(symtab, address), address);
	if (frame->is_caller && name.symbol_offset)
		address--;
	name.line =
		intern_and_free(&session->dsos->strings, source_lines_find(&dso->lines, address));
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
		report_missing(binary);
		opened->was_reported = true;
	}
	return name;
}

struct frame_name frame_look_up_name(struct session *session, const struct frame *frame)
{
	struct mapped_object *object = frame->object;

	if (!object || !session_has_symbols(session))
		return (struct frame_name){ 0 };
	if (object->binary)
		return name_in_binary(session, frame);
	if (object->is_ksymbol)
		return (struct frame_name){ object->name, frame->offset };
	if (object->is_anonymous_code && !object->was_reported) {
		diag_unresolved(object->name, "code in anonymous memory has no names; "
					      "pd-inject-jit gives them to a JIT's");
		object->was_reported = true;
	}
	return (struct frame_name){ 0 };
}

const char *frame_symbol_and_offset(struct session *session, const struct frame_name *name)
{
	return intern_and_free(&session->dsos->strings,
			       xasprintf("%s+0x%" PRIx64, name->symbol, name->symbol_offset));
}

/* From an address in a scene to its object, symbol and line. */
#include "base/diag.h"
#include "scene.h"
#include "symbols/demangle.h"

static const char *intern_and_free(struct scene *scene, char *text)
{
	const char *interned = text ? scene_intern(scene, text) : NULL;

	free(text);
	return interned;
}

static void name_in_binary(struct site *site, const struct mapping *mapping, u64 address,
			   bool is_caller, struct place *place)
{
	struct scene *scene = site->scene;
	struct identifier *identifier = &scene->library.identifier;
	const struct object *object = mapping->object;
	struct binary *binary = identify_again(identifier, object->binary);
	const struct symtab *symtab;
	const struct image *image =
		library_translate(&scene->library, binary,
				  site->kernel ? identify_again(identifier, site->kernel) : NULL,
				  mapping, &address, &symtab);
	struct symbol *symbol = image ? symtab_find(symtab, address) : NULL;

	if (symbol) {
		if (!symbol->shown)
			symbol->shown =
				intern_and_free(scene, demangle(symtab_name(symtab, symbol)));
		place->symbol = symbol->shown;
		place->offset = address - symbol->start;
	}
	if (image && scene->wants_lines)
		place->line = intern_and_free(
			scene,
			source_lines_find(&image->lines, address - (is_caller && place->offset)));
}

struct place scene_look_up(struct site *site, pid_t pid, u64 address, bool is_caller)
{
	const struct process *process = machine_find(&site->machine, pid);
	const struct mapping *mapping = process ? maps_find(process->maps, address) : NULL;
	struct object *object = mapping ? mapping->object : NULL;
	struct place place = { object };

	if (!object || !site->scene->wants_symbols)
		return place;
	if (object->binary) {
		name_in_binary(site, mapping, address, is_caller, &place);
	} else if (object->symbol) {
		place.symbol = object->symbol;
		place.offset = address - mapping->start;
	} else if (object->is_anonymous && !object->was_reported) {
		diag_unresolved(object->name,
				"code in anonymous memory has no names; pd-inject-jit "
				"gives them to a JIT's");
		object->was_reported = true;
	}
	return place;
}

const char *scene_symbol_and_offset(struct scene *scene, const struct place *place)
{
	return intern_and_free(scene, xasprintf("%s+0x%" PRIx64, place->symbol, place->offset));
}

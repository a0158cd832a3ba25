#include "locations.h"

#include "base/text.h"
#include "stable_name.h"

#define JIT_BINARY "[jit]"
#define DELETED " (deleted)"

/* The name in the profile of a symbol, or of the unnamed code of a binary. */
struct stable_name {
	struct stable_name_key {
		const char *symbol, *binary;
	} key;
	const char *name;
	UT_hash_handle hh;
};

void locations_release(struct profile *profile)
{
	HASH_RELEASE(profile->files, free);
	HASH_RELEASE(profile->names, free);
	HASH_RELEASE(profile->functions, free);
	HASH_RELEASE(profile->locations, free);
}

bool object_is_jit(const struct mapped_object *object)
{
	return object->is_anonymous_code || path_is_jit_image(object->name);
}

static char *binary_name_of(const char *path, enum code_kind kind)
{
	char *name = kind == CODE_KERNEL ? kernel_object_name(path) : NULL;

	if (!name)
		name = xstrdup(*path == '[' ? path : last_component(path));
	if (ends_with(name, DELETED))
		name[strlen(name) - strlen(DELETED)] = '\0';
	return name;
}

static const struct code_file *findnew_file(struct profile *profile, const char *path,
					    const char *build_id, enum code_kind kind)
{
	const struct code_file_key key = { intern(profile->strings, path),
					   intern(profile->strings, build_id) };
	LOCK_SCOPE(&profile->lock);
	struct code_file *file = HASH_FINDNEW(profile->files, key, &key, sizeof(key));

	if (!file->name) {
		file->name = intern_and_free(profile->strings, binary_name_of(path, kind));
		file->kind = kind;
	}
	return file;
}

const struct code_file *code_file_of(struct profile *profile, struct session *session,
				     const struct mapped_object *object)
{
	const struct binary_name *name;

	if (!object)
		return findnew_file(profile, "[unknown]", "", CODE_NATIVE);
	if (object->is_ksymbol)
		return findnew_file(profile, "[bpf]", "", CODE_KERNEL);
	if (object_is_jit(object))
		return findnew_file(profile, JIT_BINARY, "", CODE_JIT);
	if (!object->binary)
		return findnew_file(profile, object->name, "", CODE_NATIVE);
	name = &identify_again(&session->identifier, object->binary)->name;
	return findnew_file(profile, object->name, build_id_hex(&name->id).text,
			    name->kind == BINARY_KERNEL || name->kind == BINARY_MODULE ?
				    CODE_KERNEL :
				    CODE_NATIVE);
}

static char *make_name(const struct profile *profile, const struct code_file *file,
		       const char *symbol)
{
	if (!symbol)
		return *file->name == '[' ? xstrdup(file->name) : xasprintf("[%s]", file->name);
	if (file->kind == CODE_JIT)
		return stable_jit_name(symbol);
	return profile->options.keeps_clones ? xstrdup(symbol) : stable_native_name(symbol);
}

static struct function *findnew_function(struct profile *profile, const struct code_file *file,
					 const struct source_frame *source)
{
	const struct stable_name_key symbol = { source->function, file->name };
	struct stable_name *stable = HASH_FINDNEW(profile->names, key, &symbol, sizeof(symbol));
	struct string_pool *strings = profile->strings;
	struct function_key key;
	struct function *function;

	if (!stable->name)
		stable->name = intern_and_free(strings, make_name(profile, file, source->function));
	memset(&key, 0, sizeof(key));
	key.name = stable->name;
	key.binary = file->name;
	if (profile->options.splits_lines && source->file) {
		key.source = intern(strings, last_component(source->file));
		key.line = source->line;
	}
	function = HASH_FINDNEW(profile->functions, key, &key, sizeof(key));
	if (!function->title)
		function->title =
			key.source ?
				intern_and_free(strings, xasprintf("%s (%s:%" PRIu64 ")", key.name,
								   key.source, key.line)) :
				key.name;
	return function;
}

static const struct location *findnew_location(struct profile *profile,
					       const struct code_file *file, u64 offset,
					       const struct frame_name *name)
{
	const size_t nr_lines = frame_nr_functions(name);
	const size_t key_size =
		sizeof(struct location_key) + nr_lines * sizeof(struct location_line);
	struct location *location = xzalloc(offsetof(struct location, key) + key_size), *known;
	LOCK_SCOPE(&profile->lock);

	location->nr_lines = nr_lines;
	location->has_symbol = name->symbol;
	location->key.file = file;
	location->key.offset = offset;
	for (size_t i = 0; i < nr_lines; i++) {
		const struct source_frame source = frame_function(name, i);

		location->lines[i].function = findnew_function(profile, file, &source);
		if (profile->options.keeps_addresses && source.file) {
			location->lines[i].path = source.file;
			location->lines[i].number = source.line;
		}
	}
	HASH_FIND(hh, profile->locations, (u8 *)location + offsetof(struct location, key), key_size,
		  known);
	if (known) {
		free(location);
		return known;
	}
	HASH_ADD(hh, profile->locations, key, key_size, location);
	return location;
}

const struct location *location_of_frame(struct profile *profile, struct session *session,
					 const struct code_file *file, const struct frame *frame)
{
	/* The addresses of JIT code differ in every process, and would keep stacks apart. */
	const bool has_offset = profile->options.keeps_addresses && file->kind != CODE_JIT &&
				frame->object && frame->object->binary;
	const struct frame_name name = frame_look_up_name(session, frame);

	return findnew_location(profile, file, has_offset ? frame->offset - frame->is_caller : 0,
				&name);
}

const struct location *location_of_text(struct profile *profile, const char *text)
{
	return findnew_location(profile, findnew_file(profile, "", "", CODE_LABEL), 0,
				&(struct frame_name){ intern(profile->strings, text) });
}

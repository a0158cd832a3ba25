#include "symbols/demangle.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/text.h"

/* Puts "Ljava/lang/String;" as java.lang.String. Returns what follows, or NULL. */
static const char *put_class(const char *text, struct buffer *out)
{
	for (text++; *text && *text != ';'; text++)
		buffer_put(out, *text == '/' ? "." : text, 1);
	return *text ? text + 1 : NULL;
}

/* Puts the type of a field descriptor; see section 4.3.2 of the JVM's specification. */
static const char *put_type(const char *text, struct buffer *out)
{
	static const char codes[] = "BCDFIJSZ";
	static const char *const primitives[] = { "byte", "char", "double", "float",
						  "int",  "long", "short",  "boolean" };
	size_t dimensions = strspn(text, "[");
	const char *code = *(text += dimensions) ? strchr(codes, *text) : NULL;

	if (code)
		buffer_printf(out, "%s", primitives[code - codes]);
	text = code ? text + 1 : *text == 'L' ? put_class(text, out) : NULL;
	for (; dimensions; dimensions--)
		buffer_printf(out, "[]");
	return text;
}

/* perf's JVMTI agent names a method by its class, its name and its descriptor. */
static char *demangle_java(const char *text)
{
	auto_buffer struct buffer out = { 0 };
	const char *arguments;

	if (*text != 'L' || !(text = put_class(text, &out)) || !(arguments = strchr(text, '(')))
		return NULL;
	buffer_printf(&out, ".%.*s(", (int)(arguments - text), text);
	for (text = ++arguments; text && *text != ')'; text = put_type(text, &out))
		buffer_printf(&out, "%s", text == arguments ? "" : ", ");
	return text ? xasprintf("%.*s)", (int)out.size, out.data) : NULL;
}

/* OCaml writes Stdlib.List.map as camlStdlib__List__map, and an operator's characters as $XX. */
static char *demangle_ocaml(const char *text)
{
	struct buffer out = { 0 };

	if (!starts_with(text, "caml") || !isupper((u8)text[strlen("caml")]))
		return NULL;
	for (text += strlen("caml"); *text; text++) {
		char plain = *text;

		if (starts_with(text, "__")) {
			plain = '.';
			text++;
		} else if (*text == '$' && isxdigit((u8)text[1]) && isxdigit((u8)text[2]) &&
			   !starts_with(text, "$00")) {
			plain = (char)strtoul((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		}
		buffer_put(&out, &plain, 1);
	}
	buffer_put_zeros(&out, 1);
	return (char *)out.data;
}

char *demangle(const char *name)
{
	const bool is_stub = ends_with(name, "@plt");
	auto_free char *bare =
		allocated(strndup(name, strlen(name) - (is_stub ? strlen("@plt") : 0)));
	char native[MAX_DEMANGLED_SIZE];
	auto_free char *plain =
		demangle_native(bare, native) ? xstrdup(native) : demangle_java(bare);

	if (!plain)
		plain = demangle_ocaml(bare);
	return plain ? xasprintf("%s%s", plain, is_stub ? "@plt" : "") : xstrdup(name);
}

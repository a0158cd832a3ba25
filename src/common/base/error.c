#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

struct error *error_new(enum error_kind kind, const char *format, ...)
{
	struct error *err = xzalloc(sizeof(*err));

	*err = (struct error){ kind, NULL, NO_OFFSET, FORMAT_VARARGS(format) };
	return err;
}

struct error *error_input_at(const char *name, u64 offset, const char *format, ...)
{
	auto_free char *cause = FORMAT_VARARGS(format);

	return error_at(error_new(ERROR_INPUT, "%s", cause), name, offset);
}

void error_clear(struct error **slot)
{
	struct error *err = error_take(slot);

	if (!err)
		return;
	free(err->name);
	free(err->cause);
	free(err);
}

void error_append(struct error *err, const char *format, ...)
{
	auto_free char *cause = err->cause, *more = FORMAT_VARARGS(format);

	err->cause = xasprintf("%s; %s", cause, more);
}

struct error *error_errno(const char *format, ...)
{
	const int number = errno;
	auto_free char *what = FORMAT_VARARGS(format);

	return error_new(number == EPIPE ? ERROR_READER_GONE : ERROR_SYSTEM, "%s: %s", what,
			 strerror(number));
}

struct error *error_at(struct error *err, const char *name, u64 offset)
{
	if (!err || err->kind != ERROR_INPUT)
		return err;
	if (name && !err->name)
		err->name = xstrdup(name);
	if (err->offset == NO_OFFSET)
		err->offset = offset;
	return err;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_clear(&second);
	return first;
}

char *error_text(const struct error *err)
{
	const char *name = err->name ? err->name : "", *colon = err->name ? ": " : "";

	if (err->offset == NO_OFFSET)
		return xasprintf("%s%s%s", name, colon, err->cause);
	return xasprintf("%s%soffset 0x%" PRIx64 ": %s", name, colon, err->offset, err->cause);
}

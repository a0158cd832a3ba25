#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

must_check static struct error *error_with_cause(enum error_kind kind, char *cause)
{
	struct error *err = xzalloc(sizeof(*err));

	err->kind = kind;
	err->offset = NO_OFFSET;
	err->cause = cause;
	return err;
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
	va_list args;
	char *cause;

	va_start(args, format);
	cause = xvasprintf(format, args);
	va_end(args);
	return error_with_cause(kind, cause);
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
	auto_free char *cause = err->cause, *more = NULL;
	va_list args;

	va_start(args, format);
	more = xvasprintf(format, args);
	va_end(args);
	err->cause = xasprintf("%s; %s", cause, more);
}

struct error *error_errno(const char *format, ...)
{
	auto_free char *what = NULL;
	int number = errno;
	va_list args;

	va_start(args, format);
	what = xvasprintf(format, args);
	va_end(args);
	return error_with_cause(number == EPIPE ? ERROR_READER_GONE : ERROR_SYSTEM,
				xasprintf("%s: %s", what, strerror(number)));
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

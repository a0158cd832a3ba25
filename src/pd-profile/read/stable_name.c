#include "stable_name.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define RUST_HASH_LENGTH 16
#define V8_ANONYMOUS "JS:(anonymous)"

static void erase(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

/* Returns the rest of `text` after the first of `prefixes` that starts it, or NULL. */
static const char *after_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (starts_with(text, *prefixes))
			return text + strlen(*prefixes);
	return NULL;
}

#define AFTER_ANY(text, ...) after_any(text, (const char *const[]){ __VA_ARGS__, NULL })

/* Cuts `separator` and a number off the end of `text`, if they are there. */
static void cut_number(char *text, char separator)
{
	char *last = strrchr(text, separator);

	if (last && last[1] && !last[1 + strspn(last + 1, DIGITS)])
		*last = '\0';
}

/* A checkout may lie anywhere, so a script's path is kept only from its package on. */
static void shorten_path(char *path)
{
	const char *start = NULL;

	for (const char *at = path; (at = strchr(at, '/')); at++) {
		const char *package =
			AFTER_ANY(at, "/node_modules/", "/site-packages/", "/dist-packages/");

		start = package ? package : start;
	}
	if (!starts_with(path, "node:"))
		erase(path, start ? start : last_component(path));
}

/* V8 writes KIND:, a mark for the tier, the function's name, a space and PATH:LINE:COLUMN. */
static char *v8_name(const char *marked)
{
	char *name = xasprintf("JS:%s", marked + strspn(marked, "~^+*'"));
	char *function = name + strlen("JS:"), *space = strstr(function, " /"), *tier;

	if ((tier = strrchr(name, '-')) &&
	    (!strcmp(tier, "-liftoff") || !strcmp(tier, "-turbofan")))
		*tier = '\0';
	if (!space && !(space = strstr(function, " file://")) && !(space = strrchr(function, ' ')))
		return name;
	shorten_path(space + 1);
	/* Only its position tells an anonymous function from the others in its file. */
	if (space == function) {
		char *anonymous = xasprintf(V8_ANONYMOUS "%s", space);

		free(name);
		return anonymous;
	}
	cut_number(space, ':');
	cut_number(space, ':');
	return name;
}

/* The JVM numbers its generated classes, as in Work$$Lambda$14/0x0000000800c03000.run(). */
static void erase_jvm_numbers(char *name)
{
	for (char *at = name; (at = strstr(at, "$$Lambda"));) {
		at += strlen("$$Lambda");
		if (*at == '$')
			erase(at, at + 1 + strspn(at + 1, DIGITS));
	}
	for (char *at = name; (at = strpbrk(at, "/.+")); at++)
		if (starts_with(at + 1, "0x0000"))
			erase(at, at + strlen("/0x") + strspn(at + strlen("/0x"), HEX_DIGITS));
}

char *stable_jit_name(const char *name)
{
	const char *rest = AFTER_ANY(name, "JS:", "LazyCompile:", "Function:", "Script:", "Eval:",
				     "InterpretedFunction:");
	char *copy, *at;

	if (rest)
		return v8_name(rest);
	copy = xstrdup(name);
	if (starts_with(copy, "py::") && (at = strchr(copy + strlen("py::"), ':'))) {
		shorten_path(at + 1);
	} else if (AFTER_ANY(copy, "julia_", "japi1_", "japi3_", "jfptr_")) {
		cut_number(copy, '_');
	} else if ((at = strrchr(copy, '[')) && ends_with(at, "]") &&
		   AFTER_ANY(at + 1, "QuickJitted", "Optimized", "MinOptJitted", "Instrumented",
			     "Tier", "PreJIT", "ReadyToRun")) {
		*at = '\0'; /* .NET ends a method's name with its tier. */
	} else {
		erase_jvm_numbers(copy);
	}
	return copy;
}

/* Returns true if `suffix`, which starts with a dot, is what a compiler adds to a clone. */
static bool is_clone_suffix(const char *suffix)
{
	const char *rest = AFTER_ANY(suffix + 1, "constprop.", "isra.", "part.", "cold.",
				     "lto_priv.", "llvm.", "__uniq.", "specialized.");

	return rest ? strspn(rest, DIGITS) : !strcmp(suffix, ".cold");
}

char *stable_native_name(const char *name)
{
	char *copy = xstrdup(name), *at;

	/* A symbol's version, as in read@GLIBC_2.2.5, differs between architectures. */
	if ((at = strchr(copy, '@')) && at > copy && (at[1] == '@' || isupper((u8)at[1])))
		*at = '\0';
	if ((at = strstr(copy, " [clone .")))
		*at = '\0';
	for (at = copy; *at && (at = strchr(at + 1, '.')) && !is_clone_suffix(at);)
		;
	if (at)
		*at = '\0';
	if ((at = strrchr(copy, ':')) && at > copy && starts_with(at - 1, "::h") &&
	    strlen(at + 2) == RUST_HASH_LENGTH && strspn(at + 2, HEX_DIGITS) == RUST_HASH_LENGTH)
		at[-1] = '\0';
	return copy;
}

/*
 * The numbers are as in Java's lambda$main$1 and App$2, Go's main.func3.1, GCC's {lambda()#4},
 * Rust's {closure#5}, clang's $_6 and .NET's <Main>b__7_0.
 */
char *name_without_numbers(const char *name)
{
	char *copy;

	if (!strpbrk(name, DIGITS))
		return NULL;
	copy = xstrdup(name);
	if (starts_with(copy, V8_ANONYMOUS)) {
		cut_number(copy, ':');
		cut_number(copy, ':');
	}
	for (char *at = copy; (at = strpbrk(at, "$#.>")); at++) {
		char *number = (char *)AFTER_ANY(at, "$_", "$", "#", ".func", ".gowrap",
						 ".deferwrap", ">b__");

		while (number && (isdigit((u8)*number) ||
				  (strspn(number, "._") == 1 && isdigit((u8)number[1]))))
			erase(number, number + 1 + strspn(number + 1, DIGITS));
	}
	if (strcmp(copy, name) != 0)
		return copy;
	free(copy);
	return NULL;
}

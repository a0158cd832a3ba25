/* perf's own configuration; see perf-config(1). */
#include "buildid/cache/cache.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/lines.h"
#include "base/text.h"

/* Removes quotes, backslashes, a comment and the surrounding space, in place. */
static char *unquote(char *value)
{
	char *out = value, *end = value;
	bool quoted = false;

	for (const char *in = value + strspn(value, " \t"); *in && (quoted || !strchr("#;", *in));
	     in++) {
		if (*in == '"') {
			quoted = !quoted;
			continue;
		}
		in += *in == '\\' && in[1];
		*out++ = *in;
		if (quoted || !isspace((u8)*in))
			end = out;
	}
	*end = '\0';
	return value;
}

static void read_config(const char *path, char **directory)
{
	auto_lines struct lines lines = lines_open(open(path, O_RDONLY | O_CLOEXEC));
	bool in_section = false;

	for (char *line; (line = lines_next(&lines));) {
		char *value;

		if (*line == '[') {
			in_section = !strcasecmp(strsep(&line, "]"), "[buildid");
			if (!line)
				continue;
		}
		value = line;
		line = trim_line(strsep(&value, "="));
		if (in_section && value && !strcasecmp(line, "dir") && *unquote(value)) {
			free(*directory);
			*directory = xstrdup(value);
		}
	}
}

static bool is_turned_on(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0 &&
	       strcasecmp(value, "no") != 0 && strcasecmp(value, "off") != 0;
}

/* Under sudo, HOME may be another user's, who must not choose where root writes. */
static bool is_ours(const char *path)
{
	struct stat status;

	return !stat(path, &status) && (!status.st_uid || status.st_uid == geteuid());
}

char *perf_config_cache_directory(void)
{
	const char *only = getenv("PERF_CONFIG"), *home = getenv("HOME");
	auto_free char *personal = xasprintf("%s/.perfconfig", home ? home : "");
	char *directory = xasprintf("%s/.debug", home ? home : ".");

	if (only)
		read_config(only, &directory);
	if (!only && !is_turned_on("PERF_CONFIG_NOSYSTEM"))
		read_config("/etc/perfconfig", &directory);
	if (!only && home && !is_turned_on("PERF_CONFIG_NOGLOBAL") && is_ours(personal))
		read_config(personal, &directory);
	return directory;
}

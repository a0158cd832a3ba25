#include "fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/os/io.h"
#include "base/os/tree.h"
#include "base/text.h"
#include "stream/read/reader.h"

#define MAX_WORDS 32

static bool tool_is_running;
static char *scratch;

void require(bool holds, const char *promise)
{
	if (holds)
		return;
	__sanitizer_report_error_summary(promise);
	abort();
}

/* The linker sends the tool's calls here. */
// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_open64(const char *path, int flags, mode_t mode);
int __wrap_open64(const char *path, int flags, mode_t mode);
void __wrap_stop_catch_signals(bool let_first_pass);

/* A made-up path reaches none of this machine's files, so a finding repeats anywhere. */
int __wrap_open64(const char *path, int flags, mode_t mode)
{
	errno = ENOENT;
	if (tool_is_running && path[0] == '/' && !starts_with(path, scratch) &&
	    !starts_with(path, "/proc/self/fd/"))
		return -1;
	return __real_open64(path, flags, mode);
}

/* Signals are the fuzzer's. */
void __wrap_stop_catch_signals(bool let_first_pass)
{
}
// NOLINTEND(bugprone-reserved-identifier)

struct digest digest_capture(const char *path)
{
	struct digest digest = { 0 };
	auto_error struct error *err = NULL;
	struct reader reader;
	struct record rec;

	if (!(err = reader_open(&reader, path)))
		err = reader_read_header(&reader);
	while (!err && !(err = reader_fill(&reader)) && !reader.at_end) {
		while (reader_next(&reader, &rec)) {
			unsigned int hash;

			if (rec.type >= FIRST_USER_RECORD_TYPE)
				continue;
			HASH_VALUE(rec.data, rec.size, hash);
			digest.hash = digest.hash * 31 + hash;
			digest.nr_records++;
		}
	}
	reader_close(&reader);
	digest.is_whole = !err;
	return digest;
}

static void plant_files(const u8 *data, size_t size)
{
	for (const char *const *name = fuzz_target.files; *name; name++) {
		const u8 *end = memmem(data, size, FILE_SEPARATOR, strlen(FILE_SEPARATOR));
		size_t length = end ? (size_t)(end - data) : size;
		auto_close int fd = creat(*name, 0644);

		require(write_all(fd, data, length), "the scratch directory takes files");
		length += end ? strlen(FILE_SEPARATOR) : 0;
		data += length;
		size -= length;
	}
}

static const char *choose_command(u8 choice)
{
	size_t count = 1;

	while (fuzz_target.commands[count])
		count++;
	return fuzz_target.commands[choice % count];
}

static int run_tool(const char *command)
{
	auto_free char *line = xasprintf("tool %s", command);
	char *words[MAX_WORDS + 1] = { 0 };
	int count = 0, status;

	for (char *rest = line; rest && count < MAX_WORDS;)
		words[count++] = strsep(&rest, " ");
	optind = 0;
	tool_is_running = true;
	status = tool_main(count, words);
	tool_is_running = false;
	return status;
}

static void forget_diagnostics(void)
{
	for (size_t i = 0; i < diagnostics.nr_listed; i++) {
		free(diagnostics.unresolved[i].what);
		free(diagnostics.unresolved[i].reason);
	}
	free(diagnostics.unresolved);
	diagnostics = (struct diagnostics){ .verbosity = VERBOSITY_NORMAL };
}

static void check_output(const char *command, const char *output)
{
	if (access(output, F_OK))
		return;
	require(digest_capture(output).is_whole, "what a tool writes is a whole capture");
	if (fuzz_target.check)
		fuzz_target.check(command, output);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	auto_close int before = open(".", O_PATH);
	const char *command;

	if (!size)
		return 0;
	if (!scratch) {
		scratch = xasprintf("%s/pd-fuzz.%d", temporary_directory(), getpid());
		setenv("HOME", scratch, true);
	}
	require(!mkdir(scratch, 0700) && !chdir(scratch), "there is a scratch directory");
	command = choose_command(data[0]);
	plant_files(data + 1, size - 1);

	require(run_tool(command) < ERROR_SYSTEM, "no input is blamed on the system");
	check_output(command, "out.data");
	check_output(command, "out.data.partial");
	check_output(command,
		     "out000001.data"); /* The first piece to which pd-split carries records. */

	forget_diagnostics();
	require(!fchdir(before) && !tree_remove(scratch), "the scratch directory can be removed");
	return 0;
}

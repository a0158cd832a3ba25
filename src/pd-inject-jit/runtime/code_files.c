#include "code_files.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/diag.h"
#include "base/os/io.h"
#include "base/text.h"

/* Some runtimes map their code twice, from a file that they have deleted or keep in memory. */
static bool is_scratch_file(const char *path)
{
	return starts_with(path, "/dev/shm/") || strstr(path, " (deleted)");
}

/* Sets `*is_elf` and returns true if the mapped file itself can be read. */
static bool read_magic(const struct jit_env *env, const struct mmap *mmap, bool *is_elf)
{
	auto_file_search struct file_search search =
		file_search_begin(&env->roots, mmap->pid, mmap->path);
	char magic[SELFMAG];

	search.mapping = mmap;
	while (file_search_next(&search)) {
		ssize_t count;

		if (search.where != FOUND_IN_USER_ROOT &&
		    !file_search_has_inode(&search, &mmap->inode))
			continue;
		count = read_at(search.fd, magic, sizeof(magic), 0);
		if (count < 0)
			diag_unresolved(mmap->path, "cannot tell whether it holds JIT code: %s",
					strerror(errno));
		if (count == sizeof(magic)) {
			*is_elf = !memcmp(magic, ELFMAG, sizeof(magic));
			return true;
		}
	}
	return false;
}

bool is_raw_code_file(const struct jit_env *env, const struct mmap *mmap, bool is_runtime)
{
	const bool is_shared = mmap->flags & MAP_SHARED;
	bool is_suspect, is_in_memory, is_elf;
	const char *name;

	if (mmap->build_id.size)
		return false;
	if (!(mmap->prot & PROT_EXEC))
		return is_runtime && is_shared && is_scratch_file(mmap->path);
	/* A loader maps ELF files privately, and .dll is the suffix of .NET's precompiled code. */
	is_suspect = is_shared || ends_with(mmap->path, ".dll");
	is_in_memory = starts_with(mmap->path, "/dev/shm/");
	if (!is_runtime && !is_suspect && !is_in_memory)
		return false;
	name = last_component(mmap->path);
	if (ends_with(name, ".so") || strstr(name, ".so.") || strstr(name, ".so "))
		return false;
	if ((is_runtime || is_suspect) && read_magic(env, mmap, &is_elf))
		return !is_elf;
	return is_suspect || is_in_memory;
}

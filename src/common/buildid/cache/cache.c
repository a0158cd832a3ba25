#include "buildid/cache/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "buildid/cache/cache_lock.h"
#include "buildid/cache/tar_cache.h"
#include "buildid/elf_file.h"
#include "host/kernel.h"

const char *const cache_part_names[] = { "elf", "debug", "vdso", "kallsyms" };

struct error *cache_init(struct cache *cache, const char *directory)
{
	auto_free char *path = directory ? xstrdup(directory) : perf_config_cache_directory();
	auto_free char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

	if (path[0] != '/' && !here)
		return error_errno("cannot tell where %s is", path);
	if (!strcmp(path, "/dev/null"))
		return NULL;
	cache->path = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
	cache->lease = xmemdup(&(struct cache_lease){ -1 }, sizeof(*cache->lease));
	cache_lease_start(cache);
	return NULL;
}

void cache_add_tar(struct cache *cache, const char *path)
{
	if (!cache->path)
		cache->path = xstrdup(path);
	tar_cache_add(&cache->tar, path);
}

struct error *cache_init_to_read(struct cache *cache, const char *path)
{
	if (!path || !may_be_tar_file(path))
		return cache_init(cache, path);
	cache_add_tar(cache, path);
	return NULL;
}

void cache_release(struct cache *cache)
{
	tar_cache_free(cache->tar);
	cache_lease_end(cache);
	free(cache->lease);
	free(cache->path);
}

char *cache_link_path(const struct cache *cache, const struct build_id *id)
{
	struct build_id_hex hex = build_id_hex(id);

	return xasprintf("%s/" CACHE_LINKS "/%.2s/%s", cache->path, hex.text, hex.text + 2);
}

int cache_open_unchecked(const struct cache *cache, const struct build_id *id, enum cache_part part)
{
	auto_free char *link = cache_link_path(cache, id);
	auto_free char *path = xasprintf("%s/%s", link, cache_part_names[part]);
	int fd;

	if (cache->tar)
		return tar_cache_open(cache->tar, id, part);
	fd = open_in_root(AT_FDCWD, path);
	/* Before perf 4.8, the link led to the file itself. */
	return fd < 0 && errno == ENOTDIR && part == PART_ELF ? open_in_root(AT_FDCWD, link) : fd;
}

/* kallsyms hold no build id, so only their form can be checked. */
static const char *kallsyms_fault(int fd)
{
	auto_lines struct lines lines = lines_open(reopen(fd));
	struct stat status;
	char last;

	if (fstat(fd, &status) || read_at(fd, &last, 1, MAX(status.st_size, 1) - 1) != 1 ||
	    last != '\n')
		return "it is cut short";
	for (struct kernel_symbol symbol; kallsyms_next(&lines, &symbol);)
		if (symbol.address)
			return NULL;
	return "it has no addresses";
}

static const char *examine_part(int fd, const struct build_id *id, enum cache_part part,
				struct elf_facts *facts)
{
	if (part == PART_KALLSYMS)
		return kallsyms_fault(fd);
	*facts = elf_examine(fd);
	if (!facts->is_elf)
		return "it is not an ELF file";
	if (facts->past_limit)
		return facts->past_limit;
	if (facts->is_cut_short)
		return "it is cut short";
	if (!build_id_equal(&facts->id, id))
		return "it has another build id";
	return part == PART_ELF && !facts->has_code ? "it is only a debug file" : NULL;
}

const char *cache_part_fault(int fd, const struct build_id *id, enum cache_part part)
{
	struct elf_facts facts;

	return examine_part(fd, id, part, &facts);
}

int cache_open_examined(const struct cache *cache, const struct build_id *id, enum cache_part part,
			struct elf_facts *facts)
{
	auto_close int fd = cache->path && id->size ? cache_open_unchecked(cache, id, part) : -1;
	struct elf_facts found = { 0 };
	const bool is_sound = fd >= 0 && !examine_part(fd, id, part, &found);

	*facts = is_sound ? found : (struct elf_facts){ 0 };
	return is_sound ? take_fd(&fd) : -1;
}

int cache_open(const struct cache *cache, const struct build_id *id, enum cache_part part)
{
	struct elf_facts facts;

	return cache_open_examined(cache, id, part, &facts);
}

bool cache_has(const struct cache *cache, const struct build_id *id, enum cache_part part)
{
	auto_close int fd = cache_open(cache, id, part);

	return fd >= 0;
}

bool cache_part_is_as_good(int cached, const struct elf_facts *facts, enum cache_part part, int fd)
{
	const enum elf_form held = part == PART_ELF ? facts->form : FORM_WHOLE;
	struct stat entry, file;
	enum elf_form offered;
	bool is_as_large;

	if (cached < 0 || fstat(cached, &entry) || fstat(fd, &file))
		return false;
	is_as_large = entry.st_size > file.st_size ||
		      (entry.st_size == file.st_size && entry.st_nlink == 1);
	if (held == FORM_WHOLE && is_as_large)
		return true;
	offered = elf_examine(part == PART_ELF ? fd : -1).form;
	return held == offered ? is_as_large : held < offered;
}

bool cache_has_as_good(const struct cache *cache, const struct build_id *id, enum cache_part part,
		       int fd)
{
	struct elf_facts facts;
	auto_close int cached = cache_open_examined(cache, id, part, &facts);

	return cache_part_is_as_good(cached, &facts, part, fd);
}

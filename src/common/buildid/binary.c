#include "buildid/binary.h"

#include "base/os/io.h"
#include "format/records/mmap.h"

static const struct binary_files no_files = { -1, -1 };

void binary_files_close(struct binary_files *files)
{
	close_fd(&files->code);
	close_fd(&files->debug);
}

static void binary_free(struct binary *binary)
{
	binary_files_close(&binary->files);
	free(binary->release);
	free(binary->problem);
	free(binary);
}

void binaries_release(struct binaries *all)
{
	HASH_RELEASE(all->table, binary_free);
	all->recent = NULL;
	buffer_release(&all->key);
}

struct binary *binaries_get(struct binaries *all, const struct binary_name *name)
{
	struct buffer *key = &all->key;
	size_t path_size = strlen(name->path) + 1;
	struct binary *binary = all->recent;

	key->size = 0;
	buffer_put(key, name->path, path_size);
	buffer_put(key, &name->id, sizeof(name->id));
	buffer_put_u32(key, name->machine);
	buffer_put_u32(key, name->kind);
	buffer_put_u64(key, name->inode_hash);
	buffer_put_u32(key, name->table_is_wrong);
	/* Try the last binary first, as a JIT image is mapped once for each of its functions. */
	if (!binary || binary->hh.keylen != key->size ||
	    memcmp(binary->hh.key, key->data, key->size) != 0)
		HASH_FIND(hh, all->table, key->data, key->size, binary);
	if (binary)
		return all->recent = binary;
	binary = xzalloc(sizeof(*binary) + key->size);
	binary->name = *name;
	binary->name.path = memcpy(binary + 1, key->data, key->size);
	binary->files = no_files;
	HASH_ADD_KEYPTR(hh, all->table, binary->name.path, key->size, binary);
	return binary;
}

static u64 count_open(const struct binary_files *files)
{
	return (files->code >= 0) + (files->debug >= 0);
}

struct binary_files binary_take_files(struct binaries *all, struct binary *binary)
{
	struct binary_files files = binary->files;

	all->nr_open -= count_open(&files);
	binary->files = no_files;
	return files;
}

void binaries_sweep(struct binaries *all)
{
	struct binary *binary = all->table, *next;

	HASH_CLEAR(hh, all->table);
	all->recent = NULL;
	for (; binary; binary = next) {
		const unsigned int key_size = binary->hh.keylen;

		next = binary->hh.next;
		if (binary->is_marked) {
			binary->is_marked = false;
			HASH_ADD_KEYPTR(hh, all->table, binary->name.path, key_size, binary);
		} else {
			all->nr_open -= count_open(&binary->files);
			binary_free(binary);
		}
	}
}

void binary_give_files(struct binaries *all, struct binary *binary, struct binary_files files)
{
	binary->files = files;
	binary->was_found = true;
	all->nr_open += count_open(&files);
	if (all->on_found)
		all->on_found(all->context, binary);
	if (all->nr_open > all->max_open) {
		files = binary_take_files(all, binary);
		binary_files_close(&files);
	}
}

void binary_set_problem(struct binary *binary, const char *format, ...)
{
	if (!binary->problem)
		binary->problem = FORMAT_VARARGS(format);
}

char *binary_title(const struct binary *binary)
{
	const struct binary_name *name = &binary->name;

	return name->machine == HOST_MACHINE ?
		       xstrdup(name->path) :
		       xasprintf("%s in guest %d", name->path, name->machine);
}

const struct path_id *binary_find_entry(const struct path_ids *index,
					const struct binary_name *name)
{
	auto_free char *alias = name->kind == BINARY_MODULE ? kernel_object_name(name->path) : NULL;

	return path_ids_find_on(index, name->machine, alias ? alias : name->path);
}

bool binary_is_cached(const struct binary *binary, const struct cache *cache)
{
	const struct binary_name *name = &binary->name;

	return cache_has(cache, &name->id, binary_code_part(binary)) ||
	       (name->kind == BINARY_KERNEL && cache_has(cache, &name->id, PART_KALLSYMS));
}

#include "stand_ins.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

/* With its prefix, a stand-in must fit the 15 characters of a thread's name. */
#define STAND_IN_LENGTH 10

void stand_ins_release(struct stand_ins *stand_ins)
{
	sink_release(&stand_ins->map_sink);
	output_close(&stand_ins->map);
	free(stand_ins->earlier_map);
	string_pool_release(&stand_ins->map_lines);
}

struct error *stand_ins_open_map(struct stand_ins *stand_ins, const char *path)
{
	struct error *err = output_open(&stand_ins->map, path, (struct protected_files){ 0 });

	sink_init(&stand_ins->map_sink, stand_ins->map.fd, stand_ins->map.name, NULL);
	return err;
}

struct error *stand_ins_commit_map(struct stand_ins *stand_ins)
{
	struct output *map = &stand_ins->map;
	struct error *err;

	if (!map->name)
		return NULL;
	if ((err = sink_finish(&stand_ins->map_sink)))
		return err;
	if (map->temporary_path) {
		auto_free char *earlier = xstrdup(map->temporary_path);

		/* The name keeps its length, which may be the longest that is allowed. */
		*strrchr(earlier, '.') = '~';
		if (!rename(map->path, earlier))
			stand_ins->earlier_map = xstrdup(earlier);
		else if (errno != ENOENT)
			return error_errno("cannot replace %s", map->name);
	}
	err = output_commit(map);
	stand_ins->has_new_map = !err && map->path;
	return err;
}

struct error *stand_ins_settle_map(struct stand_ins *stand_ins, struct error *outcome)
{
	const char *path = stand_ins->map.path, *earlier = stand_ins->earlier_map;
	bool path_is_free = true;

	if (!outcome) {
		if (earlier)
			unlink(earlier);
		return NULL;
	}
	if (stand_ins->has_new_map) {
		auto_free char *partial = xasprintf("%s.partial", path);

		path_is_free = !rename(path, partial);
		error_append(outcome, "the map is saved in %s", path_is_free ? partial : path);
	}
	if (earlier && (!path_is_free || rename(earlier, path)))
		error_append(outcome, "the earlier map is now in %s", earlier);
	return outcome;
}

void stand_ins_note(struct stand_ins *stand_ins, const char *kind, const char *stand_in,
		    const char *original)
{
	auto_free char *escaped = NULL, *line = NULL;

	if (!stand_ins->map.name || !strcmp(stand_in, original))
		return;
	escaped = text_escape(original);
	line = xasprintf("%s\t%s\t%s\n", kind, stand_in, escaped);
	if (intern_is_new(&stand_ins->map_lines, line))
		sink_copy(&stand_ins->map_sink, line, strlen(line));
}

void stand_in_put(const struct stand_ins *stand_ins, const char *text, size_t length,
		  struct buffer *out)
{
	static const char digits[] = "0123456789abcdefghjkmnpqrstvwxyz";
	u64 hash = keyed_hash(&stand_ins->key, DOMAIN_NAME, 0,
			      (struct span){ (const u8 *)text, length });

	for (int i = 0; i < STAND_IN_LENGTH; i++, hash /= strlen(digits))
		buffer_put(out, &digits[hash % strlen(digits)], 1);
}

u64 stand_in_for_id(struct stand_ins *stand_ins, u64 id)
{
	/* 0 means none. 1 is the root cgroup, and the generation of perf's own JIT images. */
	if (id <= 1)
		return id;
	if (id != stand_ins->last_id) {
		stand_ins->last_id = id;
		stand_ins->last_id_hash =
			keyed_hash(&stand_ins->key, DOMAIN_OBJECT_ID, id, (struct span){ 0 });
	}
	return stand_ins->last_id_hash;
}

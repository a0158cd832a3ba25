/* What all stand-ins share: the key, the user's choice of what to keep, and the --map file. */
#pragma once

#include "base/intern.h"
#include "key.h"
#include "stream/write/output.h"
#include "stream/write/sink.h"

#define KEEP_CHOICES "host|paths|names|addresses|kernel"

enum keep {
	KEEP_HOST = 1 << 0,
	KEEP_PATHS = 1 << 1,
	KEEP_NAMES = 1 << 2,
	KEEP_ADDRESSES = 1 << 3,
	KEEP_KERNEL = 1 << 4,
};

struct stand_ins {
	struct hash_key key;
	unsigned int keep;
	u64 last_id, last_id_hash; /* Sample after sample has the same cgroup id. */

	struct output map; /* Its name is NULL without --map. */
	struct sink map_sink;
	struct string_pool map_lines;
	char *earlier_map; /* Where the file that the map replaced has been moved, or NULL. */
	bool has_new_map;
};

void stand_ins_release(struct stand_ins *stand_ins);

must_check struct error *stand_ins_open_map(struct stand_ins *stand_ins, const char *path);

/* Saves the map. Call this before the output is saved, so that no output lacks its map. */
must_check struct error *stand_ins_commit_map(struct stand_ins *stand_ins);

/*
 * Returns `outcome`. If that is an error, an earlier output has not been replaced and still needs
 * its own map. That map is then put back, and the new one becomes FILE.partial.
 */
must_check struct error *stand_ins_settle_map(struct stand_ins *stand_ins, struct error *outcome);

/* Adds a line to the map, if there is a map and the line is new. */
void stand_ins_note(struct stand_ins *stand_ins, const char *kind, const char *stand_in,
		    const char *original);

/* Appends ten letters and digits that stand for the text. */
void stand_in_put(const struct stand_ins *stand_ins, const char *text, size_t length,
		  struct buffer *out);

/* Returns what stands for the number of a device, an inode, a cgroup or a BPF object. */
u64 stand_in_for_id(struct stand_ins *stand_ins, u64 id);

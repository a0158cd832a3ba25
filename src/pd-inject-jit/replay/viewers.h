/*
 * Everything that the output has for the sake of hotspot or samply, and why. perf needs none of
 * it. Qt Creator has hotspot's parser.
 *
 * Anchors. hotspot 1.3 finds a symbol by its distance from the last offset-0 mapping of the same
 * path. So an image's functions follow a tiny mapping of its first bytes, at the address of file
 * offset 0, the image's base. Any other file's mapping makes hotspot forget that base. It ignores
 * a repeated anchor, unless the same bytes were mapped under another path in between.
 *
 * Whole mappings. What is left of a partly covered mapping loses its base in hotspot, and is
 * dropped by samply. So such a mapping is first covered whole. hotspot also joins mappings that
 * touch, so functions that touch go into different images.
 *
 * A short extent. hotspot 1.6 looks an address up in any file whose extent holds that address or
 * the base, and images interleave. libdw ends the extent with the last PT_LOAD, so an image's
 * last PT_LOAD ends with the anchor. libdw unwinds only inside the extent, so an image for user
 * stacks keeps its whole extent. perf 7.3 finds lines only inside the extent, so source lines go
 * into a debug file that has the whole extent.
 *
 * Columns. hotspot keeps one name for each address, source line and column. So a function at an
 * address that another has had gets a column of its own, in its lines and in a DWARF entry.
 *
 * A last label. hotspot 1.6 may not find the function before an image's last symbol, so the
 * label at the end of the code has another one after it.
 *
 * The file name. samply labels all of a jitted-*.so with its first symbol, and hotspot searches
 * for a moved image by name. So the name has another prefix, and part of the build id.
 *
 * Fewer rounds. See struct round_pacer.
 */
#pragma once

#include "machine/maps.h"

#define ANCHOR_SIZE 2
#define IMAGE_NAME_FORMAT "pd-jitted-%d-%.8s.so"

/* libdw rejects a larger column. */
#define MAX_COLUMN UINT16_MAX

/* The mappings to avoid when choosing an image's base, the address of its file offset 0. */
struct base_obstacles {
	const struct maps *functions; /* The live functions, among other mappings. */
	const struct maps *taken;     /* The ranges that have had injected mappings, or NULL. */
	const struct maps *areas;     /* The input's files and anonymous code, or NULL. */
};

/* Returns the range that libdw may take a file to fill, given one mapping of it. */
struct mapping file_extent(const struct mapping *mapping);

/* Returns the lowest file in `areas` whose extent may hold `address`, or NULL. */
const struct mapping *file_around(const struct maps *areas, u64 address);

/* Returns the highest address up to `highest` that is free for an image's start, or `highest`. */
u64 find_base(const struct base_obstacles *obstacles, u64 highest);

/*
 * At each FINISHED_ROUND hotspot names the older half of the records that it holds, whatever
 * their times. So a round may pass only when well over half of the bytes since the last one have
 * all their mappings. It lets go of other records only together with a later sample, so those
 * after the last such sample do not count. A zeroed struct is at the start of the stream.
 */
struct round_pacer {
	u64 bytes;	   /* The input so far, without its FINISHED_ROUND records. */
	u64 passed_bytes;  /* The input before the last round that passed. */
	u64 settled_bytes; /* The input whose mappings have all been worked out. */
	u64 checkpoint_bytes, checkpoint_time; /* An earlier `bytes`, and its newest time. */

	/* Where the last sample ends: in the input, in the checkpoint and in what is settled. */
	u64 sample_end, checkpoint_sample_end, settled_sample_end;

	u64 passed_until;    /* How far the mappings were known at the last round that passed. */
	bool has_old_sample; /* A sample that is no newer than that has come since. */
};

/* Call this once `bytes` includes the sample. */
static inline void pacer_note_sample(struct round_pacer *pacer, u64 time)
{
	pacer->sample_end = pacer->bytes;
	pacer->has_old_sample |= time <= pacer->passed_until;
}

/*
 * Notes that mappings are known up to `replayed_until`. Returns true if hotspot can take a round.
 */
bool pacer_allows_round(struct round_pacer *pacer, u64 replayed_until, u64 newest);

#include "nameless.h"

#include "base/diag.h"
#include "base/text.h"
#include "stand_ins.h"

#define ADD_IDS "put pd-buildid before pd-redact, and follow any warning that it gives"
#define NO_ID_ADVICE ADD_IDS "; or, if the paths may be public, use --keep paths"

/* Code that is outside any binary gets a warning if it has this share of the samples. */
#define MIN_PERCENT 1

static void place_free(struct code_place *place)
{
	free(place->key);
	free(place);
}

void code_places_release(struct code_places *places)
{
	HASH_RELEASE(places->by_path, place_free);
	path_ids_release(&places->stated);
}

static enum place_kind classify(const struct mmap *mmap, bool in_kernel, unsigned int keep)
{
	auto_free char *object = in_kernel ? kernel_object_name(mmap->path) : NULL;

	if (in_kernel && (!object || (keep & (KEEP_KERNEL | KEEP_ADDRESSES))))
		return PLACE_NAMED;
	if (in_kernel)
		return strcmp(object, KERNEL_PATH) != 0 ? PLACE_MODULE :
		       mmap->build_id.size		? PLACE_NAMED :
							  PLACE_FILE;
	if (mmap_kind(mmap) == MAPPING_ANONYMOUS && !mmap->build_id.size)
		return keep & KEEP_ADDRESSES ? PLACE_NAMED : PLACE_ANONYMOUS;
	return mmap_kind(mmap) != MAPPING_FILE || mmap->build_id.size || (keep & KEEP_PATHS) ?
		       PLACE_NAMED :
		       PLACE_FILE;
}

struct code_place *code_place_of(struct code_places *places, const struct mmap *mmap, pid_t machine,
				 bool in_kernel, unsigned int keep)
{
	const enum place_kind kind = classify(mmap, in_kernel, keep);
	auto_free char *key = NULL;
	struct code_place *place;

	if (kind < NR_SHARED_PLACES)
		return &places->shared[kind];
	key = xasprintf("%d %s", machine,
			in_kernel && kind == PLACE_FILE ? KERNEL_PATH : mmap->path);
	HASH_FIND_STR(places->by_path, key, place);
	if (!place) {
		place = xzalloc(sizeof(*place));
		*place = (struct code_place){ kind, .machine = machine, in_kernel, xstrdup(key) };
		HASH_ADD_KEYPTR(hh, places->by_path, place->key, strlen(key), place);
	}
	return place;
}

static const char *path_of(const struct code_place *place)
{
	return strchr(place->key, ' ') + 1;
}

static bool lacks_id(struct code_places *places, const struct code_place *place,
		     const struct header *header)
{
	if (place->kind != PLACE_FILE)
		return false;
	path_ids_note_table(&places->stated, header->features[FEATURE_BUILD_ID]);
	return !path_ids_find_on(&places->stated, place->machine, path_of(place));
}

void code_place_hit(struct code_places *places, struct code_place *place,
		    const struct header *header)
{
	place->was_hit = true;
	/* A pipe states the kernel's id only at its end. */
	if (!places->warns_early || place->in_kernel || !lacks_id(places, place, header))
		return;
	diag_notice("%s has no build id so far, and cannot be named without one; " NO_ID_ADVICE,
		    path_of(place));
	places->warns_early = false;
}

static void warn_of_place(struct code_places *places, const struct code_place *place,
			  const struct header *header)
{
	auto_free char *what = place->machine == HOST_MACHINE ?
				       xstrdup(path_of(place)) :
				       xasprintf("%s in guest %d", path_of(place), place->machine);
	auto_free char *frames = place->nr_samples ?
					 xasprintf("%" PRIu64 " sample%s, and any callers there,",
						   place->nr_samples, plural(place->nr_samples)) :
					 xstrdup("the callers there");

	if (place->kind == PLACE_MODULE)
		diag_unresolved(what,
				"%s can be named only from the module's file, not from kallsyms; "
				"if the bundle lacks that file, use --keep kernel",
				frames);
	else if (lacks_id(places, place, header))
		diag_unresolved(what,
				"it has no build id, so %s cannot be named from the output; %s",
				frames, place->in_kernel ? ADD_IDS : NO_ID_ADVICE);
}

static bool is_worth_a_warning(u64 count, u64 nr_samples)
{
	return count && 100 * count >= MIN_PERCENT * nr_samples;
}

void code_places_warn(struct code_places *places, const struct header *header, u64 nr_samples)
{
	const u64 anonymous = places->shared[PLACE_ANONYMOUS].nr_samples;
	const u64 no_kernel = places->shared[PLACE_NO_KERNEL].nr_samples;

	for (const struct code_place *place = places->by_path; place; place = place->hh.next)
		if (place->was_hit)
			warn_of_place(places, place, header);
	if (is_worth_a_warning(anonymous, nr_samples))
		diag_unresolved("anonymous code",
				"%" PRIu64
				" sample%s can no longer be named from a jitdump or a perf "
				"map; put pd-inject-jit before pd-redact",
				anonymous, plural(anonymous));
	if (is_worth_a_warning(no_kernel, nr_samples))
		diag_unresolved("kernel addresses",
				"the capture does not map the kernel, so %" PRIu64
				" sample%s there "
				"can no longer be named; --keep kernel keeps the addresses",
				no_kernel, plural(no_kernel));
}

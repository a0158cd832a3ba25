#include "injection.h"

#include "viewers.h"

/*
 * A gap between functions is a hole in the ELF file. It is limited, since copying can fill holes.
 */
#define MAX_GAP (16 * MIB)

/*
 * libdw assigns an unwindable image's gaps to that image, so a gap must be too small for a library.
 */
#define MAX_GAP_FOR_UNWINDING MIB

/*
 * Unwinding tables use 32-bit offsets, so they must lie within 2 GiB of the code. They are mapped
 * well above it, past the range that a runtime reserves.
 */
#define MAX_SPAN (256 * MIB)
#define NEAREST_TABLES (512 * MIB)
#define NR_TABLES_SLOTS 512

/*
 * If a dump or perf map needs more than MAX_IMAGES_AT_ONCE open images, they are written early.
 * After MAX_EARLY_WRITES of those, functions that fit no image go into a packed one.
 */
#define MAX_IMAGES_AT_ONCE 16
#define MAX_EARLY_WRITES 64

#define PACKED_ALIGNMENT 16

static void add_mapping(struct injection *injection, struct jit_process *process,
			enum injected_kind kind, struct mapping mapping)
{
	mapping.since = injection->now;
	mmap_writer_add(&injection->mmaps,
			&(struct injected_mmap){ kind, process->pid, mapping, injection->moment,
						 process->last_file });
	if (kind == INJECT_ANONYMOUS)
		mapping.object = NULL;
	else
		maps_insert(&process->taken, &mapping);
	maps_insert(&process->visible, &mapping);
}

static enum injected_kind kind_of(const struct mapping *visible)
{
	const struct jit_image *image = visible->object;

	if (!image)
		return INJECT_ANONYMOUS;
	if (image->tables_offset && visible->pgoff >= image->tables_offset)
		return INJECT_TABLES;
	return visible->pgoff < ANCHOR_SIZE ? INJECT_ANCHOR : INJECT_FUNCTION;
}

static bool is_same(const struct mapping *a, const struct mapping *b)
{
	return a && a->object == b->object && a->start == b->start && a->end == b->end &&
	       a->pgoff == b->pgoff;
}

static bool is_visible(const struct jit_process *process, const struct mapping *mapping)
{
	return is_same(maps_find(process->visible, mapping->start), mapping);
}

static struct mapping anchor_at(struct jit_image *image, u64 base)
{
	return (struct mapping){ base, range_end(base, ANCHOR_SIZE), .object = image };
}

static struct mapping tables_of(struct jit_image *image)
{
	const u64 start = image->base + image->tables_offset;

	return (struct mapping){ start, start + TABLES_SLOT, image->tables_offset,
				 .object = image };
}

void hide_functions(struct injection *injection, struct jit_process *process, u64 start, u64 end)
{
	for (const struct mapping *old; (old = maps_find_overlap(process->visible, start, end));) {
		start = old->end;
		if (kind_of(old) == INJECT_FUNCTION)
			add_mapping(injection, process, INJECT_ANONYMOUS, *old);
	}
}

static void map_function(struct injection *injection, struct jit_process *process,
			 const struct mapping *mapping);

/* Moves the functions whose image starts at `anchor` to other images, as that address is needed. */
static void replace_anchor(struct injection *injection, struct jit_process *process,
			   struct mapping anchor)
{
	const u64 base = anchor.start - anchor.pgoff;
	const struct mapping *old;

	for (u64 at = base;
	     (old = maps_find_overlap(process->visible, at, range_end(base, UINT32_MAX)));) {
		const struct mapping *live = maps_find(process->process->maps, old->start);
		const struct jit_function *function = live ? live->object : NULL;

		at = old->end;
		if (old->object != anchor.object || old->start - old->pgoff != base ||
		    kind_of(old) == INJECT_TABLES)
			continue;
		/* A new `moment` keeps these records in order among others of the same time. */
		injection->moment++;
		add_mapping(injection, process, INJECT_ANONYMOUS, *old);
		if (function && function->image == anchor.object)
			map_function(injection, process, live);
	}
	injection->moment++;
}

/*
 * Returns the mappings that an image's start address must avoid. With stack copies there are none,
 * since the image must then start close to its code.
 */
static const struct maps *files_to_avoid(const struct injection *injection,
					 const struct jit_process *process)
{
	return injection->env->has_user_stacks ? NULL : process->areas;
}

void injection_note_mapping(struct injection *injection, struct jit_process *process,
			    const struct mapping *mapping)
{
	const struct mapping extent = file_extent(mapping), *old;
	struct mapping cover = *mapping;
	auto_free struct mapping *covered = NULL;
	size_t nr_covered = 0;

	for (u64 at = cover.start; (old = maps_find_overlap(process->visible, at, cover.end));
	     at = old->end)
		if (kind_of(old) == INJECT_ANCHOR || kind_of(old) == INJECT_TABLES)
			ARRAY_APPEND(covered, nr_covered, *old);
	cover.object = NULL;
	if (maps_find_overlap(process->visible, cover.start, cover.end))
		maps_insert(&process->visible, &cover);

	if (mapping->kind == MAPPING_ANONYMOUS) {
		for (size_t i = 0; i < nr_covered; i++)
			add_mapping(injection, process, kind_of(&covered[i]),
				    kind_of(&covered[i]) == INJECT_TABLES ?
					    tables_of(covered[i].object) :
					    covered[i]);
		return;
	}
	process->last_file = injection->moment;
	if (mapping->kind != MAPPING_FILE || !files_to_avoid(injection, process))
		return;

	/*
	 * hotspot would confuse a new library with an image that starts in it, so move the image.
	 */
	for (u64 at = extent.start; (old = maps_find_overlap(process->visible, at, extent.end));
	     at = old->end)
		if (kind_of(old) == INJECT_ANCHOR && file_around(process->areas, old->start))
			ARRAY_APPEND(covered, nr_covered, *old);
	for (size_t i = 0; i < nr_covered; i++)
		replace_anchor(injection, process, covered[i]);
}

static u64 choose_base(const struct injection *injection, const struct jit_process *process,
		       u64 address, u64 offset)
{
	/*
	 * perf 7.3 gives no frames at an address that two images with different bases have held.
	 * With stack copies, an image for a reused address therefore takes the earlier one's base.
	 */
	const struct maps *taken = injection->env->has_user_stacks ? NULL : process->taken;
	const struct base_obstacles obstacles = { process->process->maps, taken,
						  files_to_avoid(injection, process) };

	return address > offset ? find_base(&obstacles, address - offset) : address - offset;
}

/* Tells whether the image's first bytes can be mapped at `base`, or are mapped there already. */
static bool may_anchor(const struct injection *injection, const struct jit_process *process,
		       const struct jit_image *image, u64 base)
{
	const struct mapping *there =
		maps_find_overlap(process->visible, base, range_end(base, ANCHOR_SIZE));

	if (there && there->object)
		return there->object == image && kind_of(there) == INJECT_ANCHOR;
	return !file_around(files_to_avoid(injection, process), base);
}

/* Finds free addresses for the unwinding tables, which libunwind reads through a mapping. */
static u32 place_tables(const struct jit_process *process, const struct jit_image *image,
			u64 address)
{
	const u64 first = align_up(address + NEAREST_TABLES, TABLES_SLOT);

	for (u64 at = first; at < first + NR_TABLES_SLOTS * TABLES_SLOT; at += TABLES_SLOT)
		if (!maps_find_overlap(process->taken, at, at + TABLES_SLOT) &&
		    !maps_find_overlap(process->areas, at, at + TABLES_SLOT))
			return at - image->base;
	return first + image->number % NR_TABLES_SLOTS * TABLES_SLOT - image->base;
}

struct image_search {
	struct jit_image *with_room, *packed;
	size_t nr_images;
	bool is_below_one; /* Whether the function lies just below the start of an open image. */
};

static u64 max_gap(const struct injection *injection)
{
	return injection->env->has_user_stacks ? MAX_GAP_FOR_UNWINDING : MAX_GAP;
}

static struct image_search search_images(const struct injection *injection,
					 const struct jit_process *process,
					 const struct jit_function *function, u64 text_offset)
{
	/*
	 * hotspot joins functions that touch, so they go into different images. With stack copies
	 * they share one, since interleaved images would do more harm to unwinders.
	 */
	const u64 margin = !injection->env->has_user_stacks;
	struct image_search found = { 0 };

	for (struct jit_image *image = injection->env->images.open; image; image = image->next) {
		const u64 offset = function->address - image->base, end = offset + function->size;

		if (image->source != function->source)
			continue;
		if (image->is_packed) {
			found.packed = image;
			continue;
		}
		found.nr_images++;
		if (text_offset - offset - 1 < max_gap(injection))
			found.is_below_one = true;
		else if (offset < MAX_SPAN && end <= MAX_SPAN &&
			 offset <= image->builder.high + max_gap(injection) &&
			 !maps_find_overlap(image->builder.occupied, offset - margin,
					    end + margin) &&
			 may_anchor(injection, process, image, image->base))
			found.with_room = image; /* The oldest image comes last, and wins. */
	}
	return found;
}

/* Opens an image that starts low enough to take the functions expected at lower addresses. */
static struct jit_image *open_image(struct injection *injection, const struct jit_process *process,
				    const struct jit_function *function, u64 text_offset,
				    bool grows_down)
{
	const struct mapping *area = maps_find(process->areas, function->address);
	struct jit_image *image = image_store_open(&injection->env->images, function->source);
	u64 room = MIN(max_gap(injection), function->address / 2);

	if (!grows_down)
		room = area ? MIN(room, function->address - area->start) : 0;
	image->base = choose_base(injection, process, function->address, room + text_offset);
	if (injection->env->has_user_stacks)
		image->tables_offset = place_tables(process, image, function->address);
	return image;
}

static void add_to_image(struct injection *injection, const struct jit_process *process,
			 struct jit_function *function, bool is_reused)
{
	on_scope_exit(function_contents_release) struct function_contents contents =
		function_read(&injection->env->functions, function);
	const u16 column = is_reused ? 1 + injection->nr_columns++ % MAX_COLUMN : 0;
	struct code_source *source = function->source;
	const u64 text_offset = source->has_lines ? TEXT_OFFSET_WITH_LINES : TEXT_OFFSET;
	struct image_store *store = &injection->env->images;
	struct image_search found;
	struct jit_image *image;
	u64 base;

	if (store->is_full)
		mmap_writer_flush(&injection->mmaps);
	found = search_images(injection, process, function, text_offset);
	if (!found.with_room && found.nr_images == MAX_IMAGES_AT_ONCE &&
	    source->nr_early_writes < MAX_EARLY_WRITES) {
		source->nr_early_writes++;
		mmap_writer_flush(&injection->mmaps);
		found = (struct image_search){ 0 };
	}

	image = found.with_room;
	if (!image && found.nr_images < MAX_IMAGES_AT_ONCE && function->address <= INT64_MAX)
		image = open_image(injection, process, function, text_offset, found.is_below_one);
	if (image) {
		base = image->base;
	} else {
		image = found.packed ? found.packed : image_store_open(store, source);
		image->is_packed = true;
		base = choose_base(
			injection, process, function->address,
			align_up(MAX(image->builder.high + 1, text_offset), PACKED_ALIGNMENT));
		source->nr_packed++;
		/*
		 * In a packed image, calls disassemble wrongly, so only AUX decoders get the code.
		 */
		if (!injection->env->has_traces)
			contents.code = NULL;
	}
	image_store_add(store, image, function, &contents, function->address - base, column);
}

/* Tells whether any part of the range has had an injected mapping other than `function`. */
static bool is_reused(const struct jit_process *process, const struct jit_function *function,
		      u64 start, u64 end)
{
	for (const struct mapping *old; (old = maps_find_overlap(process->taken, start, end));
	     start = old->end)
		if (!function->image || old->object != function->image ||
		    old->pgoff - old->start != function->image_offset - function->address)
			return true;
	return false;
}

static struct mapping image_mapping(const struct jit_function *function, const struct mapping *part)
{
	return (struct mapping){ part->start, part->end, function->image_offset + part->pgoff,
				 .object = function->image };
}

static void map_function(struct injection *injection, struct jit_process *process,
			 const struct mapping *mapping)
{
	struct jit_function *function = mapping->object;
	struct mapping wanted = image_mapping(function, mapping), extra;
	const struct mapping *old;
	bool reuses;

	if (function->image && is_visible(process, &wanted))
		return;
	reuses = is_reused(process, function, wanted.start, wanted.end);
	if (!function->image || (reuses && !function->has_column) ||
	    (wanted.pgoff < wanted.start &&
	     !may_anchor(injection, process, function->image, wanted.start - wanted.pgoff))) {
		add_to_image(injection, process, function, reuses || function->has_column);
		wanted = image_mapping(function, mapping);
	}

	/* Viewers mishandle a partly covered function, so first cover such a neighbour whole. */
	if ((old = maps_find(process->visible, wanted.start)) && old->start < wanted.start)
		hide_functions(injection, process, wanted.start, wanted.start + 1);
	if ((old = maps_find(process->visible, wanted.end - 1)) && old->end > wanted.end)
		hide_functions(injection, process, wanted.end - 1, wanted.end);

	extra = anchor_at(function->image, wanted.start - wanted.pgoff);
	if (wanted.pgoff < wanted.start && !is_visible(process, &extra))
		add_mapping(injection, process, INJECT_ANCHOR, extra);
	add_mapping(injection, process, INJECT_FUNCTION, wanted);
	extra = tables_of(function->image);
	if (function->image->tables_offset && !is_visible(process, &extra))
		add_mapping(injection, process, INJECT_TABLES, extra);
}

void inject_function(struct injection *injection, struct jit_process *process,
		     const struct mapping *mapping)
{
	auto_free struct mapping *anchors = NULL;
	const struct mapping *old;
	size_t nr_anchors = 0;

	for (u64 at = mapping->start; (old = maps_find_overlap(process->visible, at, mapping->end));
	     at = old->end)
		if (kind_of(old) == INJECT_ANCHOR)
			ARRAY_APPEND(anchors, nr_anchors, *old);
	injection->moment += nr_anchors;
	map_function(injection, process, mapping);
	for (size_t i = 0; i < nr_anchors; i++)
		replace_anchor(injection, process, anchors[i]);
}

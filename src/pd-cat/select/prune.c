/* Keeps the paths and the build ids of filtered-out programs out of the header. */
#include "selector.h"

struct header_pruning {
	const struct selector *selector;
	struct path_ids mapped; /* The files of the kept mappings. */
};

must_check static struct error *note_mapping(void *context, struct input_capture *capture,
					     struct record *rec)
{
	struct header_pruning *pruning = context;
	auto_error struct error *malformed = NULL;
	struct mmap mmap;

	/* A malformed mapping has no path to keep an id for. */
	if (!record_is_mmap(rec) || !selector_has(pruning->selector, rec) ||
	    (malformed = mmap_decode(rec, &mmap)))
		return NULL;
	path_ids_note(&pruning->mapped,
		      &(struct build_id_entry){ mmap.build_id,
						header_machine(&capture->reader->header, rec),
						record_cpumode(rec), mmap.path });
	capture_note_build_id(capture, rec, &mmap);
	return NULL;
}

static bool is_needed(const struct path_ids *mapped, const struct build_id_entry *entry)
{
	const pid_t machine =
		entry->cpumode >= CPUMODE_GUEST_KERNEL ? entry->machine : HOST_MACHINE;
	const struct path_id *found = path_ids_find_on(mapped, machine, entry->path);

	/*
	 * The kernel, its modules and the vdsos belong to no program, and have several
	 * spellings.
	 */
	if (cpumode_is_kernel(entry->cpumode) || entry->path[0] == '[')
		return true;
	return found && (found->ambiguous || build_id_equal(&found->entry.id, &entry->id));
}

static void prune_table(struct buffer *table, const struct path_ids *mapped)
{
	auto_buffer struct buffer whole = *table;
	struct cursor c = buffer_cursor(&whole);
	struct build_id_entry entry;
	struct record rec;

	*table = (struct buffer){ .swap = whole.swap };
	while (build_id_table_next(&c, &rec))
		if (build_id_entry_decode(&rec, &entry) && is_needed(mapped, &entry))
			buffer_put(table, rec.data, rec.size);
}

struct error *prune_build_ids(const struct selector *selector)
{
	struct input_capture *capture = selector->capture;
	struct buffer *table = capture->reader->header.features[FEATURE_BUILD_ID];
	struct header_pruning pruning = { selector };
	struct error *err;

	if (!capture->build_ids.by_path)
		return NULL;
	/* A merge and --for-perf take entries from this index, so it is made anew. */
	path_ids_release(&capture->build_ids);
	err = capture_replay(capture, WHEN_NEVER, note_mapping, &pruning);
	if (table && table->size)
		prune_table(table, &pruning.mapped);
	path_ids_note_table(&capture->build_ids, table);
	path_ids_release(&pruning.mapped);
	return err;
}

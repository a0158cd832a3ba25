#include "session/unnamed.h"

#include "base/diag.h"

/* Up to this share of unnamed samples gets no warning, since almost any recording has a few. */
#define TRACE_PERCENT 1

/* The summary names this many places. The report has them all. */
#define MAX_PLACES_SHOWN 3

static const char no_address[] = "[no address]", no_mapping[] = "[unknown]";

void unnamed_release(struct unnamed_samples *counts)
{
	HASH_RELEASE(counts->places, free);
	*counts = (struct unnamed_samples){ 0 };
}

static struct unnamed_place *findnew_place(struct unnamed_samples *counts,
					   const struct unnamed_key *key)
{
	return HASH_FINDNEW(counts->places, key, key, sizeof(*key));
}

static const char *advice_for_dso(const struct binary *binary, const struct dso *dso)
{
	if (binary->name.kind == BINARY_VDSO)
		return "the vdso names only its entry points; the kernel's debug package has the rest";
	if (dso->has_all_symbols)
		return "no symbol covers their addresses; give assembly code .type and .size, and "
		       "link without --discard-all";
	return "it is stripped; install its debug symbols, or use --search with its debug file or "
	       "an unstripped copy, or build it without stripping";
}

static const char *advice_for_frame(struct session *session, const struct frame *leaf)
{
	const struct dso *dso;

	if (!leaf)
		return "the event does not record addresses";
	if (!leaf->object)
		return "the capture maps nothing at their addresses; if perf lost records, record "
		       "with a larger --mmap-pages, and for the kernel, record as root";
	if (!leaf->object->binary)
		return leaf->object->was_reported ? NULL : "that memory is not a binary's code";
	dso = frame_dso(session, leaf);
	return dso ? advice_for_dso(leaf->object->binary, dso) : NULL;
}

void unnamed_add(struct unnamed_samples *counts, struct session *session, const struct frame *leaf)
{
	const struct mapped_object *object = leaf ? leaf->object : NULL;
	const struct binary *binary = object ? object->binary : NULL;
	struct unnamed_key key;
	struct unnamed_place *place;

	memset(&key, 0, sizeof(key));
	key.name = object ? object->name : leaf ? no_mapping : no_address;
	key.machine = binary ? binary->name.machine : HOST_MACHINE;
	place = findnew_place(counts, &key);
	if (!place->count++) {
		place->title =
			binary ? intern_and_free(&session->dsos->strings, binary_title(binary)) :
				 key.name;
		place->advice = advice_for_frame(session, leaf);
	}
	counts->nr_unnamed++;
}

void unnamed_merge(struct unnamed_samples *into, const struct unnamed_samples *from)
{
	into->nr_samples += from->nr_samples;
	into->nr_unnamed += from->nr_unnamed;
	for (const struct unnamed_place *place = from->places; place; place = place->hh.next) {
		struct unnamed_place *sum = findnew_place(into, &place->key);

		sum->count += place->count;
		sum->title = place->title;
		if (place->advice)
			sum->advice = place->advice;
	}
}

static int compare_places(const struct unnamed_place *a, const struct unnamed_place *b)
{
	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->title, b->title);
}

static bool is_more_than(const struct unnamed_samples *counts, u64 count, double percent)
{
	return 100 * (double)count > percent * (double)counts->nr_samples;
}

static void print_summary(const struct unnamed_samples *counts)
{
	const struct unnamed_place *place = counts->places;
	auto_buffer struct buffer list = { 0 };
	u64 left = counts->nr_unnamed;

	for (int i = 0; place && i < MAX_PLACES_SHOWN; i++, place = place->hh.next) {
		buffer_printf(&list, "%s%" PRIu64 " in %s", i ? ", " : "", place->count,
			      place->title);
		left -= place->count;
	}
	if (left)
		buffer_printf(&list, ", %" PRIu64 " elsewhere", left);
	diag_notice("warning: %" PRIu64 " of %" PRIu64 " samples have no name: %.*s",
		    counts->nr_unnamed, counts->nr_samples, (int)list.size, list.data);
}

void unnamed_warn(struct unnamed_samples *counts, double max_percent)
{
	u64 left = counts->nr_unnamed;

	HASH_SORT(counts->places, compare_places);
	if (is_more_than(counts, left, MIN(TRACE_PERCENT, max_percent)))
		print_summary(counts);
	/* Give advice for each binary in turn, until only a negligible share of samples is left. */
	for (const struct unnamed_place *place = counts->places;
	     place && is_more_than(counts, left, MIN(TRACE_PERCENT, max_percent));
	     place = place->hh.next) {
		if (place->advice)
			diag_unresolved(place->title, "%" PRIu64 " %s no name: %s", place->count,
					place->count == 1 ? "sample has" : "samples have",
					place->advice);
		left -= place->count;
	}
	if (is_more_than(counts, counts->nr_unnamed, max_percent)) {
		diag_error("%.2f%% of the samples have no name; --max-unnamed allows %g%%",
			   100 * (double)counts->nr_unnamed / (double)counts->nr_samples,
			   max_percent);
		diag_fail_check();
	}
}

#include "events.h"

#include "base/os/clock.h"
#include "base/text.h"
#include "format/event_name.h"
#include "format/header/clock_data.h"
#include "labels.h"

/* The number of wanted events that one machine has under one bare name. */
struct event_repeats {
	struct event_repeats_key {
		const char *bare_name;
		s64 machine;
	} key;
	u64 count;
	UT_hash_handle hh;
};

static const char *bare_name_of(struct string_pool *strings, const char *name)
{
	auto_free char *whole = xasprintf("%.*s", (int)event_name_bare_length(name), name);
	char *bare = whole;

	/* cycles, cpu-cycles and cpu/cycles/ are all one event. */
	if (starts_with(bare, "cpu/") && ends_with(bare, "/") && bare[strlen("cpu/")]) {
		bare[strlen(bare) - 1] = '\0';
		bare += strlen("cpu/");
	}
	/* Without a PMU, the terms of cpu/event=0x3c/ are all that tells the event from others. */
	if (!strcmp(bare, "cpu"))
		return intern(strings, name);
	return intern(strings, strcmp(bare, "cpu-cycles") != 0 ? bare : "cycles");
}

static void describe_event(struct capture *capture, const struct event *event, bool is_wanted)
{
	const struct header *header = &capture->reader.header;
	const struct event *first_part = event_first_part(header, event);
	struct string_pool *strings = capture->profile->strings;
	struct event_slot *slot = &capture->slots[event->index];
	struct event_repeats_key key;

	*slot = (struct event_slot){ intern_and_free(strings, event_common_name(header, event)) };
	slot->bare_name = bare_name_of(strings, slot->name);
	slot->is_wanted = is_wanted;
	memset(&key, 0, sizeof(key));
	key.bare_name = slot->bare_name;
	key.machine = event->nr_ids ? header_id_origin(header, event->ids[0]).machine : 0;
	if (first_part != event)
		slot->repeat = capture->slots[first_part->index].repeat;
	else if (is_wanted)
		slot->repeat = HASH_FINDNEW(capture->repeats, key, &key, sizeof(key))->count++;
}

struct event_slot *capture_slot(struct capture *capture, const struct event *event)
{
	const struct header *header = &capture->reader.header;
	const char *wanted = capture->profile->options.event;
	auto_free bool *matches = NULL;

	if (event->index < capture->nr_slots)
		return &capture->slots[event->index];
	matches = xzalloc(header->nr_events * sizeof(bool));
	if (wanted)
		events_match(header, wanted, matches);
	capture->slots = xresize(capture->slots, header->nr_events, sizeof(*capture->slots));
	for (; capture->nr_slots < header->nr_events; capture->nr_slots++)
		describe_event(capture, header->events[capture->nr_slots],
			       !wanted || matches[capture->nr_slots]);
	return &capture->slots[event->index];
}

/* A capture's first event of some name is called by that name, and the next one NAME#2. */
static const char *label_of(struct string_pool *strings, const struct event_slot *slot)
{
	if (!slot->repeat)
		return slot->bare_name;
	return intern_and_free(strings,
			       xasprintf("%s#%" PRIu64, slot->bare_name, slot->repeat + 1));
}

struct capture_event *capture_findnew_event(struct capture *capture, const struct event_slot *slot,
					    size_t index)
{
	struct profile *profile = capture->profile;
	struct run_set_key runs_key = { NULL, capture_label(capture, LABEL_HOST),
					capture_label(capture, LABEL_FILE) };
	struct profile_event_key key;
	struct capture_event *event;
	struct run_set *runs;
	LOCK_SCOPE(&profile->lock);

	memset(&key, 0, sizeof(key));
	key.bare_name = slot->bare_name;
	key.repeat = slot->repeat;
	runs_key.event = HASH_FINDNEW(profile->events, key, &key, sizeof(key));
	if (!runs_key.event->label)
		runs_key.event->label = label_of(profile->strings, slot);
	runs = HASH_FINDNEW(profile->run_sets, key, &runs_key, sizeof(runs_key));
	event = HASH_FINDNEW(capture->events, runs, &runs, sizeof(void *));
	if (!event->name) {
		event->name = slot->name;
		event->rank =
			(u64)(capture->file - capture->reading->files->list) * MAX_EVENTS + index;
	}
	return event;
}

/* Without perf record -k, the best guess is that the file was written at the last sample. */
static u64 start_time(const struct capture *capture, const struct capture_event *event)
{
	const struct stat *status = &capture->file->status;
	struct clock_data clock;

	if (clock_data_decode(&capture->reader.header, &clock))
		return clock.epoch + event->first_time;
	return (S_ISFIFO(status->st_mode) ? (u64)clock_now(CLOCK_REALTIME) :
					    (u64)status->st_mtime * NSEC_PER_SEC) -
	       (event->last_time - event->first_time);
}

static void add_event(struct capture *capture, const struct capture_event *event)
{
	struct profile_event *sum = event->runs->key.event;
	const u64 start = start_time(capture, event);
	struct capture_file *file = capture->file;

	if (!sum->name || event->rank < sum->rank) {
		sum->name = event->name;
		sum->rank = event->rank;
	}
	sum->start_time = sum->start_time ? MIN(sum->start_time, start) : start;
	sum->duration += event->last_time - event->first_time;
	sum->nr_captures[file->side]++;
	sum->nr_samples += event->weight.nr_samples;
	unnamed_merge(&sum->unnamed, &event->unnamed);
	event->runs->nr_runs[file->side]++;
	cost_add_run(&event->runs->cost[file->side], &event->weight);
	file->events = array_grow(file->events, file->nr_events, sizeof(void *));
	file->events[file->nr_events++] = sum;
}

static void note_wanted_event(struct capture *capture)
{
	const struct header *header = &capture->reader.header;
	struct reading *reading = capture->reading;
	auto_buffer struct buffer names = { 0 };

	for (size_t i = 0; i < header->nr_events; i++) {
		const struct event_slot *slot = capture_slot(capture, header->events[i]);

		reading->has_wanted_event |= slot->is_wanted;
		buffer_printf(&names, "%s%s", i ? ", " : "", event_name(header, header->events[i]));
	}
	buffer_put_zeros(&names, 1);
	if (!reading->other_events && header->nr_events)
		reading->other_events = intern(capture->profile->strings, (char *)names.data);
}

static void capture_event_free(struct capture_event *event)
{
	unnamed_release(&event->unnamed);
	free(event);
}

void capture_finish_events(struct capture *capture)
{
	if (capture->profile->options.event && !capture->reading->has_wanted_event)
		note_wanted_event(capture);
	for (const struct capture_event *event = capture->events; event; event = event->hh.next)
		if (event->weight.nr_samples)
			add_event(capture, event);
	HASH_RELEASE(capture->events, capture_event_free);
	HASH_RELEASE(capture->repeats, free);
	free(capture->slots);
}

/*
 * What a capture says about itself: its events and features. A file keeps
 * them in sections and a pipe in records; this structure serves for both.
 */
#pragma once

#include "base/id_map.h"
#include "format/build_id.h"
#include "format/event.h"
#include "format/records/id_index.h"

#define MAX_EVENTS 65536
#define MAX_IDS (4 * MIB)
/* This limit applies to each section, and to all of a file's features together. */
#define MAX_FEATURE_SIZE (256 * MIB)

/* These are the features of perf 7.3. Any others pass through as bytes. */
enum feature_id {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_AUXTRACE,
	FEATURE_STAT,
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME,
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,
	FEATURE_DIR_FORMAT,
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA,
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
	FEATURE_CPU_DOMAIN_INFO,
	FEATURE_E_MACHINE,
	FEATURE_CLN_SIZE,
	NR_KNOWN_FEATURES,
	NR_FEATURES = 256,
};

/*
 * In a pipe, perf ends its features with an empty marker, numbered after the last feature that it
 * knows. A later perf uses that number, so an empty feature counts as real only for these ids.
 */
static inline bool feature_may_be_empty(u64 id)
{
	return id == FEATURE_BUILD_ID || id == FEATURE_BRANCH_STACK || id == FEATURE_STAT;
}

/* An entry of `event_types` is a u64 config and a name of 64 bytes. */
#define EVENT_TYPE_SIZE 72

enum stream_mode {
	MODE_FILE,
	MODE_PIPE,
};

struct header {
	bool swap;
	enum stream_mode mode; /* The mode of the input. */
	struct event **events;
	size_t nr_events;
	struct buffer *features[NR_FEATURES]; /* An absent feature is NULL. */
	struct buffer event_types; /* The events' names, from perfs without EVENT_DESC. */

	struct id_map event_of, origin_of; /* Each has an id's index in its array, plus one. */
	struct origin *origins;		   /* Those of the ids that belong to guests. */
	size_t nr_origins;
	size_t nr_ids;
	bool mixed_layouts; /* The events' sample types differ. */
	bool has_off_cpu;   /* Samples may come long after their process's EXIT (off_cpu.h). */
	bool has_guests;    /* An ID_INDEX has assigned an event id to a guest. */
};

void header_release(struct header *header);

must_check struct error *header_add_event(struct header *header, struct span attr, struct span ids);

void header_name_event(struct header *header, struct event *event, const char *name,
		       size_t max_length);

/* Returns the event with this id, or NULL. As in perf, id 0 means the first event. */
struct event *header_find_event(const struct header *header, u64 id);

/* Notes which event ids an ID_INDEX assigns to guests. The reader calls this function. */
void header_note_origins(struct header *header, const struct record *rec);

/* Returns the guest that recorded `rec`. It is all zero for the host, even while a guest ran. */
struct origin header_origin(const struct header *header, const struct record *rec);
struct origin header_id_origin(const struct header *header, u64 id);

pid_t header_guest_machine(const struct header *header, const struct record *rec);

/* Returns HOST_MACHINE, or the hypervisor's pid if the record's addresses are in a guest. */
static inline pid_t header_machine(const struct header *header, const struct record *rec)
{
	return likely(!record_is_from_guest(rec)) ? HOST_MACHINE :
						    header_guest_machine(header, rec);
}

/* Compares layouts and ids. The kernel gives out an id once, so this tells recordings apart. */
bool header_has_same_events(const struct header *a, const struct header *b);

bool header_defers_callchains(const struct header *header);

/* Returns the feature's bytes, adding it empty if it is absent. */
struct buffer *header_feature(struct header *header, unsigned int id);

/* Empties the feature, adding it if it is absent, and returns its buffer. */
struct buffer *header_reset_feature(struct header *header, unsigned int id);
void header_drop_feature(struct header *header, unsigned int id);

/* Returns a cursor over the feature, which is empty if the feature is absent. */
struct cursor header_cursor(const struct header *header, enum feature_id id);

/* Returns the text of a feature that holds one string, or NULL. */
const char *header_string(const struct header *header, enum feature_id id);

const struct event *header_event_by_record(const struct header *header, const struct record *rec);

/*
 * Sets the event and the time of a kernel record. The event stays NULL if the
 * id is unknown, or the record is too short for that event's fixed fields.
 */
static inline void header_attribute(const struct header *header, struct record *rec)
{
	const struct event *event = likely(header->nr_events == 1) ?
					    header->events[0] :
					    header_event_by_record(header, rec);
	size_t time_at;

	if (unlikely(!event))
		return;
	if (likely(rec->type == RECORD_SAMPLE)) {
		if (unlikely(rec->own_size < event->sample.size))
			return;
		time_at = event->sample.time;
	} else {
		if (rec->own_size < RECORD_HEADER_SIZE + event->trailer.size)
			return;
		time_at = event->trailer.time ? rec->own_size - event->trailer.time : 0;
	}
	rec->event = event;
	if (likely(time_at))
		rec->time = load_u64(rec->data + time_at, rec->swap);
	if (unlikely(rec->time == UINT64_MAX))
		rec->time = 0;
}

/* Views a record without a payload. It fills `rec` in place, as copying it would stall the CPU. */
static inline void header_view_in(const struct header *header, struct record *rec, const u8 *data)
{
	record_view(rec, data, header->swap);
	if (likely(rec->type < FIRST_USER_RECORD_TYPE))
		header_attribute(header, rec);
}

/* Views a whole record that we built or stored ourselves. */
static inline struct record header_view(const struct header *header, struct span bytes)
{
	struct record rec;

	header_view_in(header, &rec, bytes.data);
	rec.size = bytes.size;
	return rec;
}

#include "downgrade.h"

#include <stdio.h>

#include "base/diag.h"
#include "format/layout/layouts.h"
#include "versions.h"

#define MMAP_BUILD_ID_SINCE PERF_VERSION(5, 12)
#define GUEST_INDEX_SINCE PERF_VERSION(6, 0)
#define CPU_RANGE_SINCE PERF_VERSION(6, 1)
#define INHERITED_READ_SINCE PERF_VERSION(6, 13)
#define AUX_ACTION_SINCE PERF_VERSION(6, 13)

#define ATTR_AUX_ACTION 116

void downgrade_init(struct downgrade *downgrade, unsigned int version)
{
	*downgrade = (struct downgrade){ .version = version };
}

void downgrade_release(struct downgrade *downgrade)
{
	buffer_release(&downgrade->changed);
}

struct error *downgrade_set_version(void *version, const char *value)
{
	unsigned int major, minor;
	int length = 0;

	/* What perf --version prints after the first two numbers does not matter. */
	if (sscanf(value, "%2u.%2u%n", &major, &minor, &length) != 2 ||
	    !strchr(".-", value[length]))
		return error_new(ERROR_USAGE, "'%s' is not a version like 6.1", value);
	if (PERF_VERSION(major, minor) < OLDEST_PERF)
		return error_new(ERROR_USAGE, "the oldest perf that it knows is %d.%d",
				 OLDEST_PERF / 100, OLDEST_PERF % 100);
	*(unsigned int *)version = PERF_VERSION(major, minor);
	return NULL;
}

must_check static struct error *refuse(unsigned int version, const char *what)
{
	return error_new(ERROR_INPUT,
			 "the capture has %s, which perf %u.%u cannot read; leaving that out would "
			 "change its meaning",
			 what, version / 100, version % 100);
}

/* Returns an error if the older perf lacks `number` and it cannot be left out. */
must_check static struct error *check(unsigned int version, const struct addition_table *table,
				      unsigned int number)
{
	auto_free char *unknown = NULL;
	struct format_addition addition;

	if (!perf_lacks(version, table, number, &addition) || !addition.name)
		return NULL;
	if (addition.since != FUTURE_PERF)
		return refuse(version, addition.name);
	unknown = xasprintf("%s %u", addition.name, number);
	return refuse(version, unknown);
}

must_check static struct error *check_bits(unsigned int version, const struct addition_table *table,
					   u64 bits)
{
	struct error *err = NULL;

	for (; bits && !err; bits &= bits - 1)
		err = check(version, table, __builtin_ctzll(bits));
	return err;
}

must_check static struct error *shorten_attr(unsigned int version, struct buffer *attr)
{
	size_t size = attr_declared_size(attr->data, attr->swap), kept = size;
	struct format_addition addition;
	struct error *err;

	if (version < AUX_ACTION_SINCE && size > ATTR_AUX_ACTION + 3 &&
	    load_u32(attr->data + ATTR_AUX_ACTION, attr->swap))
		return refuse(version, "attr.aux_action");
	for (size_t field = 0; field < size; field += sizeof(u64)) {
		if (attr_get(attr, field) && (err = check(version, &attr_field_additions, field)))
			return err;
		if (perf_lacks(version, &attr_field_additions, field, &addition))
			kept = MIN(kept, field);
	}
	attr->size = kept;
	store_u32(attr->data + ATTR_SIZE, kept, attr->swap);
	return NULL;
}

/* Changes the event's attr, but never in a way that changes the layout of its records. */
must_check static struct error *downgrade_event(unsigned int version, struct event *event,
						bool has_read_records)
{
	const bool samples_counters = event->sample_type & SAMPLE_READ;
	struct buffer *attr = &event->attr;
	struct format_addition addition;
	struct error *err;

	if ((err = check_bits(version, &sample_type_additions, event->sample_type)) ||
	    (err = check_bits(version, &branch_type_additions, event->branch_sample_type)))
		return err;
	if (samples_counters && attr_flag(attr, ATTR_INHERIT) && version < INHERITED_READ_SINCE)
		return refuse(version, "counter values for each thread in its samples");

	if ((err = check_bits(version, &read_format_additions, event->read_format))) {
		if (samples_counters || has_read_records)
			return err;
		error_clear(&err);
		store_u64(attr->data + ATTR_READ_FORMAT, event->read_format % READ_LOST,
			  attr->swap);
	}
	for (unsigned int flag = 0; flag < NR_ATTR_FLAGS; flag++) {
		if (attr_flag(attr, flag) && (err = check(version, &attr_flag_additions, flag)))
			return err;
		if (perf_lacks(version, &attr_flag_additions, flag, &addition))
			attr_set_flag(attr, flag, false);
	}
	return shorten_attr(version, attr);
}

static const struct addition_table *additions_for_type(u32 type)
{
	return type < FIRST_USER_RECORD_TYPE ? &kernel_record_additions : &user_record_additions;
}

must_check static struct error *check_records(unsigned int version,
					      const struct input_capture *capture)
{
	struct error *err;

	if (capture->reader->header.has_guests && version < GUEST_INDEX_SINCE)
		return refuse(version, "guests' events");
	for (u32 type = 0; type < ARRAY_SIZE(capture->has_type); type++)
		if (capture->has_type[type] &&
		    (err = check(version, additions_for_type(type), type)))
			return err;
	return check(version, additions_for_type(capture->unknown_type), capture->unknown_type);
}

/* Adds the build ids of MMAP2 records to the table, the only place where older perfs look. */
must_check static struct error *list_build_ids(unsigned int version, struct header *header,
					       const struct input_capture *capture,
					       struct path_ids *listed)
{
	for (const struct path_id *id = capture->build_ids.by_path; id; id = id->hh.next) {
		const struct path_id *known;

		path_ids_note_table(listed, header->features[FEATURE_BUILD_ID]);
		known = path_ids_find_on(listed, id->entry.machine, id->entry.path);
		if (id->ambiguous || (known && !build_id_equal(&known->entry.id, &id->entry.id))) {
			auto_free char *what = xasprintf("several builds of %s", id->entry.path);

			return refuse(version, what);
		}
		if (!known)
			build_id_entry_put(&id->entry, header_feature(header, FEATURE_BUILD_ID));
	}
	return NULL;
}

static void drop_features(struct downgrade *downgrade, struct header *header)
{
	struct format_addition addition;

	for (unsigned int id = 0; id < NR_FEATURES; id++) {
		auto_free char *what = NULL;

		if (!header->features[id] ||
		    !perf_lacks(downgrade->version, &feature_additions, id, &addition))
			continue;
		header_drop_feature(header, id);
		downgrade->nr_features_dropped++;
		what = xasprintf("feature %u", id);
		if (addition.name)
			diag_unresolved(what, "its meaning is unknown, and it is left out");
		else
			diag_verbose("%s is left out", what);
	}
}

struct error *downgrade_header(struct downgrade *downgrade, struct header *header,
			       const struct input_capture *captures, size_t count)
{
	on_scope_exit(path_ids_release) struct path_ids listed = { 0 };
	const unsigned int version = downgrade->version;
	bool has_read_records = false;
	struct error *err;

	downgrade->changed.swap = header->swap;
	for (const struct input_capture *capture = captures; capture < captures + count;
	     capture++) {
		if ((err = check_records(version, capture)) ||
		    (version < MMAP_BUILD_ID_SINCE &&
		     (err = list_build_ids(version, header, capture, &listed))))
			return error_at(err, capture_name(capture), NO_OFFSET);
		has_read_records |= capture->has_type[RECORD_READ];
	}
	for (size_t i = 0; i < header->nr_events; i++)
		if ((err = downgrade_event(version, header->events[i], has_read_records)))
			return err;

	drop_features(downgrade, header);
	return NULL;
}

bool downgrade_joins_callchains(const struct downgrade *downgrade)
{
	struct format_addition addition;

	return downgrade->version && perf_lacks(downgrade->version, &kernel_record_additions,
						RECORD_CALLCHAIN_DEFERRED, &addition);
}

/*
 * Rewrites a CPU map that is a range as a list. A range is u16 kind, u8 any CPU, u8 padding,
 * u16 first and u16 last. A list is u16 kind, u16 count and that many u16 CPUs.
 */
static void spell_out_cpus(struct record *rec, struct cursor map, struct buffer *out)
{
	const size_t before = map.next - rec->data;
	u16 kind = cursor_u16(&map);
	const u8 *any = cursor_bytes(&map, 2);
	u16 first = cursor_u16(&map), last = cursor_u16(&map);

	if (!any || map.overrun || kind != CPU_MAP_RANGE || last < first)
		return;
	out->size = 0;
	buffer_put(out, rec->data, before);
	buffer_put_u16(out, CPU_MAP_LIST);
	buffer_put_u16(out, last - first + 1 + !!*any);
	if (*any)
		buffer_put_u16(out, UINT16_MAX);
	for (u32 cpu = first; cpu <= last; cpu++)
		buffer_put_u16(out, cpu);
	buffer_put_zeros(out, align_up(out->size, sizeof(u64)) - out->size);
	if (record_end(out, 0))
		*rec = record_at(out->data, out->swap);
}

/* Turns the kernel's MMAP2 into an MMAP, which is what perfs before 5.12 expect. */
static void make_plain_mmap(struct record *rec, struct buffer *out)
{
	out->size = 0;
	if (mmap_put_plain(rec, out)) {
		rec->data = out->data;
		rec->size = rec->own_size = out->size;
		rec->type = RECORD_MMAP;
	}
}

bool downgrade_keeps(struct downgrade *downgrade, struct record *rec)
{
	struct cursor body = record_body(rec);
	struct format_addition addition;

	if (rec->type == RECORD_MMAP2 && record_cpumode(rec) == CPUMODE_KERNEL &&
	    downgrade->version < MMAP_BUILD_ID_SINCE)
		make_plain_mmap(rec, &downgrade->changed);
	if (rec->type < FIRST_USER_RECORD_TYPE)
		return true;
	if (perf_lacks(downgrade->version, &user_record_additions, rec->type, &addition)) {
		downgrade->nr_records_dropped++;
		return false;
	}
	if (downgrade->version < CPU_RANGE_SINCE &&
	    (rec->type == RECORD_CPU_MAP ||
	     (rec->type == RECORD_EVENT_UPDATE && cursor_u64(&body) == EVENT_UPDATE_CPUS &&
	      cursor_bytes(&body, sizeof(u64)))))
		spell_out_cpus(rec, body, &downgrade->changed);
	return true;
}

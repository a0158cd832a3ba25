#include "criteria.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/os/lines.h"
#include "base/text.h"

#define LIST_IN_FILE "file://"
#define CGROUP_MOUNT "/sys/fs/cgroup"

typedef must_check struct error *item_parser(void *target, const char *item);

must_check static struct error *parse_items(const char *value, const char *separators,
					    item_parser *parse, void *target)
{
	auto_free char *copy = xstrdup(value);
	char *rest, *item = strtok_r(copy, separators, &rest);
	struct error *err = item ? NULL : error_new(ERROR_USAGE, "the list is empty");

	for (; item && !err; item = strtok_r(NULL, separators, &rest))
		err = parse(target, item);
	return err;
}

/* Each take_ function consumes an item at the start of `*text`, or returns false. */

static bool take_char(const char **text, char wanted)
{
	bool found = **text == wanted;

	*text += found;
	return found;
}

static bool take_number(const char **text, u64 limit, u64 *number)
{
	if (!isdigit((u8) * *text))
		return false;
	*number = strtoull(*text, (char **)text, 10);
	return *number <= limit;
}

static bool take_seconds(const char **text, u64 *time)
{
	if (!take_number(text, INT64_MAX / NSEC_PER_SEC, time))
		return false;
	*time *= NSEC_PER_SEC;
	if (take_char(text, '.'))
		for (u64 unit = NSEC_PER_SEC / 10; unit && isdigit((u8) * *text); unit /= 10)
			*time += unit * (*(*text)++ - '0');
	return true;
}

static bool take_percentage(const char **text, double *fraction)
{
	if (!isdigit((u8) * *text))
		return false;
	*fraction = strtod(*text, (char **)text) / 100;
	return take_char(text, '%');
}

must_check static struct error *parse_numbers(void *target, const char *item)
{
	struct ranges *ranges = target;
	const char *text = item;
	struct range range = { 0 };
	bool valid = take_number(&text, INT32_MAX, &range.first);

	range.last = range.first;
	if (valid && take_char(&text, '-'))
		valid = take_number(&text, INT32_MAX, &range.last);
	if (!valid || *text || range.last < range.first)
		return error_new(ERROR_USAGE, "'%s' is neither a number nor a range like 2-5",
				 item);
	ARRAY_APPEND(ranges->list, ranges->count, range);
	return NULL;
}

struct error *numbers_add(void *ranges, const char *value)
{
	return parse_items(value, ", \t\r\n", parse_numbers, ranges);
}

must_check static struct error *parse_interval(void *target, const char *item)
{
	struct ranges *ranges = target;
	const char *text = item;
	struct range range = { 0 };
	bool valid = *text == ',' || take_seconds(&text, &range.first);

	if (valid && take_char(&text, ',') && *text)
		valid = take_seconds(&text, &range.last);
	if (!valid || *text)
		return error_new(ERROR_USAGE, "'%s' is not START,STOP in seconds, like 12.5,13",
				 item);
	if (!range.last)
		range.last = UINT64_MAX;
	if (range.last < range.first)
		return error_new(ERROR_USAGE, "'%s' stops before it starts", item);
	ARRAY_APPEND(ranges->list, ranges->count, range);
	return NULL;
}

must_check static struct error *parse_share(void *target, const char *item)
{
	struct times *times = target;
	const char *text = item;
	struct share share = { 0 };
	bool valid = take_percentage(&text, &share.end);
	u64 slice = 0;

	if (valid && take_char(&text, '-')) {
		share.start = share.end;
		valid = take_percentage(&text, &share.end);
	} else if (valid && take_char(&text, '/')) {
		valid = take_number(&text, INT32_MAX, &slice) && slice;
		share = (struct share){ share.end * ((double)slice - 1),
					share.end * (double)slice };
	}
	if (!valid || *text || share.start > share.end || share.end > 1)
		return error_new(ERROR_USAGE,
				 "'%s' is not a share of the capture's time, "
				 "like 0%%-10%% or 10%%/2 (the second tenth)",
				 item);
	ARRAY_APPEND(times->shares, times->nr_shares, share);
	return NULL;
}

struct error *times_add(void *times, const char *value)
{
	if (strchr(value, '%'))
		return parse_items(value, ", ", parse_share, times);
	if (strstr(value, ", ") || strstr(value, " ,"))
		return error_new(ERROR_USAGE,
				 "a space starts another range; write START,STOP without one");
	return parse_items(value, " ", parse_interval, &((struct times *)times)->ranges);
}

static u64 nearest(double value)
{
	u64 whole = (u64)value;

	return whole + (value - (double)whole >= 0.5);
}

void times_resolve(struct times *times, u64 first_sample, u64 last_sample)
{
	const double span = (double)MIN(last_sample - first_sample, INT64_MAX);

	for (size_t i = 0; i < times->nr_shares; i++) {
		struct range range = { first_sample + nearest(times->shares[i].start * span),
				       first_sample + nearest(times->shares[i].end * span) };

		/* A slice ends a nanosecond early, so that neighbouring slices do not overlap. */
		range.last -= range.last > range.first && range.last != last_sample;
		ARRAY_APPEND(times->ranges.list, times->ranges.count, range);
	}
}

static void add_name(struct names *names, const char *name, size_t length)
{
	ARRAY_APPEND(names->list, names->count, allocated(strndup(name, length)));
}

must_check static struct error *read_names(struct names *names, const char *path)
{
	const size_t before = names->count;
	auto_lines struct lines lines = lines_open(open(path, O_RDONLY | O_CLOEXEC));

	if (!lines.file)
		return error_new(ERROR_USAGE, "%s: %s", path, strerror(errno));
	for (const char *name; (name = lines_next(&lines));) {
		if (lines.has_nul)
			return error_new(ERROR_USAGE, "%s is binary or UTF-16; save it as UTF-8",
					 path);
		if (*name)
			add_name(names, name, strlen(name));
	}
	if (ferror(lines.file))
		return error_errno("cannot read %s", path);
	if (lines.is_too_long)
		return error_new(ERROR_USAGE, "%s: " LINE_IS_TOO_LONG, path);
	return names->count > before ? NULL : error_new(ERROR_USAGE, "%s lists no names", path);
}

must_check static struct error *parse_name(void *names, const char *item)
{
	if (starts_with(item, LIST_IN_FILE))
		return read_names(names, item + strlen(LIST_IN_FILE));
	add_name(names, item, strlen(item));
	return NULL;
}

struct error *names_add(void *names, const char *value)
{
	return parse_items(value, ",", parse_name, names);
}

/* Splits at commas, except between slashes, as in cpu/event=0x3c,period=1000/. */
struct error *events_add(void *names, const char *value)
{
	const char *start = value;
	bool in_terms = false;

	if (!strchr(value, '/') || strstr(value, LIST_IN_FILE))
		return names_add(names, value);
	for (const char *c = value;; c++) {
		in_terms ^= *c == '/';
		if (*c && (*c != ',' || in_terms))
			continue;
		add_name(names, start, c - start);
		start = c + 1;
		if (!*c)
			return NULL;
	}
}

/* Adds the cgroup's path without a slash at either end. */
struct error *cgroup_add(void *names, const char *value)
{
	size_t length;

	if (!*value)
		return error_new(ERROR_USAGE, "the value is empty");
	if (starts_with(value, CGROUP_MOUNT "/"))
		value += strlen(CGROUP_MOUNT);
	value += strspn(value, "/");
	for (length = strlen(value); length && value[length - 1] == '/';)
		length--;
	add_name(names, value, length);
	return NULL;
}

static void names_release(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->list[i]);
	free(names->list);
}

void criteria_release(struct criteria *criteria)
{
	free(criteria->times.ranges.list);
	free(criteria->times.shares);
	free(criteria->pids.list);
	free(criteria->tids.list);
	free(criteria->cpus.list);
	names_release(&criteria->comms);
	names_release(&criteria->events);
	names_release(&criteria->cgroups);
}

bool criteria_are_given(const struct criteria *criteria)
{
	return criteria->times.ranges.count || criteria->times.nr_shares || criteria->pids.count ||
	       criteria->tids.count || criteria->cpus.count || criteria->comms.count ||
	       criteria->events.count || criteria->cgroups.count;
}

/* --pprof: a gzipped Profile message, as proto/profile.proto in github.com/google/pprof has it. */
#include <math.h>

#include "base/text.h"
#include "pd-profile/rows.h"
#include "print.h"
#include "protobuf.h"

/* Each binary gets a made-up address range of this size, since its real address varies. */
#define MAPPING_SIZE BIT(40)

/* Higher levels take several times as long, and save little. */
#define GZIP_LEVEL 3

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT };
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILENAME = 5, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILENAMES, MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILENAME = 4 };
// clang-format on

/* The number that the output gives to a string, a mapping, a function or a location. */
struct pprof_id {
	struct pprof_id_key {
		const void *thing, *detail;
	} key;
	u64 number;
	bool has_lines; /* For a mapping: one of its locations has a source line. */
	UT_hash_handle hh;
};

struct pprof {
	const struct profile *profile;
	struct buffer out;
	struct pprof_id *strings, *mappings, *functions, *locations;
};

/* Returns the entry for the key. A new entry has the number 0 until the caller gives it one. */
static struct pprof_id *find_id(struct pprof_id **table, const void *thing, const void *detail)
{
	const struct pprof_id_key key = { thing, detail };

	return HASH_FINDNEW(*table, key, &key, sizeof(key));
}

/* The string must be interned. It is escaped, since a protocol buffer's strings are UTF-8. */
static u64 interned_id(struct pprof *p, const char *text)
{
	struct pprof_id *id = text && *text ? find_id(&p->strings, text, NULL) : NULL;

	if (id && !id->number) {
		auto_free char *escaped = text_escape(text);

		id->number = HASH_COUNT(p->strings);
		pb_put_bytes(&p->out, PROFILE_STRING, escaped, strlen(escaped));
	}
	return id ? id->number : 0;
}

static u64 string_id(struct pprof *p, const char *text)
{
	return interned_id(p, intern(p->profile->strings, text));
}

static struct pprof_id *mapping_of(struct pprof *p, const struct code_file *file)
{
	struct pprof_id *id = find_id(&p->mappings, file, NULL);

	if (!id->number)
		id->number = HASH_COUNT(p->mappings);
	return id;
}

static void put_mapping(struct pprof *p, const struct pprof_id *id)
{
	const struct code_file *file = id->key.thing;
	auto_buffer struct buffer message = { 0 };

	pb_put_number(&message, MAPPING_ID, id->number);
	pb_put_number(&message, MAPPING_START, id->number * MAPPING_SIZE);
	pb_put_number(&message, MAPPING_LIMIT, (id->number + 1) * MAPPING_SIZE);
	pb_put_number(&message, MAPPING_FILENAME, interned_id(p, file->key.path));
	pb_put_number(&message, MAPPING_BUILD_ID, interned_id(p, file->key.build_id));
	pb_put_number(&message, MAPPING_HAS_FUNCTIONS, true);
	pb_put_number(&message, MAPPING_HAS_FILENAMES, id->has_lines);
	pb_put_number(&message, MAPPING_HAS_LINES, id->has_lines);
	pb_put_number(&message, MAPPING_HAS_INLINED, id->has_lines);
	pb_put_nested(&p->out, PROFILE_MAPPING, &message);
}

/* A function gets no system name, because pprof would then shorten its name in its own way. */
static u64 function_id(struct pprof *p, const struct location_line *line)
{
	struct pprof_id *id = find_id(&p->functions, line->function, line->path);
	auto_buffer struct buffer message = { 0 };

	if (!id->number) {
		id->number = HASH_COUNT(p->functions);
		pb_put_number(&message, FUNCTION_ID, id->number);
		pb_put_number(&message, FUNCTION_NAME, interned_id(p, line->function->key.name));
		pb_put_number(&message, FUNCTION_FILENAME, interned_id(p, line->path));
		pb_put_nested(&p->out, PROFILE_FUNCTION, &message);
	}
	return id->number;
}

static u64 location_id(struct pprof *p, const struct location *location)
{
	struct pprof_id *id = find_id(&p->locations, location, NULL), *mapping;
	auto_buffer struct buffer message = { 0 }, line = { 0 };

	if (id->number)
		return id->number;
	id->number = HASH_COUNT(p->locations);
	mapping = mapping_of(p, location->key.file);
	pb_put_number(&message, LOCATION_ID, id->number);
	pb_put_number(&message, LOCATION_MAPPING, mapping->number);
	pb_put_number(&message, LOCATION_ADDRESS,
		      mapping->number * MAPPING_SIZE + location->key.offset % MAPPING_SIZE);
	for (size_t i = 0; i < location->nr_lines; i++) {
		pb_put_number(&line, LINE_FUNCTION, function_id(p, &location->lines[i]));
		pb_put_number(&line, LINE_NUMBER, location->lines[i].number);
		pb_put_nested(&message, LOCATION_LINE, &line);
		mapping->has_lines |= location->lines[i].path != NULL;
	}
	pb_put_nested(&p->out, PROFILE_LOCATION, &message);
	return id->number;
}

static void put_pair(struct pprof *p, struct buffer *out, unsigned int field, const char *first,
		     const char *second)
{
	auto_buffer struct buffer pair = { 0 };

	/* A ValueType and a Label both have two strings, in fields with the same numbers. */
	pb_put_number(&pair, VALUE_TYPE, string_id(p, first));
	pb_put_number(&pair, VALUE_UNIT, string_id(p, second));
	pb_put_nested(out, field, &pair);
}

static void put_value(struct pprof *p, struct buffer *values, const struct stack *stack,
		      enum side side, u64 sum)
{
	const u64 cost = (u64)fminl(
		roundl(shown_cost(p->profile, stack->group->key.runs, side, sum)), INT64_MAX);

	pb_put_varint(values, side == BASE ? -cost : cost);
}

/* The base's samples are negative and labelled, as pprof -diff_base writes them. */
static void put_sample(struct pprof *p, const struct stack *stack, enum side side,
		       const struct buffer *labels)
{
	auto_buffer struct buffer message = { 0 }, list = { 0 };

	for (size_t i = 0; i < stack_depth(stack); i++)
		pb_put_varint(&list, location_id(p, stack->locations[i]));
	pb_put_nested(&message, SAMPLE_LOCATIONS, &list);
	put_value(p, &list, stack, side, stack->weight[side].nr_samples);
	if (p->profile->options.weight != WEIGHT_SAMPLES)
		put_value(p, &list, stack, side, stack->weight[side].sum);
	pb_put_nested(&message, SAMPLE_VALUES, &list);
	buffer_put(&message, labels->data, labels->size);
	if (side == BASE)
		put_pair(p, &message, SAMPLE_LABEL, "pprof::base", "true");
	pb_put_nested(&p->out, PROFILE_SAMPLE, &message);
}

static int compare_locations(const struct location *a, const struct location *b)
{
	const struct location_line *one = a->lines, *other = b->lines;
	int order;

	if ((order = COMPARE(a->key.offset, b->key.offset)) ||
	    (order = strcmp(a->key.file->key.path, b->key.file->key.path)) ||
	    (order = strcmp(a->key.file->key.build_id, b->key.file->key.build_id)) ||
	    (order = COMPARE(a->nr_lines, b->nr_lines)))
		return order;
	for (; one < a->lines + a->nr_lines; one++, other++)
		if ((order = strcmp(one->function->title, other->function->title)) ||
		    (order = COMPARE(one->number, other->number)) ||
		    (order = strcmp(one->path ? one->path : "", other->path ? other->path : "")))
			break;
	return order;
}

/* Threads add stacks in any order. Sorting them gives the same bytes every time. */
static int compare_stacks(const void *one, const void *other)
{
	const struct stack *a = *(const struct stack *const *)one;
	const struct stack *b = *(const struct stack *const *)other;
	size_t i = stack_depth(a), j = stack_depth(b);

	if (a->group != b->group)
		return compare_groups(a->group, b->group);
	while (i && j)
		if (a->locations[--i] != b->locations[--j])
			return compare_locations(a->locations[i], b->locations[j]);
	return COMPARE(i, j);
}

/* pprof takes the first mapping for the program, so that goes to the heaviest stack's program. */
static void choose_first_mapping(struct pprof *p, const struct stack *const *stacks, size_t count)
{
	const struct code_file *best = NULL;
	u64 heaviest = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = stack_depth(stacks[i]);
		     j-- && stacks[i]->weight[CURRENT].sum > heaviest;) {
			const struct code_file *file = stacks[i]->locations[j]->key.file;

			if (file->kind == CODE_NATIVE && *file->name != '[' &&
			    !strstr(file->name, ".so")) {
				best = file;
				heaviest = stacks[i]->weight[CURRENT].sum;
			}
		}
	}
	if (best)
		mapping_of(p, best);
}

static void put_samples(struct pprof *p, const struct label *fixed, size_t nr_fixed)
{
	const struct profile_options *options = &p->profile->options;
	const size_t count = HASH_COUNT(p->profile->stacks);
	auto_free const struct stack **stacks = xresize(NULL, count + 1, sizeof(void *));
	const struct stack *stack = p->profile->stacks;
	auto_buffer struct buffer labels = { 0 };

	for (size_t i = 0; i < count; i++, stack = stack->hh.next)
		stacks[i] = stack;
	qsort(stacks, count, sizeof(void *), compare_stacks);
	choose_first_mapping(p, stacks, count);
	for (size_t i = 0; i < count; i++) {
		if (!i || stacks[i]->group != stacks[i - 1]->group) {
			labels.size = 0;
			for (size_t j = 0; j < options->nr_by; j++)
				if (options->by[j].kind != LABEL_FIXED)
					put_pair(p, &labels, SAMPLE_LABEL, options->by[j].key,
						 stacks[i]->group->key.values[j]);
			for (size_t j = 0; j < nr_fixed; j++)
				put_pair(p, &labels, SAMPLE_LABEL, fixed[j].key, fixed[j].value);
		}
		for (int side = 0; side < NR_SIDES; side++)
			if (stacks[i]->weight[side].nr_samples)
				put_sample(p, stacks[i], side, &labels);
	}
}

/* Returns what the weights measure. Servers know CPU time by the name that Go gives it. */
static const char *type_name(const struct profile *profile)
{
	const char *name = profile->event ? profile->event->key.bare_name : "events";

	return profile_is_in_time(profile) && ends_with(name, "-clock") ? "cpu" : name;
}

static void put_description(struct pprof *p)
{
	const struct profile *profile = p->profile;
	const struct profile_event *event = profile->event;
	const bool is_by_samples = profile->options.weight == WEIGHT_SAMPLES;
	struct weight all = { 0 };

	put_pair(p, &p->out, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (!is_by_samples)
		put_pair(p, &p->out, PROFILE_SAMPLE_TYPE, type_name(profile),
			 profile_unit(profile));
	put_pair(p, &p->out, PROFILE_PERIOD_TYPE, is_by_samples ? "samples" : type_name(profile),
		 is_by_samples ? "count" : profile_unit(profile));
	if (!event)
		return;
	for (const struct stack *stack = profile->stacks; stack; stack = stack->hh.next)
		weight_add(&all, &stack->weight[CURRENT]);
	pb_put_number(&p->out, PROFILE_PERIOD, all.sum / MAX(all.nr_samples, 1));
	pb_put_number(&p->out, PROFILE_TIME, event->start_time);
	pb_put_number(&p->out, PROFILE_DURATION,
		      event->duration /
			      (profile->options.compares ?
				       event->nr_captures[CURRENT] + event->nr_captures[BASE] :
				       1));
	pb_put_number(&p->out, PROFILE_COMMENT, interned_id(p, event->name));
}

void print_pprof(const struct profile *profile, const struct label *fixed, size_t nr_fixed,
		 struct printer *printer)
{
	void *encoder = gzip_codec.encoder_new(GZIP_LEVEL);
	struct pprof p = { profile };

	/* The string table starts with the empty string. */
	pb_put_bytes(&p.out, PROFILE_STRING, "", 0);
	put_description(&p);
	put_samples(&p, fixed, nr_fixed);
	for (const struct pprof_id *id = p.mappings; id; id = id->hh.next)
		put_mapping(&p, id);
	gzip_codec.encode(encoder, buffer_span(&p.out), CODEC_END, &printer->text);

	gzip_codec.encoder_free(encoder);
	buffer_release(&p.out);
	HASH_RELEASE(p.strings, free);
	HASH_RELEASE(p.mappings, free);
	HASH_RELEASE(p.functions, free);
	HASH_RELEASE(p.locations, free);
}

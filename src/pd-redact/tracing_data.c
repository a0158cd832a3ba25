/*
 * The tracing data has each probe's arguments, the kernel's printk strings with their addresses,
 * and the names of threads. It is written anew, in the layout that format/header/tracing_data.c
 * describes, from nothing but each tracepoint's name and id.
 */
#include "format/header/tracing_data.h"

#include <stdio.h>

#include "names.h"
#include "redactor.h"

#define PAGE_FORMAT                                                 \
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"  \
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n" \
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"

#define EMPTY_FORMAT                                                               \
	"name: %s\nID: %" PRIu32 "\nformat:\n"                                     \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\n" \
	"print fmt: \"(redacted)\"\n"

struct new_formats {
	struct stand_ins *stand_ins;
	struct buffer systems;
	u32 count;
};

static void put_string(const char *string, struct buffer *out)
{
	buffer_put_text(out, string, strlen(string), 1);
}

static void put_sized_text(const char *text, struct buffer *out)
{
	buffer_put_u64(out, strlen(text));
	buffer_put(out, text, strlen(text));
}

static void add_format(void *context, const char *system, struct span text)
{
	auto_free char *start = allocated(strndup((const char *)text.data, MIN(text.size, KIB)));
	auto_free char *original = NULL, *replaced = NULL, *format = NULL;
	struct new_formats *formats = context;
	char name[256], *colon;
	u32 id;

	if (sscanf(start, " name: %255s ID: %9" SCNu32, name, &id) != 2)
		return;
	original = xasprintf("%s:%s", system ? system : "ftrace", name);
	replaced = name_replace(formats->stand_ins, KIND_EVENT_NAME, original);
	colon = strchr(replaced, ':');
	*colon = '\0';
	format = xasprintf(EMPTY_FORMAT, colon + 1, id);
	put_string(replaced, &formats->systems);
	buffer_put_u32(&formats->systems, 1);
	put_sized_text(format, &formats->systems);
	formats->count++;
}

void redact_tracing_data(struct redactor *r, struct buffer *feature)
{
	struct new_formats formats = { &r->stand_ins, .systems.swap = feature->swap };

	tracing_data_visit(feature, add_format, &formats);
	r->removals.counts[REMOVED_TRACING_DATA]++;

	feature->size = 0;
	put_string(TRACING_DATA_MAGIC "0.6", feature);
	buffer_put(feature, (u8[]){ feature->swap != HOST_IS_BIG_ENDIAN, sizeof(u64) }, 2);
	buffer_put_u32(feature, 4 * KIB);
	put_string("header_page", feature);
	put_sized_text(PAGE_FORMAT, feature);
	put_string("header_event", feature);
	put_sized_text("", feature);
	buffer_put_u32(feature, 0);
	buffer_put_u32(feature, formats.count);
	buffer_put(feature, formats.systems.data, formats.systems.size);
	/* There are no kallsyms, printk formats or saved command lines. */
	buffer_put_zeros(feature, 2 * sizeof(u32) + sizeof(u64));
	buffer_release(&formats.systems);
}

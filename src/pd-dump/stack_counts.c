#include "stack_counts.h"

#include "base/text.h"
#include "pd-dump/text/digits.h"

struct tally {
	u64 weight;
	UT_hash_handle hh;
	_Alignas(struct stack_key) u8 key[];
};

void stack_counts_add(struct stack_counts *counts, struct span key, u64 weight)
{
	struct tally *tally;

	HASH_FIND(hh, counts->tallies, key.data, key.size, tally);
	if (!tally) {
		tally = xzalloc(sizeof(*tally) + key.size);
		memcpy(tally->key, key.data, key.size);
		HASH_ADD_KEYPTR(hh, counts->tallies, tally->key, key.size, tally);
	}
	tally->weight += weight;
}

/* A semicolon would start another frame. */
static void put_escaped(struct buffer *text, const char *name)
{
	auto_free char *escaped = text_is_plain(name) ? NULL : text_escape(name);

	for (name = escaped ? escaped : name; *name;) {
		const size_t length = strcspn(name, ";");

		buffer_put(text, name, length);
		name += length;
		if (*name && name++)
			text_put(text, "\\x3b");
	}
}

static char *format_line(const struct tally *tally)
{
	const struct stack_key *key = (const void *)tally->key;
	struct buffer line = { 0 };

	if (key->site->pid != HOST_MACHINE)
		buffer_printf(&line, "guest-%d;", key->site->pid);
	put_escaped(&line, key->comm);
	for (size_t i = (tally->hh.keylen - sizeof(*key)) / sizeof(*key->frames); i--;) {
		text_put(&line, ";");
		put_escaped(&line, key->frames[i]);
	}
	text_put(&line, " ");
	text_advance(&line, write_decimal(text_room(&line, MAX_DIGITS), tally->weight));
	buffer_put(&line, "\n", sizeof("\n"));
	return (char *)line.data;
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void stack_counts_finish(struct stack_counts *counts, stack_filter *is_wanted, void *context,
			 struct printer *printer)
{
	auto_free char **lines = NULL;
	size_t nr_lines = 0;

	for (const struct tally *tally = counts->tallies; tally; tally = tally->hh.next)
		if (is_wanted(context, (const void *)tally->key))
			ARRAY_APPEND(lines, nr_lines, format_line(tally));
	HASH_RELEASE(counts->tallies, free);
	if (nr_lines)
		qsort(lines, nr_lines, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < nr_lines; i++) {
		text_put(&printer->text, lines[i]);
		printer_settle(printer);
		free(lines[i]);
	}
}

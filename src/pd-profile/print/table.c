/* The default output: the heaviest functions, in columns that fit the terminal. */
#include <sys/ioctl.h>
#include <wchar.h>

#include "amounts.h"
#include "base/text.h"
#include "pd-profile/rows.h"
#include "print.h"

#define DEFAULT_WIDTH 100
#define MIN_NAME_WIDTH 10
#define GAP 2

/* There are up to five columns of numbers, then the labels, the binary and the function. */
#define MAX_COLUMNS (5 + MAX_LABELS + 2)

struct table_line {
	char *cells[MAX_COLUMNS]; /* The texts, which are escaped. */
	size_t count, nr_numbers;
};

static void add_cell(struct table_line *line, const char *text)
{
	line->cells[line->count++] = text_escape(text);
}

static void add_share(struct table_line *line, long double part, long double whole)
{
	line->cells[line->count++] = xasprintf("%.1Lf%%", whole > 0 ? 100 * part / whole : 0);
}

static struct table_line heading(const struct profile_options *options)
{
	static const char *const plain[] = { "Self", "Self%", "Total", "Total%", NULL };
	static const char *const compared[] = { "Base", "Self", "Change", "Total", "", NULL };
	struct table_line line = { 0 };

	for (const char *const *name = options->compares ? compared : plain; *name; name++)
		add_cell(&line, *name);
	line.nr_numbers = line.count;
	for (size_t i = 0; i < options->nr_by; i++)
		add_cell(&line, options->by[i].key);
	add_cell(&line, "Binary");
	add_cell(&line, "Function");
	return line;
}

static struct table_line describe_row(const struct profile *profile, const struct row *row,
				      long double whole)
{
	static const char *const marks[NR_SCOPES] = { "slower", "slower with inlined" };
	const long double self = row_self(profile, row, row->shown, CURRENT);
	const long double base = row_self(profile, row, row->shown, BASE);
	const long double total = row_total(profile, row, CURRENT);
	struct table_line line = { 0 };

	if (profile->options.compares) {
		add_cell(&line, format_cost(profile, base).text);
		add_cell(&line, format_cost(profile, self).text);
		add_cell(&line, format_growth(base, self).text);
		add_cell(&line, format_cost(profile, total).text);
		add_cell(&line, row->has_regressed ? marks[row->shown] : "");
	} else {
		add_cell(&line, format_cost(profile, self).text);
		add_share(&line, self, whole);
		add_cell(&line, format_cost(profile, total).text);
		add_share(&line, total, whole);
	}
	line.nr_numbers = line.count;
	for (size_t i = 0; i < profile->options.nr_by; i++)
		add_cell(&line, row->key.group->key.values[i]);
	add_cell(&line, row->key.function->key.binary);
	add_cell(&line, row->key.function->title);
	return line;
}

static size_t terminal_width(int fd)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;

	if (columns && strtol(columns, NULL, 10) > 0)
		return strtoul(columns, NULL, 10);
	return !ioctl(fd, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

/* Returns the columns that the first character takes, and moves `text` past it. */
static size_t take_character(const char **text)
{
	wchar_t character = 0;
	const int length = mbtowc(&character, *text, MB_CUR_MAX);

	*text += MAX(length, 1);
	return MAX(wcwidth(character), 0);
}

static size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += take_character(&text);
	return width;
}

/* Puts the text, without its middle if it is wider than `width`. Returns the columns taken. */
static size_t put_fitted(struct buffer *out, const char *text, size_t width)
{
	size_t rest = text_width(text), head = 0;
	const char *at = text;

	if (rest <= width) {
		buffer_printf(out, "%s", text);
		return rest;
	}
	while (head + 2 < width / 2)
		head += take_character(&at);
	buffer_printf(out, "%.*s..", (int)(at - text), text);
	for (rest -= head; head + strlen("..") + rest > width;)
		rest -= take_character(&at);
	buffer_printf(out, "%s", at);
	return head + strlen("..") + rest;
}

/* Narrows the widest names until the line fits. The function counts for half, to keep more room. */
static void fit_widths(size_t *widths, const struct table_line *line, size_t room)
{
	const size_t last = line->count - 1;
	size_t used = 0;

	for (size_t i = 0; i <= last; i++) {
		widths[i] = i < line->nr_numbers ? widths[i] :
						   MIN(widths[i], MAX(room, MIN_NAME_WIDTH));
		used += widths[i] + (i && widths[i] ? GAP : 0);
	}
	for (; used > room; used--) {
		size_t widest = line->nr_numbers;

		for (size_t i = widest; i < last; i++)
			widest = widths[i] > widths[widest] ? i : widest;
		if (widths[last] > 2 * widths[widest] || widths[widest] <= MIN_NAME_WIDTH)
			widest = last;
		if (widths[widest] <= MIN_NAME_WIDTH)
			break;
		widths[widest]--;
	}
}

static void put_line(struct buffer *out, const struct table_line *line, const size_t *widths)
{
	for (size_t i = 0; i < line->count; i++) {
		size_t taken;

		buffer_printf(out, "%*s", i && widths[i] ? GAP : 0, "");
		if (i < line->nr_numbers) {
			buffer_printf(out, "%*s", (int)widths[i], line->cells[i]);
			continue;
		}
		taken = put_fitted(out, line->cells[i], widths[i]);
		if (i + 1 < line->count)
			buffer_printf(out, "%*s", (int)(widths[i] - taken), "");
	}
	buffer_put(out, "\n", 1);
}

/* A name is put as code, in which only a bar and a backquote would be more than text. */
static void put_markdown_name(struct buffer *out, const char *name)
{
	buffer_printf(out, "`");
	for (; *name; name++)
		buffer_printf(out, *name == '|' ? "\\|" : *name == '`' ? "\\x60" : "%c", *name);
	buffer_printf(out, "`");
}

static void put_markdown_line(struct buffer *out, const struct table_line *line, bool is_heading)
{
	for (size_t i = 0; i < line->count; i++) {
		auto_buffer struct buffer name = { 0 };

		buffer_printf(out, "| ");
		if (is_heading || i < line->nr_numbers || !*line->cells[i]) {
			buffer_printf(out, "%s", line->cells[i]);
		} else {
			put_fitted(&name, line->cells[i], DEFAULT_WIDTH);
			buffer_put_zeros(&name, 1);
			put_markdown_name(out, (char *)name.data);
		}
		buffer_printf(out, " ");
	}
	buffer_printf(out, "|\n");
	for (size_t i = 0; is_heading && i <= line->count; i++)
		buffer_printf(out, i == line->count	? "|\n" :
				   i < line->nr_numbers ? "|--:" :
							  "|---");
}

/* Tells whether most of the cost is in inlined functions, as is usual in Rust and C++. */
static bool is_mostly_inlined(const struct profile *profile)
{
	long double inlined = 0, all = 0;

	for (const struct stack *stack = profile->stacks; stack; stack = stack->hh.next) {
		all += stack->weight[CURRENT].sum;
		if (stack->locations[0]->nr_lines > 1)
			inlined += stack->weight[CURRENT].sum;
	}
	return 2 * inlined > all;
}

void print_table(const struct profile *profile, size_t max_rows, bool is_markdown,
		 struct printer *printer)
{
	const long double whole = profile_total(profile, CURRENT);
	auto_free char *summary = profile_summary(profile), *escaped = text_escape(summary);
	auto_free struct table_line *lines = NULL;
	size_t widths[MAX_COLUMNS] = { 0 }, count = 0;
	const struct row *row = profile->rows;

	buffer_printf(&printer->text, "%s\n%s", escaped, row ? "\n" : "");
	if (!row)
		return;
	ARRAY_APPEND(lines, count, heading(&profile->options));
	for (; row && count <= max_rows; row = row->hh.next)
		ARRAY_APPEND(lines, count, describe_row(profile, row, whole));
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < lines[i].count; j++)
			widths[j] = MAX(widths[j], text_width(lines[i].cells[j]));
	fit_widths(widths, &lines[0], terminal_width(printer->output.fd));
	for (size_t i = 0; i < count; i++) {
		if (is_markdown)
			put_markdown_line(&printer->text, &lines[i], !i);
		else
			put_line(&printer->text, &lines[i], widths);
		printer_settle(printer);
		for (size_t j = 0; j < lines[i].count; j++)
			free(lines[i].cells[j]);
	}
	if (row && !is_markdown)
		buffer_printf(&printer->text, "\nThese are %zu of %u rows; --top=N shows more.\n",
			      count - 1, HASH_COUNT(profile->rows));
	if (!is_markdown && !profile->options.compares && is_mostly_inlined(profile))
		buffer_printf(
			&printer->text,
			"%sMost of the cost is in inlined functions; --no-inline counts it under their callers.\n",
			row ? "" : "\n");
}

/*
 * --flame: a flame graph as one SVG. It is whole without its script, which adds zoom and search.
 * The root is at the top, since a few deep stacks would otherwise push it off the first screen.
 */
#include <math.h>

#include "amounts.h"
#include "base/text.h"
#include "flame_page.h"
#include "named_stacks.h"
#include "print.h"

#define ROW_HEIGHT 18
#define HEADER_HEIGHT 104

/* A frame with less than this part of the whole is left out, to keep the file small. */
#define MIN_SHARE 5e-5

/* A frame that has grown or shrunk by this part of its larger cost gets the strongest colour. */
#define FULL_CHANGE 0.5

struct colour {
	int red, green, blue;
};

static const struct {
	const char *name;
	struct colour colour;
} kinds[] = {
	[CODE_LABEL] = { "group", { 208, 214, 222 } },
	[CODE_INLINED] = { "inlined", { 134, 214, 222 } },
	[CODE_NATIVE] = { "native", { 247, 184, 96 } },
	[CODE_JIT] = { "JIT", { 144, 212, 128 } },
	[CODE_KERNEL] = { "kernel", { 240, 134, 118 } },
};

static const struct colour unchanged = { 228, 230, 234 }, grown = { 244, 96, 84 },
			   shrunk = { 96, 158, 244 };

struct flame_box {
	struct named_frame frame;
	size_t depth;
	long double start, cost[NR_SIDES];
};

struct flame {
	const struct profile *profile;
	struct buffer *out;
	long double total;
	struct flame_box *boxes;
	size_t nr_boxes, max_depth;
};

static void keep_box(struct flame *flame, const struct flame_box *box)
{
	if (box->depth &&
	    (box->cost[CURRENT] <= 0 || box->cost[CURRENT] < MIN_SHARE * flame->total))
		return;
	ARRAY_APPEND(flame->boxes, flame->nr_boxes, *box);
	flame->max_depth = MAX(flame->max_depth, box->depth);
}

/* In sorted stacks, a box stays open for as long as the next stack shares its frame. */
static void lay_out(struct flame *flame, const struct named_stacks *stacks)
{
	auto_free struct flame_box *open = NULL;
	size_t depth = 0, deepest = 0;

	for (size_t i = 0; i < stacks->count; i++)
		deepest = MAX(deepest, stacks->list[i].depth);
	open = xzalloc((deepest + 1) * sizeof(*open));
	open[0].frame = (struct named_frame){ "all", CODE_LABEL };
	for (size_t i = 0; i < stacks->count; i++) {
		const struct named_stack *stack = &stacks->list[i];

		for (const size_t shared = i ? shared_depth(stack - 1, stack) : 0; depth > shared;)
			keep_box(flame, &open[depth--]);
		for (; depth < stack->depth; depth++)
			open[depth + 1] = (struct flame_box){ stack->frames[depth], depth + 1,
							      open[0].cost[CURRENT] };
		for (size_t j = 0; j <= depth; j++)
			for (int side = 0; side < NR_SIDES; side++)
				open[j].cost[side] += stack->cost[side];
	}
	do
		keep_box(flame, &open[depth]);
	while (depth--);
}

static void put_xml(struct buffer *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const char *entity = text[i] == '&' ? "&amp;" :
				     text[i] == '<' ? "&lt;" :
				     text[i] == '>' ? "&gt;" :
						      NULL;

		buffer_put(out, entity ? entity : &text[i], entity ? strlen(entity) : 1);
	}
}

/* Returns the size in bytes of the first `count` characters of UTF-8 text. */
static size_t size_of_characters(const char *text, size_t count)
{
	size_t size = 0;

	for (; text[size]; size++)
		if ((text[size] & 0xc0) != 0x80 && !count--)
			break;
	return size;
}

static void put_fitted(struct buffer *out, const char *name, double width)
{
	const size_t room = (size_t)fmax((width - 2 * TEXT_INDENT) / CHARACTER_WIDTH, 0);

	if (!name[size_of_characters(name, room)]) {
		put_xml(out, name, strlen(name));
	} else if (room >= 3) {
		put_xml(out, name, size_of_characters(name, room - 1));
		buffer_printf(out, "&#8230;");
	}
}

static struct colour blend(struct colour from, struct colour to, double part)
{
	return (struct colour){ from.red + (int)(part * (to.red - from.red)),
				from.green + (int)(part * (to.green - from.green)),
				from.blue + (int)(part * (to.blue - from.blue)) };
}

static struct colour colour_of(const struct flame *flame, const struct flame_box *box)
{
	const long double base = box->cost[BASE], current = box->cost[CURRENT];
	const char *name = box->frame.name;

	if (flame->profile->options.compares)
		return blend(
			unchanged, current > base ? grown : shrunk,
			fmin((double)(fabsl(current - base) / fmaxl(base, current)) / FULL_CHANGE,
			     1));
	/* The shade follows from the name, so that neighbours differ. */
	return blend(kinds[box->frame.kind].colour, (struct colour){ 255, 250, 225 },
		     hash_bytes(name, strlen(name)) % 32 / 100.0);
}

static void put_fill(struct buffer *out, struct colour colour)
{
	buffer_printf(out, " fill=\"#%02x%02x%02x\"", colour.red, colour.green, colour.blue);
}

static void put_box(const struct flame *flame, const struct flame_box *box)
{
	const double start = flame->total > 0 ? (double)(box->start / flame->total) : 0;
	const double share = flame->total > 0 ? (double)(box->cost[CURRENT] / flame->total) : 1;
	const double x = PAGE_MARGIN + start * GRAPH_WIDTH, width = share * GRAPH_WIDTH;
	const size_t y = HEADER_HEIGHT + box->depth * ROW_HEIGHT;
	auto_free char *name = text_escape(box->frame.name);
	struct buffer *out = flame->out;

	buffer_printf(out, "<g class=\"%s\" data-place=\"%.9f %.9f %zu\"><title>",
		      kinds[box->frame.kind].name, start, share, box->depth);
	put_xml(out, name, strlen(name));
	buffer_printf(out, "\n%s, %.2f%%", format_cost(flame->profile, box->cost[CURRENT]).text,
		      100 * share);
	if (box->frame.kind != CODE_LABEL)
		buffer_printf(out, ", %s", kinds[box->frame.kind].name);
	if (flame->profile->options.compares)
		buffer_printf(out, "\nbase: %s, %s",
			      format_cost(flame->profile, box->cost[BASE]).text,
			      format_growth(box->cost[BASE], box->cost[CURRENT]).text);
	buffer_printf(out, "</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\"", x, y,
		      width, ROW_HEIGHT - 1);
	put_fill(out, colour_of(flame, box));
	buffer_printf(out, "/><text x=\"%.2f\" y=\"%zu\">", x + TEXT_INDENT, y + 12);
	put_fitted(out, name, width);
	buffer_printf(out, "</text></g>\n");
}

static void put_legend_entry(struct buffer *out, int *x, const char *name, struct colour colour)
{
	buffer_printf(out, "<rect x=\"%d\" y=\"62\" width=\"12\" height=\"12\" rx=\"2\"", *x);
	put_fill(out, colour);
	buffer_printf(out, "/><text class=\"note\" x=\"%d\" y=\"72\">%s</text>\n", *x + 17, name);
	*x += 36 + 7 * (int)strlen(name);
}

static void put_header(const struct flame *flame, size_t height)
{
	auto_free char *summary = profile_summary(flame->profile), *escaped = text_escape(summary);
	const bool compares = flame->profile->options.compares;
	const int right = PAGE_WIDTH - PAGE_MARGIN;
	struct buffer *out = flame->out;
	int x = PAGE_MARGIN;

	buffer_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\" "
		      "viewBox=\"0 0 %d %zu\" preserveAspectRatio=\"xMidYMin\">\n"
		      "<style>\n%s</style>\n"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		      "<text id=\"title\" x=\"%d\" y=\"28\">Flame graph%s</text>\n"
		      "<text class=\"note\" x=\"%d\" y=\"48\">",
		      height, PAGE_WIDTH, height, flame_style, x,
		      compares ? ", coloured by growth" : "", x);
	put_xml(out, escaped, strlen(escaped));
	buffer_printf(out, "</text>\n");
	if (compares) {
		put_legend_entry(out, &x, "faster", shrunk);
		put_legend_entry(out, &x, "same", unchanged);
		put_legend_entry(out, &x, "slower", grown);
	}
	for (size_t kind = ARRAY_SIZE(kinds) - 1; !compares && kind > CODE_LABEL; kind--)
		put_legend_entry(out, &x, kinds[kind].name, kinds[kind].colour);
	buffer_printf(
		out,
		"<foreignObject x=\"%d\" y=\"12\" width=\"260\" height=\"28\">"
		"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" "
		"placeholder=\"Search (regular expression)\"/></foreignObject>\n"
		"<text id=\"matched\" x=\"%d\" y=\"54\" text-anchor=\"end\"/>\n"
		"<text id=\"reset\" class=\"hidden\" x=\"%d\" y=\"72\" text-anchor=\"end\">"
		"Reset zoom</text>\n"
		"<text id=\"details\" class=\"note\" x=\"%d\" y=\"95\">Click a frame to zoom, "
		"press / to search, and Escape to reset.</text>\n",
		right - 260, right, right, PAGE_MARGIN);
}

void print_flame(const struct profile *profile, struct printer *printer)
{
	auto_named_stacks struct named_stacks stacks = named_stacks_of(profile);
	struct flame flame = { profile, &printer->text, profile_total(profile, CURRENT) };

	lay_out(&flame, &stacks);
	put_header(&flame, HEADER_HEIGHT + (flame.max_depth + 1) * ROW_HEIGHT + PAGE_MARGIN);
	buffer_printf(flame.out, "<g id=\"frames\" data-sizes=\"%d %d %g %d\">\n", PAGE_MARGIN,
		      GRAPH_WIDTH, CHARACTER_WIDTH, TEXT_INDENT);
	for (size_t i = 0; i < flame.nr_boxes; i++) {
		put_box(&flame, &flame.boxes[i]);
		printer_settle(printer);
	}
	buffer_printf(flame.out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_script);
	free(flame.boxes);
}

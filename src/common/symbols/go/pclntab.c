#include "symbols/go/pclntab.h"

#include "base/leb128.h"

#define PREAMBLE_SIZE 8

/* These are the indexes of a function's pcdata and funcdata that describe its inlined calls. */
#define PCDATA_INLINED_INDEX 2
#define FUNCDATA_INLINED_TREE 3

#define NO_VALUE UINT32_MAX

/* The parts of Go's _func that we need. All but `start` are offsets into parts of the table. */
struct go_function {
	u64 start;
	u32 name, file_values, line_values, unit;
	u32 inlined_values, inlined_tree; /* The first is 0 if there are no inlined calls. */
};

void pclntab_release(struct pclntab *table)
{
	buffer_release(&table->bytes);
	buffer_release(&table->funcdata);
	*table = (struct pclntab){ 0 };
}

static struct cursor cursor_at(const struct buffer *bytes, u64 offset)
{
	struct cursor c = buffer_cursor(bytes);

	cursor_bytes(&c, offset);
	return c;
}

static u32 u32_at(const struct pclntab *table, u64 offset)
{
	struct cursor c = cursor_at(&table->bytes, offset);

	return cursor_u32(&c);
}

static const char *string_at(const struct pclntab *table, u64 offset)
{
	const char *string = offset < table->bytes.size ? (char *)table->bytes.data + offset : "";

	return *string ? string : NULL;
}

static u64 next_word(const struct pclntab *table, struct cursor *c)
{
	return table->word_size == sizeof(u64) ? cursor_u64(c) : cursor_u32(c);
}

/* Go 1.18 shortened addresses and offsets in the table from a word to 32 bits. */
static u64 next_field(const struct pclntab *table, struct cursor *c)
{
	return table->version >= GO_1_18 ? cursor_u32(c) : next_word(table, c);
}

static u64 index_entry_size(const struct pclntab *table)
{
	return 2 * (table->version >= GO_1_18 ? sizeof(u32) : table->word_size);
}

static struct cursor index_entry(const struct pclntab *table, u64 index)
{
	return cursor_at(&table->bytes, table->function_index + index * index_entry_size(table));
}

static bool read_preamble(struct pclntab *table, struct cursor *c)
{
	static const u32 magics[] = {
		[GO_1_2] = 0xfffffffb,
		[GO_1_16] = 0xfffffffa,
		[GO_1_18] = 0xfffffff0,
		[GO_1_20] = 0xfffffff1,
	};
	const u8 *bytes = cursor_bytes(c, PREAMBLE_SIZE);

	if (!bytes || bytes[4] || bytes[5])
		return false;
	table->instruction_size = bytes[6];
	table->word_size = bytes[7];
	for (table->version = GO_1_2; table->version <= GO_1_20; table->version++)
		if (magics[table->version] == load_u32(bytes, c->swap))
			return table->instruction_size && table->instruction_size <= sizeof(u32) &&
			       (table->word_size == sizeof(u32) || table->word_size == sizeof(u64));
	return false;
}

bool pclntab_has_magic(struct cursor c)
{
	return read_preamble(&(struct pclntab){ 0 }, &c);
}

bool pclntab_read_header(struct pclntab *table)
{
	struct cursor c = buffer_cursor(&table->bytes);

	if (!read_preamble(table, &c))
		return false;
	table->nr_functions = next_word(table, &c);
	if (table->version == GO_1_2) {
		table->function_index = PREAMBLE_SIZE + table->word_size;
		c = index_entry(table, table->nr_functions);
		next_word(table, &c);
		table->units = cursor_u32(&c); /* One list of files serves all functions. */
	} else {
		/* The number of files comes next, and then a word that is no longer filled in. */
		cursor_array(&c, table->version >= GO_1_18 ? 2 : 1, table->word_size);
		table->names = next_word(table, &c);
		table->units = next_word(table, &c);
		table->files = next_word(table, &c);
		table->pc_values = next_word(table, &c);
		table->functions = table->function_index = next_word(table, &c);
	}
	buffer_put_zeros(&table->bytes, 1);
	return !c.overrun && table->names <= table->units && table->units < table->bytes.size &&
	       table->nr_functions < index_entry(table, 0).left / index_entry_size(table);
}

u64 pclntab_function_start(const struct pclntab *table, u64 index)
{
	struct cursor c = index_entry(table, index);

	return table->text + next_field(table, &c);
}

/* Reads the end of a _func, where lists of pcdata and funcdata follow the fixed fields. */
static void read_inlined_offsets(const struct pclntab *table, struct cursor c, u32 nr_pcdata,
				 struct go_function *function)
{
	const u8 *flags, *pcdata, *funcdata;

	if (table->version >= GO_1_20)
		cursor_u32(&c); /* This is the function's first line. */
	flags = cursor_bytes(&c, sizeof(u32));
	pcdata = cursor_array(&c, nr_pcdata, sizeof(u32)).data;
	funcdata = cursor_array(&c, FUNCDATA_INLINED_TREE + 1, sizeof(u32)).data;
	/* The last byte of the flags is the number of funcdata. */
	if (c.overrun || nr_pcdata <= PCDATA_INLINED_INDEX || flags[3] <= FUNCDATA_INLINED_TREE)
		return;
	function->inlined_values = load_u32(pcdata + PCDATA_INLINED_INDEX * sizeof(u32), c.swap);
	function->inlined_tree = load_u32(funcdata + FUNCDATA_INLINED_TREE * sizeof(u32), c.swap);
}

static bool read_function(const struct pclntab *table, u64 index, struct go_function *function)
{
	struct cursor entry = index_entry(table, index), c;
	u32 nr_pcdata;

	*function = (struct go_function){ table->text + next_field(table, &entry) };
	c = cursor_at(&table->bytes, table->functions + next_field(table, &entry));
	if (table->text + next_field(table, &c) != function->start)
		return false;
	function->name = cursor_u32(&c);
	cursor_array(&c, 3, sizeof(u32)); /* These are args, deferreturn and pcsp. */
	function->file_values = cursor_u32(&c);
	function->line_values = cursor_u32(&c);
	nr_pcdata = cursor_u32(&c);
	function->unit = table->version >= GO_1_16 ? cursor_u32(&c) : 0;
	if (table->funcdata.size)
		read_inlined_offsets(table, c, nr_pcdata, function);
	return !c.overrun;
}

void pclntab_add_symbols(const struct pclntab *table, struct symtab *symtab)
{
	const u64 names = symtab->strings.size, names_size = table->units - table->names;
	struct go_function function;

	/* The names end where the lists of the units' files begin. */
	buffer_put(&symtab->strings, table->bytes.data + table->names, names_size);
	buffer_put_zeros(&symtab->strings, 1);
	for (u64 i = 0; i < table->nr_functions; i++)
		if (read_function(table, i, &function) && function.name < names_size &&
		    string_at(table, table->names + function.name))
			symtab_add_named(symtab, function.start,
					 pclntab_function_start(table, i + 1),
					 names + function.name, RANK_SIZED);
}

/*
 * Returns the value that a list gives to the code at `offset` in its function, or NO_VALUE.
 * Each step of the list has a change of the value, in zigzag form, and a number of instructions.
 */
static u32 value_at(const struct pclntab *table, u32 list, u64 offset)
{
	struct cursor c = cursor_at(&table->bytes, table->pc_values + list);
	u32 value = NO_VALUE;

	for (u64 end = 0; list && !c.overrun;) {
		const u32 change = cursor_uleb128(&c);

		if (!change && end)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_uleb128(&c) * table->instruction_size;
		if (offset < end)
			return value;
		if (!end && !change)
			break;
	}
	return NO_VALUE;
}

static struct source_frame frame_at_offset(const struct pclntab *table,
					   const struct go_function *function, u64 offset,
					   struct string_pool *strings)
{
	const u32 number = value_at(table, function->file_values, offset);
	const u32 line = value_at(table, function->line_values, offset);
	const u32 file = u32_at(table, table->units + sizeof(u32) * ((u64)function->unit + number));
	const char *path = string_at(table, table->files + file);

	if (number == NO_VALUE || line == NO_VALUE || !line || !path)
		return (struct source_frame){ 0 };
	return (struct source_frame){ .file = intern(strings, path), .line = line };
}

/* Returns the name in an inlinedCall, or NULL, and sets `offset` to an instruction of the call. */
static const char *read_call(const struct pclntab *table, const struct go_function *function,
			     u32 index, u64 *offset)
{
	const u64 size = table->version >= GO_1_20 ? 16 : 20;
	const u64 name_at = table->version >= GO_1_20 ? 4 : 12;
	struct cursor c =
		cursor_at(&table->funcdata, function->inlined_tree + index * size + name_at);
	const u32 name = cursor_u32(&c);

	*offset = cursor_u32(&c);
	return c.overrun ? NULL : string_at(table, table->names + name);
}

void pclntab_find_source(const struct pclntab *table, u64 address, bool wants_inlined,
			 struct string_pool *strings, struct buffer *frames)
{
	const size_t next =
		BISECT(i, table->nr_functions, pclntab_function_start(table, i) <= address);
	struct go_function function;
	u32 inner = NO_VALUE;
	u64 offset;

	if (!next || address >= pclntab_function_start(table, next) ||
	    !read_function(table, next - 1, &function))
		return;
	offset = address - function.start;
	for (int depth = 0;; depth++) {
		struct source_frame frame = frame_at_offset(table, &function, offset, strings);
		const u32 call = wants_inlined && depth < MAX_INLINED_DEPTH ?
					 value_at(table, function.inlined_values, offset) :
					 NO_VALUE;
		/* A call comes after its caller in the tree, so a damaged tree cannot loop. */
		const char *name = call < inner ? read_call(table, &function, call, &offset) : NULL;

		frame.function = name ? intern(strings, name) : NULL;
		buffer_put(frames, &frame, sizeof(frame));
		if (!name)
			return;
		inner = call;
	}
}

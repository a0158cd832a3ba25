#include "builder.h"

#include "machine/change.h"

#define CODE_ALIGNMENT 16

/* To libdw, all between an image's ends is that image's, so it should not span other files. */
#define MAX_GAP MIB

/* Unwinding tables reach 2 GiB, and must lie somewhere past the code. */
#define MAX_SPAN (256 * MIB)

void draft_release(struct draft *draft)
{
	maps_release(&draft->occupied);
	HASH_RELEASE(draft->files, free);
	free(draft->functions);
	free(draft->lines);
	buffer_release(&draft->names);
	buffer_release(&draft->code);
	buffer_release(&draft->eh_frames);
	*draft = (struct draft){ 0 };
}

bool draft_has_room(const struct draft *draft, u64 address, u64 size)
{
	u64 end = range_end(address, size);

	return address <= range_end(draft->high, MAX_GAP) &&
	       range_end(end, MAX_GAP) >= draft->low &&
	       MAX(end, draft->high) - MIN(address, draft->low) <= MAX_SPAN &&
	       !maps_find_overlap(draft->occupied, address, end);
}

u32 string_table_add(struct buffer *table, const char *string)
{
	size_t offset = MAX(table->size, 1);

	buffer_put_zeros(table, offset - table->size);
	buffer_put_text(table, string, strlen(string), 1);
	return offset;
}

static u32 file_number(struct draft *draft, struct span name)
{
	struct source_file *file;

	HASH_FIND(hh, draft->files, name.data, name.size, file);
	if (!file) {
		file = xzalloc(sizeof(*file) + name.size + 1);
		memcpy(file->name, name.data, name.size);
		file->number = HASH_COUNT(draft->files) + 1;
		HASH_ADD_KEYPTR(hh, draft->files, file->name, name.size, file);
	}
	return file->number;
}

static void add_lines(struct draft *draft, const struct source_line *lines, size_t count)
{
	struct drafted_line line;

	for (size_t i = 0; i < count; i++) {
		if (!i || !span_equal(lines[i].file, lines[i - 1].file))
			line.file = file_number(draft, lines[i].file);
		line.offset = lines[i].offset;
		line.number = lines[i].number;
		ARRAY_APPEND(draft->lines, draft->nr_lines, line);
	}
}

u64 draft_add(struct draft *draft, const struct function *function)
{
	const struct drafted_function drafted = {
		.position = draft->keeps_addresses ? function->address :
						     align_up(draft->high, CODE_ALIGNMENT),
		.size = function->size,
		.name = string_table_add(&draft->names, function->name),
		.code = draft->code.size,
		.code_size = function->code ? function->size : 0,
		.nr_lines = function->nr_lines,
		.eh_frame_size = draft->keeps_addresses ? function->eh_frame.size : 0,
	};
	const u64 end = range_end(drafted.position, drafted.size);

	draft->low = draft->nr_functions ? MIN(draft->low, drafted.position) : drafted.position;
	draft->high = MAX(draft->high, end);
	if (draft->keeps_addresses)
		maps_insert(&draft->occupied, &(struct mapping){ drafted.position, end });
	ARRAY_APPEND(draft->functions, draft->nr_functions, drafted);

	/* Padded like the positions, so that a dense image's code is one piece. */
	buffer_put(&draft->code, function->code, drafted.code_size);
	buffer_put_zeros(&draft->code,
			 align_up(drafted.code_size, CODE_ALIGNMENT) - drafted.code_size);
	buffer_put(&draft->eh_frames, function->eh_frame.data, drafted.eh_frame_size);
	add_lines(draft, function->lines, function->nr_lines);
	return drafted.position;
}

size_t draft_size(const struct draft *draft)
{
	return draft->code.size + draft->names.size + draft->eh_frames.size +
	       draft->nr_functions * sizeof(struct drafted_function) +
	       draft->nr_lines * sizeof(struct drafted_line);
}

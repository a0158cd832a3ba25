#include "builder.h"

#include "machine/change.h"

#define CODE_ALIGNMENT 16

/* libdw takes an image to own its gaps, so a gap must be too small to hold other files. */
#define MAX_GAP MIB

/* Unwinding tables reach 2 GiB, and must lie somewhere past the code. */
#define MAX_SPAN (256 * MIB)

void builder_release(struct elf_builder *builder)
{
	maps_release(&builder->occupied);
	HASH_RELEASE(builder->files, free);
	free(builder->functions);
	free(builder->lines);
	buffer_release(&builder->names);
	buffer_release(&builder->code);
	buffer_release(&builder->eh_frames);
	*builder = (struct elf_builder){ 0 };
}

bool builder_has_room(const struct elf_builder *builder, u64 address, u64 size)
{
	u64 end = range_end(address, size);

	return address <= range_end(builder->high, MAX_GAP) &&
	       range_end(end, MAX_GAP) >= builder->low &&
	       MAX(end, builder->high) - MIN(address, builder->low) <= MAX_SPAN &&
	       !maps_find_overlap(builder->occupied, address, end);
}

u32 string_table_add(struct buffer *table, const char *string)
{
	size_t offset = MAX(table->size, 1);

	buffer_put_zeros(table, offset - table->size);
	buffer_put_text(table, string, strlen(string), 1);
	return offset;
}

static u32 file_number(struct elf_builder *builder, struct span name)
{
	struct elf_source_file *file;

	HASH_FIND(hh, builder->files, name.data, name.size, file);
	if (!file) {
		file = xzalloc(sizeof(*file) + name.size + 1);
		memcpy(file->name, name.data, name.size);
		file->number = HASH_COUNT(builder->files) + 1;
		HASH_ADD_KEYPTR(hh, builder->files, file->name, name.size, file);
	}
	return file->number;
}

static void add_lines(struct elf_builder *builder, const struct jit_line *lines, size_t count)
{
	struct elf_line line;

	for (size_t i = 0; i < count; i++) {
		if (!i || !span_equal(lines[i].file, lines[i - 1].file))
			line.file = file_number(builder, lines[i].file);
		line.offset = lines[i].offset;
		line.number = lines[i].number;
		ARRAY_APPEND(builder->lines, builder->nr_lines, line);
	}
}

u64 builder_add(struct elf_builder *builder, const struct jit_function *function)
{
	const struct elf_function added = {
		.position = builder->keeps_addresses ? function->address :
						       align_up(builder->high, CODE_ALIGNMENT),
		.size = function->size,
		.name = string_table_add(&builder->names, function->name),
		.code = builder->code.size,
		.code_size = function->code ? function->size : 0,
		.nr_lines = function->nr_lines,
		.eh_frame_size = builder->keeps_addresses ? function->eh_frame.size : 0,
	};
	const u64 end = range_end(added.position, added.size);

	builder->low = builder->nr_functions ? MIN(builder->low, added.position) : added.position;
	builder->high = MAX(builder->high, end);
	if (builder->keeps_addresses)
		maps_insert(&builder->occupied, &(struct mapping){ added.position, end });
	ARRAY_APPEND(builder->functions, builder->nr_functions, added);

	/* The code is padded like the positions, so a packed image takes one write. */
	buffer_put(&builder->code, function->code, added.code_size);
	buffer_put_zeros(&builder->code,
			 align_up(added.code_size, CODE_ALIGNMENT) - added.code_size);
	buffer_put(&builder->eh_frames, function->eh_frame.data, added.eh_frame_size);
	add_lines(builder, function->lines, function->nr_lines);
	return added.position;
}

size_t builder_size(const struct elf_builder *builder)
{
	return builder->code.size + builder->names.size + builder->eh_frames.size +
	       builder->nr_functions * sizeof(struct elf_function) +
	       builder->nr_lines * sizeof(struct elf_line);
}

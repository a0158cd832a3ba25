#include "builder.h"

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

void builder_add(struct elf_builder *builder, const struct jit_function *function,
		 const struct function_contents *contents, struct span eh_frame, u32 offset,
		 u16 column)
{
	/*
	 * A function with a column (viewers.h) but no source gets this line, which perf prints as
	 * ??.
	 */
	static const struct jit_line no_source = { .file = { (const u8 *)"??", 2 } };
	const struct elf_function added = {
		.offset = offset,
		.size = function->size,
		.name = string_table_add(&builder->names, function->name),
		.code = builder->code.size,
		.code_size = contents->code ? function->size : 0,
		.nr_lines = MAX(contents->nr_lines, (size_t) !!column),
		.eh_frame_size = eh_frame.size,
		.column = column,
	};
	const u64 end = (u64)offset + added.size;

	builder->low = builder->nr_functions ? MIN(builder->low, offset) : offset;
	builder->high = MAX(builder->high, end);
	builder->has_code |= !!contents->code;
	builder->has_source_lines |= !!contents->nr_lines;
	maps_insert(&builder->occupied, &(struct mapping){ offset, end });
	ARRAY_APPEND(builder->functions, builder->nr_functions, added);
	buffer_put(&builder->code, contents->code, added.code_size);
	buffer_put(&builder->eh_frames, eh_frame.data, eh_frame.size);
	add_lines(builder, contents->nr_lines ? contents->lines : &no_source, added.nr_lines);
}

size_t builder_size(const struct elf_builder *builder)
{
	return builder->code.size + builder->names.size + builder->eh_frames.size +
	       builder->nr_functions * sizeof(struct elf_function) +
	       builder->nr_lines * sizeof(struct elf_line);
}

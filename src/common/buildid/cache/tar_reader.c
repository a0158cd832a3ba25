#include "buildid/cache/tar_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/os/io.h"
#include "base/os/stop.h"
#include "buildid/cache/tar_input.h"

#define SONAME "libarchive.so.13"
#define TAR_BLOCK_SIZE 512
#define HOLE_SIZE (4 * KIB)

/* These limits keep a small tar file from taking hours, or from filling TMPDIR. */
#define MAX_TOTAL_SIZE (UINT64_C(65536) * MIB)
#define MAX_EXPANSION 200
#define UNCHECKED_EXPANSION (64 * MIB)

// clang-format off
#define FUNCTIONS(f)										\
	f(read_new) f(read_free) f(read_open) f(read_next_header) f(read_data_block)		\
	f(read_set_options) f(read_header_position) f(read_support_format_tar)			\
	f(read_support_filter_bzip2) f(read_support_filter_xz) f(read_support_filter_zstd)	\
	f(read_support_filter_lz4) f(filter_bytes) f(filter_count) f(error_string)		\
	f(entry_pathname) f(entry_filetype) f(entry_size) f(entry_hardlink)
// clang-format on

#define DECLARE(name) __typeof__(archive_##name) *(name);
#define LOAD(name) is_loaded = is_loaded && (reader->name = dlsym(library, "archive_" #name));

/* libarchive is loaded on demand, as its dozen dependencies would slow every start. */
struct tar_reader {
	FUNCTIONS(DECLARE)

	struct archive *archive;
	struct tar_input input;
	bool is_suspect;
	u64 size; /* The size of the file that is being visited. */
	u64 total_size, total_written;
};

static bool load_library(struct tar_reader *reader)
{
	void *library = dlopen(SONAME, RTLD_NOW);
	bool is_loaded = library;

	FUNCTIONS(LOAD)
	return is_loaded;
}

must_check static struct error *too_large(void)
{
	return error_new(ERROR_INPUT, "its files are past the limit of 64 GiB");
}

static la_ssize_t supply_input(struct archive *archive, void *context, const void **data)
{
	struct tar_reader *reader = context;

	/* libarchive would pass over any number of zeros after the end of an archive. */
	if (!reader->input.error && reader->filter_bytes(archive, 0) > (s64)MAX_TOTAL_SIZE)
		reader->input.error = too_large();
	return tar_input_next(&reader->input, data);
}

must_check static struct error *damage(struct tar_reader *reader)
{
	const char *cause = reader->error_string(reader->archive);
	const bool is_compressed = reader->input.gzip || reader->filter_count(reader->archive) > 1;
	struct error *err = error_take(&reader->input.error);

	if (!err)
		err = error_new(ERROR_INPUT, "it is damaged, or is not a tar file (%s)",
				cause ? cause : "it is cut short");
	reader->is_suspect = is_compressed && err->kind == ERROR_INPUT && !reader->input.is_at_end;
	return err;
}

must_check static struct error *write_block(struct tar_reader *reader, int fd, struct span block,
					    u64 offset)
{
	static const u8 zeros[HOLE_SIZE];

	for (size_t at = 0, size; at < block.size; at += size) {
		size = MIN(HOLE_SIZE - (offset + at) % HOLE_SIZE, block.size - at);
		if (!memcmp(block.data + at, zeros, size))
			continue;
		if (!write_at(fd, block.data + at, size, offset + at))
			return error_errno("cannot unpack it (set TMPDIR)");
		reader->total_written += size;
	}
	if (reader->total_written > UNCHECKED_EXPANSION + MAX_EXPANSION * reader->input.nr_read)
		return error_new(ERROR_INPUT, "it unpacks past the limit of %d times its size",
				 MAX_EXPANSION);
	return stop_check();
}

struct error *tar_reader_extract(struct tar_reader *reader, int fd)
{
	struct error *err;

	for (;;) {
		const void *data;
		la_int64_t offset;
		size_t size;
		const int status = reader->read_data_block(reader->archive, &data, &size, &offset);

		if (status == ARCHIVE_EOF)
			break;
		if (status != ARCHIVE_OK || (u64)offset > reader->size ||
		    size > reader->size - offset)
			return damage(reader);
		if ((err = write_block(reader, fd, (struct span){ data, size }, offset)))
			return err;
	}
	return ftruncate(fd, (off_t)reader->size) ? error_errno("cannot unpack it (set TMPDIR)") :
						    NULL;
}

/* libarchive accepts a file that is cut between two members, and so lacks the closing zeros. */
must_check static struct error *check_end(const struct tar_reader *reader)
{
	const s64 after_last_member = reader->read_header_position(reader->archive);

	if (reader->filter_bytes(reader->archive, 0) - after_last_member < TAR_BLOCK_SIZE)
		return error_new(ERROR_INPUT, "it is damaged (it is cut short)");
	return NULL;
}

must_check static struct error *visit_members(struct tar_reader *reader, tar_visitor *visit,
					      void *context)
{
	struct archive_entry *entry;
	struct error *err;

	for (int status;
	     (status = reader->read_next_header(reader->archive, &entry)) != ARCHIVE_EOF;) {
		struct tar_member member;
		mode_t type;

		/* A name that the locale cannot show gives only a warning. */
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return damage(reader);
		reader->size = reader->entry_size(entry);
		if (reader->size > MAX_TOTAL_SIZE - reader->total_size)
			return too_large();
		reader->total_size += reader->size;
		type = reader->entry_filetype(entry);
		member = (struct tar_member){ reader->entry_pathname(entry),
					      type == AE_IFREG ? reader->size : 0,
					      reader->entry_hardlink(entry), type == AE_IFLNK };
		if ((err = stop_check()) ||
		    (member.name && type != AE_IFDIR && (err = visit(context, reader, &member))))
			return err;
	}
	return reader->input.error ? damage(reader) : check_end(reader);
}

must_check static struct error *read_archive(struct tar_reader *reader, tar_visitor *visit,
					     void *context)
{
	struct archive *archive = reader->archive = allocated(reader->read_new());
	struct error *err;

	reader->read_support_format_tar(archive);
	reader->read_support_filter_bzip2(archive);
	reader->read_support_filter_xz(archive);
	reader->read_support_filter_zstd(archive);
	reader->read_support_filter_lz4(archive);
	/* Reading past the closing zeros reaches the checksum, and any archive that cat added. */
	reader->read_set_options(archive, "tar:read_concatenated_archives");
	err = reader->read_open(archive, reader, NULL, supply_input, NULL) == ARCHIVE_OK ?
		      visit_members(reader, visit, context) :
		      damage(reader);
	reader->read_free(archive);
	return err;
}

struct error *tar_read(const char *path, tar_visitor *visit, void *context, bool *is_suspect)
{
	struct tar_reader reader = { 0 };
	struct error *err = tar_input_open(&reader.input, path);

	if (!err && !load_library(&reader))
		err = error_new(ERROR_SYSTEM,
				"reading a tar file takes libarchive (%s); install that, or unpack "
				"the file and name the directory",
				dlerror());
	if (!err)
		err = read_archive(&reader, visit, context);
	tar_input_close(&reader.input);
	*is_suspect |= reader.is_suspect;
	return err;
}

#include "buildid/cache/tar_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/os/io.h"
#include "base/os/stop.h"

#define SONAME "libarchive.so.13"
#define READ_SIZE (64 * KIB)
#define HOLE_SIZE (4 * KIB)

/* These limits keep a small tar file from taking hours, or from filling TMPDIR. */
#define MAX_TOTAL_SIZE (UINT64_C(65536) * MIB)
#define MAX_EXPANSION 200
#define UNCHECKED_EXPANSION (64 * MIB)

// clang-format off
#define FUNCTIONS(f)										\
	f(read_new) f(read_free) f(read_open_fd) f(read_next_header) f(read_data_block)		\
	f(read_support_format_tar) f(read_support_filter_gzip) f(read_support_filter_bzip2)	\
	f(read_support_filter_xz) f(read_support_filter_zstd) f(read_support_filter_lz4)	\
	f(filter_bytes) f(error_string) f(entry_pathname) f(entry_filetype) f(entry_size)
// clang-format on

#define DECLARE(name) __typeof__(archive_##name) *(name);
#define LOAD(name) is_loaded = is_loaded && (reader->name = dlsym(library, "archive_" #name));

/* libarchive is loaded on demand, as its dozen dependencies would slow every start. */
struct tar_reader {
	FUNCTIONS(DECLARE)

	struct archive *archive;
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

must_check static struct error *damage(const struct tar_reader *reader)
{
	const char *cause = reader->error_string(reader->archive);

	return error_new(ERROR_INPUT, "it is damaged, or is not a tar file (%s)",
			 cause ? cause : "it is cut short");
}

must_check static struct error *write_block(struct tar_reader *reader, int fd, struct span block,
					    u64 offset)
{
	static const u8 zeros[HOLE_SIZE];
	const u64 consumed = reader->filter_bytes(reader->archive, -1);

	for (size_t at = 0, size; at < block.size; at += size) {
		size = MIN(HOLE_SIZE - (offset + at) % HOLE_SIZE, block.size - at);
		if (!memcmp(block.data + at, zeros, size))
			continue;
		if (!write_at(fd, block.data + at, size, offset + at))
			return error_errno("cannot unpack it (set TMPDIR)");
		reader->total_written += size;
	}
	if (reader->total_written > UNCHECKED_EXPANSION + MAX_EXPANSION * consumed)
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

must_check static struct error *visit_files(struct tar_reader *reader, tar_visitor *visit,
					    void *context)
{
	struct archive_entry *entry;
	struct error *err;

	for (int status;
	     (status = reader->read_next_header(reader->archive, &entry)) != ARCHIVE_EOF;) {
		const char *name;

		/* A name that the locale cannot show gives only a warning. */
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return damage(reader);
		reader->size = reader->entry_size(entry);
		if (reader->size > MAX_TOTAL_SIZE - reader->total_size)
			return error_new(ERROR_INPUT, "its files are past the limit of 64 GiB");
		reader->total_size += reader->size;
		name = reader->entry_pathname(entry);
		if ((err = stop_check()) ||
		    (name && reader->size && reader->entry_filetype(entry) == AE_IFREG &&
		     (err = visit(context, reader, name, reader->size))))
			return err;
	}
	return NULL;
}

struct error *tar_read(const char *path, tar_visitor *visit, void *context)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct tar_reader reader = { 0 };
	struct error *err;

	if (fd < 0)
		return error_errno("cannot open it");
	if (!load_library(&reader))
		return error_new(ERROR_SYSTEM, "tar files need libarchive: %s", dlerror());
	reader.archive = allocated(reader.read_new());
	reader.read_support_format_tar(reader.archive);
	reader.read_support_filter_gzip(reader.archive);
	reader.read_support_filter_bzip2(reader.archive);
	reader.read_support_filter_xz(reader.archive);
	reader.read_support_filter_zstd(reader.archive);
	reader.read_support_filter_lz4(reader.archive);
	err = reader.read_open_fd(reader.archive, fd, READ_SIZE) == ARCHIVE_OK ?
		      visit_files(&reader, visit, context) :
		      damage(&reader);
	reader.read_free(reader.archive);
	return err;
}

/* Reads the regular files in a tar file, compressed or not, through libarchive. */
#pragma once

#include "base/error.h"

struct tar_reader;

/* `name` is untrusted. The visitor may call tar_reader_extract(), once. */
typedef must_check struct error *tar_visitor(void *context, struct tar_reader *reader,
					     const char *name, u64 size);

/* Visits each regular file, up to the end or the first error. */
must_check struct error *tar_read(const char *path, tar_visitor *visit, void *context);

/* Writes the file that is being visited into the empty file `fd`. Zeros become holes. */
must_check struct error *tar_reader_extract(struct tar_reader *reader, int fd);

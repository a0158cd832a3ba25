/* Reads the files and links in a tar file, compressed or not, through libarchive. */
#pragma once

#include "base/error.h"

struct tar_reader;

/* The names are untrusted. */
struct tar_member {
	const char *name;
	u64 size;		      /* 0 unless the member is a regular file. */
	const char *hard_link_target; /* The earlier member that has the contents, or NULL. */
	bool is_symlink;
};

/* The visitor may call tar_reader_extract() once, for a member that has a size. */
typedef must_check struct error *tar_visitor(void *context, struct tar_reader *reader,
					     const struct tar_member *member);

/*
 * Visits each member but the directories, up to the end or the first error. A checksum comes after
 * the data that it covers, so damage in a compressed file also casts doubt on the members that
 * have been visited, and sets `*is_suspect`. A file that is only cut short does not.
 */
must_check struct error *tar_read(const char *path, tar_visitor *visit, void *context,
				  bool *is_suspect);

/* Writes the file that is being visited into the empty file `fd`. Zeros become holes. */
must_check struct error *tar_reader_extract(struct tar_reader *reader, int fd);

/* Reads the sections around a file-mode capture's data. */
#pragma once

#include "format/header/file_header.h"
#include "stream/read/input.h"

/*
 * Fills `header` and finds the data; a size of 0 means that the recording was
 * never finished. Damage that leaves the data readable goes to `*damage`, to
 * be reported once the records are safe.
 */
must_check struct error *file_read_sections(struct input *in, struct header *header,
					    struct section *data, struct error **damage);

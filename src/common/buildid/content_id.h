/*
 * Build ids for binaries that were linked without one. Such an id is the XXH3-128 hash of the whole
 * file, followed by a fixed suffix. The hash must be fast, as the stream waits for it.
 */
#pragma once

#include "buildid/elf_file.h"

bool is_content_id(const struct build_id *id);

/* Returns an empty id unless the file is a whole program or library that has no build id. */
struct build_id content_id_make(int fd, const struct elf_facts *facts);

/* Returns true if the file states the id, or if the id was made from the file's contents. */
bool elf_matches_id(int fd, const struct elf_facts *facts, const struct build_id *id);

/* Returns true if the file has the checksum that the debug link in `code` gives. */
bool elf_matches_debug_link(int fd, const struct elf_facts *code);

/*
 * Appends a note that states the id to a writable ELF file, since perf reads no file that lacks
 * the id of its mapping. Nothing in the file moves. Returns false and errno on failure.
 */
must_check bool elf_append_build_id(int fd, const struct build_id *id);

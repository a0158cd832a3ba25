/* Walking directory trees. A symbolic link is followed only if it names the top. */
#pragma once

#include <fts.h>

#include "base/error.h"

/* Opens the NULL-terminated `tops` for fts_read(3), which gives entries sorted by name. */
FTS *tree_open(char *const *tops);

static inline void tree_close(FTS **tree)
{
	fts_close(*tree);
}

#define auto_tree on_scope_exit(tree_close)

/* Removes a tree. A file that has already gone is not an error. */
must_check struct error *tree_remove(const char *top);

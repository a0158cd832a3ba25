/* Directory trees. Links are met, not followed, except for one that names the top. */
#pragma once

#include <fts.h>

#include "base/error.h"

/* `tops` ends with NULL. Read it with fts_read(3); the entries of a directory come sorted. */
FTS *tree_open(char *const *tops);

static inline void tree_close(FTS **tree)
{
	fts_close(*tree);
}

#define auto_tree on_scope_exit(tree_close)

/* What has gone already is no failure. */
must_check struct error *tree_remove(const char *top);

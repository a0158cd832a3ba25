#include "base/os/tree.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define MAX_OPEN_DIRECTORIES 16

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

FTS *tree_open(char *const *tops)
{
	return allocated(fts_open(tops, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path) && errno != ENOENT;
}

struct error *tree_remove(const char *top)
{
	if (nftw(top, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS) && errno != ENOENT)
		return error_errno("cannot remove %s", top);
	return NULL;
}

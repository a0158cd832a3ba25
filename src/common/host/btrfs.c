#include "host/btrfs.h"

#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/types.h"

#define OWN_SUBVOLUME 0

struct tree_item {
	struct btrfs_ioctl_search_header key;
	struct btrfs_inode_item inode; /* Valid only for a BTRFS_INODE_ITEM_KEY. */
};

/* Finds a tree's first item with a key from (first, type) to (last, type). */
static bool find_item(int fd, u64 tree, u64 first, u64 last, u32 type, struct tree_item *item)
{
	struct btrfs_ioctl_search_args args = {
		.key = { .tree_id = tree,
			 .min_objectid = first,
			 .max_objectid = last,
			 .min_type = type,
			 .max_type = type,
			 .max_offset = UINT64_MAX,
			 .max_transid = UINT64_MAX,
			 .nr_items = 1 },
	};

	if (ioctl(fd, BTRFS_IOC_TREE_SEARCH, &args) || !args.key.nr_items)
		return false;
	memcpy(item, args.buf, sizeof(*item));
	return true;
}

/* Returns true for different files of one generation. An unchanged snapshot is the same file. */
static bool inodes_clash(const struct btrfs_inode_item *a, const struct btrfs_inode_item *b)
{
	return a->generation == b->generation &&
	       (a->size != b->size || a->mtime.sec != b->mtime.sec ||
		a->mtime.nsec != b->mtime.nsec || a->ctime.sec != b->ctime.sec ||
		a->ctime.nsec != b->ctime.nsec);
}

enum inode_clash btrfs_find_inode_clash(int fd)
{
	struct tree_item own, tree, other;
	struct statfs filesystem;
	struct stat status;

	if (fstatfs(fd, &filesystem) || (u32)filesystem.f_type != BTRFS_SUPER_MAGIC)
		return INODE_CLASH_NONE;
	if (fstat(fd, &status) ||
	    !find_item(fd, OWN_SUBVOLUME, status.st_ino, status.st_ino, BTRFS_INODE_ITEM_KEY, &own))
		return INODE_CLASH_UNKNOWN;
	for (u64 next = BTRFS_FS_TREE_OBJECTID;
	     find_item(fd, BTRFS_ROOT_TREE_OBJECTID, next, BTRFS_LAST_FREE_OBJECTID,
		       BTRFS_ROOT_ITEM_KEY, &tree);
	     next = tree.key.objectid + 1)
		if (find_item(fd, tree.key.objectid, status.st_ino, status.st_ino,
			      BTRFS_INODE_ITEM_KEY, &other) &&
		    inodes_clash(&own.inode, &other.inode))
			return INODE_CLASH_FOUND;
	return INODE_CLASH_NONE;
}

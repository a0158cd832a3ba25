#include "host/overlayfs.h"

#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/text.h"
#include "host/record_self.h"

/* With the option xino, overlayfs puts the number of the layer above these bits of an inode's. */
#define INODE_BITS 48

/* The options of a mount list all its layers, of which there may be 500. */
#define MAX_MOUNT_LINE (256 * KIB)

/* Returns true if the layer has the recorded inode at the path, and the overlay shows that file. */
static bool layer_has_file(const struct file_search *search, const struct inode *recorded,
			   const char *mount_point, const char *layer)
{
	/*
	 * The kernel keeps a relative path as it was typed. It most likely starts beside the
	 * mount.
	 */
	auto_free char *path =
		xasprintf("%s%s%s/%s", *layer == '/' ? "" : mount_point,
			  *layer == '/' ? "" : "/../", layer, search->path + strlen(mount_point));
	auto_close int fd = open_stored_in_root(AT_FDCWD, path);
	struct stat below;

	return fd >= 0 && !fstat(fd, &below) && below.st_size == search->status.st_size &&
	       timespec_ns(below.st_ctim) == timespec_ns(search->status.st_ctim) &&
	       file_has_inode(fd, recorded);
}

static bool mount_has_file(const struct file_search *search, const struct inode *recorded,
			   const struct mntent *mount)
{
	for (char *options = mount->mnt_opts, *value; (value = strsep(&options, ","));) {
		const char *name = strsep(&value, "=");

		if (!starts_with(name, "lowerdir") && strcmp(name, "upperdir") != 0)
			continue;
		for (const char *layer; (layer = strsep(&value, ":"));)
			if (layer_has_file(search, recorded, mount->mnt_dir, layer))
				return true;
	}
	return false;
}

static bool is_in_our_layers(const struct file_search *search, const struct inode *recorded)
{
	auto_fclose FILE *mounts = fopen("/proc/self/mounts", "re");
	auto_free char *line = xresize(NULL, MAX_MOUNT_LINE, 1);
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, line, MAX_MOUNT_LINE))
		if (!strcmp(mount.mnt_type, "overlay") &&
		    starts_with(search->path, mount.mnt_dir) &&
		    mount_has_file(search, recorded, &mount))
			return true;
	return false;
}

bool overlayfs_is_backed_by(const struct file_search *search, const struct inode *recorded)
{
	const bool is_in_live_process = search->mapping && search->where != FOUND_IN_OUR_ROOT;
	struct statfs filesystem;
	struct inode probed;

	if (fstatfs(search->fd, &filesystem) || (u32)filesystem.f_type != OVERLAYFS_SUPER_MAGIC)
		return false;
	/* The kernel that made the record gives the same answer again, generation and all. */
	if (perf_mapped_inode(search->fd, &probed) && inode_equal(&probed, recorded))
		return !recorded->generation || probed.generation == recorded->generation;
	/*
	 * In the process's own view the device is not in doubt, and the overlay keeps the
	 * number.
	 */
	if (is_in_live_process && recorded->number &&
	    (search->status.st_ino & (BIT(INODE_BITS) - 1)) == recorded->number)
		return true;
	return is_in_our_layers(search, recorded);
}

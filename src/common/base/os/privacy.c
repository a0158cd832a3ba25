#include "base/os/privacy.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"

/* A file whose ACL has more entries counts as private. */
#define MAX_ACL_ENTRIES 64

/* Returns true if the group, the others and all ACL entries have `right`: S_IROTH or S_IXOTH. */
static bool everyone_has(const char *path, mode_t right)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[MAX_ACL_ENTRIES];
	} acl;
	struct stat status;
	ssize_t size;

	if (stat(path, &status) || !(status.st_mode & status.st_mode >> 3 & right))
		return false;
	if ((size = getxattr(path, "system.posix_acl_access", &acl, sizeof(acl))) < 0)
		return errno != ERANGE;
	for (size_t i = 0; sizeof(acl.header) + i * sizeof(*acl.entries) < (size_t)size; i++)
		if (!(le16toh(acl.entries[i].e_perm) & right))
			return false;
	return true;
}

static bool everyone_can_reach(char *path, const char *destination)
{
	for (char *slash; (slash = strrchr(path, '/')) && slash > path; *slash = '\0') {
		slash[1] = '\0';
		if (destination && starts_with(destination, path))
			break;
		if (!everyone_has(path, S_IXOTH))
			return false;
	}
	return true;
}

static bool is_public(int fd, const char *destination)
{
	auto_free char *link = xasprintf("/proc/self/fd/%d", fd);
	char path[PATH_MAX] = "";
	struct stat file, there;

	if (fstat(fd, &file) || !everyone_has(link, S_IROTH) ||
	    readlink(link, path, sizeof(path) - 1) < 0)
		return false;
	if (starts_with(path, "/memfd:" MEMORY_FILE_NAME " "))
		return true;
	/* A file that is deleted or in a container is not at `path`, and counts as private. */
	return !stat(path, &there) && there.st_dev == file.st_dev && there.st_ino == file.st_ino &&
	       everyone_can_reach(path, destination);
}

mode_t mode_for_copy(int fd, const char *destination)
{
	return is_public(fd, destination) ? 0644 : 0600;
}

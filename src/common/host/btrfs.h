/*
 * Each btrfs subvolume numbers its own inodes, yet a mapping states one device for them all. So two
 * different files can clash: they agree in device, inode and generation.
 */
#pragma once

enum inode_clash {
	INODE_CLASH_NONE,
	INODE_CLASH_UNKNOWN, /* Searching other subvolumes needs CAP_SYS_ADMIN. */
	INODE_CLASH_FOUND,
};

enum inode_clash btrfs_find_inode_clash(int fd);

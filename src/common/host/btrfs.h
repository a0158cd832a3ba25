/*
 * Each btrfs subvolume numbers its own inodes, yet a mapping states one device for
 * them all. So different files can agree in device, inode and generation: twins.
 */
#pragma once

enum inode_clash {
	INODE_CLASH_NONE,
	INODE_CLASH_UNKNOWN, /* looking takes CAP_SYS_ADMIN */
	INODE_CLASH_FOUND,
};

enum inode_clash btrfs_find_inode_clash(int fd);

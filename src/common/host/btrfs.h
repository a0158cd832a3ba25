/*
 * Each btrfs subvolume numbers its own inodes, yet a mapping states one device for
 * them all. So different files can agree in device, inode and generation: twins.
 */
#pragma once

enum twins {
	TWINS_NONE,
	TWINS_UNKNOWN, /* looking takes CAP_SYS_ADMIN */
	TWINS_FOUND,
};

enum twins btrfs_find_twins(int fd);

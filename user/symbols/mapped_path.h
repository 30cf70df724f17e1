/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file behind a mapping. The path comes from a profiled process and is not trusted. */
#ifndef SEP_SYMBOLS_MAPPED_PATH_H
#define SEP_SYMBOLS_MAPPED_PATH_H

#include <stdbool.h>
#include <stdint.h>

/* A file as the kernel described it when it was mapped. */
struct binary_identity {
	const char *path;
	uint64_t inode;
	uint32_t major, minor;
	uint32_t generation;	/* 0 if unknown */
};

struct binary_mapping {
	uint32_t pid;
	uint64_t start, end;
	uint64_t wall_time;	/* CLOCK_REALTIME when it was mapped, in nanoseconds */
};

/* What tells one content of a file from the next. */
struct binary_stamp {
	uint64_t inode, size, mtime;
};

/*
 * Opening a FIFO or a device can block or have effects, so a file is first inspected through an
 * O_PATH @handle, or -1. This closes that, and opens the file to read if it is @suitable. Else -1.
 */
int reopen_to_read(int handle, bool suitable);

/* Opens @path to read, or returns -1. Never opens anything but a regular file. */
int binary_open(const char *path);

/* Whether @fd is that file, whatever has been written to it since. */
bool binary_has_identity(int fd, const struct binary_identity *identity);

/* Opens the very file that was mapped, if it is unchanged since, or returns -1. */
int binary_open_mapped(const struct binary_identity *identity,
		       const struct binary_mapping *mapping);

/*
 * The pid of the oldest process in each container or chroot, and then 0. The list is cached
 * for the whole process and may be stale, so what is found through it has to be checked.
 */
const uint32_t *mount_roots_list(void);
/* Whether @pid is in a container or a chroot, or has mounts of its own. False if it is gone. */
bool mount_root_differs(uint32_t pid);

/* Going by its name: whether perf inject --jit made it. */
bool binary_is_injected(const char *path);
/* Going by its folder. */
bool binary_is_from_a_package(const char *path);

/* All zeroes if @fd is not open. */
struct binary_stamp binary_stamp(int fd);
bool binary_has_stamp(int fd, struct binary_stamp stamp);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Settings of the kernel's that a module can reach only as files. */
#ifndef SEP_KERNELFS_H
#define SEP_KERNELFS_H

#include <linux/fs.h>

/*
 * Opens @path in "proc" or "sysfs" as root, through a mount of our own: the caller may have put
 * anything at /proc or /sys.
 */
struct file *sep_kernelfs_open(const char *type, const char *path, int flags);
/* The first character of a setting, or 0. */
char sep_kernelfs_peek(struct file *file);

/* Runs @function with root's credentials. */
int sep_as_root(int (*function)(void *data), void *data);

#endif

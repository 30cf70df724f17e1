/* SPDX-License-Identifier: GPL-2.0 */
/* Calls with root's credentials, and kernel settings that a module can reach only as files. */
#ifndef SEP_PRIVILEGED_H
#define SEP_PRIVILEGED_H

#include <linux/fs.h>

/*
 * Opens @path in "proc" or "sysfs" as root, through a mount of our own: the caller may have put
 * anything at /proc or /sys.
 */
struct file *sep_privileged_open(const char *type, const char *path, int flags);
/* The first character of a setting, or 0 if it cannot be read. */
char sep_privileged_read_char(struct file *file);

/* Runs @function with root's credentials. */
int sep_privileged_call(int (*function)(void *data), void *data);

#endif

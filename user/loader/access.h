/* SPDX-License-Identifier: GPL-2.0 */
/* Who may open the device. */
#ifndef SEP_LOADER_ACCESS_H
#define SEP_LOADER_ACCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct access {
	gid_t group;
	mode_t mode;
};

/* The device's as it is now, or root's alone if there is none; then it returns false. */
bool access_read(struct access *access);

/* Changes @access by -g and -p as typed; either may be NULL. */
int access_parse(struct access *access, const char *group, const char *mode, struct error *err);

int access_apply(const struct access *access, struct error *err);

/* "open to the group 'sep' (mode 0660)". It lasts until the next call. */
const char *access_phrase(const struct access *access);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups of version 2, by id and by path. A path begins with "/", the root. */
#ifndef SEP_SYS_CGROUPFS_H
#define SEP_SYS_CGROUPFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Where the hierarchy is mounted, or NULL. */
const char *cgroup_mount(void);

/* 0 if there is none. */
uint64_t cgroup_id(const char *path);
uint64_t cgroup_of_process(pid_t pid);

/* NULL if it was gone when first asked for. The result is never freed. */
const char *cgroup_path(uint64_t id);

bool cgroup_contains(const char *outer, const char *inner);

/* The path, to be freed, that a user's -cgroup means. */
char *cgroup_find(const char *text, struct error *err);
/* Whether there is a task in it or below it. */
bool cgroup_is_populated(const char *path);

#endif

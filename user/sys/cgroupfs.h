/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups of version 2, by id and by path. A path begins with "/", the root. */
#ifndef SEP_PROFILE_CGROUPS_H
#define SEP_PROFILE_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Where the hierarchy is mounted, or NULL. */
const char *cgroups_mount(void);

/* 0 if there is none. */
uint64_t cgroup_id(const char *path);
uint64_t cgroup_of_process(pid_t pid);

/* NULL if it was gone when first asked for. The result lasts. */
const char *cgroup_path(uint64_t id);

bool cgroup_contains(const char *outer, const char *inner);

#endif

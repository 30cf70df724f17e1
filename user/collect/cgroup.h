/* SPDX-License-Identifier: GPL-2.0 */
/* A cgroup as the target: which threads are in it, or below it. */
#ifndef SEP_COLLECT_CGROUP_H
#define SEP_COLLECT_CGROUP_H

#include <stdbool.h>

#include "base/error.h"
#include "uapi/sepdrv.h"

struct cgroup_filter;

/* The path, to be freed, that a user's -cgroup means. */
char *cgroup_find(const char *text, struct error *err);
bool cgroup_is_populated(const char *path);

/* @path stays the caller's, and free() ends the filter. */
struct cgroup_filter *cgroup_filter_new(const char *path);

/* Every record but a sample or a run passes, since any task may join later. */
bool cgroup_filter_accepts(struct cgroup_filter *filter, const struct sep_record *record);
/* @filter can be NULL. */
bool cgroup_filter_had_members(const struct cgroup_filter *filter);

#endif

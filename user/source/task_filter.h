/* SPDX-License-Identifier: GPL-2.0 */
/* Which records belong to a target: some processes and their descendants, or a cgroup. */
#ifndef SEP_SOURCE_TASK_FILTER_H
#define SEP_SOURCE_TASK_FILTER_H

#include <sys/types.h>

#include "base/pidset.h"
#include "uapi/sepdrv.h"

struct cgroup_filter {
	const char *path;
	bool had_members;
	struct pid_set threads;		/* that are in the cgroup, or below it */
};

struct task_filter {
	struct pid_set *members;	/* to be freed; NULL when all belong */
	uint32_t launcher;		/* our own child, until it executes the program */
	struct cgroup_filter *cgroup;	/* not ours to free; NULL when all belong */
};

void task_filter_follow(struct task_filter *target, pid_t pid);
/* Records must come in order of time. */
bool task_filter_accepts(struct task_filter *target, const struct sep_record *record);

/* A quick answer for most samples. False leaves it to task_filter_accepts(). */
static inline bool task_filter_surely_accepts(const struct task_filter *target,
					      const struct sep_record *sample)
{
	return !target->launcher && !target->cgroup &&
	       (!target->members || pid_set_has(target->members, sample->pid));
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Which records belong to a target: the process, its threads and its descendants. */
#ifndef SEP_COLLECT_TARGET_H
#define SEP_COLLECT_TARGET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "collect/cgroup.h"
#include "collect/pidset.h"

struct target {
	struct pid_set *members;	/* NULL when all belong */
	uint32_t launcher;		/* our own child, until it executes the program */
	struct cgroup_filter *cgroup;	/* not ours to free; NULL when all belong */
};

static inline bool target_is_filtered(const struct target *target)
{
	return target->members || target->cgroup;
}

void target_follow(struct target *target, pid_t pid);
/* Records must come in order of time. */
bool target_accepts(struct target *target, const struct sep_record *record);

/* A quick answer for most samples. False leaves it to target_accepts(). */
static inline bool target_surely_accepts(const struct target *target,
					 const struct sep_record *sample)
{
	return !target->launcher && !target->cgroup &&
	       (!target->members || pid_set_has(target->members, sample->pid));
}

void target_free(struct target *target);

#endif

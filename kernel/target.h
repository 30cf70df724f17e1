/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that a collection samples: some processes and their descendants, a cgroup, or all. */
#ifndef SEP_TARGET_H
#define SEP_TARGET_H

#include <linux/bitops.h>
#include <linux/cgroup.h>
#include <linux/sched.h>

#include "uapi/sepdrv.h"

/* All zeroes stands for every task. At most one member is set. */
struct sep_target {
	unsigned long *processes;	/* a bit for each pid of the initial namespace */
	struct cgroup *cgroup;
};

/* On failure too, the caller calls sep_target_destroy(). */
int sep_target_init(struct sep_target *target, const struct sep_reserve *request);
void sep_target_destroy(struct sep_target *target);

/* For every fork in the system, before @child first runs. */
void sep_target_fork(struct sep_target *target, struct task_struct *parent,
		     struct task_struct *child);
/* Adds the descendants that were forked before the fork probe was registered. */
void sep_target_add_descendants(struct sep_target *target);

static inline bool sep_target_is_set(const struct sep_target *target)
{
	return target->processes || target->cgroup;
}

/* Safe in any context. */
bool sep_target_contains(const struct sep_target *target, struct task_struct *task);

/* Whether @task's names and mappings are recorded. Any task can join a cgroup later. */
static inline bool sep_target_may_contain(const struct sep_target *target, struct task_struct *task)
{
	return !target->processes || test_bit(task->tgid, target->processes);
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include "source/task_filter.h"

#include "base/util.h"
#include "sys/cgroupfs.h"

void task_filter_follow(struct task_filter *target, pid_t pid)
{
	if (!target->members)
		target->members = xcalloc(1, sizeof(*target->members));
	pid_set_put(target->members, (uint32_t)pid, true);
}

/* If its cgroup was removed before we learnt the path, the thread belongs if @origin does. */
static void update_membership(struct cgroup_filter *filter, const struct sep_task *task,
			      uint32_t origin)
{
	const char *path = cgroup_path(task->cgroup);
	bool inside = path ? cgroup_contains(filter->path, path) :
			     pid_set_has(&filter->threads, origin);

	pid_set_put(&filter->threads, task->head.tid, inside);
	filter->had_members |= inside;
}

/* Every record but a sample or a run passes, since any task may join later. */
static bool cgroup_filter_accepts(struct cgroup_filter *filter, const struct sep_record *record)
{
	const struct sep_task *task = (const void *)record;

	switch (record->type) {
	case SEP_RECORD_SAMPLE:
	case SEP_RECORD_RUN:
		return pid_set_has(&filter->threads, record->tid);
	case SEP_RECORD_FORK:
		update_membership(filter, task, task->parent_tid);
		return true;
	case SEP_RECORD_EXEC:
	case SEP_RECORD_NAME:
	case SEP_RECORD_CGROUP:
		update_membership(filter, task, record->tid);
		return true;
	default:
		return true;
	}
}

bool task_filter_accepts(struct task_filter *target, const struct sep_record *record)
{
	const struct sep_task *task = (const void *)record;

	/* What was lost may have been anyone's. */
	if (record->type == SEP_RECORD_LOST)
		return true;
	if (target->launcher && record->pid == target->launcher) {
		if (record->type == SEP_RECORD_SAMPLE || record->type == SEP_RECORD_RUN)
			return false;
		if (record->type == SEP_RECORD_EXEC)
			target->launcher = 0;
	}
	if (target->cgroup)
		return cgroup_filter_accepts(target->cgroup, record);
	if (!target->members || record->type == SEP_RECORD_CPU ||
	    record->type == SEP_RECORD_CODE || record->type == SEP_RECORD_WAKE)
		return true;

	/* A fork also shows when a pid has been reused by a process outside the target. */
	if (record->type == SEP_RECORD_FORK && record->pid == record->tid)
		pid_set_put(target->members, record->pid,
			    pid_set_has(target->members, task->parent_pid));
	else if (record->type == SEP_RECORD_NAME && pid_set_has(target->members, task->parent_pid))
		pid_set_put(target->members, record->pid, true);
	return pid_set_has(target->members, record->pid);
}

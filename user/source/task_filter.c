// SPDX-License-Identifier: GPL-2.0
#include "collect/target.h"

#include <stdlib.h>

#include "base/util.h"

void target_follow(struct target *target, pid_t pid)
{
	if (!target->members)
		target->members = xcalloc(1, sizeof(*target->members));
	pid_set_put(target->members, (uint32_t)pid, true);
}

bool target_accepts(struct target *target, const struct sep_record *record)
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

	/* A fork also tells us when a pid has passed to a stranger. */
	if (record->type == SEP_RECORD_FORK && record->pid == record->tid)
		pid_set_put(target->members, record->pid,
			    pid_set_has(target->members, task->parent_pid));
	else if (record->type == SEP_RECORD_NAME && pid_set_has(target->members, task->parent_pid))
		pid_set_put(target->members, record->pid, true);
	return pid_set_has(target->members, record->pid);
}

void target_free(struct target *target)
{
	free(target->members);
}

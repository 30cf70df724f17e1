/* SPDX-License-Identifier: GPL-2.0 */
/* Records of tasks as they start, change their name or cgroup, and end. */
#ifndef SEP_TASKS_H
#define SEP_TASKS_H

#include <linux/workqueue.h>

#include "collection.h"

struct sep_tasks {
	struct sep_collection *collection;
	struct pid *owner;
	struct work_struct *owner_exit;	/* queued when @owner's last thread exits */
	bool owner_exited;
	bool watching;
};

void sep_tasks_watch(struct sep_tasks *tasks);
/* tracepoint_synchronize_unregister() must follow. */
void sep_tasks_unwatch(struct sep_tasks *tasks);

void sep_task_emit(struct sep_collection *col, u16 type, struct task_struct *task,
		   struct task_struct *parent);

/* These two return false for a task outside the collection's pid namespace. */
bool sep_record_begin(struct sep_collection *col, struct sep_record *record, u16 type,
		      struct task_struct *task);
bool sep_task_describe(struct sep_collection *col, struct sep_task *record, u16 type,
		       struct task_struct *task, struct task_struct *parent, const char *comm);

#endif

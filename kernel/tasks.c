// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>
#include <linux/tracepoint.h>

#include "compat.h"
#include "resources.h"
#include "tasks.h"

bool sep_record_begin(struct sep_collection *col, struct sep_record *record, u16 type,
		      struct task_struct *task)
{
	*record = (struct sep_record){
		.type = type,
		.time = ktime_get_mono_fast_ns(),
		.pid = task_tgid_nr_ns(task, col->pid_ns),
		.tid = task_pid_nr_ns(task, col->pid_ns),
	};
	return record->pid && record->tid;
}

bool sep_task_describe(struct sep_collection *col, struct sep_task *record, u16 type,
		       struct task_struct *task, struct task_struct *parent, const char *comm)
{
	memset(record, 0, sizeof(*record));
	if (!sep_record_begin(col, &record->head, type, task))
		return false;
	record->head.size = sizeof(*record);
	if (parent) {
		record->parent_pid = task_tgid_nr_ns(parent, col->pid_ns);
		record->parent_tid = task_pid_nr_ns(parent, col->pid_ns);
	}
	memcpy(record->comm, comm, strnlen(comm, sizeof(record->comm) - 1));
	return true;
}

#ifdef CONFIG_TRACEPOINTS

struct change {
	u16 type;
	u16 flags;
	struct task_struct *task;
	struct task_struct *parent;
	const char *comm;
};

static bool compose_change(struct sep_collection *col, void *buffer, void *data)
{
	const struct change *change = data;
	struct sep_task *record = buffer;

	if (!sep_task_describe(col, record, change->type, change->task, change->parent,
			       change->comm))
		return false;
	record->head.flags = change->flags;
	return true;
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct change change = { SEP_RECORD_FORK, 0, child, parent, child->comm };
	struct sep_tasks *tasks = data;

	sep_collection_emit(tasks->collection, compose_change, &change);
}

/*
 * sched_process_exec fires only when the new program is already mapped. The
 * rename comes between dropping the old address space and filling the new one.
 */
static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	bool exec = task == current && task->in_execve;
	struct change change = { exec ? SEP_RECORD_EXEC : SEP_RECORD_NAME, 0, task, NULL, comm };
	struct sep_tasks *tasks = data;

	sep_collection_emit(tasks->collection, compose_change, &change);
}

static void on_exit(void *data, SEP_EXIT_PARAMETERS)
{
	bool last = !atomic_read(&task->signal->live);
	struct change change = { SEP_RECORD_EXIT, last ? SEP_TASK_LAST : 0, task, NULL,
				 task->comm };
	struct sep_tasks *tasks = data;

	sep_collection_emit(tasks->collection, compose_change, &change);
	if (last && task_tgid(task) == tasks->owner) {
		WRITE_ONCE(tasks->owner_exited, true);
		queue_work(sep_workqueue, tasks->owner_exit);
	}
}

/* Modules can look these tracepoints up, but not link to them. */
static struct {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
} hooks[] = {
	{ "sched_process_fork", on_fork },
	{ "task_rename", on_rename },
	{ "sched_process_exit", on_exit },
};

static void find_hook(struct tracepoint *tracepoint, void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!strcmp(tracepoint->name, hooks[i].name))
			hooks[i].tracepoint = tracepoint;
}

static void unhook(struct sep_tasks *tasks, unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(hooks[count].tracepoint, hooks[count].probe, tasks);
	tracepoint_synchronize_unregister();
}

void sep_tasks_watch(struct sep_tasks *tasks)
{
	unsigned int i;

	if (!hooks[0].tracepoint)
		for_each_kernel_tracepoint(find_hook, NULL);
	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (!hooks[i].tracepoint ||
		    tracepoint_probe_register(hooks[i].tracepoint, hooks[i].probe, tasks)) {
			unhook(tasks, i);
			sep_collection_flag(tasks->collection, SEP_STATE_NO_TASKS);
			return;
		}
	}
	tasks->watching = true;
}

void sep_tasks_unwatch(struct sep_tasks *tasks)
{
	if (tasks->watching)
		unhook(tasks, ARRAY_SIZE(hooks));
	tasks->watching = false;
}

#else

void sep_tasks_watch(struct sep_tasks *tasks)
{
	sep_collection_flag(tasks->collection, SEP_STATE_NO_TASKS);
}

void sep_tasks_unwatch(struct sep_tasks *tasks)
{
}

#endif

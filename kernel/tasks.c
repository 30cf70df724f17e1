// SPDX-License-Identifier: GPL-2.0
#include <linux/binfmts.h>
#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "compat.h"
#include "resources.h"
#include "tasks.h"
#include "tracepoints.h"

#define MAX_CGROUP_RECORDS	1024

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

static u64 cgroup_of(struct task_struct *task)
{
	u64 id = 0;

#ifdef CONFIG_CGROUPS
	rcu_read_lock();
	id = cgroup_id(task_dfl_cgroup(task));
	rcu_read_unlock();
#endif
	return id;
}

bool sep_task_describe(struct sep_collection *col, struct sep_task *record, u16 type,
		       struct task_struct *task, struct task_struct *parent, const char *comm)
{
	memset(record, 0, sizeof(*record));
	if (!sep_record_begin(col, &record->head, type, task))
		return false;
	record->head.size = sizeof(*record);
	record->cgroup = cgroup_of(task);
	if (parent) {
		record->parent_pid = task_tgid_nr_ns(parent, col->pid_ns);
		record->parent_tid = task_pid_nr_ns(parent, col->pid_ns);
	}
	memcpy(record->comm, comm, strnlen(comm, sizeof(record->comm) - 1));
	return true;
}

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

static void emit_change(struct sep_collection *col, struct change *change)
{
	if (sep_target_may_contain(&col->target, change->task))
		sep_collection_emit(col, compose_change, change);
}

void sep_task_emit(struct sep_collection *col, u16 type, struct task_struct *task,
		   struct task_struct *parent)
{
	struct change change = { type, 0, task, parent, task->comm };

	emit_change(col, &change);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct sep_collection *col = ((struct sep_tasks *)data)->collection;

	sep_target_fork(&col->target, parent, child);
	sep_collection_notify_task(col, child, true);
	/* CLONE_INTO_CGROUP takes a child out of the target with no other notice. */
	if (sep_target_contains(&col->target, parent) && !sep_target_contains(&col->target, child))
		sep_collection_request_retarget(col);
	sep_task_emit(col, SEP_RECORD_FORK, child, parent);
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

	emit_change(tasks->collection, &change);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *program)
{
	sep_collection_notify_task(((struct sep_tasks *)data)->collection, task, false);
}

static void on_exit(void *data, SEP_EXIT_PARAMETERS)
{
	bool last = !atomic_read(&task->signal->live);
	struct change change = { SEP_RECORD_EXIT, last ? SEP_TASK_LAST : 0, task, NULL,
				 task->comm };
	struct sep_tasks *tasks = data;

	emit_change(tasks->collection, &change);
	if (last && task_tgid(task) == tasks->owner) {
		WRITE_ONCE(tasks->owner_exited, true);
		queue_work(sep_locking_workqueue, tasks->owner_exit);
	}
}

/* Interrupts are off, so the records are limited. A loss makes the reader take a snapshot. */
static void __maybe_unused on_attach(void *data, struct cgroup *cgroup, const char *path,
				     struct task_struct *task, bool whole_process)
{
	struct sep_tasks *tasks = data;
	unsigned int left = MAX_CGROUP_RECORDS;
	struct task_struct *thread;

	if (!sep_target_may_contain(&tasks->collection->target, task))
		return;
	if (tasks->collection->target.cgroup)
		sep_collection_request_retarget(tasks->collection);
	if (!whole_process) {
		sep_task_emit(tasks->collection, SEP_RECORD_CGROUP, task, NULL);
		return;
	}
	rcu_read_lock();
	for_each_thread(task, thread) {
		if (!left--) {
			sep_collection_drop_task_record(tasks->collection);
			break;
		}
		sep_task_emit(tasks->collection, SEP_RECORD_CGROUP, thread, NULL);
	}
	rcu_read_unlock();
}

static struct sep_tracepoint probes[] = {
	{ "sched_process_fork", on_fork },
	{ "task_rename", on_rename },
	{ "sched_process_exec", on_exec },
	{ "sched_process_exit", on_exit },
#ifdef CONFIG_CGROUPS
	{ "cgroup_attach_task", on_attach },
#endif
	{}
};

void sep_tasks_watch(struct sep_tasks *tasks)
{
	tasks->watching = sep_tracepoints_register(probes, tasks);
	if (!tasks->watching)
		sep_collection_flag(tasks->collection, SEP_STATE_NO_TASKS);
}

void sep_tasks_unwatch(struct sep_tasks *tasks)
{
	if (tasks->watching)
		sep_tracepoints_unregister(probes, tasks);
	tasks->watching = false;
}

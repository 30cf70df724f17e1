// SPDX-License-Identifier: GPL-2.0
#include "source/perf/tasks.h"

/* struct perf_thread begins with its id, so an id alone serves as a key. */
static hashval_t hash_tid(const void *thread)
{
	return *(const uint32_t *)thread;
}

static int equal_tids(const void *a, const void *b)
{
	return *(const uint32_t *)a == *(const uint32_t *)b;
}

void perf_tasks_init(struct perf_tasks *tasks, uint64_t brief_ns)
{
	*tasks = (struct perf_tasks){
		.threads = htab_create(256, hash_tid, equal_tids, free),
		.brief_ns = brief_ns,
	};
}

void perf_tasks_free(struct perf_tasks *tasks)
{
	htab_delete(tasks->threads);
	free(tasks->queue.items);
	free(tasks->brief.items);
	free(tasks->dropped.items);
}

struct perf_thread *perf_tasks_find(const struct perf_tasks *tasks, uint32_t tid)
{
	return htab_find(tasks->threads, &tid);
}

struct perf_thread *perf_tasks_add(struct perf_tasks *tasks, uint32_t pid, uint32_t tid)
{
	void **slot = htab_find_slot(tasks->threads, &tid, INSERT);
	struct perf_thread *thread = *slot ?: xcalloc(1, sizeof(*thread));

	tasks->nr_seen += !*slot || thread->ended;
	*slot = thread;
	thread->tid = tid;
	thread->pid = pid;
	thread->ended = 0;
	return thread;
}

bool perf_tasks_follow(const struct perf_tasks *tasks, uint32_t tid, uint64_t time)
{
	const struct perf_thread *thread = perf_tasks_find(tasks, tid);

	return thread && time >= thread->started && (!thread->ended || time <= thread->ended) &&
	       (time <= thread->gap_start || time >= thread->gap_end);
}

void perf_tasks_queue(struct perf_tasks *tasks, const struct sep_record *record)
{
	struct perf_task_record queued = { record->time, record->pid, record->tid, 0,
					   record->type };

	if (queued.type == SEP_RECORD_FORK)
		queued.parent_tid = ((const struct sep_task *)record)->parent_tid;
	if (queued.tid && (queued.type == SEP_RECORD_FORK || queued.type == SEP_RECORD_EXEC ||
			   queued.type == SEP_RECORD_MAP || queued.type == SEP_RECORD_EXIT))
		*array_push(&tasks->queue) = queued;
}

static void on_fork(struct perf_tasks *tasks, const struct perf_task_record *queued)
{
	const struct perf_thread *parent = perf_tasks_find(tasks, queued->parent_tid);

	*perf_tasks_add(tasks, queued->pid, queued->tid) = (struct perf_thread){
		.tid = queued->tid,
		.pid = queued->pid,
		.root = parent ? parent->root : 0,
		.started = queued->time,
	};
}

/*
 * The exec of a set-id or setcap program takes the task's events away, and perf reports that as
 * an exit. It comes before the program is mapped, which a true exit does not.
 */
static void on_end(struct perf_tasks *tasks, struct perf_thread *thread, uint64_t time)
{
	thread->ended = time;
	if (thread->in_exec) {
		thread->in_exec = false;
		thread->gap_start = time;
		*array_push(&tasks->dropped) = thread->pid;
	} else if (thread->started && time - thread->started < tasks->brief_ns) {
		*array_push(&tasks->brief) =
			(struct perf_lifetime){ thread->pid, thread->tid, time - thread->started };
		tasks->nr_brief++;
	}
}

static int compare_times(const void *a, const void *b)
{
	return compare_u64(((const struct perf_task_record *)a)->time,
			   ((const struct perf_task_record *)b)->time);
}

void perf_tasks_apply(struct perf_tasks *tasks)
{
	array_sort(tasks->queue.items, tasks->queue.count, sizeof(struct perf_task_record),
		   compare_times);
	array_for_each(queued, &tasks->queue) {
		struct perf_thread *thread = perf_tasks_find(tasks, queued->tid);

		if (queued->type == SEP_RECORD_FORK)
			on_fork(tasks, queued);
		else if (queued->type == SEP_RECORD_EXEC)
			perf_tasks_add(tasks, queued->pid, queued->tid)->in_exec = true;
		else if (thread && queued->type == SEP_RECORD_MAP)
			thread->in_exec = false;
		else if (thread && !thread->ended)
			on_end(tasks, thread, queued->time);
	}
	tasks->queue.count = 0;
}

void perf_tasks_forget(struct perf_tasks *tasks, uint32_t root)
{
	struct perf_thread *thread;

	htab_for_each(thread, tasks->threads)
		if (thread->root == root)
			htab_remove_elt(tasks->threads, thread);
}

void perf_tasks_sweep(struct perf_tasks *tasks, uint64_t time)
{
	struct perf_thread *thread;

	htab_for_each(thread, tasks->threads)
		if (thread->ended && thread->ended < time)
			htab_remove_elt(tasks->threads, thread);
}

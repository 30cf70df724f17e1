// SPDX-License-Identifier: GPL-2.0
#include "collect/perftasks.h"

/* A thread begins with its id. */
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
	if (tasks->threads)
		htab_delete(tasks->threads);
	free(tasks->notes.items);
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

	return thread && time >= thread->born && (!thread->ended || time <= thread->ended) &&
	       (time <= thread->gap_start || time >= thread->gap_end);
}

void perf_tasks_note(struct perf_tasks *tasks, const struct sep_record *record)
{
	struct perf_note note = { record->time, record->pid, record->tid, 0, record->type };

	if (note.type == SEP_RECORD_FORK)
		note.parent_tid = ((const struct sep_task *)record)->parent_tid;
	if (note.tid && (note.type == SEP_RECORD_FORK || note.type == SEP_RECORD_EXEC ||
			 note.type == SEP_RECORD_MAP || note.type == SEP_RECORD_EXIT))
		*array_push(&tasks->notes) = note;
}

static void on_fork(struct perf_tasks *tasks, const struct perf_note *note)
{
	const struct perf_thread *parent = perf_tasks_find(tasks, note->parent_tid);

	*perf_tasks_add(tasks, note->pid, note->tid) = (struct perf_thread){
		.tid = note->tid,
		.pid = note->pid,
		.root = parent ? parent->root : 0,
		.born = note->time,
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
	} else if (thread->born && time - thread->born < tasks->brief_ns) {
		*array_push(&tasks->brief) =
			(struct perf_life){ thread->pid, thread->tid, time - thread->born };
		tasks->nr_brief++;
	}
}

static int compare_notes(const void *a, const void *b)
{
	return compare_u64(((const struct perf_note *)a)->time,
			   ((const struct perf_note *)b)->time);
}

void perf_tasks_apply(struct perf_tasks *tasks)
{
	array_sort(tasks->notes.items, tasks->notes.count, sizeof(struct perf_note), compare_notes);
	for (size_t i = 0; i < tasks->notes.count; i++) {
		const struct perf_note *note = &tasks->notes.items[i];
		struct perf_thread *thread = perf_tasks_find(tasks, note->tid);

		if (note->type == SEP_RECORD_FORK)
			on_fork(tasks, note);
		else if (note->type == SEP_RECORD_EXEC)
			perf_tasks_add(tasks, note->pid, note->tid)->in_exec = true;
		else if (thread && note->type == SEP_RECORD_MAP)
			thread->in_exec = false;
		else if (thread && !thread->ended)
			on_end(tasks, thread, note->time);
	}
	tasks->notes.count = 0;
}

struct sweep {
	htab_t threads;
	uint32_t root;
	uint64_t time;
};

static int sweep_thread(void **slot, void *data)
{
	const struct perf_thread *thread = *slot;
	const struct sweep *sweep = data;

	if (sweep->root ? thread->root == sweep->root :
			  thread->ended && thread->ended < sweep->time)
		htab_clear_slot(sweep->threads, slot);
	return 1;
}

void perf_tasks_forget(struct perf_tasks *tasks, uint32_t root)
{
	htab_traverse(tasks->threads, sweep_thread, &(struct sweep){ tasks->threads, root, 0 });
}

void perf_tasks_sweep(struct perf_tasks *tasks, uint64_t time)
{
	htab_traverse(tasks->threads, sweep_thread, &(struct sweep){ tasks->threads, 0, time });
}

// SPDX-License-Identifier: GPL-2.0
#include "collect/itt/tasks.h"

#include <assert.h>
#include <sys/param.h>

#include "machine/threads.h"

static_assert(ITT_MOST_NESTED + 2 * ITT_MOST_BESIDE <= TB7_MAX_TASK_DEPTH, "a stack must fit");

enum outcome { GOES_ON, FINISHED, UNFINISHED };

struct open_task {
	uint32_t name, domain;
	uint64_t began, written;	/* as collected time; it is in the rows up to the latter */
	uint64_t since;			/* the time of @written */
};

/* The names of open tasks that do not nest, oldest first. */
struct name_count {
	uint32_t name, count;
};

TAGGED_ARRAY(name_counts, struct name_count);

/* An overlapped task, a frame or a region. Any thread of its process may end it. */
struct keyed_task {
	uint64_t id;
	enum tb7_task_kind kind;
	struct open_task task;
	struct itt_owner owner;
	bool is_listed;		/* in a struct name_counts */
};

/* These two begin with their id, for hash_id(). */
struct itt_process {
	uint32_t pid;
	htab_t threads, keyed;
	struct name_counts frames;	/* and regions, which all its threads are in */
};

struct itt_thread {
	uint32_t tid;
	struct itt_owner self;
	struct itt_process *process;
	struct name_counts overlapped;
	uint64_t excess;	/* open tasks inside @nested that were refused */

	ARRAY(struct open_task) nested;
};

static hashval_t hash_keyed(const void *entry)
{
	const struct keyed_task *keyed = entry;

	return iterative_hash_object(keyed->id, keyed->task.domain);
}

static int equal_keyed(const void *left, const void *right)
{
	const struct keyed_task *a = left, *b = right;

	return a->id == b->id && a->kind == b->kind && a->task.domain == b->task.domain;
}

static void free_thread(void *entry)
{
	struct itt_thread *thread = entry;

	free(thread->nested.items);
	free(thread->overlapped.items);
	free(thread);
}

static void free_process(void *entry)
{
	struct itt_process *process = entry;

	htab_delete(process->threads);
	htab_delete(process->keyed);
	free(process->frames.items);
	free(process);
}

void itt_tasks_init(struct itt_tasks *tasks, const struct itt_shared *shared,
		    struct recorder *recorder, uint64_t time)
{
	*tasks = (struct itt_tasks){
		.rows = { .shared = shared, .recorder = recorder },
		.has_intervals = recorder_has_intervals(recorder),
		.time = time,
		.processes = htab_create(16, hash_id, equal_ids, free_process),
	};
}

void itt_tasks_free(struct itt_tasks *tasks)
{
	htab_delete(tasks->processes);
	itt_rows_free(&tasks->rows);
}

static struct itt_process *get_process(struct itt_tasks *tasks, uint32_t pid)
{
	void **slot = htab_find_slot(tasks->processes, &pid, INSERT);
	struct itt_process *process = *slot;

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		process->threads = htab_create(4, hash_id, equal_ids, free_thread);
		process->keyed = htab_create(4, hash_keyed, equal_keyed, free);
		*slot = process;
	}
	return process;
}

/* NULL past the limit. */
static struct itt_thread *get_thread(struct itt_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct itt_thread *thread = tasks->last;
	struct itt_process *process;

	if (thread && thread->tid == tid && thread->self.pid == pid)
		return thread;
	process = htab_find(tasks->processes, &pid);
	thread = process ? htab_find(process->threads, &tid) : NULL;
	if (!thread && MAX(tasks->nr_threads, htab_elements(tasks->processes)) < ITT_MOST_THREADS) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		thread->self = (struct itt_owner){ pid, tid, tasks->nr_serials++ };
		thread->process = get_process(tasks, pid);
		*htab_find_slot(thread->process->threads, thread, INSERT) = thread;
		tasks->nr_threads++;
	}
	tasks->last = thread;
	return thread;
}

/* Frames have the name of their domain. */
static struct open_task begin_task(struct itt_tasks *tasks, enum tb7_task_kind kind,
				   const struct itt_call *call)
{
	bool is_frame = kind == TB7_TASK_FRAME || kind == TB7_TASK_SUBMITTED;
	uint32_t name = is_frame ? call->domain : call->name;

	tasks->nr_open++;
	return (struct open_task){ itt_rows_name(&tasks->rows, kind, call->domain, name),
				   call->domain, tasks->collected, tasks->collected, tasks->time };
}

/* A task that lies wholly within a pause leaves no trace. */
static void account(struct itt_tasks *tasks, const struct itt_owner *owner, struct open_task *task,
		    enum outcome outcome)
{
	uint64_t length = tasks->collected - task->began;
	struct tb7_task_time part = {
		.start = task->since,
		.end = tasks->time,
		.elapsed = tasks->collected - task->written,
	};

	if (outcome != GOES_ON && (length || !tasks->paused)) {
		part.count = 1;
		part.unfinished = outcome == UNFINISHED;
		part.shortest = length;
		part.longest = length;
	}
	if (part.count || part.elapsed)
		itt_rows_add(&tasks->rows, owner, task->name, &part);
	task->written = tasks->collected;
	task->since = tasks->time;
	tasks->nr_open -= outcome != GOES_ON;
}

static void begin_nested(struct itt_tasks *tasks, struct itt_thread *thread,
			 const struct itt_call *call)
{
	if (thread->excess || thread->nested.count == ITT_MOST_NESTED ||
	    tasks->nr_open >= ITT_MOST_OPEN) {
		thread->excess++;
		tasks->refused++;
		return;
	}
	*array_push(&thread->nested) = begin_task(tasks, TB7_TASK, call);
}

/* Each domain's tasks nest among themselves. */
static void end_nested(struct itt_tasks *tasks, struct itt_thread *thread, uint32_t domain)
{
	struct open_task *nested = thread->nested.items;

	if (thread->excess) {
		thread->excess--;
		return;
	}
	for (size_t i = thread->nested.count; i--;) {
		if (nested[i].domain != domain)
			continue;
		account(tasks, &thread->self, &nested[i], FINISHED);
		memmove(&nested[i], &nested[i + 1], (--thread->nested.count - i) * sizeof(*nested));
		return;
	}
	tasks->unmatched++;
}

static bool list_name(struct name_counts *list, uint32_t name)
{
	array_for_each(item, list) {
		if (item->name == name) {
			item->count++;
			return true;
		}
	}
	if (list->count == ITT_MOST_BESIDE)
		return false;
	*array_push(list) = (struct name_count){ name, 1 };
	return true;
}

static void unlist_name(struct name_counts *list, uint32_t name)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].name == name && !--list->items[i].count) {
			memmove(&list->items[i], &list->items[i + 1],
				(--list->count - i) * sizeof(*list->items));
			return;
		}
	}
}

/* NULL if its thread has ended. */
static struct name_counts *list_of(struct itt_process *process, const struct keyed_task *keyed)
{
	struct itt_thread *thread;

	if (keyed->kind != TB7_TASK)
		return &process->frames;
	thread = htab_find(process->threads, &keyed->owner.tid);
	return thread && thread->self.serial == keyed->owner.serial ? &thread->overlapped : NULL;
}

static struct keyed_task *find_keyed(struct itt_process *process, enum tb7_task_kind kind,
				     const struct itt_call *call)
{
	return htab_find(process->keyed, &(struct keyed_task){
		.id = call->id, .kind = kind, .task.domain = call->domain });
}

static void remove_keyed(struct itt_tasks *tasks, struct itt_process *process,
			 struct keyed_task *keyed, enum outcome outcome)
{
	struct name_counts *list = keyed->is_listed ? list_of(process, keyed) : NULL;

	if (list)
		unlist_name(list, keyed->task.name);
	account(tasks, &keyed->owner, &keyed->task, outcome);
	htab_remove_elt(process->keyed, keyed);
}

static void begin_keyed(struct itt_tasks *tasks, struct itt_thread *thread, enum tb7_task_kind kind,
			const struct itt_call *call)
{
	struct itt_process *process = thread->process;
	struct keyed_task *keyed = find_keyed(process, kind, call);

	/* ITT defines that a frame which is open does not begin again. */
	if (keyed && kind == TB7_TASK_FRAME)
		return;
	if (keyed)
		remove_keyed(tasks, process, keyed, UNFINISHED);
	if (tasks->nr_open >= ITT_MOST_OPEN) {
		tasks->refused++;
		return;
	}
	keyed = xmalloc(sizeof(*keyed));
	*keyed = (struct keyed_task){ call->id, kind, begin_task(tasks, kind, call), thread->self,
				      false };
	keyed->is_listed = list_name(list_of(process, keyed), keyed->task.name);
	tasks->crowded += !keyed->is_listed;
	*htab_find_slot(process->keyed, keyed, INSERT) = keyed;
}

static void end_keyed(struct itt_tasks *tasks, struct itt_process *process, enum tb7_task_kind kind,
		      const struct itt_call *call)
{
	struct keyed_task *keyed = find_keyed(process, kind, call);

	if (keyed)
		remove_keyed(tasks, process, keyed, FINISHED);
	else
		tasks->unmatched++;
}

/* It is taken to end now. Its samples have gone by. */
static void submit_frame(struct itt_tasks *tasks, struct itt_thread *thread,
			 const struct itt_call *call)
{
	struct open_task task = begin_task(tasks, TB7_TASK_SUBMITTED, call);
	uint64_t length = tasks->paused ? 0 : MIN(call->id, tasks->collected);

	task.began -= length;
	task.written -= length;
	task.since -= length;
	account(tasks, &thread->self, &task, FINISHED);
}

static uint32_t add_listed(struct itt_tasks *tasks, uint32_t row, const struct name_counts *list)
{
	array_for_each(item, list)
		row = itt_rows_task(&tasks->rows, row, item->name);
	return row;
}

uint32_t itt_tasks_row(struct itt_tasks *tasks, uint32_t pid, uint32_t tid)
{
	const struct itt_process *process = htab_find(tasks->processes, &pid);
	const struct itt_thread *thread = process ? htab_find(process->threads, &tid) : NULL;
	uint32_t row = process ? add_listed(tasks, 0, &process->frames) : 0;

	if (!thread)
		return row;
	row = add_listed(tasks, row, &thread->overlapped);
	array_for_each(task, &thread->nested)
		row = itt_rows_task(&tasks->rows, row, task->name);
	return row;
}

static void tell_recorder(struct itt_tasks *tasks, const struct itt_owner *self)
{
	if (tasks->has_intervals)
		recorder_enter_task(tasks->rows.recorder, &(struct sep_record){
			.time = tasks->time, .pid = self->pid, .tid = self->tid },
			itt_tasks_row(tasks, self->pid, self->tid));
}

bool itt_tasks_call(struct itt_tasks *tasks, const struct itt_call *call)
{
	struct itt_thread *thread;

	if (call->op < ITT_NESTED_BEGIN || call->op > ITT_FRAME_SUBMIT)
		return false;
	thread = get_thread(tasks, call->pid, call->tid);
	if (!thread) {
		tasks->refused++;
		return true;
	}
	switch (call->op) {
	case ITT_NESTED_BEGIN:
		begin_nested(tasks, thread, call);
		break;
	case ITT_NESTED_END:
		end_nested(tasks, thread, call->domain);
		break;
	case ITT_OVERLAPPED_BEGIN:
		begin_keyed(tasks, thread, TB7_TASK, call);
		break;
	case ITT_OVERLAPPED_END:
		end_keyed(tasks, thread->process, TB7_TASK, call);
		break;
	case ITT_FRAME_BEGIN:
		begin_keyed(tasks, thread, TB7_TASK_FRAME, call);
		break;
	case ITT_FRAME_END:
		end_keyed(tasks, thread->process, TB7_TASK_FRAME, call);
		break;
	case ITT_REGION_BEGIN:
		begin_keyed(tasks, thread, TB7_TASK_REGION, call);
		break;
	case ITT_REGION_END:
		end_keyed(tasks, thread->process, TB7_TASK_REGION, call);
		break;
	default:
		submit_frame(tasks, thread, call);
	}
	tell_recorder(tasks, &thread->self);
	return true;
}

static void account_thread(struct itt_tasks *tasks, struct itt_thread *thread, enum outcome outcome)
{
	array_for_each(task, &thread->nested)
		account(tasks, &thread->self, task, outcome);
}

static void account_process(struct itt_tasks *tasks, struct itt_process *process,
			    enum outcome outcome)
{
	struct itt_thread *thread;
	struct keyed_task *keyed;

	htab_for_each(thread, process->threads)
		account_thread(tasks, thread, outcome);
	htab_for_each(keyed, process->keyed)
		account(tasks, &keyed->owner, &keyed->task, outcome);
}

void itt_tasks_end_thread(struct itt_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct itt_process *process = htab_find(tasks->processes, &pid);
	struct itt_thread *thread = process ? htab_find(process->threads, &tid) : NULL;

	if (!thread)
		return;
	account_thread(tasks, thread, UNFINISHED);
	htab_remove_elt(process->threads, thread);
	tasks->nr_threads--;
	tasks->last = NULL;
}

void itt_tasks_end_process(struct itt_tasks *tasks, uint32_t pid)
{
	struct itt_process *process = htab_find(tasks->processes, &pid);

	if (!process)
		return;
	account_process(tasks, process, UNFINISHED);
	tasks->nr_threads -= htab_elements(process->threads);
	htab_remove_elt(tasks->processes, process);
	tasks->last = NULL;
}

void itt_tasks_end_all(struct itt_tasks *tasks)
{
	struct itt_process *process;

	htab_for_each(process, tasks->processes)
		itt_tasks_end_process(tasks, process->pid);
}

void itt_tasks_flush(struct itt_tasks *tasks)
{
	struct itt_process *process;

	htab_for_each(process, tasks->processes)
		account_process(tasks, process, GOES_ON);
	itt_rows_flush(&tasks->rows);
}

static void move_process(struct itt_tasks *tasks, const struct itt_process *process)
{
	const struct itt_thread *thread;

	htab_for_each(thread, process->threads)
		tell_recorder(tasks, &thread->self);
}

void itt_tasks_move(struct itt_tasks *tasks, struct recorder *recorder)
{
	const struct itt_process *process;

	itt_rows_move(&tasks->rows, recorder);
	htab_for_each(process, tasks->processes)
		move_process(tasks, process);
}

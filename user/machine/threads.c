// SPDX-License-Identifier: GPL-2.0
#include "profile/tasks.h"

#include "profile/cgroups.h"

/* How far out of order a sample and its thread's EXIT may come. */
#define DISORDER_NS NSEC_PER_MSEC

/* Both tables hold structures that begin with their id. */
static hashval_t hash_id(const void *entry)
{
	return *(const uint32_t *)entry;
}

static int equal_ids(const void *a, const void *b)
{
	return *(const uint32_t *)a == *(const uint32_t *)b;
}

void tasks_init(struct tasks *tasks, struct tb7_writer *writer)
{
	*tasks = (struct tasks){
		.processes = htab_create(256, hash_id, equal_ids, NULL),
		.threads = htab_create(256, hash_id, equal_ids, NULL),
		.epoch = 1,
	};
	files_init(&tasks->files, writer);
}

static void set_name(char name[SEP_COMM_LEN + 1], const char *comm)
{
	*(char *)mempcpy(name, comm, strnlen(comm, SEP_COMM_LEN)) = '\0';
}

static void mark_exited(struct tasks *tasks, struct thread *thread)
{
	tasks->recent[thread->tid % TASKS_RECENT] = NULL;
	if (!thread->exited && !--thread->process->nr_running)
		thread->process->ended = true;
	thread->exited = true;
}

static void free_thread(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	mark_exited(tasks, thread);
	free(thread->proxy);
	free(thread);
	if (--process->nr_threads)
		return;
	if (!process->superseded)
		htab_remove_elt(tasks->processes, process);
	space_free(&process->space, &tasks->files);
	space_free(&process->data, &tasks->files);
	free(process->proxy);
	free(process);
}

/* The caller gives it a thread. */
static struct process *new_process(struct tasks *tasks, uint32_t pid)
{
	struct process *process = xcalloc(1, sizeof(*process)), *old;
	void **slot = htab_find_slot(tasks->processes, &pid, INSERT);

	old = *slot;
	if (old) {
		old->superseded = true;
		old->ended = true;
	}
	process->pid = pid;
	process->epoch = tasks->losing ? 0 : tasks->epoch;
	*slot = process;
	return process;
}

static struct thread *new_thread(struct tasks *tasks, struct process *process, uint32_t tid,
				 const char *comm)
{
	struct thread *thread = xcalloc(1, sizeof(*thread)), *old;
	void **slot = htab_find_slot(tasks->threads, &tid, INSERT);

	thread->tid = tid;
	thread->process = process;
	thread->seen = true;
	set_name(thread->name, comm);
	if (comm[0] && (tid == process->pid || !process->name[0]))
		set_name(process->name, comm);
	process->nr_threads++;
	process->nr_running++;
	old = *slot;
	*slot = thread;
	if (old)
		free_thread(tasks, old);
	return thread;
}

struct process *tasks_process(const struct tasks *tasks, uint32_t pid)
{
	struct process *process = htab_find(tasks->processes, &pid);

	return process && !process->ended ? process : NULL;
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t tid)
{
	return htab_find(tasks->threads, &tid);
}

static struct thread *find_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tasks_thread(tasks, tid);

	return thread && thread->process->pid == pid ? thread : NULL;
}

/* A thread that no record has introduced, or whose id has been used again unseen. */
static struct thread *adopt_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct process *process = tasks_process(tasks, pid) ?: new_process(tasks, pid);

	return new_thread(tasks, process, tid, pid ? "" : "[interrupts]");
}

static struct thread *living_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = find_thread(tasks, pid, tid);

	return thread && !thread->process->ended ? thread : adopt_thread(tasks, pid, tid);
}

static void announce(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	if (!process->row)
		process->row = tb7_add(tasks->files.writer, TB7_PROCESSES, &(struct tb7_process){
			process->pid, process->parent_pid, process->name, NULL });
	thread->row = tb7_add(tasks->files.writer, TB7_THREADS, &(struct tb7_thread){
		process->row, thread->tid, thread->name, thread->row,
		cgroup_path(thread->cgroup) });
}

static void move(struct tasks *tasks, struct thread *thread, uint64_t cgroup)
{
	if (!thread || !cgroup || cgroup == thread->cgroup)
		return;
	thread->cgroup = cgroup;
	if (thread->row)
		announce(tasks, thread);
}

uint32_t tasks_thread_row(struct tasks *tasks, struct thread *thread)
{
	if (!thread->row)
		announce(tasks, thread);
	return thread->row;
}

uint32_t tasks_last_row(struct tasks *tasks, const struct sep_record *record)
{
	struct thread *thread = find_thread(tasks, record->pid, record->tid);
	struct process *process = htab_find(tasks->processes, &record->pid);

	/* Every living thread has had a record, so this one is gone and forgotten. */
	if (!thread && process && !tasks_thread(tasks, record->tid)) {
		thread = new_thread(tasks, process, record->tid, "");
		mark_exited(tasks, thread);
	}
	return thread ? tasks_thread_row(tasks, thread) : 0;
}

/* A thread runs on in the kernel after its EXIT, and only there. */
static bool can_be_sampled(const struct thread *thread, const struct sep_record *sample)
{
	if (sample->flags & SEP_SAMPLE_KERNEL)
		return true;
	if (thread->exited)
		return sample->time <= thread->exit_time + DISORDER_NS;
	return !thread->process->ended;
}

/* An exec or an exit may have been missed, so only the ids are sure. */
static struct thread *proxy_of(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	if (!process->proxy) {
		process->proxy = xcalloc(1, sizeof(*process));
		process->proxy->pid = process->pid;
	}
	if (!thread->proxy) {
		thread->proxy = xcalloc(1, sizeof(*thread));
		thread->proxy->tid = thread->tid;
		thread->proxy->process = process->proxy;
	}
	move(tasks, thread->proxy, thread->cgroup);
	return thread->proxy;
}

struct thread *tasks_search(struct tasks *tasks, const struct sep_record *sample)
{
	struct thread *thread = find_thread(tasks, sample->pid, sample->tid);

	if (!thread || !can_be_sampled(thread, sample))
		thread = adopt_thread(tasks, sample->pid, sample->tid);
	thread->seen = true;
	if (tasks_is_outdated(tasks, thread->process))
		thread = proxy_of(tasks, thread);
	else if (!thread->exited)
		tasks->recent[thread->tid % TASKS_RECENT] = thread;
	tasks_thread_row(tasks, thread);
	return thread;
}

static void on_fork(struct tasks *tasks, const struct sep_task *task)
{
	const struct thread *creator = find_thread(tasks, task->parent_pid, task->parent_tid);
	const char *comm = task->comm[0] || !creator ? task->comm : creator->name;
	uint64_t cgroup = task->cgroup || !creator ? task->cgroup : creator->cgroup;
	struct process *process = tasks_process(tasks, task->head.pid);

	if (task->head.pid == task->head.tid) {
		const struct process *parent = tasks_process(tasks, task->parent_pid);

		process = new_process(tasks, task->head.pid);
		process->parent_pid = task->parent_pid;
		if (parent && tasks_is_outdated(tasks, parent))
			process->epoch = 0;
		if (parent)
			space_inherit(&process->space, &parent->space);
		if (parent && tasks->keeps_data)
			space_inherit(&process->data, &parent->data);
	}
	if (!process)
		process = new_process(tasks, task->head.pid);
	new_thread(tasks, process, task->head.tid, comm)->cgroup = cgroup;
}

static void on_exec(struct tasks *tasks, const struct sep_task *task)
{
	const struct process *old = htab_find(tasks->processes, &task->head.pid);
	const struct thread *before = find_thread(tasks, task->head.pid, task->head.tid);
	uint64_t cgroup = task->cgroup || !before ? task->cgroup : before->cgroup;
	struct process *process = new_process(tasks, task->head.pid);

	process->parent_pid = old ? old->parent_pid : 0;
	new_thread(tasks, process, task->head.tid, task->comm)->cgroup = cgroup;
}

static void on_name(struct tasks *tasks, const struct sep_task *task)
{
	struct thread *thread = living_thread(tasks, task->head.pid, task->head.tid);
	struct process *process = thread->process;
	bool leader = thread->tid == process->pid;

	if (!process->parent_pid && task->parent_pid != process->pid)
		process->parent_pid = task->parent_pid;
	move(tasks, thread, task->cgroup);
	/* After a missed exec, the name would be another program's. */
	if (tasks_is_outdated(tasks, process) || !strncmp(thread->name, task->comm, SEP_COMM_LEN))
		return;
	set_name(thread->name, task->comm);
	if (leader || !process->name[0])
		set_name(process->name, task->comm);
	if (thread->row || (leader && process->row))
		announce(tasks, thread);
}

/*
 * An exiting process has user frames for only a moment more. Its mappings are dropped a few exits
 * later, and not at the next sweep, so that a run of brief processes uses the same memory again.
 */
static void note_last_exit(struct tasks *tasks, struct process *process)
{
	uint32_t *oldest = &tasks->exited[tasks->nr_exits++ % TASKS_EXITED];
	struct process *gone = htab_find(tasks->processes, oldest);

	if (gone && gone->ended && gone != process)
		space_clear(&gone->space, &tasks->files);
	*oldest = process->pid;
	process->ended = true;
}

static void on_exit_record(struct tasks *tasks, const struct sep_task *task)
{
	struct thread *thread = find_thread(tasks, task->head.pid, task->head.tid);

	if (!thread) {
		thread = adopt_thread(tasks, task->head.pid, task->head.tid);
		set_name(thread->name, task->comm);
	}
	mark_exited(tasks, thread);
	thread->exit_time = task->head.time;
	thread->seen = true;
	if (task->head.flags & SEP_TASK_LAST)
		note_last_exit(tasks, thread->process);
}

void tasks_change(struct tasks *tasks, const struct sep_task *task)
{
	struct thread *thread;

	/* Tasks of other pid namespaces all look like the idle task. */
	if (!task->head.pid)
		return;
	if (task->head.type == SEP_RECORD_FORK)
		on_fork(tasks, task);
	else if (task->head.type == SEP_RECORD_EXEC)
		on_exec(tasks, task);
	else if (task->head.type == SEP_RECORD_NAME)
		on_name(tasks, task);
	else if (task->head.type == SEP_RECORD_CGROUP)
		move(tasks, find_thread(tasks, task->head.pid, task->head.tid), task->cgroup);
	else
		on_exit_record(tasks, task);
	thread = find_thread(tasks, task->head.pid, task->head.tid);
	if (thread)
		thread->heard = task->head.time;
}

void tasks_outdate(struct tasks *tasks, uint32_t pid)
{
	struct process *process = tasks_process(tasks, pid);

	if (!pid)
		tasks->epoch++;
	else if (process)
		process->epoch = 0;
	tasks->losing = true;
	memset(tasks->recent, 0, sizeof(tasks->recent));
}

void tasks_renew(struct tasks *tasks, uint32_t pid)
{
	struct process *process = tasks_process(tasks, pid);

	if (!pid) {
		tasks->losing = false;
	} else if (process) {
		space_clear(&process->space, &tasks->files);
		space_clear(&process->data, &tasks->files);
		process->epoch = tasks->epoch;
	}
}

void tasks_map(struct tasks *tasks, const struct sep_map *map, uint64_t wall_time)
{
	struct process *process = tasks_process(tasks, map->head.pid);
	uint32_t tid = map->head.tid ?: map->head.pid;

	if (!map->head.pid)
		return;
	if (!process)
		process = adopt_thread(tasks, map->head.pid, tid)->process;
	if (tasks->keeps_data)
		space_map(&process->data, &tasks->files, map, wall_time);
	if (!(map->head.flags & SEP_MAP_DATA))
		space_map(&process->space, &tasks->files, map, wall_time);
}

static int sweep_thread(void **slot, void *context)
{
	struct thread *thread = *slot;
	struct tasks *tasks = context;

	if (!thread->exited && !thread->process->ended)
		return 1;
	if (thread->seen) {
		thread->seen = false;
	} else {
		htab_clear_slot(tasks->threads, slot);
		free_thread(tasks, thread);
	}
	return 1;
}

void tasks_sweep(struct tasks *tasks)
{
	htab_traverse(tasks->threads, sweep_thread, tasks);
}

static int drop_thread(void **slot, void *context)
{
	free_thread(context, *slot);
	return 1;
}

void tasks_free(struct tasks *tasks)
{
	htab_traverse_noresize(tasks->threads, drop_thread, tasks);
	htab_delete(tasks->threads);
	htab_delete(tasks->processes);
	files_free(&tasks->files);
}

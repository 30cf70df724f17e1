// SPDX-License-Identifier: GPL-2.0
#include "machine/threads.h"

#include <sys/param.h>

/* How far out of order a sample and its thread's EXIT may come. */
#define DISORDER_NS NSEC_PER_MSEC

hashval_t hash_id(const void *entry)
{
	return *(const uint32_t *)entry;
}

int equal_ids(const void *a, const void *b)
{
	return *(const uint32_t *)a == *(const uint32_t *)b;
}

void machine_init(struct machine *machine, struct tb7_writer *writer, const struct host_ops *host)
{
	*machine = (struct machine){
		.processes = htab_create(256, hash_id, equal_ids, NULL),
		.threads = htab_create(256, hash_id, equal_ids, NULL),
		.epoch = 1,
	};
	dsos_init(&machine->dsos, writer, host);
}

static void set_name(char name[SEP_COMM_LEN + 1], const char *comm)
{
	*(char *)mempcpy(name, comm, strnlen(comm, SEP_COMM_LEN)) = '\0';
}

static void mark_exited(struct machine *machine, struct thread *thread)
{
	machine->recent[thread->tid % MACHINE_RECENT].thread = NULL;
	if (!thread->exited && !--thread->process->nr_running)
		thread->process->ended = true;
	thread->exited = true;
}

static void free_thread(struct machine *machine, struct thread *thread)
{
	struct process *process = thread->process;

	mark_exited(machine, thread);
	free(thread->last_switch);
	free(thread->label);
	free(thread->proxy);
	free(thread);
	if (--process->nr_threads)
		return;
	if (!process->superseded)
		htab_remove_elt(machine->processes, process);
	maps_free(&process->maps, &machine->dsos);
	maps_free(&process->data, &machine->dsos);
	free(process->proxy);
	free(process);
}

/* The caller gives it a thread. */
static struct process *new_process(struct machine *machine, uint32_t pid)
{
	struct process *process = xcalloc(1, sizeof(*process)), *old;
	void **slot = htab_find_slot(machine->processes, &pid, INSERT);

	old = *slot;
	if (old) {
		old->superseded = true;
		old->ended = true;
	}
	process->pid = pid;
	process->epoch = machine->losing ? 0 : machine->epoch;
	if (pid == machine->launched)
		process->rank = machine->launched_rank;
	*slot = process;
	return process;
}

static struct thread *new_thread(struct machine *machine, struct process *process, uint32_t tid,
				 const char *comm)
{
	struct thread *thread = xcalloc(1, sizeof(*thread)), *old;
	void **slot = htab_find_slot(machine->threads, &tid, INSERT);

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
		free_thread(machine, old);
	return thread;
}

struct process *machine_process(const struct machine *machine, uint32_t pid)
{
	struct process *process = htab_find(machine->processes, &pid);

	return process && !process->ended ? process : NULL;
}

struct thread *machine_thread(struct machine *machine, uint32_t tid)
{
	return htab_find(machine->threads, &tid);
}

struct carried_task *machine_carried_task(const struct machine *machine, uint32_t pid,
					  uint32_t tid)
{
	uint32_t number;

	return idmap_find(&machine->carried_ids, pid, tid, &number) ?
	       &machine->carried.items[number] : NULL;
}

/* @record begins a new thread @tid, or with 0 a new process. Returns its start time. */
static uint64_t note_start(struct machine *machine, const struct sep_record *record, uint32_t tid)
{
	struct carried_task *old = machine_carried_task(machine, record->pid, tid);

	if (old)
		old->reuse_time = MIN(old->reuse_time, record->time);
	return record->time;
}

static struct thread *find_thread(struct machine *machine, uint32_t pid, uint32_t tid)
{
	struct thread *thread = machine_thread(machine, tid);

	return thread && thread->process->pid == pid ? thread : NULL;
}

/* A thread that no record has introduced, or whose id has been used again unseen. */
static struct thread *adopt_thread(struct machine *machine, uint32_t pid, uint32_t tid)
{
	struct process *process = machine_process(machine, pid) ?: new_process(machine, pid);

	if (pid)
		return new_thread(machine, process, tid, "");
	/* perf's samples of the idle task are not told from those of its interrupts. */
	return new_thread(machine, process, tid,
			  machine->dsos.recording ? "swapper" : "[interrupts]");
}

static const char *cgroup_path_of(const struct dsos *dsos, uint64_t id)
{
	if (dsos->recording)
		return dsos->recording->cgroup_path(dsos->recording->context, id);
	return dsos->host ? dsos->host->cgroup_path(id) : NULL;
}

/* One that has ended, or has cleared its environment, keeps the rank that it inherited. */
static void read_rank(struct machine *machine, struct process *process, bool patient)
{
	const struct host_ops *host = machine->dsos.host;
	struct job_rank *rank = &process->rank, own;

	if (job_is_launcher(process->name) || !strcmp(process->name, "sep")) {
		*rank = (struct job_rank){};
	} else if (host && host->rank_of && process->pid) {
		own = host->rank_of((pid_t)process->pid, patient);
		if (own.is_rank &&
		    (!rank->is_rank || own.rank != rank->rank || own.size != rank->size))
			*rank = own;
	}
}

static void add_process_row(struct machine *machine, struct process *process)
{
	const struct job_rank *rank = &process->rank;

	process->row = tb7_add(machine->dsos.writer, TB7_PROCESSES, &(struct tb7_process){
		process->pid, process->parent_pid, process->name, NULL,
		rank->is_rank ? rank->rank + 1 : 0, rank->size, rank->job });
}

static void add_rows(struct machine *machine, struct thread *thread)
{
	struct process *process = thread->process;

	if (!process->row) {
		read_rank(machine, process, false);
		add_process_row(machine, process);
	}
	thread->row = tb7_add(machine->dsos.writer, TB7_THREADS, &(struct tb7_thread){
		process->row, thread->tid, thread->label ?: thread->name, thread->row,
		cgroup_path_of(&machine->dsos, thread->cgroup),
		thread->label ? TB7_THREAD_LABELLED : 0 });
}

static void set_cgroup(struct machine *machine, struct thread *thread, uint64_t cgroup)
{
	if (!thread || !cgroup || cgroup == thread->cgroup)
		return;
	thread->cgroup = cgroup;
	if (thread->row)
		add_rows(machine, thread);
}

uint32_t machine_thread_row(struct machine *machine, struct thread *thread)
{
	if (!thread->row)
		add_rows(machine, thread);
	return thread->row;
}

void machine_label(struct machine *machine, uint32_t pid, uint32_t tid, const char *label)
{
	struct thread *thread = find_thread(machine, pid, tid);

	if (!thread || !strcmp(thread->label ?: "", label))
		return;
	free(thread->label);
	thread->label = label[0] ? xstrdup(label) : NULL;
	if (thread->row)
		add_rows(machine, thread);
}

uint32_t machine_last_row(struct machine *machine, const struct sep_record *record)
{
	struct thread *thread = find_thread(machine, record->pid, record->tid);
	struct process *process = htab_find(machine->processes, &record->pid);

	/* Every living thread has had a record, so this one is gone and forgotten. */
	if (!thread && process && !machine_thread(machine, record->tid)) {
		thread = new_thread(machine, process, record->tid, "");
		mark_exited(machine, thread);
	}
	return thread ? machine_thread_row(machine, thread) : 0;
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

/* An outdated process may have missed an exec or an exit, so only its ids can be trusted. */
static struct thread *proxy_of(struct machine *machine, struct thread *thread)
{
	struct process *process = thread->process;

	if (!process->proxy) {
		process->proxy = xcalloc(1, sizeof(*process));
		process->proxy->pid = process->pid;
		process->proxy->rank = process->rank;
	}
	if (!thread->proxy) {
		thread->proxy = xcalloc(1, sizeof(*thread));
		thread->proxy->tid = thread->tid;
		thread->proxy->process = process->proxy;
	}
	set_cgroup(machine, thread->proxy, thread->cgroup);
	return thread->proxy;
}

struct thread *machine_search(struct machine *machine, const struct sep_record *sample)
{
	struct thread *thread = find_thread(machine, sample->pid, sample->tid);

	if (!thread || !can_be_sampled(thread, sample))
		thread = adopt_thread(machine, sample->pid, sample->tid);
	thread->seen = true;
	if (machine_is_outdated(machine, thread->process))
		thread = proxy_of(machine, thread);
	else if (!thread->exited)
		machine->recent[thread->tid % MACHINE_RECENT] = (struct recent_thread){
			thread, thread->process, maps_hint(&thread->process->maps)
		};
	machine_thread_row(machine, thread);
	return thread;
}

static void on_fork(struct machine *machine, const struct sep_task *task)
{
	const struct thread *creator = find_thread(machine, task->parent_pid, task->parent_tid);
	const char *comm = task->comm[0] || !creator ? task->comm : creator->name;
	uint64_t cgroup = task->cgroup || !creator ? task->cgroup : creator->cgroup;
	struct process *process = machine_process(machine, task->head.pid);
	const struct process *parent = NULL;
	struct thread *thread;

	if (task->head.pid == task->head.tid) {
		parent = machine_process(machine, task->parent_pid);
		process = new_process(machine, task->head.pid);
		process->parent_pid = task->parent_pid;
		process->start_time = note_start(machine, &task->head, 0);
		if (parent && machine_is_outdated(machine, parent))
			process->epoch = 0;
		if (parent && job_is_launcher(parent->name))
			machine->launcher_time = task->head.time;
		else if (parent)
			process->rank = parent->rank;
		if (parent)
			maps_inherit(&process->maps, &parent->maps);
		if (parent && machine->keeps_data)
			maps_inherit(&process->data, &parent->data);
	}
	if (!process)
		process = new_process(machine, task->head.pid);
	thread = new_thread(machine, process, task->head.tid, comm);
	if (parent && comm[0] && !tb7_names_process(comm))
		set_name(process->name, parent->name);
	thread->cgroup = cgroup;
	thread->start_time = note_start(machine, &task->head, thread->tid);
}

/* The rank of what a launcher starts is read at once: it may be brief, or never sampled. */
static void note_launch(struct machine *machine, struct process *process, bool by_launcher)
{
	bool is_launcher = job_is_launcher(process->name);

	if (is_launcher)
		machine->launcher_time = process->start_time;
	if (is_launcher || by_launcher)
		read_rank(machine, process, true);
	if (by_launcher && process->rank.is_rank)
		add_process_row(machine, process);
}

static void on_exec(struct machine *machine, const struct sep_task *task)
{
	const struct process *old = htab_find(machine->processes, &task->head.pid);
	const struct thread *before = find_thread(machine, task->head.pid, task->head.tid);
	uint64_t cgroup = task->cgroup || !before ? task->cgroup : before->cgroup;
	struct process *process = new_process(machine, task->head.pid);
	bool by_launcher = old && job_is_launcher(old->name);

	process->parent_pid = old ? old->parent_pid : 0;
	if (old && old->rank.is_rank)
		process->rank = old->rank;
	process->start_time = note_start(machine, &task->head, 0);
	new_thread(machine, process, task->head.tid, task->comm)->cgroup = cgroup;
	note_launch(machine, process, by_launcher);
}

static void on_name(struct machine *machine, const struct sep_task *task)
{
	struct thread *thread = find_thread(machine, task->head.pid, task->head.tid);
	bool leader = task->head.tid == task->head.pid;
	struct process *process;

	if (!thread || thread->process->ended)
		thread = adopt_thread(machine, task->head.pid, task->head.tid);
	process = thread->process;
	if (!process->parent_pid && task->parent_pid != process->pid)
		process->parent_pid = task->parent_pid;
	set_cgroup(machine, thread, task->cgroup);
	/* After a missed exec, the name would be another program's. */
	if (machine_is_outdated(machine, process) ||
	    !strncmp(thread->name, task->comm, SEP_COMM_LEN))
		return;
	if (!process->name[0] || (leader && (!thread->name[0] || tb7_names_process(task->comm))))
		set_name(process->name, task->comm);
	set_name(thread->name, task->comm);
	if (thread->row || (leader && process->row))
		add_rows(machine, thread);
}

/*
 * Samples of an exiting process have user frames for a short while more. Its mappings are dropped
 * a few exits later, and not at the next sweep, so that a series of brief processes reuses memory.
 */
static void note_last_exit(struct machine *machine, struct process *process)
{
	uint32_t *oldest = &machine->exited[machine->nr_exits++ % MACHINE_EXITED];
	struct process *gone = htab_find(machine->processes, oldest);

	if (gone && gone->ended && gone != process)
		maps_clear(&gone->maps, &machine->dsos);
	*oldest = process->pid;
	process->ended = true;
}

static void on_exit_record(struct machine *machine, const struct sep_task *task)
{
	struct thread *thread = find_thread(machine, task->head.pid, task->head.tid);

	if (!thread) {
		thread = adopt_thread(machine, task->head.pid, task->head.tid);
		set_name(thread->name, task->comm);
	}
	mark_exited(machine, thread);
	thread->exit_time = task->head.time;
	thread->seen = true;
	if (task->head.flags & SEP_TASK_LAST)
		note_last_exit(machine, thread->process);
}

void machine_change(struct machine *machine, const struct sep_task *task)
{
	struct thread *thread;

	/* Tasks of other pid namespaces all look like the idle task. */
	if (!task->head.pid)
		return;
	if (task->head.type == SEP_RECORD_FORK)
		on_fork(machine, task);
	else if (task->head.type == SEP_RECORD_EXEC)
		on_exec(machine, task);
	else if (task->head.type == SEP_RECORD_NAME)
		on_name(machine, task);
	else if (task->head.type == SEP_RECORD_CGROUP)
		set_cgroup(machine, find_thread(machine, task->head.pid, task->head.tid),
			   task->cgroup);
	else
		on_exit_record(machine, task);
	thread = find_thread(machine, task->head.pid, task->head.tid);
	if (thread)
		thread->record_time = task->head.time;
}

void machine_outdate(struct machine *machine, uint32_t pid)
{
	struct process *process = machine_process(machine, pid);

	if (!pid)
		machine->epoch++;
	else if (process)
		process->epoch = 0;
	machine->losing = true;
	memset(machine->recent, 0, sizeof(machine->recent));
}

void machine_renew(struct machine *machine, uint32_t pid)
{
	struct process *process = machine_process(machine, pid);

	if (!pid) {
		machine->losing = false;
	} else if (process) {
		maps_clear(&process->maps, &machine->dsos);
		maps_clear(&process->data, &machine->dsos);
		process->epoch = machine->epoch;
	}
}

/* For a process whose name was lost before we saw it. Its first file of code is its program. */
static void name_by_file(struct process *process, const char *path)
{
	char __autofree *name = NULL;

	if (path[0] != '/' || dsos_is_anonymous(path) || strstr(basename(path), ".so"))
		return;
	name = xstrdup(basename(path));
	if (ends_with(name, " (deleted)"))
		*strrchr(name, ' ') = '\0';
	set_name(process->name, name);
}

void machine_map(struct machine *machine, const struct sep_map *map, uint64_t wall_time)
{
	struct process *process = machine_process(machine, map->head.pid);
	uint32_t tid = map->head.tid ?: map->head.pid;

	if (!map->head.pid)
		return;
	if (!process)
		process = adopt_thread(machine, map->head.pid, tid)->process;
	if (process->name[0] && !tb7_names_process(process->name) &&
	    !(map->head.flags & SEP_MAP_DATA))
		name_by_file(process, map->path);
	if (machine->keeps_data)
		maps_map(&process->data, &machine->dsos, map, wall_time);
	if (!(map->head.flags & SEP_MAP_DATA) &&
	    maps_map(&process->maps, &machine->dsos, map, wall_time))
		maps_find_moved_text(&process->maps, &machine->dsos, process->pid);
}

void machine_sweep(struct machine *machine)
{
	struct thread *thread;

	htab_for_each(thread, machine->threads) {
		if (thread_is_alive(thread))
			continue;
		if (thread->seen) {
			thread->seen = false;
		} else {
			htab_remove_elt(machine->threads, thread);
			free_thread(machine, thread);
		}
	}
	dsos_sweep(&machine->dsos);
}

void machine_free(struct machine *machine)
{
	struct thread *thread;

	htab_for_each(thread, machine->threads)
		free_thread(machine, thread);
	htab_delete(machine->threads);
	htab_delete(machine->processes);
	idmap_free(&machine->carried_ids);
	free(machine->carried.items);
	dsos_free(&machine->dsos);
}

// SPDX-License-Identifier: GPL-2.0
#include "collect/resync.h"

#include <sys/param.h>

#include "collect/local_host.h"
#include "machine/threads.h"
#include "source/perf/synthesize.h"

/* /proc is slow to walk. Rings that overflowed meanwhile would spoil every snapshot. */
#define MAX_UNDRAINED_NS	(2 * NSEC_PER_MSEC)
/* Under a lasting overload the collector has other things to do too. */
#define MAX_SNAPSHOTS		3
#define MIN_POLL_NS		(50 * NSEC_PER_MSEC)
#define POLL_SHARE		50	/* snapshots take one part in so many of the time */

/*
 * On a kernel without kprobes or tracepoints, the driver cannot report every change, so snapshots
 * are taken all the time. A mapping or a task's name is trusted only between two that both have it.
 */
static bool polls(const struct resync *resync)
{
	return resync->source->needs_polling;
}

static void pass(struct resync *resync, const struct sep_record *record)
{
	resync->sink(resync->data, 0, record);
}

static void pass_bare(struct resync *resync, uint16_t type, uint32_t pid, uint64_t time)
{
	pass(resync, &(struct sep_record){ type, 0, sizeof(struct sep_record), time, pid, pid });
}

/* A mapping keeps its own time, to tell whether its file has been changed since. */
static void pass_list(struct resync *resync, const struct record_list *list, uint64_t time)
{
	for_each_record(record, list) {
		if (record->type != SEP_RECORD_MAP)
			record->time = time;
		pass(resync, record);
	}
}

static bool misses_execs(const struct resync *resync)
{
	return polls(resync) && !resync->reports_tasks;
}

static const struct machine *machine_of(const struct resync *resync)
{
	return recorder_machine(resync->segment->recorder);
}

/* A new name may mean a missed exec. An EXEC keeps that name off the earlier samples. */
static void pass_missed_exec(struct resync *resync, const struct process *known,
			     const struct task_snapshot_process *process)
{
	const struct sep_task *leader = task_snapshot_leader(process);
	struct sep_task exec;

	if (!leader || !strncmp(known->name, leader->comm, SEP_COMM_LEN))
		return;
	exec = *leader;
	exec.head.type = SEP_RECORD_EXEC;
	exec.head.size = sizeof(exec);
	exec.head.time = process->until;
	pass(resync, &exec.head);
}

static void outdate(struct resync *resync, uint32_t pid, uint64_t time)
{
	pass_bare(resync, SEP_RECORD_LOST, pid, time);
	pass_bare(resync, RECORD_CURRENT, 0, time);
}

static void pass_process(struct resync *resync, const struct task_snapshot_process *process)
{
	const struct process *known = machine_process(machine_of(resync), process->pid);
	bool outdated = known && machine_is_outdated(machine_of(resync), known);

	if (outdated || (known && misses_execs(resync)))
		pass_missed_exec(resync, known, process);
	if (outdated || polls(resync))
		pass_bare(resync, RECORD_CURRENT, process->pid, process->until);
	pass_list(resync, &process->names, process->until);
	pass_list(resync, &process->maps, process->until);
	pass_list(resync, &resync->meanwhile, process->until);
	if (process->unconfirmed && misses_execs(resync))
		outdate(resync, process->pid, process->until);
}

/* A task that the snapshot lacks has exited, or is one that the source does not list. */
static void finish_snapshot(struct resync *resync)
{
	const struct task_snapshot *snapshot = &resync->task_snapshot;
	const struct machine *machine = machine_of(resync);
	const struct thread *thread;
	const struct process *process;

	resync->active = false;
	htab_for_each(thread, machine->threads) {
		struct sep_task exit = { .head = { SEP_RECORD_EXIT, 0, sizeof(exit), snapshot->end,
						   thread->process->pid, thread->tid } };

		if (resync->finds_exits && thread->tid && thread_is_alive(thread) &&
		    thread->record_time < snapshot->start && !local_host.task_exists(thread->tid))
			pass(resync, &exit.head);
	}
	htab_for_each(process, machine->processes) {
		if (!polls(resync) && !process->ended && machine_is_outdated(machine, process))
			*array_push(&resync->missed) = process->pid;
	}
}

static struct task_snapshot_process *next_process(const struct resync *resync)
{
	typeof(resync->task_snapshot.processes) list = resync->task_snapshot.processes;

	return resync->next < list.count ? &list.items[resync->next] : NULL;
}

/* Passes on what had been read by @time. */
static void advance(struct resync *resync, uint64_t time)
{
	const struct task_snapshot_process *process;

	if (!resync->active || time < resync->task_snapshot.start)
		return;
	if (!resync->begun)
		pass_bare(resync, RECORD_CURRENT, 0, resync->task_snapshot.start);
	resync->begun = true;
	for (; (process = next_process(resync)) && process->until <= time; resync->next++) {
		if (!resync->replaced)
			pass_process(resync, process);
		resync->meanwhile.count = 0;
		resync->replaced = false;
	}
	if (resync->task_snapshot.end <= time)
		finish_snapshot(resync);
}

static bool begins_process(const struct sep_record *record)
{
	return record->type == SEP_RECORD_EXEC ||
	       (record->type == SEP_RECORD_FORK && record->pid == record->tid);
}

/* The snapshot may or may not show a change that came while its process was being read. */
static void note_change(struct resync *resync, const struct sep_record *record)
{
	const struct task_snapshot_process *process = next_process(resync);

	if (!process || process->pid != record->pid || record->time < process->from)
		return;
	if (begins_process(record))
		resync->replaced = true;
	else if (record->type == SEP_RECORD_MAP || record->type == SEP_RECORD_NAME ||
		 record->type == SEP_RECORD_EXIT || record->type == SEP_RECORD_CGROUP)
		record_list_add(&resync->meanwhile, record);
}

static void check_forked_child(struct resync *resync, const struct sep_task *fork)
{
	const struct process *parent = machine_process(machine_of(resync), fork->parent_pid);
	const struct process *child = machine_process(machine_of(resync), fork->head.pid);

	if (!child || machine_is_outdated(machine_of(resync), child))
		return;
	if (polls(resync)) {
		/* No snapshot has shown that the child keeps its parent's mappings. */
		pass_bare(resync, RECORD_CURRENT, child->pid, fork->head.time);
	} else if (!parent || !parent->name[0]) {
		/* The parent's own fork was lost, and it has yet to be read. */
		outdate(resync, child->pid, fork->head.time);
	}
}

void resync_take(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct resync *resync = data;

	resync->reports_tasks |= record->type == SEP_RECORD_FORK || record->type == SEP_RECORD_EXEC;
	advance(resync, record->time);
	if (record->type == SEP_RECORD_LOST) {
		resync->wanted = true;
		resync->active = false;
	}
	if (resync->active)
		note_change(resync, record);
	resync->sink(resync->data, cpu, record);
	if (resync->active && record->type == SEP_RECORD_FORK && record->pid == record->tid)
		check_forked_child(resync, (const struct sep_task *)record);
}

static uint64_t drain_until(struct resync *resync, uint64_t time)
{
	uint64_t until = MIN(time, source_now(resync->source));

	resync->drain(resync->data, until);
	advance(resync, until);
	return until;
}

static void activate(struct resync *resync, bool finds_exits)
{
	resync->active = true;
	resync->finds_exits = finds_exits;
	resync->begun = false;
	resync->next = 0;
	resync->meanwhile.count = 0;
	resync->replaced = false;
	resync->missed.count = 0;
	resync->drained = resync->task_snapshot.start;
}

static int read_snapshot(struct source *source, struct task_snapshot *task_snapshot,
			 struct error *err)
{
	int result;

	task_snapshot_begin(task_snapshot);
	result = source->ops->snapshot(source, task_snapshot_add, task_snapshot, err);
	task_snapshot_end(task_snapshot);
	return result;
}

static void add_and_drain(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct resync *resync = data;

	task_snapshot_add(&resync->task_snapshot, cpu, record);
	if (polls(resync) || record->time < resync->drained + MAX_UNDRAINED_NS)
		return;
	drain_until(resync, record->time);
	resync->drained = monotonic_ns();
}

static int read_all(struct resync *resync, struct error *err)
{
	struct source *source = resync->source;
	int result;

	task_snapshot_begin(&resync->task_snapshot);
	activate(resync, resync->wanted || polls(resync));
	resync->wanted = false;
	result = source->ops->snapshot(source, add_and_drain, resync, err);
	task_snapshot_end(&resync->task_snapshot);
	if (result)
		resync->active = false;
	return result;
}

/* Reads the processes that are still outdated, such as one whose parent forked it too early. */
static void read_missed(struct resync *resync)
{
	bool with_data = machine_of(resync)->keeps_data;

	task_snapshot_begin(&resync->task_snapshot);
	array_for_each(pid, &resync->missed)
		synthesize_process((pid_t)*pid, with_data ? MAPS_ALL : MAPS_CODE, task_snapshot_add,
				   &resync->task_snapshot);
	task_snapshot_end(&resync->task_snapshot);
	activate(resync, false);
	resync->active = resync->task_snapshot.processes.count;
}

/* The samples since the last snapshot are resolved with those mappings that the next still has. */
static int poll_and_drain(struct resync *resync, uint64_t *until, struct error *err)
{
	struct task_snapshot later = {};
	int result = read_snapshot(resync->source, &later, err);

	task_snapshot_intersect(&resync->task_snapshot, &later);
	*until = drain_until(resync, later.start);
	task_snapshot_free(&resync->task_snapshot);
	resync->task_snapshot = later;
	activate(resync, true);
	return result ?: resync->wanted ? read_all(resync, err) : 0;
}

int resync_drain(struct resync *resync, bool periodic, uint64_t *until, struct error *err)
{
	struct source *source = resync->source;

	if (polls(resync))
		return poll_and_drain(resync, until, err);
	periodic &= source->needs_snapshots;
	for (int round = 0; round < MAX_SNAPSHOTS; round++, periodic = false) {
		*until = drain_until(resync, UINT64_MAX);
		if (source->missed_tasks)
			resync_take(resync, 0, &(struct sep_record){
				SEP_RECORD_LOST, 0, sizeof(struct sep_record), *until, 0, 0 });
		source->missed_tasks = false;

		if (resync->wanted || (periodic && !resync->missed.count)) {
			if (read_all(resync, err))
				return -1;
		} else if (resync->missed.count) {
			read_missed(resync);
		} else {
			break;
		}
	}
	return 0;
}

uint64_t resync_due(const struct resync *resync)
{
	const struct task_snapshot *task_snapshot = &resync->task_snapshot;

	if (polls(resync))
		return task_snapshot->end +
		       MAX(MIN_POLL_NS, POLL_SHARE * (task_snapshot->end - task_snapshot->start));
	return resync->wanted || resync->active ? task_snapshot->end : UINT64_MAX;
}

int resync_prepare(struct resync *resync, struct error *err)
{
	return read_snapshot(resync->source, &resync->task_snapshot, err);
}

/* Sampling begins after the first snapshot, so no sample is older. */
void resync_open(struct resync *resync)
{
	array_for_each(process, &resync->task_snapshot.processes) {
		pass_list(resync, &process->names, process->from);
		pass_list(resync, &process->maps, process->from);
	}
	if (polls(resync))
		activate(resync, true);
	else
		task_snapshot_free(&resync->task_snapshot);
}

void resync_free(struct resync *resync)
{
	task_snapshot_free(&resync->task_snapshot);
	free(resync->meanwhile.items);
	free(resync->missed.items);
}

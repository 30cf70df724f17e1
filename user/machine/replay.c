// SPDX-License-Identifier: GPL-2.0
#include "machine/replay.h"

#include <sys/param.h>

#include "symbols/x86_vdso.h"

static struct sep_record head_of(const struct replay *replay, uint16_t type, size_t size,
				 uint32_t pid, uint32_t tid)
{
	return (struct sep_record){ type, 0, (uint32_t)size, replay->time, pid, tid };
}

static void add_carried(struct machine *machine, uint32_t pid, uint32_t tid, uint64_t start_time)
{
	idmap_get(&machine->carried_ids, pid, tid);
	*array_push(&machine->carried) = (struct carried_task){ start_time, UINT64_MAX };
}

/*
 * An exit can go unrecorded. A thread that no longer exists is carried over once more, since
 * its last samples may still be in the rings.
 */
static void replay_thread(const struct replay *replay, const struct thread *thread)
{
	const struct host_ops *host = replay->old->dsos.host;
	const struct process *process = thread->process;
	struct sep_task task = {
		head_of(replay, SEP_RECORD_NAME, sizeof(task), process->pid, thread->tid),
		.parent_pid = process->parent_pid,
		.parent_tid = process->parent_pid,
		.cgroup = thread->cgroup,
	};
	bool vanished;

	if (!thread_is_alive(thread) || !process->pid)
		return;
	vanished = host && !host->task_exists(thread->tid);
	if (vanished && thread->vanished)
		return;
	memcpy(task.comm, thread->name, sizeof(task.comm));
	replay->sink(replay->data, 0, &task.head);
	machine_thread(replay->next, thread->tid)->vanished = vanished;
	machine_label(replay->next, process->pid, thread->tid, thread->label ?: "");
	add_carried(replay->next, process->pid, thread->tid, thread->start_time);
}

static void replay_mapping(const struct replay *replay, const struct mapping *mapping, uint32_t pid,
			   uint16_t flags)
{
	const struct dso *dso = mapping->dso;
	const struct binary_identity *file = &(dso->archive ?: dso)->identity;
	const char *path = dsos_is_vdso32(dso) ? VDSO_PATH : file->path;
	size_t length = strlen(path) + 1, size = sizeof(struct sep_map) + roundup(length, 8);
	struct sep_map __autofree *map = xcalloc(1, size);

	*map = (struct sep_map){
		head_of(replay, SEP_RECORD_MAP, size, pid, pid),
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.offset = mapping->start - mapping->bias + dso->archive_offset,
		.inode = file->inode,
		.major = file->major,
		.minor = file->minor,
		.generation = file->generation,
	};
	map->head.flags = flags | MAP_EXISTING;
	memcpy(map->path, path, length);
	replay->sink(replay->data, 0, &map->head);
}

static void replay_process(const struct replay *replay, const struct process *process)
{
	uint32_t pid = process->pid;
	struct process *copy = machine_process(replay->next, pid);

	if (!copy)
		return;
	add_carried(replay->next, pid, 0, process->start_time);
	copy->rank = process->rank;
	maps_for_each(mapping, &process->maps)
		replay_mapping(replay, mapping, pid, 0);
	/* These come last, since they include the code that is still there. */
	maps_for_each(mapping, &process->data)
		replay_mapping(replay, mapping, pid, SEP_MAP_DATA);
	if (machine_is_outdated(replay->old, process))
		copy->epoch = 0;
}

/* The switch is resolved again, since its location and frames were rows of the old file. */
static void replay_sched_state(const struct replay *replay, struct thread *thread)
{
	const struct sched_state *sched = &thread->sched;
	struct sep_task wake = {
		head_of(replay, SEP_RECORD_WAKE, sizeof(wake), thread->process->pid, thread->tid),
		.parent_tid = sched->waker_tid,
	};
	struct sep_record run =
		head_of(replay, SEP_RECORD_RUN, sizeof(run), thread->process->pid, thread->tid);

	if (!thread_is_alive(thread))
		return;
	if (sched->state == THREAD_RUNNING && sched->followed)
		replay->sink(replay->data, sched->cpu, &run);
	if (!sched->switched_out)
		return;
	thread->last_switch->time = replay->time;
	replay->sink(replay->data, sched->cpu, thread->last_switch);
	if (sched->woken)
		replay->sink(replay->data, sched->cpu, &wake.head);
}

void machine_replay(const struct replay *replay)
{
	const struct machine *old = replay->old;
	struct thread *thread;
	const struct process *process;

	htab_for_each(thread, old->threads)
		replay_thread(replay, thread);
	htab_for_each(process, old->processes)
		replay_process(replay, process);
	replay->next->losing = old->losing;
	htab_for_each(thread, old->threads)
		replay_sched_state(replay, thread);
	dsos_inherit(&replay->next->dsos, &old->dsos);
}

bool machine_is_same_task(const void *machine, uint32_t pid, uint32_t tid, uint64_t before,
			  uint64_t after)
{
	const struct carried_task *task = machine_carried_task(machine, pid, tid);

	return !pid || (task && task->start_time <= before && after <= task->reuse_time);
}

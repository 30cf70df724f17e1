// SPDX-License-Identifier: GPL-2.0
#include "record/offcpu.h"

#include <sys/param.h>

static void resolve_switch(struct offcpu *offcpu, struct thread *thread,
			   const struct sep_sample *sample)
{
	struct tb7_sample resolved = {};

	if (sample->ip && !thread->process->ended)
		sample_writer_resolve(offcpu->samples, sample, &resolved);
	if (sample->head.flags & SAMPLE_ASLEEP) {
		sleeper_add_kernel(&offcpu->kernel, &offcpu->samples->resolver, sample, &resolved);
		/* A copy is counted as a miss of the walker's, and this was none. */
		resolved.flags &= ~TB7_SAMPLE_COPIED;
		if (sample->head.flags & SEP_SAMPLE_WITHHELD)
			resolved.flags |= TB7_SAMPLE_WITHHELD;
	}
	thread->sched.flags = (uint16_t)resolved.flags;
	thread->sched.location = (uint32_t)resolved.location;
	thread->sched.frame = (uint32_t)resolved.frame;
	thread->sched.unresolved = false;
}

/* Writes the part of the thread's interval that lies between the last pause and @end. */
static void write_interval(struct offcpu *offcpu, struct thread *thread, uint64_t end)
{
	struct sched_state *sched = &thread->sched;
	uint64_t start = MAX(sched->since, offcpu->since);
	struct tb7_sample row = {
		.cpu = sched->cpu,
		.event = offcpu->run_event,
		.thread = machine_thread_row(offcpu->machine, thread),
		.time = end / SAMPLE_TICK_NS,
		.weight = end - MIN(start, end),
		.task = thread->task,
	};

	if (!row.weight)
		return;
	if (sched->unresolved)
		resolve_switch(offcpu, thread, (const struct sep_sample *)thread->last_switch);
	if (sched->state != THREAD_RUNNING) {
		row.event = offcpu->wait_event;
		row.flags = sched->flags;
		row.location = sched->location;
		row.frame = sched->frame;
		row.link = sched->waker;
		if (sched->woken)
			row.detail = end - MIN(MAX(sched->woken, start), end);
	}
	sample_columns_add(&offcpu->samples->buffer, &row);
}

/* Ends the interval at @time, and begins a blank one. */
static void end_interval(struct offcpu *offcpu, struct thread *thread, uint64_t time)
{
	struct sched_state *sched = &thread->sched;
	uint64_t end = MAX(time, sched->since);

	if (offcpu->since)
		write_interval(offcpu, thread, end);
	*sched = (struct sched_state){ .followed = true, .born = sched->born, .since = end };
}

/* A thread that is older than the recording is taken to have been in @state since that began. */
static void assume_state(struct offcpu *offcpu, struct sched_state *sched, int state)
{
	if (sched->state != THREAD_UNSEEN)
		return;
	sched->state = state;
	sched->born = offcpu->since;
	sched->since = offcpu->since;
}

static struct thread *living_thread(struct offcpu *offcpu, const struct sep_record *record)
{
	struct thread *thread;

	if (!(offcpu->since || offcpu->sees_pauses) || !record->tid || record->time < offcpu->since)
		return NULL;
	thread = machine_thread(offcpu->machine, record->tid);
	return thread && !thread->exited && thread->sched.state != THREAD_ENDED ? thread : NULL;
}

static void keep_switch(struct thread *thread, const struct sep_sample *sample)
{
	thread->last_switch = xrealloc(thread->last_switch, sample->head.size);
	memcpy(thread->last_switch, sample, sample->head.size);
	thread->sched.switched_out = true;
}

void offcpu_leave(struct offcpu *offcpu, unsigned int cpu, const struct sep_sample *sample)
{
	struct thread *thread = living_thread(offcpu, &sample->head);

	if (!thread || thread->process->pid != sample->head.pid)
		return;
	assume_state(offcpu, &thread->sched, THREAD_RUNNING);
	thread->sched.cpu = cpu;
	end_interval(offcpu, thread, sample->head.time);
	/* Most waits that begin in a pause also end in it, and never need their stack. */
	if (offcpu->since)
		resolve_switch(offcpu, thread, sample);
	else
		thread->sched.unresolved = true;
	if (offcpu->keeps_switches || !offcpu->since)
		keep_switch(thread, sample);
	thread->sched.state = THREAD_WAITING;
	thread->sched.cpu = cpu;
	thread->sched.woken = sample->head.flags & SEP_SAMPLE_PREEMPTED ? sample->head.time : 0;
}

struct thread *offcpu_sleeper(struct offcpu *offcpu, uint32_t pid, uint32_t tid)
{
	struct thread *thread = machine_thread(offcpu->machine, tid);
	const struct sched_state *sched = thread ? &thread->sched : NULL;

	if (!thread || !offcpu->since || !thread_is_alive(thread) || thread->process->pid != pid)
		return NULL;
	if (sched->state == THREAD_UNSEEN)
		return thread;
	/* Its wake-up may have come, or a switch in a pause whose stack could not be had. */
	return sched->state == THREAD_WAITING && sched->since <= offcpu->since &&
	       !sched->location && !sched->unresolved ? thread : NULL;
}

void offcpu_add_sleeper(struct offcpu *offcpu, unsigned int cpu, struct sep_sample *sample)
{
	struct thread *thread = offcpu_sleeper(offcpu, sample->head.pid, sample->head.tid);

	/* It may have run in a pause since it was read, unless that would have been seen. */
	if (!thread || (sample->head.time < offcpu->since && !offcpu->sees_pauses))
		return;
	sample->event = (uint16_t)offcpu->wait_event;
	assume_state(offcpu, &thread->sched, THREAD_WAITING);
	sleeper_find_frame_pointer(offcpu->samples, thread->process, sample);
	resolve_switch(offcpu, thread, sample);
	if (offcpu->keeps_switches) {
		sleeper_trim(offcpu->samples, thread->process, sample);
		keep_switch(thread, sample);
	}
	thread->sched.followed = true;
	thread->sched.cpu = cpu;
}

void offcpu_see(struct offcpu *offcpu, unsigned int cpu, const struct sep_record *record)
{
	struct thread *thread = living_thread(offcpu, record);

	if (!thread)
		return;
	if (record->type == SEP_RECORD_RUN) {
		assume_state(offcpu, &thread->sched, THREAD_WAITING);
		end_interval(offcpu, thread, record->time);
	} else if (thread->sched.state == THREAD_UNSEEN) {
		assume_state(offcpu, &thread->sched, THREAD_RUNNING);
	} else {
		return;
	}
	thread->sched.state = THREAD_RUNNING;
	thread->sched.followed = true;
	thread->sched.cpu = cpu;
}

void offcpu_enter_task(struct offcpu *offcpu, const struct sep_record *record, uint32_t task)
{
	struct thread *thread = machine_thread(offcpu->machine, record->tid);
	unsigned int cpu;

	if (!thread || thread->task == task)
		return;
	if (thread->sched.state == THREAD_RUNNING && living_thread(offcpu, record)) {
		cpu = thread->sched.cpu;
		end_interval(offcpu, thread, record->time);
		thread->sched.state = THREAD_RUNNING;
		thread->sched.cpu = cpu;
	}
	thread->task = task;
}

void offcpu_wake(struct offcpu *offcpu, const struct sep_task *task)
{
	struct thread *thread = living_thread(offcpu, &task->head), *waker;

	if (!thread)
		return;
	assume_state(offcpu, &thread->sched, THREAD_WAITING);
	if (thread->sched.state != THREAD_WAITING || thread->sched.woken)
		return;
	thread->sched.woken = task->head.time;
	thread->sched.waker_tid = task->parent_tid;
	waker = task->parent_tid ? machine_thread(offcpu->machine, task->parent_tid) : NULL;
	if (waker && (offcpu->all_followed || waker->sched.followed))
		thread->sched.waker = machine_thread_row(offcpu->machine, waker);
}

/* Writes the last interval and the lifetime since the last pause. A thread never seen waited. */
static void write_lifetime(struct offcpu *offcpu, struct thread *thread, uint64_t time)
{
	const struct sched_state *sched = &thread->sched;
	uint64_t end = MAX(time, sched->since);

	if (!offcpu->since || !(sched->followed || offcpu->all_followed))
		return;
	write_interval(offcpu, thread, end);
	tb7_add(offcpu->samples->buffer.writer, TB7_LIFETIMES,
		&(struct tb7_lifetime){ thread->row, MAX(sched->born, offcpu->since), end });
}

void offcpu_change_task(struct offcpu *offcpu, unsigned int cpu, const struct sep_task *task)
{
	uint64_t time = task->head.time;
	struct thread *thread = living_thread(offcpu, &task->head);
	struct sched_state next = { .cpu = cpu, .born = time, .since = time };
	bool execs = task->head.type == SEP_RECORD_EXEC;

	/* A launched program's lifetime begins at its exec: before that it was sep's own child. */
	if (thread && (execs ? thread->sched.followed : task->head.type == SEP_RECORD_EXIT)) {
		next.followed = thread->sched.followed;
		assume_state(offcpu, &thread->sched, THREAD_RUNNING);
		write_lifetime(offcpu, thread, time);
		thread->sched = (struct sched_state){ .state = THREAD_ENDED };
	}
	machine_change(offcpu->machine, task);
	thread = living_thread(offcpu, &task->head);
	if (!thread || !(execs || task->head.type == SEP_RECORD_FORK))
		return;
	next.state = execs ? THREAD_RUNNING : THREAD_WAITING;
	next.woken = execs ? 0 : time;
	thread->sched = next;
}

void offcpu_stop(struct offcpu *offcpu, uint64_t time)
{
	struct thread *thread;

	if (offcpu->since && time > offcpu->since) {
		htab_for_each(thread, offcpu->machine->threads) {
			if (!thread_is_alive(thread) || !thread->tid)
				continue;
			write_lifetime(offcpu, thread, time);
			if (!offcpu->sees_pauses)
				thread->sched = (struct sched_state){ .state = THREAD_UNSEEN };
		}
	}
	offcpu->since = 0;
}

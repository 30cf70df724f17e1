// SPDX-License-Identifier: GPL-2.0
#include "profile/waits.h"

#include <sys/param.h>

/* Writes the stretch that ends at @time, and begins a blank one. */
static void end_stretch(struct waits *waits, struct thread *thread, uint64_t time)
{
	struct stretch *stretch = &thread->stretch;
	uint64_t end = MAX(time, stretch->since);
	struct tb7_sample row = {
		.cpu = stretch->cpu,
		.event = waits->run_event,
		.thread = tasks_thread_row(waits->tasks, thread),
		.time = end / BATCH_TICK_NS,
		.weight = end - stretch->since,
	};

	if (stretch->state != STRETCH_RUNNING) {
		row.event = waits->wait_event;
		row.flags = stretch->flags;
		row.location = stretch->location;
		row.frame = stretch->frame;
		row.link = stretch->waker;
		if (stretch->woken)
			row.detail = end - MIN(MAX(stretch->woken, stretch->since), end);
	}
	if (row.weight)
		lanes_add(&waits->batch->lanes, &row);
	*stretch = (struct stretch){ .followed = true, .born = stretch->born, .since = end };
}

/* One that is first heard of in mid-life has been in @state since the start. */
static void assume(struct waits *waits, struct stretch *stretch, int state)
{
	if (stretch->state != STRETCH_UNSEEN)
		return;
	stretch->state = state;
	stretch->born = waits->since;
	stretch->since = waits->since;
}

static struct thread *living_thread(struct waits *waits, const struct sep_record *record)
{
	struct thread *thread;

	if (!waits->since || !record->tid || record->time < waits->since)
		return NULL;
	thread = tasks_thread(waits->tasks, record->tid);
	return thread && !thread->exited && thread->stretch.state != STRETCH_OVER ? thread : NULL;
}

void waits_leave(struct waits *waits, unsigned int cpu, const struct sep_sample *sample)
{
	struct thread *thread = living_thread(waits, &sample->head);
	struct tb7_sample place = {};

	if (!thread || thread->process->pid != sample->head.pid)
		return;
	assume(waits, &thread->stretch, STRETCH_RUNNING);
	thread->stretch.cpu = cpu;
	end_stretch(waits, thread, sample->head.time);
	if (sample->ip && !thread->process->ended)
		batch_locate(waits->batch, sample, &place);
	thread->stretch.state = STRETCH_WAITING;
	thread->stretch.cpu = cpu;
	thread->stretch.flags = (uint16_t)place.flags;
	thread->stretch.location = (uint32_t)place.location;
	thread->stretch.frame = (uint32_t)place.frame;
	thread->stretch.woken = sample->head.flags & SEP_SAMPLE_PREEMPTED ? sample->head.time : 0;
}

void waits_see(struct waits *waits, unsigned int cpu, const struct sep_record *record)
{
	struct thread *thread = living_thread(waits, record);

	if (!thread)
		return;
	if (record->type == SEP_RECORD_RUN) {
		assume(waits, &thread->stretch, STRETCH_WAITING);
		end_stretch(waits, thread, record->time);
	} else if (thread->stretch.state == STRETCH_UNSEEN) {
		assume(waits, &thread->stretch, STRETCH_RUNNING);
	} else {
		return;
	}
	thread->stretch.state = STRETCH_RUNNING;
	thread->stretch.followed = true;
	thread->stretch.cpu = cpu;
}

void waits_wake(struct waits *waits, const struct sep_task *task)
{
	struct thread *thread = living_thread(waits, &task->head), *waker;

	if (!thread)
		return;
	assume(waits, &thread->stretch, STRETCH_WAITING);
	if (thread->stretch.state != STRETCH_WAITING || thread->stretch.woken)
		return;
	thread->stretch.woken = task->head.time;
	waker = task->parent_tid ? tasks_thread(waits->tasks, task->parent_tid) : NULL;
	if (waker && (waits->all_followed || waker->stretch.followed))
		thread->stretch.waker = tasks_thread_row(waits->tasks, waker);
}

static void end_life(struct waits *waits, struct thread *thread, uint64_t time)
{
	struct stretch *stretch = &thread->stretch;

	if (stretch->followed || waits->all_followed) {
		assume(waits, stretch, STRETCH_WAITING);
		end_stretch(waits, thread, time);
		tb7_add(waits->batch->lanes.writer, TB7_LIVES,
			&(struct tb7_life){ thread->row, stretch->born, stretch->since });
	}
	*stretch = (struct stretch){ .state = STRETCH_OVER };
}

void waits_change_task(struct waits *waits, unsigned int cpu, const struct sep_task *task)
{
	uint64_t time = task->head.time;
	struct thread *thread = living_thread(waits, &task->head);
	struct stretch next = { .cpu = cpu, .born = time, .since = time };
	bool execs = task->head.type == SEP_RECORD_EXEC;

	/* What a launched program did before it was executed is not its own. */
	if (thread && (execs ? thread->stretch.followed : task->head.type == SEP_RECORD_EXIT)) {
		next.followed = thread->stretch.followed;
		assume(waits, &thread->stretch, STRETCH_RUNNING);
		end_life(waits, thread, time);
	}
	tasks_change(waits->tasks, task);
	thread = living_thread(waits, &task->head);
	if (!thread || !(execs || task->head.type == SEP_RECORD_FORK))
		return;
	next.state = execs ? STRETCH_RUNNING : STRETCH_WAITING;
	next.woken = execs ? 0 : time;
	thread->stretch = next;
}

struct stop {
	struct waits *waits;
	uint64_t time;
};

static int stop_thread(void **slot, void *context)
{
	const struct stop *stop = context;
	struct thread *thread = *slot;

	if (thread->exited || thread->process->ended || !thread->tid)
		return 1;
	end_life(stop->waits, thread, stop->time);
	thread->stretch.state = STRETCH_UNSEEN;
	return 1;
}

void waits_stop(struct waits *waits, uint64_t time)
{
	struct stop stop = { waits, time };

	if (waits->since && time > waits->since)
		htab_traverse_noresize(waits->tasks->threads, stop_thread, &stop);
	waits->since = 0;
}

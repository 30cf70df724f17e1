/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks, frames and regions that are open in each thread and process. */
#ifndef SEP_COLLECT_ITT_TASKS_H
#define SEP_COLLECT_ITT_TASKS_H

#include "base/htab.h"
#include "collect/itt/rows.h"

#define ITT_MOST_NESTED		256U		/* in one thread */
#define ITT_MOST_BESIDE		64U		/* names of other open tasks that get samples */
#define ITT_MOST_OPEN		(1U << 20)	/* in all */
#define ITT_MOST_THREADS	(1U << 17)

struct itt_tasks {
	struct itt_rows rows;
	bool has_intervals;	/* on-CPU intervals are recorded, and end where a task does */

	/* The present: see itt_tasks_advance(). */
	uint64_t time;
	uint64_t collected;	/* the time so far that was not paused */
	bool paused;

	htab_t processes;
	struct itt_thread *last;	/* to make a call */
	uint64_t nr_serials;
	size_t nr_threads, nr_open;

	uint64_t unmatched;	/* ends without a beginning */
	uint64_t refused;	/* tasks past a limit */
	uint64_t crowded;	/* tasks that were timed, but got no samples */
};

void itt_tasks_init(struct itt_tasks *tasks, const struct itt_shared *shared,
		    struct recorder *recorder, uint64_t time);
void itt_tasks_free(struct itt_tasks *tasks);

/* The functions below act at the latest @time given here. */
static inline void itt_tasks_advance(struct itt_tasks *tasks, uint64_t time)
{
	if (time <= tasks->time)
		return;
	tasks->collected += tasks->paused ? 0 : time - tasks->time;
	tasks->time = time;
}

/* False if @call is none of a task, frame or region. */
bool itt_tasks_call(struct itt_tasks *tasks, const struct itt_call *call);
/* The row of "tasks" that the thread is in, or 0. */
uint32_t itt_tasks_row(struct itt_tasks *tasks, uint32_t pid, uint32_t tid);

/* What is still open in it ends, as unfinished. */
void itt_tasks_end_thread(struct itt_tasks *tasks, uint32_t pid, uint32_t tid);
void itt_tasks_end_process(struct itt_tasks *tasks, uint32_t pid);
void itt_tasks_end_all(struct itt_tasks *tasks);

/* Queues the times of all tasks so far, those that are open too. */
void itt_tasks_flush(struct itt_tasks *tasks);
/* Goes on in another file. It must have been flushed. */
void itt_tasks_move(struct itt_tasks *tasks, struct recorder *recorder);

#endif

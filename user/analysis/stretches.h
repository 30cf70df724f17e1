/* SPDX-License-Identifier: GPL-2.0 */
/* The waits and runs of threads, added up. Times are in nanoseconds. */
#ifndef SEP_ANALYSIS_STRETCHES_H
#define SEP_ANALYSIS_STRETCHES_H

#include "analysis/leaders.h"
#include "analysis/reasons.h"
#include "output/view.h"

struct thread_time {
	uint32_t thread;
	uint64_t life, running, off[NR_REASONS];
	uint64_t waits;
};

/* The waits of one process that have the same reason, functions and line of its own code. */
struct wait_site {
	enum reason reason;
	uint32_t process;
	uint32_t location, frame;	/* of one of them */
	struct stack_entry own;
	uint64_t waits, time, queued;	/* @queued is the part of @time on a run queue */
	struct leader thread, waker;
};

struct busy_edge {
	uint64_t time;
	int change;
};

struct stretches {
	struct thread_time all;

	ARRAY(struct thread_time) threads;	/* the most time on the CPU and on locks first */
	ARRAY(struct wait_site) sites;		/* the most time first */
	ARRAY(struct busy_edge) edges;		/* where runs start and end, in order */
	bool queue_known;			/* otherwise only that after a preemption is */
	uint64_t start, end;			/* of the lives and runs */
};

bool stretches_exist(const struct profile *profile);
int stretches_find(struct stretches *stretches, struct profile *profile, struct error *err);
void stretches_free(struct stretches *stretches);

uint64_t thread_time_off(const struct thread_time *time);

/* "NAME (TID)", to be freed. */
char *thread_label(const struct profile *profile, uint32_t thread);

#endif

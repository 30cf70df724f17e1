/* SPDX-License-Identifier: GPL-2.0 */
/* Threads' on-CPU and off-CPU intervals, summed by thread and by call site, in nanoseconds. */
#ifndef SEP_REPORT_ANALYSIS_OFFCPU_TOTALS_H
#define SEP_REPORT_ANALYSIS_OFFCPU_TOTALS_H

#include "profile/stack.h"
#include "profile/wait_reason.h"
#include "report/analysis/busy_edges.h"
#include "report/analysis/top_contributor.h"
#include "report/context.h"

/* The innermost entry outside the kernel and the language's libraries, or else the best one. */
const struct stack_entry *stack_own_entry(struct profile *profile, const struct stack *stack,
					  const struct wait_verdict *verdict);

struct thread_time {
	uint32_t thread;
	uint64_t lifetime, on_cpu, off[NR_REASONS];
	uint64_t resting[NR_REASONS];	/* the part of @off that is set apart as idle */
	uint64_t guessed;		/* the part of @off whose reason is a guess */
	uint64_t stackless;		/* and the part that has no stack */
	uint64_t chosen;		/* in the waits that -reason has chosen */
	uint64_t nr_intervals;
};

/* The off-CPU intervals of any process with the same reason, user functions and own line. */
struct offcpu_site {
	struct wait_verdict verdict;
	bool is_idle;			/* by its reason, or since a thread slept here throughout */
	uint32_t location, frame;	/* of the longest of them */
	uint64_t longest;
	uint32_t nr_processes;
	struct stack_entry own;
	uint64_t nr_intervals, time, queued;	/* @queued is the part of @time on a run queue */
	struct top_contributor thread, waker;
};

struct offcpu_totals {
	struct thread_time all;

	ARRAY(struct thread_time) threads;	/* the most time on the CPU and on locks first */
	ARRAY(struct offcpu_site) sites;	/* the idle ones last, and the most time first */
	struct busy_edges edges;		/* where on-CPU intervals start and end, in order */
	bool queue_known;			/* if not, only queueing after preemption is */
	uint64_t start, end;			/* of all lifetimes and on-CPU intervals */
};

bool offcpu_recorded(const struct profile *profile);
/* Call offcpu_totals_free() afterwards, even if this fails. */
int offcpu_totals_find(struct offcpu_totals *totals, struct profile *profile, struct error *err);
void offcpu_totals_free(struct offcpu_totals *totals);

uint64_t thread_time_off(const struct thread_time *time);
/* The part of that which is set apart as idle. */
uint64_t thread_time_idle(const struct thread_time *time);

/* The time in runs and waits that is not idle. */
static inline uint64_t thread_time_active(const struct thread_time *time)
{
	return time->on_cpu + thread_time_off(time) - thread_time_idle(time);
}

static inline bool thread_is_idle(const struct thread_time *time)
{
	return thread_time_idle(time) > time->lifetime - time->lifetime / 20;
}

/* "NAME (TID)", to be freed. */
char *thread_label(const struct profile *profile, uint32_t thread);

#endif

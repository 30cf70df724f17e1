/* SPDX-License-Identifier: GPL-2.0 */
/* Threads' on-CPU and off-CPU intervals, summed by thread and by call site, in nanoseconds. */
#ifndef SEP_REPORT_ANALYSIS_OFFCPU_TOTALS_H
#define SEP_REPORT_ANALYSIS_OFFCPU_TOTALS_H

#include "profile/stack.h"
#include "report/analysis/top_contributor.h"
#include "report/context.h"

enum reason {
	REASON_LOCK,
	REASON_CONDITION,	/* for another thread or process to signal or end */
	REASON_IO,
	REASON_SLEEP,
	REASON_RUN_QUEUE,
	REASON_OTHER,
	NR_REASONS
};

struct reason_name {
	const char *key, *title;
};

extern const struct reason_name reason_names[NR_REASONS];

/* Of a thread that blocked with @stack. @cache has a byte for each function, at first zero. */
enum reason reason_of_stack(uint8_t *cache, const struct profile *profile,
			    const struct stack *stack);

/* The innermost entry outside the kernel and the language's libraries, or else the best one. */
const struct stack_entry *stack_own_entry(struct profile *profile, const struct stack *stack);

struct thread_time {
	uint32_t thread;
	uint64_t lifetime, on_cpu, off[NR_REASONS];
	uint64_t nr_intervals;
};

/* The off-CPU intervals of one process with the same reason, functions and line of its own code. */
struct offcpu_site {
	enum reason reason;
	uint32_t process;
	uint32_t location, frame;	/* of one of them */
	struct stack_entry own;
	uint64_t nr_intervals, time, queued;	/* @queued is the part of @time on a run queue */
	struct top_contributor thread, waker;
};

struct busy_edge {
	uint64_t time;
	int change;
};

struct offcpu_totals {
	struct thread_time all;

	ARRAY(struct thread_time) threads;	/* the most time on the CPU and on locks first */
	ARRAY(struct offcpu_site) sites;	/* the most time first */
	ARRAY(struct busy_edge) edges;		/* where on-CPU intervals start and end, in order */
	bool queue_known;			/* if not, only queueing after preemption is */
	uint64_t start, end;			/* of all lifetimes and on-CPU intervals */
};

bool offcpu_recorded(const struct profile *profile);
/* Call offcpu_totals_free() afterwards, even if this fails. */
int offcpu_totals_find(struct offcpu_totals *totals, struct profile *profile, struct error *err);
void offcpu_totals_free(struct offcpu_totals *totals);

uint64_t thread_time_off(const struct thread_time *time);

/* "NAME (TID)", to be freed. */
char *thread_label(const struct profile *profile, uint32_t thread);

#endif

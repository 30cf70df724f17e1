/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Wakes the collector soon after a task record, while the task and the files that it has mapped
 * still exist. The first record wakes it at once. While more keep coming, a timer does instead.
 */
#ifndef SEP_SOURCE_PERF_TASK_WAKEUP_H
#define SEP_SOURCE_PERF_TASK_WAKEUP_H

#include "source/perf/attrs.h"

/* The least time between two wake-ups, by the kind of counters that sample. */
#define PER_THREAD_REST_NS	NSEC_PER_MSEC
#define CPU_WIDE_REST_NS	(4 * NSEC_PER_MSEC)

struct task_wakeup {
	struct perf_plan *plan;		/* NULL until task_wakeup_init() */
	int timer;			/* runs while task records do not wake us */
	bool listening;
	/* The rests grow, for counting: each wake-up can be a context switch of the target's. */
	bool backs_off;
	uint64_t rest_ns;		/* the last one */
};

/* Call this before any CPU is opened. */
int task_wakeup_init(struct task_wakeup *wakeup, struct perf_plan *plan, struct error *err);
void task_wakeup_free(struct task_wakeup *wakeup);

/* Call this before each drain, with whether there are new task records. */
void task_wakeup_update(struct task_wakeup *wakeup, bool has_records, uint64_t rest_ns);

#endif

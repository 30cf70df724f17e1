/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shared engine: perf's kernel counters, with their samples put into our rings. For the whole
 * system they belong to CPUs (shared_cpu.c), and for a target to its tasks (shared_task.c).
 */
#ifndef SEP_SHARED_H
#define SEP_SHARED_H

#include <linux/perf_event.h>

#include "collection.h"

struct sep_reading {
	u64 count;
	u64 enabled;
	u64 running;
};

/* The budget of all collections together. */
DECLARE_PER_CPU(struct sep_throttle, sep_shared_throttle);

/* For each form's claim and unclaim. */
int sep_shared_claim(struct sep_collection *col, struct sep_refusal *refusal);
void sep_shared_unclaim(struct sep_collection *col);

/*
 * The type of the PMU that counts on @cpu, or an error. A type from user space
 * is only compared with this, since it could name any PMU at all.
 */
int sep_shared_core_type(unsigned int cpu);

/*
 * A disabled counter for the event at @index on the PMU @type: of @cpu or, if that is -1, of
 * @task and all that it creates. The caller has root's credentials: perf would ask whether it may
 * sample others, and the device's mode has answered that.
 */
struct perf_event *sep_shared_create(struct sep_collection *col, unsigned int index, int type,
				     int cpu, struct task_struct *task);
/* Turns the error of either call into a refusal, where there is one for it. */
int sep_shared_explain(int err, struct sep_refusal *refusal);

/* Sets a counter that is not running to a random point of its period. */
void sep_shared_randomize(struct perf_event *perf);

/* The index of the event that @perf counts for @col, or SEP_NO_EVENT. */
int sep_shared_event_of(struct sep_collection *col, const struct perf_event *perf);

static inline struct sep_reading sep_shared_read(struct perf_event *perf)
{
	struct sep_reading reading;

	reading.count = perf_event_read_value(perf, &reading.enabled, &reading.running);
	return reading;
}

static inline void sep_shared_note_times(struct sep_collection *col, u64 enabled, u64 running)
{
	if (running < enabled - enabled / 100)
		sep_collection_flag(col, SEP_STATE_MULTIPLEXED);
}

#endif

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

/* The common part of both engines' claim and unclaim. */
int sep_shared_claim(struct sep_collection *col, struct sep_refusal *refusal);
void sep_shared_unclaim(struct sep_collection *col);
int sep_shared_expect_walks(struct sep_collection *col);

/*
 * Creates a disabled counter for the event at @index on the PMU @type. It counts on @cpu or, if
 * that is -1, in @task and its future children. The caller must have root's credentials: perf would
 * check whether it may sample others, and the device's file mode has decided that already.
 */
struct perf_event *sep_shared_create(struct sep_collection *col, unsigned int index, int type,
				     int cpu, struct task_struct *task);
/* Makes a refusal of an error from perf, if there is a reason that matches. */
int sep_shared_refuse(int err, struct sep_refusal *refusal);

/* Sets a counter that is not running to a random point of its period. */
void sep_shared_randomize(struct perf_event *perf);

/* The index of the event that @perf counts for @col, or SEP_NO_EVENT. */
int sep_shared_event_index(struct sep_collection *col, const struct perf_event *perf);

/* Adds @event's precise, memory and branch settings to @attr, and creates the perf event. */
struct perf_event *sep_precise_create(struct perf_event_attr *attr, const struct sep_event *event,
				      struct sep_collection *col, int cpu, struct task_struct *task,
				      perf_overflow_handler_t handler, void *context);

/* As sep_sample_fill(), for an event that is precise or has branches. */
u32 sep_precise_fill(struct sep_cpu *cpu, struct sep_sample *sample, unsigned int event,
		     const struct perf_event_attr *attr, const struct perf_sample_data *data,
		     struct pt_regs *regs, u64 now);

static inline struct sep_reading sep_shared_read(struct perf_event *perf)
{
	struct sep_reading reading;

	reading.count = perf_event_read_value(perf, &reading.enabled, &reading.running);
	return reading;
}

static inline void sep_shared_flag_multiplexing(struct sep_collection *col, u64 enabled,
						u64 running)
{
	if (running < enabled - enabled / 100)
		sep_collection_flag(col, SEP_STATE_MULTIPLEXED);
}

#endif

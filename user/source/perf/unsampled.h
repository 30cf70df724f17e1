/* SPDX-License-Identifier: GPL-2.0 */
/* What a target's threads have used and their own counters could not sample: [unsampled]. */
#ifndef SEP_SOURCE_PERF_UNSAMPLED_H
#define SEP_SOURCE_PERF_UNSAMPLED_H

#include "source/perf/cpu.h"
#include "source/source.h"

/* In periods of the event. */
struct perf_unsampled_event {
	double pending;		/* counted, and neither sampled nor shown as unsampled */
	double of_brief;	/* the most of that which brief threads can explain */
	double counted, recent;	/* in all, and with older counts decayed */
	bool showing;		/* the last update showed some */
};

struct perf_unsampled {
	struct perf_cpus *cpus;
	struct perf_tasks *tasks;
	const struct perf_plan *plan;
	const struct source *source;
	bool launched;

	struct perf_unsampled_event events[EVENTS_MAX];

	/* Time in processes that have no events, in nanoseconds. */
	uint32_t hidden_pid;	/* the last that lost them; 0 if none has since @outside was read */
	int64_t outside;	/* the targets' CPU time less that which their events saw */
	int64_t hidden;		/* not yet shown */
	uint64_t followed_ns;	/* what their events had seen then */
	uint64_t reaped_ns;	/* our own children's time, while a launched target lived */
	unsigned int age;	/* of @outside, in updates */
};

enum perf_update {
	UPDATE_PERIODIC,
	UPDATE_BRIEF,		/* brief threads are known to matter */
	UPDATE_END,		/* sampling has stopped, so no thread will finish its period */
};

/* Sampling starts or resumes. */
void perf_unsampled_start(struct perf_unsampled *state);
/* The CPUs must just have been counted. Injects the unsampled periods, as of @time. */
void perf_unsampled_update(struct perf_unsampled *state, enum perf_update kind, uint64_t time);
/* Whether threads that still live are so many that their unfinished periods matter. */
bool perf_unsampled_is_behind(const struct perf_unsampled *state);

#endif

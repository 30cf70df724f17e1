/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows some threads and their descendants with perf events, and chooses between
 * per-thread and CPU-wide counters for them.
 */
#ifndef SEP_SOURCE_PERF_TARGET_H
#define SEP_SOURCE_PERF_TARGET_H

#include "source/perf/task_wakeup.h"
#include "source/perf/unsampled.h"
#include "source/source.h"

struct perf_target {
	struct source *source;
	struct perf_cpus *cpus;
	struct perf_plan *plan;
	struct perf_tasks tasks;
	struct perf_unsampled unsampled;
	bool sampling;
	enum { SWITCH_SURE, SWITCH_REPEATED, SWITCH_FRESH } last_switch;

	bool may_use_cpu_wide;
	bool cpu_wide;
	uint64_t cpu_wide_until;
	uint64_t hold_ns;		/* how long it stays CPU-wide without a need */
	uint64_t span_start;		/* of the span in which brief threads are being counted */
	uint64_t span_brief;		/* tasks.nr_brief then */
	uint64_t span_followed_ns;

	struct task_wakeup wakeup;
	uint64_t swept_at;
};

/* Call this after filling in @source, @cpus and @plan, and before any CPU is opened. */
int perf_target_init(struct perf_target *target, const struct request *request,
		     struct error *err);
void perf_target_free(struct perf_target *target);

/* After perf_cpu_set_sampling() on each CPU. */
void perf_target_set_sampling(struct perf_target *target, bool sampling);
/* As source_ops.sync. */
void perf_target_sync(struct perf_target *target, bool check);
/* Takes the threads of @pid to have events, as when their FORK records were lost. */
void perf_target_adopt(struct perf_target *target, pid_t pid);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What a target's threads have used and their own counters could not sample: [unsampled]. */
#ifndef SEP_COLLECT_PERFLEDGER_H
#define SEP_COLLECT_PERFLEDGER_H

#include "collect/perfring.h"

/* In periods of the event. */
struct perf_account {
	double owed;		/* counted, and neither sampled nor shown as unsampled */
	double of_brief;	/* the most of that which brief threads can explain */
	double counted, recent;
	bool showing;		/* the last settlement showed some */
};

struct perf_ledger {
	struct perf_rings *rings;
	struct perf_tasks *tasks;
	const struct perf_plan *plan;
	const struct pids *targets;
	bool launched;

	struct perf_account accounts[SEP_MAX_EVENTS];
	int64_t (*booked)[SEP_MAX_EVENTS];	/* by CPU: its unsampled count, as far as owed */

	/* Time in processes that have no events, in nanoseconds. */
	uint32_t hidden_pid;	/* the last that lost them; 0 if none has since @outside was read */
	int64_t outside;	/* the targets' CPU time less that which their events saw */
	int64_t hidden;		/* not yet shown */
	uint64_t followed_ns;	/* what their events had seen then */
	uint64_t reaped_ns;	/* our own children's time, while a launched target lived */
	unsigned int age;	/* of @outside, in settlements */
	unsigned int nominal_khz;
};

enum perf_occasion {
	SETTLE_ROUTINE,
	SETTLE_BRIEF,		/* brief threads are known to matter */
	SETTLE_END,		/* sampling has stopped, so no thread will finish its period */
};

void perf_ledger_init(struct perf_ledger *ledger);
void perf_ledger_free(struct perf_ledger *ledger);
/* Sampling starts or resumes. */
void perf_ledger_start(struct perf_ledger *ledger);
/* The rings must just have been counted. Injects the unsampled periods, as of @time. */
void perf_ledger_settle(struct perf_ledger *ledger, enum perf_occasion occasion, uint64_t time);
/* Whether threads that still live are so many that their unfinished periods matter. */
bool perf_ledger_is_behind(const struct perf_ledger *ledger);

#endif

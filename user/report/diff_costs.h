/* SPDX-License-Identifier: GPL-2.0 */
/* What each function, and all of them, cost in the runs before and in those after. */
#ifndef SEP_REPORT_DIFF_COSTS_H
#define SEP_REPORT_DIFF_COSTS_H

#include "report/context.h"
#include "report/diff_noise.h"

/* The accepted chance that runs of one program show a change: in the total, or in any function. */
#define FALSE_ALARMS 0.01

enum diff_basis {
	BASIS_RUN,	/* a cost is the count of the event in one run */
	BASIS_SECOND,	/* in one second, since -d gave the runs different lengths */
	BASIS_SHARE,	/* a share of the run's samples, since they are of different events */
};

struct change {
	const char *module, *function;
	bool is_script;
	struct cost costs[NR_SIDES];
	double chance;
	bool significant;
};

struct diff {
	enum diff_basis basis;
	bool is_time;			/* costs are nanoseconds */
	struct experiment experiment;
	struct change total;
	double noise;			/* the least ratio of the totals that is significant */
	struct change named;		/* the view's function, if it has one */
	bool named_with_callees;
	/* The significant ones first, and then by the size of the change. */
	ARRAY(struct change) changes;
	size_t nr_significant;
};

/* Compares the runs of @view, which are open. Free diff->changes.items, even on failure. */
int diff_measure(struct diff *diff, struct view *view, struct error *err);

static inline double change_size(const struct change *change)
{
	return change->costs[AFTER].mean - change->costs[BEFORE].mean;
}

static inline double change_ratio(const struct change *change)
{
	return change->costs[AFTER].mean / change->costs[BEFORE].mean;
}

static inline enum side side_of(const struct comparison *comparison, size_t run)
{
	return run < comparison->nr_before ? BEFORE : AFTER;
}

#endif

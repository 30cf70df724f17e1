/* SPDX-License-Identifier: GPL-2.0 */
/* What the counters gained from one reading to the next. */
#ifndef SEP_REPORT_COUNT_INTERVALS_H
#define SEP_REPORT_COUNT_INTERVALS_H

#include "profile/counts.h"
#include "report/context.h"

/* The whole run, or an interval of it. */
struct count_span {
	double start, end;	/* in seconds from the start of the run */
	double seconds;		/* for which it was not paused */
	struct count_sum sums[HISTOGRAM_MAX_CORES][TB7_MAX_EVENTS];
};

void count_span_of_run(struct count_span *span, const struct view *view);

typedef void count_span_fn(void *context, const struct count_span *span);

void count_each_interval(const struct view *view, count_span_fn *visit, void *context);

#endif

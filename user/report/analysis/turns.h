/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts of events that took turns on the counters, in groups that each begin with their own
 * cycles. An event's rate for each of those cycles, times all the cycles, is its count. Unlike
 * scaling by time, that holds however much of a function happened to run in the group's turns.
 */
#ifndef SEP_REPORT_ANALYSIS_TURNS_H
#define SEP_REPORT_ANALYSIS_TURNS_H

#include "report/analysis/metric_values.h"

/* Of one type of core. */
struct turns {
	const struct core_events *events;
	int cycles;				/* the event that always has a counter, or -1 */
	int leaders[TB7_MAX_EVENTS];		/* the cycles of each event's group, or -1 */
	double corrections[TB7_MAX_EVENTS];	/* factors for the run's counts; NAN if unknown */
};

void turns_init(struct turns *turns, const struct metric_values *metrics, size_t core);

/*
 * The count of @event in @row, if each event had counted @shifts more. NAN if @event is -1, or had
 * too little time on a counter.
 */
double turns_count(const struct turns *turns, const struct metric_value *row, int event,
		   const double *shifts);

/* The standard error of what @event counted in @row, as far as that comes from samples. */
double turns_deviation(const struct turns *turns, const struct metric_value *row, int event);

#endif

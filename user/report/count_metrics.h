/* SPDX-License-Identifier: GPL-2.0 */
/* The figure that the report counts derives for each event, as "perf stat" does. */
#ifndef SEP_REPORT_COUNT_METRICS_H
#define SEP_REPORT_COUNT_METRICS_H

#include "profile/counts.h"

struct count_metric {
	const char *key;	/* in CSV and JSON; NULL if the event has none */
	const char *unit;	/* follows the value in text */
	int decimals;
	double value;
};

/* A row of CSV and JSON. Text has a CPU's or an interval's events side by side. */
struct count_row {
	uint32_t event, cpu;
	const char *core;
	double start, end;
	struct count_sum sum;
	double per_instruction;
	struct count_metric metric;
	const struct metric_figure *figure;	/* in place of all that, one of -metrics */
};

TAGGED_ARRAY(count_rows, struct count_row);

/* Sets @per_instruction, which can be NAN, and @metric in the @totals of a run of @seconds. */
void count_metrics_derive(struct count_rows *totals, const struct profile *profile, double seconds);

#endif

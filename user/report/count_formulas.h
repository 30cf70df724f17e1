/* SPDX-License-Identifier: GPL-2.0 */
/* The metrics that -metrics names, from a file's counts. */
#ifndef SEP_REPORT_COUNT_FORMULAS_H
#define SEP_REPORT_COUNT_FORMULAS_H

#include "metrics/choice.h"
#include "report/count_intervals.h"

/* An event that took turns with others must have had a counter for this long. */
#define METRIC_LEAST_NS (10 * NSEC_PER_MSEC)

struct metric_figure {
	const struct formula *formula;
	const char *core;
	double start, end;	/* of its span */
	double value;		/* in the formula's unit; or NAN */
	const char *missing;	/* why it is NAN; or NULL */
	enum verdict verdict;
	double running;		/* the least share of the time that one of its events was counted */
	bool together;		/* all its events were counted over the same time */
};

TAGGED_ARRAY(metric_figures, struct metric_figure);

struct count_formulas;

/* NULL if the file's CPU lacks one of @names and @strict is set. */
struct count_formulas *count_formulas_open(struct view *view, const char *names, bool strict,
					   struct error *err);
/* Appends a figure for each metric on each type of core. A NULL @span is the whole run. */
void count_formulas_evaluate(struct count_formulas *formulas, const struct count_span *span,
			     struct metric_figures *figures);
void count_formulas_close(struct count_formulas *formulas);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the summary says of threads' waits. Its percentages leave out the idle time. */
#ifndef SEP_REPORT_ANALYSIS_OFFCPU_FINDINGS_H
#define SEP_REPORT_ANALYSIS_OFFCPU_FINDINGS_H

#include "report/analysis/analysis.h"
#include "report/analysis/offcpu_totals.h"

/* The threads kept @busy of @nr_cpus busy. */
void offcpu_findings(struct view *view, struct findings *findings,
		     const struct offcpu_totals *totals, double busy, size_t nr_cpus);

#endif

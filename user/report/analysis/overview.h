/* SPDX-License-Identifier: GPL-2.0 */
/* What hpc-performance and performance-snapshot share: a run's CPU use, top-down and loops. */
#ifndef SEP_REPORT_ANALYSIS_OVERVIEW_H
#define SEP_REPORT_ANALYSIS_OVERVIEW_H

#include "report/analysis/analysis.h"
#include "report/analysis/cpu_use.h"
#include "report/analysis/loops_survey.h"
#include "report/analysis/tma_values.h"

struct overview {
	struct view *view;
	struct cpu_use use;
	struct tma_values tma;
	struct survey survey;
	/* The run on the type of core that has most of it; NULL if nothing was sampled. */
	const struct metric_value *run;
};

/* Call overview_free() afterwards, even if this fails. */
int overview_find(struct overview *overview, struct view *view, struct error *err);
void overview_free(struct overview *overview);

/* Of the top-down tree; NAN if unknown. */
struct tma_figure overview_figure(struct overview *overview, const char *name);

/* Sentences on CPU use, CPI, the top-down levels and memory; and the table of the run. */
void overview_describe(struct overview *overview, struct findings *findings);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The cells of the metrics that -metrics names, in the report counts. */
#ifndef SEP_REPORT_COUNT_FIGURES_H
#define SEP_REPORT_COUNT_FIGURES_H

#include "report/count_formulas.h"
#include "report/table.h"

struct count_figures {
	struct metric_figures run;
	struct metric_figures intervals;	/* as many as @run has, for each */
};

/* Those of the whole run, for text. */
struct table figures_run_table(struct count_figures *figures);
struct table figures_interval_table(struct count_figures *figures, enum view_format format);

/* The keys that follow "value" in CSV and JSON. @figure is NULL in the row of an event's rate. */
void table_figure_details(struct table *table, const struct metric_figure *figure);
/* The cell "value". */
void table_figure_value(struct table *table, const struct metric_figure *figure);

#endif

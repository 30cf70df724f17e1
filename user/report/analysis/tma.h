/* SPDX-License-Identifier: GPL-2.0 */
/* What the report uarch shares with the analyses' summaries. */
#ifndef SEP_REPORT_ANALYSIS_TMA_H
#define SEP_REPORT_ANALYSIS_TMA_H

#include "report/analysis/analysis.h"
#include "report/analysis/tma_values.h"

#define TMA_ANALYSIS "uarch-exploration"

/* The report's table "run". */
json_t *tma_run_json(struct view *view, struct tma_values *values);

/* Adds the sentence on level 1. False if that is unknown. */
bool tma_describe_slots(struct findings *findings, struct tma_values *values,
			const struct metric_value *run);

#endif

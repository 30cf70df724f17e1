/* SPDX-License-Identifier: GPL-2.0 */
/* What the report uarch shares with the summary. */
#ifndef SEP_REPORT_ANALYSIS_TMA_H
#define SEP_REPORT_ANALYSIS_TMA_H

#include "report/analysis/tma_values.h"

#define TMA_ANALYSIS "uarch-exploration"

/* The report's table "run". */
json_t *tma_run_json(struct view *view, struct tma_values *values);

#endif

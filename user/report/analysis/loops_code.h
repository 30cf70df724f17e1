/* SPDX-License-Identifier: GPL-2.0 */
/* The places that a survey's code comes from. Each adds the loops at the survey's spots. */
#ifndef SEP_REPORT_ANALYSIS_LOOPS_CODE_H
#define SEP_REPORT_ANALYSIS_LOOPS_CODE_H

#include "report/analysis/loops_unit.h"

/* It is read for its targets and for its loops, and so are the functions that it jumps to. */
#define READS_OF_A_FUNCTION 3

/* @locations are all of one build of one file. */
void survey_add_file(struct survey *survey, const uint32_t *locations, size_t count);
void survey_add_generated(struct survey *survey);
void survey_add_kernel(struct survey *survey);

#endif

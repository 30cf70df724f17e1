/* SPDX-License-Identifier: GPL-2.0 */
/* What a survey says about vectors, in sentences. */
#ifndef SEP_REPORT_ANALYSIS_LOOPS_FINDINGS_H
#define SEP_REPORT_ANALYSIS_LOOPS_FINDINGS_H

#include "report/analysis/analysis.h"
#include "report/analysis/loops_survey.h"

/* Why @loop is scalar, or narrower than the CPU allows: a set of CAUSE_BIT(). */
uint32_t survey_causes(const struct survey *survey, const struct survey_loop *loop);
/* A stable word. */
const char *cause_key(enum cause cause);

/* As "the loop at sum.c:12 in sum". To be freed. */
char *survey_loop_label(const struct survey *survey, const struct survey_loop *loop);

/* The shares of the run, as an object. */
json_t *survey_shares(const struct survey *survey);

/*
 * Adds the shares, and a sentence for each of the @most hottest loops that could use wider vectors.
 * It leaves findings->run alone.
 */
void survey_add_findings(const struct survey *survey, struct findings *findings, size_t most);

#endif

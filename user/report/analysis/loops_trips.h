/* SPDX-License-Identifier: GPL-2.0 */
/* Trip counts, from the branches that were taken before each sample. */
#ifndef SEP_REPORT_ANALYSIS_LOOPS_TRIPS_H
#define SEP_REPORT_ANALYSIS_LOOPS_TRIPS_H

#include "report/analysis/loops_survey.h"

/* Whether the event's records have every taken branch. Others say nothing about loops. */
bool event_shows_trips(const struct tb7_event *event);

/* Counts the record that ends in the row @branch. Each call has a greater @record, from 1. */
void trips_count(struct survey *survey, uint32_t branch, uint64_t record);

/* The iterations of a run, or NAN if too few runs were seen to end. */
double trips_mean(const struct trips *trips);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The counters' own counts, scaled up where events took turns. */
#ifndef SEP_ANALYSIS_COUNTS_H
#define SEP_ANALYSIS_COUNTS_H

#include "output/view.h"

struct count_sum {
	uint64_t count, enabled_ns, running_ns;
	double scaled;
};

/* Whether the file's counts are those of what the report is about. */
bool counts_apply(const struct profile *profile);

/* All zeroes where there is none. */
const struct tb7_count *counts_on(const struct profile *profile, size_t cpu, size_t event);

/* Over the CPUs of one type of core that the filter has. */
struct count_sum counts_sum(const struct view *view, size_t core, size_t event);

/* The CPU's type among the tally's; 0 unless the machine is hybrid. */
size_t counts_core_index(const struct view *view, size_t cpu);

static inline double count_scale(const struct tb7_count *count)
{
	if (!count->running_ns || count->running_ns >= count->enabled_ns)
		return 1;
	return (double)count->enabled_ns / (double)count->running_ns;
}

static inline uint64_t count_round(double value)
{
	return value < 0x1p63 ? (uint64_t)(value + 0.5) : INT64_MAX;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Precise samples of memory accesses, summed by cache line and by mapping. */
#ifndef SEP_REPORT_ANALYSIS_MEMORY_ACCESSES_H
#define SEP_REPORT_ANALYSIS_MEMORY_ACCESSES_H

#include "report/analysis/top_contributor.h"
#include "report/context.h"

#define CACHE_LINE_SIZE	64
#define ACCESS_LINES_KEPT ((size_t)100000)
#define KERNEL_HALF	UINT64_C(0xff00000000000000)

enum access_source { SOURCE_L1, SOURCE_L2, SOURCE_L3, SOURCE_DRAM, SOURCE_OTHER, NR_SOURCES };

struct access_sum {
	uint64_t count;
	uint64_t timed, latency;	/* how many have a latency, and its sum in cycles */
	uint64_t sources[NR_SOURCES];
};

/* A cache line or a mapping of one process. */
struct access_range {
	uint64_t address;
	uint32_t process, region;
	struct top_contributor thread, function;
	struct access_sum sum;
};

TAGGED_ARRAY(access_ranges, struct access_range);

struct accesses {
	struct access_ranges lines, mappings;	/* the most latency first */
	struct access_sum all;
	bool lacks_lines;	/* it has only the first ACCESS_LINES_KEPT of very many */
};

void access_add(struct access_sum *sum, const struct tb7_sample *sample);

/* NAN if none has a latency. */
double access_mean_latency(const struct access_sum *sum);

/* @part's share of the latency of @whole or, if that has none, of its accesses. */
double access_percent(const struct access_sum *part, const struct access_sum *whole);

/* Call accesses_free() afterwards, even if this fails. */
int accesses_find(struct accesses *accesses, struct profile *profile, struct error *err);
void accesses_free(struct accesses *accesses);

#endif

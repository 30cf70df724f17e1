/* SPDX-License-Identifier: GPL-2.0 */
/* Precise samples of memory accesses, added up by the data's place. */
#ifndef SEP_ANALYSIS_ACCESSES_H
#define SEP_ANALYSIS_ACCESSES_H

#include "analysis/leaders.h"
#include "output/view.h"

#define CACHE_LINE_SIZE	64
#define KERNEL_HALF	UINT64_C(0xff00000000000000)

enum access_source { SOURCE_L1, SOURCE_L2, SOURCE_L3, SOURCE_DRAM, SOURCE_OTHER, NR_SOURCES };

struct access_sum {
	uint64_t count;
	uint64_t timed, latency;	/* how many have a latency, and its sum in cycles */
	uint64_t sources[NR_SOURCES];
};

/* A cache line or a mapping of one process. */
struct access_place {
	uint64_t address;
	uint32_t process, region;
	struct leader thread, function;
	struct access_sum sum;
};

struct access_places {
	struct access_place *items;
	size_t count, capacity;
};

struct accesses {
	struct access_places lines, mappings;	/* the most latency first */
	struct access_sum all;
};

void access_add(struct access_sum *sum, const struct tb7_sample *sample);

/* NAN if none has a latency. */
double access_mean_latency(const struct access_sum *sum);

/* Of the latency of @whole or, if that has none, of its accesses. */
double access_percent(const struct access_sum *part, const struct access_sum *whole);

int accesses_find(struct accesses *accesses, struct profile *profile, struct error *err);
void accesses_free(struct accesses *accesses);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The analyses (-atype). Each needs some counts, called roles, which CPUs have under various names,
 * and may need some of Linux's formulas. report/analysis/tma_values.h gives the values of those.
 */
#ifndef SEP_METRICS_METRICS_H
#define SEP_METRICS_METRICS_H

#include "base/keywords.h"
#include "events/events.h"
#include "metrics/terms.h"

enum role {
	ROLE_TIME,
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	ROLE_LOADS,
	ROLE_STORES,
	ROLE_L1_MISSES,		/* of loads alone */
	ROLE_LLC_MISSES,
	ROLE_L1_FILLS,		/* for loads and stores, but not for prefetches */
	ROLE_DRAM_FILLS,
	ROLE_ACCESSES,		/* precise samples with a data address */
	ROLE_TOP_DOWN,		/* no count: the core has a top-down tree */
	NR_ROLES
};

#define ROLE_BIT(role)	(1U << (role))
#define ROLES_CPI	(ROLE_BIT(ROLE_CYCLES) | ROLE_BIT(ROLE_INSTRUCTIONS))
#define ROLES_MEMORY	(ROLE_BIT(ROLE_LOADS) | ROLE_BIT(ROLE_STORES) | \
			 ROLE_BIT(ROLE_L1_MISSES) | ROLE_BIT(ROLE_LLC_MISSES) | \
			 ROLE_BIT(ROLE_L1_FILLS) | ROLE_BIT(ROLE_DRAM_FILLS))
#define ROLES_TOP_DOWN	ROLE_BIT(ROLE_TOP_DOWN)

enum analysis_kind {
	ANALYSIS_HOTSPOTS,
	ANALYSIS_MEMORY,
	ANALYSIS_UARCH,
	ANALYSIS_THREADING,
	ANALYSIS_SURVEY,
	ANALYSIS_HPC,
	ANALYSIS_SNAPSHOT,
};

struct analysis {
	const char *names[3];
	enum analysis_kind kind;
	uint32_t roles;		/* to collect, where the CPU has events for them */
	uint32_t essential;	/* the analysis needs at least one of these */
	enum stacks stacks;
	bool needs_pmu;		/* if false, it can fall back to the clock */
	unsigned int levels;	/* of the top-down tree, to collect; 0 for none */
	const char *description;
	const char *metrics;	/* more nodes, or other formulas: "memory_bound,dram_bound" */
};

/* Ends with one that has no name. */
extern const struct analysis analyses[];
extern const struct keywords analysis_names;

/* Whether -count would have nothing to give it. */
static inline bool analysis_needs_samples(const struct analysis *analysis)
{
	return analysis->kind == ANALYSIS_SURVEY || analysis->roles & ROLE_BIT(ROLE_TIME);
}

/* By any of its names, in any case; or NULL. */
const struct analysis *analysis_find(const char *name);

/* The events that give a role on some CPUs. */
struct role_events {
	enum role role;
	const char *sum;
	const char *modifiers;	/* for its events; or NULL */
};

/* The first for @role whose events a CPU or a file @has, or NULL. */
const struct role_events *role_choose(enum role role, event_test_fn *has, const void *context);

/*
 * Appends the events that this processor has for @analysis, and returns the roles they fill.
 * Unless it is 0, @levels takes the place of the analysis's own depth.
 */
int analysis_add_events(const struct analysis *analysis, unsigned int levels,
			struct event_list *list, uint32_t *roles, struct error *err);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The analyses (-atype). Each needs some quantities, called roles. A metric is a formula that gives
 * a role from the events of some CPUs.
 */
#ifndef SEP_METRICS_METRICS_H
#define SEP_METRICS_METRICS_H

#include "base/keywords.h"
#include "events/events.h"

enum role {
	ROLE_TIME,
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	ROLE_LOADS,
	ROLE_STORES,
	ROLE_L1_MISSES,
	ROLE_LLC_MISSES,
	ROLE_ACCESSES,		/* precise samples with a data address */
	ROLE_RETIRING,
	ROLE_FRONTEND,
	ROLE_BAD_SPECULATION,
	ROLE_BACKEND,
	NR_ROLES
};

#define ROLE_BIT(role)	(1U << (role))
#define ROLES_CPI	(ROLE_BIT(ROLE_CYCLES) | ROLE_BIT(ROLE_INSTRUCTIONS))
#define ROLES_MEMORY	(ROLE_BIT(ROLE_LOADS) | ROLE_BIT(ROLE_STORES) | \
			 ROLE_BIT(ROLE_L1_MISSES) | ROLE_BIT(ROLE_LLC_MISSES))
#define ROLES_TOP_DOWN	(ROLE_BIT(ROLE_RETIRING) | ROLE_BIT(ROLE_FRONTEND) | \
			 ROLE_BIT(ROLE_BAD_SPECULATION) | ROLE_BIT(ROLE_BACKEND))

enum analysis_kind {
	ANALYSIS_HOTSPOTS,
	ANALYSIS_MEMORY,
	ANALYSIS_UARCH,
	ANALYSIS_THREADING,
};

struct analysis {
	const char *names[3];
	enum analysis_kind kind;
	uint32_t roles;		/* to collect, where the CPU has events for them */
	uint32_t essential;	/* the analysis needs at least one of these */
	enum stacks stacks;
	bool needs_pmu;		/* if false, it can fall back to the clock */
	const char *description;
};

/* Ends with one that has no name. */
extern const struct analysis analyses[];
extern const struct keywords analysis_names;

/* By any of its names, in any case; or NULL. */
const struct analysis *analysis_find(const char *name);

struct term {
	int factor;
	char event[64];
};

/* Takes the next term off a formula, "[-] [N*]EVENT {+|- [N*]EVENT}". False at its end. */
bool formula_next(const char **formula, struct term *term);

struct metric {
	const char *formulas[NR_ROLES];
	const char *modifiers;	/* for its events; or NULL */
};

typedef bool metric_test_fn(const struct metric *metric, const void *context);

/* Gives each role the first metric for it that is @usable, or NULL. */
void metrics_choose(const struct metric *chosen[NR_ROLES], metric_test_fn *usable,
		    const void *context);

/* Appends the events that this processor has for @analysis, and returns the roles they fill. */
int analysis_add_events(const struct analysis *analysis, struct event_list *list, uint32_t *roles,
			struct error *err);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The recipes' quantities, worked out from a file's events. */
#ifndef SEP_ANALYSIS_MEASURES_H
#define SEP_ANALYSIS_MEASURES_H

#include "analysis/accesses.h"
#include "analysis/recipes.h"
#include "analysis/sections.h"

/* With fewer samples than this, a function's ratios are noise and are left out. */
#define MEASURE_FEW_SAMPLES 10

/* Of the run or of a function, on one type of core. */
struct measure {
	const char *core;
	uint32_t function;
	double values[NR_ROLES];	/* NAN where the file has no events for it */
	double percent;			/* of the cycles, or else of the time, on all cores */
	uint64_t samples;		/* of that event */
	bool few;
	uint32_t scarce;		/* roles of which the type of core has few samples */
	struct access_sum accesses;
};

struct measures {
	ARRAY(struct measure) run;
	ARRAY(struct measure) functions;	/* the highest percent first */
	uint32_t roles;				/* that some type of core has */
};

int measures_find(struct measures *measures, struct view *view, struct error *err);
void measures_free(struct measures *measures);

/* NAN unless it is known and has enough samples. */
double measure_ratio(const struct measure *measure, enum role part, enum role whole);

/* A count that may be unknown. */
void table_measure(struct table *table, const char *key, const char *title, double value);
void table_cpi(struct table *table, const struct measure *measure);

/* " on cpu_atom", or "". It lasts until the next call. */
const char *measure_on_core(const struct measure *measure);

#endif

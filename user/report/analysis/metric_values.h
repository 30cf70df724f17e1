/* SPDX-License-Identifier: GPL-2.0 */
/* The values of the metrics, computed from a file's events. */
#ifndef SEP_REPORT_ANALYSIS_METRIC_VALUES_H
#define SEP_REPORT_ANALYSIS_METRIC_VALUES_H

#include "metrics/metrics.h"
#include "report/analysis/memory_accesses.h"
#include "report/table.h"

/* With fewer samples than this, a function's ratios are noise and are left out. */
#define METRIC_FEW_SAMPLES 10

/* How often an event occurred in the run or in a function, on one type of core. */
struct event_amount {
	double counted;			/* while it had a counter */
	double scaled;			/* up to the whole time */
	uint64_t samples;
	uint64_t stretches;		/* of those, with no other function's between */
};

/* What one type of core counted. */
struct core_events {
	const struct profile *profile;
	bool hybrid;
	const char *on_core;
	bool present[TB7_MAX_EVENTS];
	bool unscheduled[TB7_MAX_EVENTS];	/* multiplexed, and never given a counter */
	uint64_t running_ns[TB7_MAX_EVENTS];	/* 0 unless it was multiplexed */
	struct event_amount totals[TB7_MAX_EVENTS];
	double located[TB7_MAX_EVENTS];	/* of those counted, how many some function has */
	uint32_t known;			/* the roles that can be worked out */
	uint32_t undersampled;
	int factors[NR_ROLES][TB7_MAX_EVENTS];
};

/* Of the run or of a function, on one type of core. */
struct metric_value {
	const char *core;
	size_t core_index;		/* into the cores and the run of struct metric_values */
	const struct event_amount *amounts;	/* by event */
	bool exact;			/* those are the counters' readings, and not from samples */
	const char *on_core;		/* for sentences: " on cpu_atom", or "" */
	uint32_t function;
	double values[NR_ROLES];	/* NAN where the file has no events for it */
	double percent;			/* of the cycles, or else of the time, on all cores */
	uint64_t samples;		/* of that event */
	bool few;
	uint32_t undersampled;		/* roles with too few samples on this type of core */
	struct access_sum accesses;
};

struct metric_values {
	ARRAY(struct metric_value) run;
	ARRAY(struct metric_value) functions;	/* the highest percent first */
	uint32_t roles;				/* those that some type of core has */
	struct core_events *cores;
	struct event_amount *amounts;		/* of all the functions */
};

/* Call metric_values_free() afterwards, even if this fails. */
int metric_values_find(struct metric_values *metrics, struct view *view, struct error *err);
void metric_values_free(struct metric_values *metrics);

/* The index of the event @name that @core has counted, outside any group if it can be; or -1. */
int core_events_find(const struct core_events *core, const char *name);

/* NAN unless it is known and has enough samples. */
double metric_ratio(const struct metric_value *metric, enum role part, enum role whole);

/* A count that may be unknown. */
void table_metric(struct table *table, const char *key, const char *title, double value);
void table_cpi(struct table *table, const struct metric_value *metric);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile's samples, counted by a key. Idle samples count only in the fields named "idle". On-CPU
 * and off-CPU intervals count as samples only if the filter chooses their event.
 */
#ifndef SEP_PROFILE_HISTOGRAM_H
#define SEP_PROFILE_HISTOGRAM_H

#include "profile/counts.h"
#include "profile/fields.h"

#define HISTOGRAM_MAX_CORES 8

enum histogram_key {
	HISTOGRAM_FUNCTION,	/* an index into the profile's functions */
	HISTOGRAM_OBJECT,	/* objects */
	HISTOGRAM_PROCESS,	/* processes */
	HISTOGRAM_THREAD,	/* threads */
	HISTOGRAM_LOCATION,	/* locations */
	HISTOGRAM_LINE,		/* locations: one stands for all of its function and line */
	HISTOGRAM_GROUP,	/* the histogram's own groups, by the profile's group_fields */
};

struct histogram_count {
	uint64_t samples, idle;
	uint64_t amount;	/* of an event's samples: see sample_amount() */
	uint64_t intervals, ns;	/* of a timed event: their number and length */
};

struct histogram_row {
	uint32_t key;
	/* Amounts by event, followed by the main event's by type of core. */
	uint64_t *samples;
};

struct histogram {
	struct histogram_count all;
	struct histogram_count events[TB7_MAX_EVENTS];
	struct histogram_count cpus[TB7_MAX_CPU + 1];
	uint64_t whole;		/* the sum of the rows for the main event */
	bool timed;		/* @whole is in nanoseconds */
	/* If any event is weighted, a row's numbers of samples follow its amounts at this index. */
	size_t unweighted;
	uint64_t stacks;	/* the samples of events that do not omit stacks */
	uint64_t cut, withheld, copied, with_callers, with_address, with_branches;
	uint64_t cut_by_cause[TB7_NR_CUT_CAUSES];
	struct tb7_totals totals;	/* of all CPUs */
	/* The keys that have samples, sorted by the main event's, most first, then by the next. */
	ARRAY(struct histogram_row) rows;
	/* The events that rows can have, the main one first. */
	uint32_t sampled[TB7_MAX_EVENTS];
	size_t nr_sampled;
	/* The types of core; none unless the machine is hybrid. */
	const char *cores[HISTOGRAM_MAX_CORES];
	size_t nr_cores;
	uint8_t cpu_cores[TB7_MAX_CPU + 1];	/* by CPU: its index in @cores plus 1, or 0 */
	struct histogram_count by_core[HISTOGRAM_MAX_CORES][TB7_MAX_EVENTS];
	uint64_t *by_process;
	struct grouping grouping;
	uint64_t *nameless;	/* by module: samples without a function name */
};

struct histogram *histogram_new(struct profile *profile, enum histogram_key key, struct error *err);
void histogram_free(struct histogram *histogram);

/* The index in @cores of the type of @cpu; 0 unless the machine is hybrid. */
static inline size_t histogram_core_of(const struct histogram *histogram, size_t cpu)
{
	return (histogram->cpu_cores[cpu] ?: 1) - 1;
}

/* The readings of @event, summed over the filter's CPUs of the type with the index @core. */
struct count_sum histogram_core_counts(const struct histogram *histogram,
				       const struct profile *profile, size_t core, size_t event);

/* Rounded to two decimals; 0 if @whole is 0. */
double histogram_percent(uint64_t part, uint64_t whole);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile's samples, counted. Idle samples are in no count but those named for
 * them. Nor are waits and runs, unless the filter asks for their event.
 */
#ifndef SEP_PROFILE_TALLY_H
#define SEP_PROFILE_TALLY_H

#include "profile/profile.h"

#define TALLY_MAX_CORES 8

enum tally_key {
	TALLY_FUNCTION,		/* an index into the profile's functions */
	TALLY_OBJECT,		/* objects */
	TALLY_PROCESS,		/* processes */
	TALLY_THREAD,		/* threads */
	TALLY_LOCATION,		/* locations */
	TALLY_LINE,		/* locations: one stands for all of its function and line */
};

struct tally_count {
	uint64_t samples, idle;
	uint64_t stretches, ns;	/* of a timed event */
};

struct tally_row {
	uint32_t key;
	/* By event, in nanoseconds for a timed one. Then the main event's by type of core. */
	uint64_t *samples;
};

struct tally {
	struct tally_count all;
	struct tally_count events[TB7_MAX_EVENTS];
	struct tally_count cpus[TB7_MAX_CPU + 1];
	uint64_t whole;		/* the sum of the rows for the main event */
	bool timed;		/* that is in nanoseconds */
	uint64_t cut, withheld, with_callers, with_address, with_branches;
	struct tb7_totals totals;	/* of all CPUs */
	/* The keys that have samples: the most of the main event first, then of the next. */
	ARRAY(struct tally_row) rows;
	/* The events that rows can have, the main one first. */
	uint32_t sampled[TB7_MAX_EVENTS];
	size_t nr_sampled;
	/* The types of core; none unless the machine is hybrid. */
	const char *cores[TALLY_MAX_CORES];
	size_t nr_cores;
	uint64_t by_core[TALLY_MAX_CORES][TB7_MAX_EVENTS];
	uint64_t *by_process;
	uint64_t *nameless;	/* by module: samples in code that has no name */
};

struct tally *tally_new(struct profile *profile, enum tally_key key, struct error *err);
void tally_free(struct tally *tally);

/* Whether tally_event_count() is samples times period, for want of the counters' own word. */
bool tally_counts_estimated(const struct profile *profile);
/* False for an event that was only counted, if its counts do not apply. */
bool tally_event_known(const struct profile *profile, size_t event);
/* On the CPUs that the filter has, and scaled up if the event took turns. */
uint64_t tally_event_count(const struct tally *tally, const struct profile *profile, size_t event);
/* The same, on the CPUs of the type tally->cores[@core]. */
uint64_t tally_core_count(const struct tally *tally, const struct profile *profile, size_t event,
			  size_t core);
/* The part of its time, from 0 to 1, for which @event had a counter. */
double tally_event_share(const struct profile *profile, size_t event);
/* The count that @samples of @event stand for, given its @share. */
uint64_t tally_estimate(const struct tb7_event *event, uint64_t samples, double share);

/* @factor is 1, or -1 as it wraps. */
void totals_add(struct tb7_totals *sum, const struct tb7_totals *part, uint64_t factor);

/* To two decimals; 0 of nothing. */
double tally_percent(uint64_t part, uint64_t whole);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A profile's samples, counted. Idle samples are in no count but those named for them. */
#ifndef SEP_PROFILE_TALLY_H
#define SEP_PROFILE_TALLY_H

#include "profile/profile.h"

enum tally_key {
	TALLY_FUNCTION,		/* an index into the profile's functions */
	TALLY_OBJECT,		/* objects */
	TALLY_PROCESS,		/* processes */
	TALLY_THREAD,		/* threads */
};

struct tally_count {
	uint64_t samples, idle;
};

struct tally_row {
	uint32_t key;
	uint64_t *samples;	/* by event */
};

struct tally {
	struct tally_count all;
	struct tally_count events[TB7_MAX_EVENTS];
	struct tally_count cpus[TB7_MAX_CPU + 1];
	uint64_t cut, withheld;
	struct tb7_totals totals;	/* of all CPUs */
	/* The keys that have samples: the most of the first event first, then of the next. */
	ARRAY(struct tally_row) rows;
};

struct tally *tally_new(struct profile *profile, enum tally_key key, struct error *err);
void tally_free(struct tally *tally);

/* Whether tally_event_count() is samples times period, for want of the counters' own word. */
bool tally_counts_estimated(const struct profile *profile);
uint64_t tally_event_count(const struct tally *tally, const struct profile *profile, size_t event);

/* To two decimals; 0 of nothing. */
double tally_percent(uint64_t part, uint64_t whole);

#endif

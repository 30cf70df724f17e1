/* SPDX-License-Identifier: GPL-2.0 */
/* The collector's end of the rings: their calls, in order of time. The memory is untrusted. */
#ifndef SEP_COLLECT_ITT_CALLS_H
#define SEP_COLLECT_ITT_CALLS_H

#include <stdbool.h>

#include "itt/shared.h"

struct itt_calls {
	struct itt_shared *shared;
	uint32_t heads[ITT_RINGS], tails[ITT_RINGS];
	uint64_t latest;	/* no true call is later */
	bool damaged;

	/* A heap of the rings that have calls, by the time of the first. */
	struct itt_front {
		uint64_t time;
		uint32_t ring;
	} fronts[ITT_RINGS];
	unsigned int nr_fronts;
};

/* Finds the calls that have been made by now. */
void itt_calls_sync(struct itt_calls *calls);
/* Copies the next of them, if it is no later than @until. */
bool itt_calls_next(struct itt_calls *calls, uint64_t until, struct itt_call *call);

#endif

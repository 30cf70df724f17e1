/* SPDX-License-Identifier: GPL-2.0 */
/* The intervals of a collection in which nothing was sampled. */
#ifndef SEP_PROFILE_GAPS_H
#define SEP_PROFILE_GAPS_H

#include "profile/profile.h"

/* In seconds from the start. One that never ended lasts to the end of the collection. */
struct gap {
	double start, end;
	unsigned int cpu;
};

struct gaps {
	ARRAY(struct gap) pauses;
	ARRAY(struct gap) cpus;		/* a CPU was offline or suspended */
	double duration, paused;
};

void gaps_find(struct gaps *gaps, const struct profile *profile);
double gaps_paused_within(const struct gaps *gaps, double start, double end);
void gaps_free(struct gaps *gaps);

/* Saturates, since a file can claim times that overflow once they are rounded. */
static inline uint64_t gap_nanoseconds(double seconds)
{
	return seconds * 1e9 < 0x1p63 ? (uint64_t)(seconds * 1e9) : INT64_MAX;
}

#endif

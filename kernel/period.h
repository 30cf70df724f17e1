/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Period randomization. Think of the event stream as cut into slots of one mean period. Each slot
 * gets one sample, at an offset that sweeps back and forth across the slot in random steps of up to
 * an eighth. So the mean is exact, and every event is equally likely to be sampled however long the
 * program's loop is. Independent noise of that size would take many times more samples to spread
 * out over a loop as long as the period.
 */
#ifndef SEP_PERIOD_H
#define SEP_PERIOD_H

#include <linux/hash.h>
#include <linux/random.h>

#include "uapi/sepdrv.h"
#include "x86/arch.h"

struct sep_period {
	u64 mean;
	u64 round_trip;	/* of the offset: twice the mean, or 0 for no variation */
	u64 sweep;	/* where the offset is in that, as a fraction of 2^64 */
	u64 offset;
	u64 random;
};

/* The distance to the next sample: the number of events from this one. */
static __always_inline u64 sep_period_next(struct sep_period *period)
{
	u64 before = period->offset, folded;

	/* A multiplicative congruential generator. It is odd, and only its high bits matter. */
	period->random *= 6364136223846793005ULL;
	period->sweep += period->random >> 4;
	folded = period->sweep ^ ((s64)period->sweep >> 63);
	period->offset = sep_arch_mul_high(folded, period->round_trip);
	return period->mean + period->offset - before;
}

/* A random distance from 1 to @mean, which starts a counter at a random point of its period. */
static inline u64 sep_period_phase(u64 mean)
{
	/* Probes call this, and get_random_u64() takes locks that sleep on PREEMPT_RT. */
	return sep_arch_mul_high(sep_arch_cycles() * GOLDEN_RATIO_64, mean) + 1;
}

/* Returns the distance to the first sample. */
static inline u64 sep_period_init(struct sep_period *period, const struct sep_event *event)
{
	period->mean = event->period;
	period->round_trip = event->flags & SEP_EVENT_NO_JITTER ? 0 : 2 * event->period;
	period->sweep = get_random_u64();
	period->random = get_random_u64() | 1;
	sep_period_next(period);
	return period->round_trip ? period->offset + 1 : period->mean;
}

#endif

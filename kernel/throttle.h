/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling may take a quarter of each 10 ms of a CPU. Past that it rests until they are over. */
#ifndef SEP_THROTTLE_H
#define SEP_THROTTLE_H

#include <linux/kernel.h>
#include <linux/time64.h>

#include "ring.h"

#define SEP_THROTTLE_WINDOW	(10 * NSEC_PER_MSEC)
#define SEP_THROTTLE_BUDGET	(SEP_THROTTLE_WINDOW / 4)
/* Entering and leaving the interrupt, which a handler cannot time. */
#define SEP_THROTTLE_ENTRY	(2 * NSEC_PER_USEC)

struct sep_throttle {
	u64 window_end;
	u64 spent;
	u64 most;	/* anything longer was a hypervisor or the firmware taking the CPU away */
};

/* The target decides where its frames are, and can put each in memory that is slow. */
static inline void sep_throttle_init(struct sep_throttle *throttle, unsigned int max_sample)
{
	u64 most = (100 + max_sample / 4) * NSEC_PER_USEC;

	*throttle = (struct sep_throttle){ .most = min_t(u64, most, SEP_THROTTLE_BUDGET) };
}

/* Charges one interrupt. True when the budget is spent. */
static __always_inline bool sep_throttle_charge(struct sep_throttle *throttle, u64 now, u64 ns)
{
	if (unlikely(now >= throttle->window_end)) {
		throttle->window_end = now + SEP_THROTTLE_WINDOW;
		throttle->spent = 0;
	}
	throttle->spent += min(ns, throttle->most) + SEP_THROTTLE_ENTRY;
	return throttle->spent > SEP_THROTTLE_BUDGET;
}

static inline void sep_throttle_record(struct sep_ring *ring, u64 ns)
{
	sep_ring_count(&ring->control->throttles, 1);
	sep_ring_count(&ring->control->throttled_ns, ns);
}

#endif

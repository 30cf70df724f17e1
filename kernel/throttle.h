/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling on a CPU has a budget of 2.5 ms, which is renewed at most once in 10 ms. */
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
	s64 left;
	u64 most;	/* anything longer was a hypervisor or the firmware taking the CPU away */
};

/* The target decides where its frames are, and can put each in memory that is slow. */
static inline void sep_throttle_init(struct sep_throttle *throttle, unsigned int max_sample)
{
	u64 most = (100 + max_sample / 4) * NSEC_PER_USEC;

	*throttle = (struct sep_throttle){ .most = min_t(u64, most, SEP_THROTTLE_BUDGET) };
}

static inline bool sep_throttle_is_spent(const struct sep_throttle *throttle, u64 now)
{
	return throttle->left < 0 && now < throttle->window_end;
}

/* Charges one interrupt. True when sampling must rest until @window_end. */
static __always_inline bool sep_throttle_charge(struct sep_throttle *throttle, u64 now, u64 ns)
{
	s64 cost = min(ns, throttle->most) + SEP_THROTTLE_ENTRY;

	throttle->left -= cost;
	if (likely(throttle->left >= 0))
		return false;
	if (now >= throttle->window_end) {
		throttle->window_end = now + SEP_THROTTLE_WINDOW;
		throttle->left = SEP_THROTTLE_BUDGET - cost;
	}
	return throttle->left < 0;
}

/* The next charge then leaves @window_end in the future, to rest until. */
static inline void sep_throttle_exhaust(struct sep_throttle *throttle)
{
	throttle->left = 0;
}

static inline void sep_throttle_record(struct sep_ring *ring, u64 ns)
{
	sep_ring_count(&ring->control->throttles, 1);
	sep_ring_count(&ring->control->throttled_ns, ns);
}

#endif

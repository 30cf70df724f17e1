/* SPDX-License-Identifier: GPL-2.0 */
/* Throttling: sampling on a CPU has a budget of 2.5 ms, renewed at most once in 10 ms. */
#ifndef SEP_THROTTLE_H
#define SEP_THROTTLE_H

#include <linux/kernel.h>
#include <linux/time64.h>

#include "ring.h"

#define SEP_THROTTLE_WINDOW	(10 * NSEC_PER_MSEC)
#define SEP_THROTTLE_BUDGET	(SEP_THROTTLE_WINDOW / 4)
/* The least that entering and leaving an interrupt is taken to cost. */
#define SEP_THROTTLE_ENTRY	(2 * NSEC_PER_USEC)

struct sep_throttle {
	u64 window_end;
	s64 left;
};

/*
 * The most that one sample is charged, in nanoseconds: anything longer was a hypervisor or the
 * firmware taking the CPU away. It grows with the sample's size, because a task can put each of its
 * frames in slow memory.
 */
static inline u64 sep_throttle_max_charge(unsigned int max_sample)
{
	return min_t(u64, (100 + max_sample / 4) * NSEC_PER_USEC, SEP_THROTTLE_BUDGET);
}

static inline bool sep_throttle_is_spent(const struct sep_throttle *throttle, u64 now)
{
	return throttle->left < 0 && now < throttle->window_end;
}

/* True if the budget is then used up. */
static __always_inline bool sep_throttle_spend(struct sep_throttle *throttle, u64 ns)
{
	/* Otherwise gcc subtracts each term of a sum by itself, in a register. */
	OPTIMIZER_HIDE_VAR(ns);
	throttle->left -= ns;
	return unlikely(throttle->left < 0);
}

/* Renews a used-up budget. False if it is too soon: sampling must then pause until @window_end. */
static inline bool sep_throttle_renew(struct sep_throttle *throttle, u64 now)
{
	if (now < throttle->window_end)
		return false;
	throttle->window_end = now + SEP_THROTTLE_WINDOW;
	/* What the last window took beyond its budget comes off this one's. */
	throttle->left = max_t(s64, throttle->left + SEP_THROTTLE_BUDGET, 0);
	return true;
}

/* Spends and renews, outside an NMI. True if sampling must pause. */
static inline bool sep_throttle_charge(struct sep_throttle *throttle, u64 now, u64 ns)
{
	return sep_throttle_spend(throttle, ns) && !sep_throttle_renew(throttle, now);
}

static inline void sep_throttle_record(struct sep_ring *ring, u64 ns)
{
	sep_ring_count(&ring->control->throttles, 1);
	sep_ring_count(&ring->control->throttled_ns, ns);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A walker wakes the collector when it lacks something, if a flag in their shared table is set.
 * What the collector cannot supply would keep it awake, so only a few wake-ups may change nothing.
 */
#ifndef SEP_BASE_WAKEUPS_H
#define SEP_BASE_WAKEUPS_H

#include <linux/types.h>
#include <stdbool.h>

#define MAX_IDLE_WAKEUPS 8

/* It begins as zeroes. */
struct wakeups {
	bool changed;		/* the table has, since the last wakeups_arm() */
	unsigned int idle;	/* that changed nothing */
};

/* After a drain: sets the flag *@wake. With @afresh, the idle wake-ups so far are forgotten. */
static inline void wakeups_arm(struct wakeups *wakeups, __u64 *wake, bool afresh)
{
	if (afresh || wakeups->changed)
		wakeups->idle = 0;
	wakeups->changed = false;
	if (wakeups->idle == MAX_IDLE_WAKEUPS || __atomic_load_n(wake, __ATOMIC_RELAXED))
		return;
	wakeups->idle++;
	__atomic_store_n(wake, 1, __ATOMIC_RELEASE);
}

#endif

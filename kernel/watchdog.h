/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pausing the NMI watchdog, which holds a counter on most machines. A module can reach it only
 * through its sysctl. The caller serializes, and must not hold the CPU hotplug lock.
 */
#ifndef SEP_WATCHDOG_H
#define SEP_WATCHDOG_H

#include <linux/types.h>

/* True if the NMI watchdog was on and now is not. */
bool sep_watchdog_pause(void);
/* Undoes a pause, if there was one. Release the counters first, or it cannot get its own. */
void sep_watchdog_resume(void);
bool sep_watchdog_is_paused(void);

#endif

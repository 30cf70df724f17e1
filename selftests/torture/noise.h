/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What goes on around a trial: CPU hotplug, fork storms and a competing user of perf. The rounds
 * set the pace, so that a slow machine gets as much of it as a fast one.
 */
#ifndef TORTURE_NOISE_H
#define TORTURE_NOISE_H

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

void noise_begin(void);
/* Schedules some of that for a random time in the round that now begins. */
void noise_round(void);
void noise_end(void);

#endif

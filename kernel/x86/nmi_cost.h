/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an NMI costs apart from our own handler: entry and exit, a hypervisor, and every other
 * handler, such as the one that asks the firmware for errors. A handler cannot time these, so
 * they are timed from outside, with an NMI that a CPU sends to itself.
 */
#ifndef SEP_NMI_COST_H
#define SEP_NMI_COST_H

#include <linux/types.h>

extern u64 sep_nmi_cost;	/* in nanoseconds */

/* Measures it, unless that was done in the last second. This sleeps; the caller serializes. */
void sep_nmi_cost_measure(void);
/* Queues a measurement, unless the last is recent. Safe in an NMI. */
void sep_nmi_cost_refresh(void);
/* Queues one in any case. Safe in an NMI. */
void sep_nmi_cost_invalidate(void);

void sep_nmi_cost_init(void);
void sep_nmi_cost_exit(void);

#endif

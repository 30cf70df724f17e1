/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an NMI costs apart from our own handler: entry and exit, a hypervisor, and every other
 * handler, such as the one that asks the firmware for errors. A handler cannot time these, so
 * they are timed from outside, with an NMI that a CPU sends to itself.
 */
#ifndef SEP_NMICOST_H
#define SEP_NMICOST_H

#include <linux/types.h>

extern u64 sep_nmi_cost;	/* in nanoseconds */

/* Measures it, unless that was done in the last second. This sleeps; the caller serializes. */
void sep_nmi_cost_measure(void);
/* Has that done soon. Safe in an NMI. */
void sep_nmi_cost_refresh(void);
/* The same, however recent it is. */
void sep_nmi_cost_doubt(void);

void sep_nmi_cost_init(void);
void sep_nmi_cost_exit(void);

#endif

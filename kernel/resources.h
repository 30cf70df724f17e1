/* SPDX-License-Identifier: GPL-2.0 */
/* What all collections share: workqueues, and budgets of memory and of CPU time. */
#ifndef SEP_RESOURCES_H
#define SEP_RESOURCES_H

#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "throttle.h"

/* Unbound, so that a real-time task that owns a sampled CPU cannot starve our work. */
extern struct workqueue_struct *sep_workqueue;
/* For work that takes a reservation's locks. Code under those locks waits for the other queue. */
extern struct workqueue_struct *sep_locking_workqueue;

/* One budget of a CPU's time for all the collections that use the shared engine. */
DECLARE_PER_CPU(struct sep_throttle, sep_shared_throttle);

int sep_resources_init(void);
void sep_resources_exit(void);

/* All users of the device together can pin a quarter of the machine's memory, and no more. */
bool sep_memory_charge(size_t bytes);
void sep_memory_uncharge(size_t bytes);
/* How much a new collection can take while leaving some for every later one. */
size_t sep_memory_fair_share(void);

#endif

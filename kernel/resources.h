/* SPDX-License-Identifier: GPL-2.0 */
/* What all collections draw on: a budget of memory, and a workqueue. */
#ifndef SEP_RESOURCES_H
#define SEP_RESOURCES_H

#include <linux/workqueue.h>

/* Unbound, so that a real-time task that owns a sampled CPU cannot starve our work. */
extern struct workqueue_struct *sep_workqueue;
/* For work that takes a reservation's locks, whose holders wait for work on the other queue. */
extern struct workqueue_struct *sep_locking_workqueue;

int sep_resources_init(void);
void sep_resources_exit(void);

/* All users of the device together can pin a quarter of the machine's memory, and no more. */
bool sep_memory_take(size_t bytes);
void sep_memory_return(size_t bytes);
/* What a new collection can take, and still leave some for every other that may come. */
size_t sep_memory_fair_share(void);

#endif

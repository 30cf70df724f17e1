/* SPDX-License-Identifier: GPL-2.0 */
/* A walk over all processes during which the caller can sleep. */
#ifndef SEP_PROCESS_WALK_H
#define SEP_PROCESS_WALK_H

#include <linux/sched.h>

/* Calls @visit for each process, with its threads. An error from it ends the walk. */
int sep_process_walk(int (*visit)(struct task_struct **threads, unsigned int nr_threads,
				  void *data), void *data);

#endif

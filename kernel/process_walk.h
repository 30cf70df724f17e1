/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_PROCESSES_H
#define SEP_PROCESSES_H

#include <linux/sched.h>

/* Visits each process that exists, with its threads. @visit may sleep; an error ends the walk. */
int sep_processes_walk(int (*visit)(struct task_struct **threads, unsigned int nr_threads,
				    void *data), void *data);

#endif

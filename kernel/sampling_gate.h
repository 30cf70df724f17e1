/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The gate switches a collection's sampling on and off on one CPU: the engines sample only while it
 * is open. Without a target it is open from start to stop. With one it follows context switches, so
 * that other tasks take no interrupts, and a period that one of the target's threads has begun is
 * finished by the next.
 */
#ifndef SEP_SAMPLING_GATE_H
#define SEP_SAMPLING_GATE_H

#include <linux/types.h>

struct sep_collection;
struct sep_cpu;

enum sep_gate {
	SEP_GATE_STOPPED,	/* the collection is stopped, or the CPU is down */
	SEP_GATE_CLOSED,	/* a task outside the target is running */
	SEP_GATE_IDLE,		/* the idle task is running */
	SEP_GATE_OPEN,
};

/* Probes sched_switch if an engine needs it. After the unwatch, synchronize the tracepoints. */
int sep_gate_watch(struct sep_collection *col);
void sep_gate_unwatch(struct sep_collection *col);

/* On @cpu, with interrupts off: sets the gate for the current task, or stops it. */
void sep_gate_update(struct sep_cpu *cpu, bool sampling);

#endif

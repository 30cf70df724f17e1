/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each CPU of a collection has a gate, and the engines sample only while it is open. Without a
 * target it is open from start to stop. With one it follows the context switches, so that other
 * tasks take no interrupts, and the period runs on from one of the target's threads to the next.
 */
#ifndef SEP_GATE_H
#define SEP_GATE_H

#include <linux/types.h>

struct sep_collection;
struct sep_cpu;

enum sep_gate {
	SEP_GATE_STOPPED,	/* the collection is stopped, or the CPU is down */
	SEP_GATE_CLOSED,	/* a task outside the target has the CPU */
	SEP_GATE_IDLE,		/* no task has it */
	SEP_GATE_OPEN,
};

/* Follows the context switches, if that is needed. sep_hooks_wait() must follow the unwatch. */
int sep_gates_watch(struct sep_collection *col);
void sep_gates_unwatch(struct sep_collection *col);

/* On @cpu, with interrupts off: sets the gate for the current task, or stops it. */
void sep_gate_update(struct sep_cpu *cpu, bool sampling);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* An engine is a source of samples: direct (x86/direct.c), shared or timer. */
#ifndef SEP_ENGINE_H
#define SEP_ENGINE_H

#include "collection.h"

/* Every operation is optional, but an engine for hardware events has claim and unclaim. */
struct sep_engine_ops {
	/* These may sleep, and are made without the CPU hotplug lock. */
	int (*claim)(struct sep_collection *col, struct sep_refusal *refusal);
	void (*unclaim)(struct sep_collection *col);
	/* Before samples begin to walk user stacks, though the collection has no stack size. */
	int (*expect_walks)(struct sep_collection *col);
	/* After the gates have been started or stopped. */
	void (*set_sampling)(struct sep_collection *col, bool sampling);
	/* While sampling: sets the state flags. The counts must be up to date if @exact. */
	void (*read)(struct sep_collection *col, bool exact);
	/* While sampling: tasks have joined or left the target in some way other than a fork. */
	void (*retarget)(struct sep_collection *col);

	/* These may sleep, and are made on any CPU, with @cpu online and the hotplug lock held. */
	int (*cpu_up)(struct sep_cpu *cpu, struct sep_refusal *refusal);
	void (*cpu_down)(struct sep_cpu *cpu);

	/* These run on @cpu, between up and down, with interrupts off: on all CPUs at once. */
	void (*gate)(struct sep_cpu *cpu, enum sep_gate from, enum sep_gate to);
	/* While the gate is open: look for disturbed or stalled counters; update the counts. */
	void (*check)(struct sep_cpu *cpu);
	void (*count)(struct sep_cpu *cpu);

	/* A task of the target has been created, or has executed a program. This cannot sleep. */
	void (*notify_task)(struct sep_collection *col, struct task_struct *task, bool forked);
};

extern const struct sep_engine_ops sep_direct_engine;
extern const struct sep_engine_ops sep_shared_cpu_engine;
extern const struct sep_engine_ops sep_shared_task_engine;
extern const struct sep_engine_ops sep_timer_engine;

int sep_direct_init(void);
void sep_direct_exit(void);

#endif

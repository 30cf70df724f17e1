/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_ENGINE_H
#define SEP_ENGINE_H

#include "collection.h"

/*
 * Every call may sleep, and runs on any CPU. Those that take a CPU are made with
 * it online and the hotplug lock held, in the order up, (start, stop)..., down.
 */
struct sep_engine_ops {
	/* Optional: take and give back what is not one CPU's. Without the hotplug lock. */
	int (*claim)(struct sep_collection *col, struct sep_refusal *refusal);
	void (*unclaim)(struct sep_collection *col);

	int (*cpu_up)(struct sep_cpu *cpu, struct sep_refusal *refusal);
	void (*cpu_down)(struct sep_cpu *cpu);
	void (*start)(struct sep_cpu *cpu);
	void (*stop)(struct sep_cpu *cpu);
	/* Optional, while sampling: look for trouble, and set the collection's state flags. */
	void (*check)(struct sep_cpu *cpu, bool update_counts);
};

extern const struct sep_engine_ops sep_direct_engine;
extern const struct sep_engine_ops sep_shared_engine;
extern const struct sep_engine_ops sep_timer_engine;

int sep_direct_init(void);
void sep_direct_exit(void);

#endif

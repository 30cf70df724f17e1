// SPDX-License-Identifier: GPL-2.0
#include "compat.h"
#include "engine/engine.h"
#include "sampling_gate.h"
#include "tracepoints.h"

static void set_gate(struct sep_cpu *cpu, enum sep_gate to)
{
	struct sep_collection *col = cpu->collection;
	enum sep_gate from = cpu->gate;
	unsigned int i;

	if (from == to)
		return;
	WRITE_ONCE(cpu->gate, to);
	for (i = 0; i < col->nr_engines; i++)
		if (col->engines[i]->gate)
			col->engines[i]->gate(cpu, from, to);
}

static void set_gate_for(struct sep_cpu *cpu, struct task_struct *task)
{
	const struct sep_target *target = &cpu->collection->target;

	if (!sep_target_contains(target, task)) {
		set_gate(cpu, is_idle_task(task) ? SEP_GATE_IDLE : SEP_GATE_CLOSED);
		return;
	}
	WRITE_ONCE(cpu->task, sep_target_is_set(target) ? task : NULL);
	set_gate(cpu, SEP_GATE_OPEN);
}

void sep_gate_update(struct sep_cpu *cpu, bool sampling)
{
	if (sampling)
		set_gate_for(cpu, current);
	else
		set_gate(cpu, SEP_GATE_STOPPED);
}

/* Interrupts are off. The engines' per-CPU state is freed only after the gate has been stopped. */
static void on_switch(void *data, SEP_SWITCH_PARAMETERS)
{
	struct sep_collection *col = data;
	struct sep_cpu *cpu = col->cpus[smp_processor_id()];

	if (cpu && cpu->gate != SEP_GATE_STOPPED)
		set_gate_for(cpu, next);
}

static struct sep_tracepoint probes[] = {
	{ "sched_switch", on_switch },
	{}
};

int sep_gate_watch(struct sep_collection *col)
{
	bool needed = false;
	unsigned int i;

	for (i = 0; i < col->nr_engines; i++)
		needed |= col->engines[i]->gate && sep_target_is_set(&col->target);
	col->gated = needed && sep_tracepoints_register(probes, col);
	return col->gated == needed ? 0 : -ENOMEM;
}

void sep_gate_unwatch(struct sep_collection *col)
{
	if (col->gated)
		sep_tracepoints_unregister(probes, col);
	col->gated = false;
}

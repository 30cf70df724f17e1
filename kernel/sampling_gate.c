// SPDX-License-Identifier: GPL-2.0
#include "compat.h"
#include "engine/engine.h"
#include "gate.h"
#include "hooks.h"

static void move(struct sep_cpu *cpu, enum sep_gate to)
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

static void move_for(struct sep_cpu *cpu, struct task_struct *task)
{
	const struct sep_target *target = &cpu->collection->target;

	if (!sep_target_has(target, task)) {
		move(cpu, is_idle_task(task) ? SEP_GATE_IDLE : SEP_GATE_CLOSED);
		return;
	}
	WRITE_ONCE(cpu->task, sep_target_is_set(target) ? task : NULL);
	move(cpu, SEP_GATE_OPEN);
}

void sep_gate_update(struct sep_cpu *cpu, bool sampling)
{
	if (sampling)
		move_for(cpu, current);
	else
		move(cpu, SEP_GATE_STOPPED);
}

/* Interrupts are off. A gate that is not stopped keeps its engines' state alive. */
static void on_switch(void *data, SEP_SWITCH_PARAMETERS)
{
	struct sep_collection *col = data;
	struct sep_cpu *cpu = col->cpus[smp_processor_id()];

	if (cpu && cpu->gate != SEP_GATE_STOPPED)
		move_for(cpu, next);
}

static struct sep_hook hooks[] = {
	{ "sched_switch", on_switch },
	{}
};

int sep_gates_watch(struct sep_collection *col)
{
	bool needed = false;
	unsigned int i;

	for (i = 0; i < col->nr_engines; i++)
		needed |= col->engines[i]->gate && sep_target_is_set(&col->target);
	col->gated = needed && sep_hooks_add(hooks, col);
	return col->gated == needed ? 0 : -ENOMEM;
}

void sep_gates_unwatch(struct sep_collection *col)
{
	if (col->gated)
		sep_hooks_remove(hooks, col);
	col->gated = false;
}

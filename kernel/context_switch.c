// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

#include "compat.h"
#include "context_switch.h"
#include "sample.h"
#include "tasks.h"
#include "tracepoints.h"
#include "x86/arch.h"

/* One budget for all collections. */
static DEFINE_PER_CPU(struct sep_throttle, throttle);

/* Timestamps matter more than stacks, so the stack is left out when time or ring space is short. */
static bool can_afford_stack(struct sep_cpu *cpu, u64 now)
{
	struct sep_ring *ring = &cpu->ring;

	return !sep_throttle_is_spent(this_cpu_ptr(&throttle), now) &&
	       sep_ring_fits(ring, local_read(&ring->head), cpu->max_sample,
			     max_t(unsigned long, ring->sample_room / 4 * 3, cpu->max_sample));
}

static void record_switch_out(struct sep_cpu *cpu, u16 flags, unsigned long ip, void *frame)
{
	struct sep_stack_request request = { .frame = frame };
	unsigned int event = cpu->collection->switch_event;
	struct sep_sample *sample = cpu->ring.scratch;
	u64 now = ktime_get_mono_fast_ns();

	if (!sep_sample_begin(current, cpu, sample, event, flags, ip, now))
		return;
	sample->head.size = sizeof(*sample);
	if (sep_sample_has_stack(cpu, event) && can_afford_stack(cpu, now)) {
		u64 began = sep_arch_cycles();

		sample->head.size += sep_stack_add_request(cpu, sample, &request);
		sep_throttle_charge(this_cpu_ptr(&throttle), now, sep_sample_charge(cpu, began));
	} else if (sep_sample_has_stack(cpu, event)) {
		sample->head.flags |= SEP_SAMPLE_CUT;
	}
	sep_ring_write(&cpu->ring, &sample->head);
	cpu->ring.control->counts[event]++;
}

/* Interrupts are off, and @prev is still the current task, in its own address space. */
static void on_switch(void *data, SEP_SWITCH_PARAMETERS)
{
	struct sep_collection *col = data;
	unsigned int id = smp_processor_id();
	struct sep_cpu *cpu = col->cpus[id];
	u16 flags = SEP_SAMPLE_KERNEL;
	struct sep_record run;
	bool prev_in_target, next_in_target;
	u64 began;

	if (!READ_ONCE(col->sampling) || !cpu || !cpumask_test_cpu(id, col->sampled))
		return;
	prev_in_target = sep_target_contains(&col->target, prev);
	next_in_target = sep_target_contains(&col->target, next);
	if (!prev_in_target && !next_in_target)
		return;
	began = sep_arch_cycles();
	if (preempt || task_is_running(prev))
		flags |= SEP_SAMPLE_PREEMPTED;
	if (prev_in_target && task_pid_nr_ns(prev, col->pid_ns))
		record_switch_out(cpu, flags, _RET_IP_, __builtin_frame_address(0));
	if (next_in_target && sep_record_begin(col, &run, SEP_RECORD_RUN, next)) {
		run.size = sizeof(run);
		sep_ring_write(&cpu->ring, &run);
	}
	sep_ring_count(&cpu->ring.control->handler_cycles, sep_arch_cycles() - began);
}

static void on_waking(void *data, struct task_struct *task)
{
	struct sep_collection *col = data;

	if (READ_ONCE(col->sampling) && sep_target_contains(&col->target, task))
		sep_task_emit(col, SEP_RECORD_WAKE, task, in_task() ? current : NULL);
}

static struct sep_tracepoint probes[] = {
	{ "sched_switch", on_switch },
	{ "sched_waking", on_waking },
	{}
};

int sep_context_switch_watch(struct sep_collection *col, struct sep_refusal *refusal)
{
	if (col->switch_event == SEP_NO_EVENT || sep_tracepoints_register(probes, col))
		return 0;
	refusal->event = col->switch_event;
	return sep_refuse(refusal, SEP_REASON_EVENT, -EOPNOTSUPP);
}

void sep_context_switch_unwatch(struct sep_collection *col)
{
	if (col->switch_event != SEP_NO_EVENT)
		sep_tracepoints_unregister(probes, col);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Taking one sample. It is inlined into each engine's handler: every instruction here counts. */
#ifndef SEP_SAMPLE_H
#define SEP_SAMPLE_H

#include <linux/hardirq.h>
#include <linux/sched.h>
#include <asm/ptrace.h>

#include "collection.h"
#include "stack.h"

/* Interrupt handlers also run in the idle task. The CPU was idle only if we interrupted none. */
static __always_inline bool sep_sample_is_idle(void)
{
	return is_idle_task(current) &&
	       (preempt_count() & (HARDIRQ_MASK | SOFTIRQ_OFFSET)) == HARDIRQ_OFFSET;
}

static __always_inline u16 sep_sample_flags(struct pt_regs *regs)
{
	if (likely(user_mode(regs)))
		return 0;
	return SEP_SAMPLE_KERNEL | (sep_sample_is_idle() ? SEP_SAMPLE_IDLE : 0) |
	       (current->flags & PF_VCPU ? SEP_SAMPLE_GUEST : 0);
}

static __always_inline bool sep_sample_has_stack(const struct sep_cpu *cpu, unsigned int event)
{
	return cpu->stack_events >> event & 1;
}

static __always_inline bool sep_sample_has_scripts(const struct sep_cpu *cpu)
{
	/* It changes once, and READ_ONCE() would take one instruction more. */
	return data_race(cpu->reads_scripts);
}

/* The nanoseconds to charge for a sample that @began at that sep_arch_cycles(). */
static __always_inline u64 sep_sample_charge(const struct sep_cpu *cpu, u64 began)
{
	return min((sep_arch_cycles() - began) * cpu->ns_per_cycle >> 16, cpu->max_charge);
}

/* Fills the pid and tid for an owner in a pid namespace. False for a task outside it. */
bool sep_sample_translate_ids(struct task_struct *task, struct sep_cpu *cpu,
			      struct sep_sample *sample);

/* Fills all but the size and the stack. False for a task outside the owner's pid namespace. */
static __always_inline bool sep_sample_begin(struct task_struct *task, struct sep_cpu *cpu,
					     struct sep_sample *sample, unsigned int event,
					     u16 flags, u64 ip, u64 now)
{
	if (likely(!cpu->pid_ns)) {
		sample->head.pid = task->tgid;
		sample->head.tid = task->pid;
	} else if (!sep_sample_translate_ids(task, cpu, sample)) {
		return false;
	}
	/* Two stores fill six 16-bit fields. This relies on a little-endian CPU. */
	*(u32 *)&sample->head.type = SEP_RECORD_SAMPLE | (u32)flags << 16;
	*(u64 *)&sample->event = event;
	sample->head.time = now;
	sample->ip = ip;
	return true;
}

/*
 * Returns the size, or 0 for no sample. User space can write to @sample, so only its flags are
 * read back.
 */
static __always_inline u32 sep_sample_fill(struct sep_cpu *cpu, struct sep_sample *sample,
					   unsigned int event, struct pt_regs *regs, u64 now)
{
	u32 size = sizeof(*sample);

	if (!sep_sample_begin(current, cpu, sample, event, 0, instruction_pointer(regs), now))
		return 0;
	sample->head.size = size;
	if (unlikely(!user_mode(regs))) {
		u16 flags = sep_sample_flags(regs);

		sample->head.flags = flags;
		if (flags & SEP_SAMPLE_IDLE)
			return size;
	}
	if (unlikely(sep_sample_has_stack(cpu, event)))
		size += sep_stack_add(cpu, sample, regs);
	else if (unlikely(sep_sample_has_scripts(cpu)))
		size += sep_stack_add_leaf(cpu, sample, regs, 0);
	else
		return size;
	sample->head.size = size;
	return size;
}

static __always_inline void sep_sample_nmi(struct sep_cpu *cpu, unsigned int event,
					   struct pt_regs *regs, u64 now)
{
	struct sep_sample *sample;

	if (sep_ring_nmi_begin(&cpu->ring, &sample))
		sep_ring_nmi_commit(&cpu->ring, sep_sample_fill(cpu, sample, event, regs, now));
}

static __always_inline void sep_sample_irq(struct sep_cpu *cpu, unsigned int event,
					   struct pt_regs *regs, u64 now)
{
	if (sep_sample_fill(cpu, cpu->ring.scratch, event, regs, now))
		sep_ring_write(&cpu->ring, cpu->ring.scratch);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Taking one sample. It is inlined into each engine's handler: every instruction here counts. */
#ifndef SEP_SAMPLE_H
#define SEP_SAMPLE_H

#include <linux/hardirq.h>
#include <linux/sched.h>
#include <asm/ptrace.h>

#include "collection.h"
#include "stack.h"

/* The idle task also lends its stack to interrupts, and their work is not idleness. */
static __always_inline bool sep_interrupted_idle(void)
{
	return is_idle_task(current) &&
	       (preempt_count() & (HARDIRQ_MASK | SOFTIRQ_OFFSET)) == HARDIRQ_OFFSET;
}

/* Returns the size, or 0 for a task that the owner cannot see. Never reads @sample back. */
static __always_inline u32 sep_sample_fill(struct sep_cpu *cpu, struct sep_sample *sample,
					   unsigned int event, struct pt_regs *regs, u64 now)
{
	struct task_struct *task = current;
	u32 pid = task->tgid, tid = task->pid, size = sizeof(*sample);
	u16 flags = 0;

	if (unlikely(cpu->pid_ns) && tid) {
		pid = task_tgid_nr_ns(task, cpu->pid_ns);
		tid = task_pid_nr_ns(task, cpu->pid_ns);
		if (!pid || !tid) {
			sep_ring_count(&cpu->ring.control->foreign_samples, 1);
			return 0;
		}
	}
	if (!user_mode(regs)) {
		flags = SEP_SAMPLE_KERNEL;
		if (sep_interrupted_idle())
			flags |= SEP_SAMPLE_IDLE;
		if (task->flags & PF_VCPU)
			flags |= SEP_SAMPLE_GUEST;
	}
	sample->head.type = SEP_RECORD_SAMPLE;
	sample->head.flags = flags;
	sample->head.time = now;
	sample->head.pid = pid;
	sample->head.tid = tid;
	sample->ip = regs->ip;
	sample->event = event;
	sample->nr_kernel = 0;
	sample->nr_user = 0;
	sample->reserved = 0;
	if (cpu->max_frames && !(flags & SEP_SAMPLE_IDLE))
		size += sep_stack_walk(cpu, sample, regs) * sizeof(u64);
	sample->head.size = size;
	return size;
}

static __always_inline void sep_sample_nmi(struct sep_cpu *cpu, unsigned int event,
					   struct pt_regs *regs, u64 now)
{
	struct sep_sample *sample = sep_ring_nmi_begin(&cpu->ring, cpu->max_sample);

	if (likely(sample))
		sep_ring_nmi_commit(&cpu->ring, sep_sample_fill(cpu, sample, event, regs, now));
}

static __always_inline void sep_sample_irq(struct sep_cpu *cpu, unsigned int event,
					   struct pt_regs *regs, u64 now)
{
	if (sep_sample_fill(cpu, cpu->ring.scratch, event, regs, now))
		sep_ring_write(&cpu->ring, cpu->ring.scratch);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the BPF program: counts the samples that Linux has dropped because of it. An event that has
 * a program gives no sample while its CPU runs another such program, or is in a system call on a
 * BPF map. Linux keeps no count of those, so they are inferred from the event's own count, at its
 * next sample.
 */
#ifndef SEP_SOURCE_BPF_DROPPED_H
#define SEP_SOURCE_BPF_DROPPED_H

#include "source/bpf/read.h"

#define NR_LAST_SAMPLES 64

/* Of one event on one CPU. */
struct last_sample {
	__u64 id;		/* of the event; 0 if nothing can be inferred from this sample */
	__u64 count;		/* when the sample was due */
	__u64 run;		/* the task, and how often that had left a CPU */
	__u32 interrupts;	/* the CPU's timer interrupts, less its ticks */
};

/* Only a gap of whole periods counts. Any other shows that an interrupt came late. */
static __always_inline __u64 periods_between(__u64 then, __u64 now, __u64 period)
{
	__u64 slack = period / 8, gap = now - then + slack;

	return (__s64)gap > (__s64)period && gap % period <= 2 * slack ? gap / period - 1 : 0;
}

/*
 * A clock also skips periods when a hypervisor takes the CPU. So the sample before must have been
 * on time, and the timer must have interrupted. Returns the most that can have been dropped.
 */
static __always_inline __u64 time_clock(struct last_sample *now, const struct last_sample *last,
					const struct perf_event *event, __u64 period)
{
	__u64 late = bpf_ktime_get_ns() - READ_FIELD(event, hw.hrtimer._softexpires);
	const struct hrtimer_clock_base *base = READ_FIELD(event, hw.hrtimer.base);
	const struct hrtimer_cpu_base *timers = READ_FIELD(base, cpu_base);
	__s32 most;

	if (!bpf_core_field_exists(timers->nr_events))
		return 0;
	now->count -= late;
	now->id = late < period / 2 ? now->id : 0;
	now->interrupts = READ_FIELD(timers, nr_events) - READ_FIELD(event, hw.interrupts_seq);
	most = (__s32)(now->interrupts - last->interrupts - 1);
	return most > 0 ? most : 0;
}

/* If only some of the event's tasks are wanted, a gap counts only if @one_task ran throughout. */
static __always_inline __u32 count_dropped(struct last_sample *samples,
					   const struct task_struct *task,
					   const struct perf_event *event, bool one_task)
{
	__u64 period = READ_FIELD(event, hw.sample_period), most = -1, dropped = 0;
	struct last_sample now = {}, *last;
	bool is_next;

	/* A context switch has a record of its own, so only its stack is missed. */
	if (period <= 1)
		return 0;
	now.id = READ_FIELD(event, id);
	now.count = READ_FIELD(event, count.a.a.counter);
	now.run = (__u64)task->pid << 32 | (__u32)(task->nvcsw + task->nivcsw);
	last = &samples[(now.id * 0x9e3779b97f4a7c15ULL >> 32) % NR_LAST_SAMPLES];
	is_next = last->id == now.id && (!one_task || last->run == now.run);
	if (READ_FIELD(event, event_caps) & PERF_EV_CAP_SOFTWARE)
		most = time_clock(&now, last, event, period);
	if (is_next && most)
		dropped = periods_between(last->count, now.count, period);
	*last = now;
	return dropped < most ? dropped : most;
}

#endif

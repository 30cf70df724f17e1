// SPDX-License-Identifier: GPL-2.0
/*
 * The timer engine: the clock event, from an hrtimer on each CPU. The other engines use it for a
 * clock event too.
 *
 * The sampling times do not depend on what runs. Those that pass while the gate is not open are
 * skipped, so a thread's chance of a sample is in proportion to its time, however short.
 */
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <asm/irq_regs.h>

#include "compat.h"
#include "engine.h"
#include "period.h"
#include "sample.h"
#include "throttle.h"
#include "x86/arch.h"

struct sep_timer {
	struct hrtimer hrtimer;
	struct sep_cpu *cpu;
	unsigned int event;
	u32 flags;
	struct sep_period period;
	struct sep_throttle throttle;
	u64 counted_to;
	u64 due;
};

/* The timers of all collections together get twice the budget of one. */
static DEFINE_PER_CPU(struct sep_throttle, all_timers);

static void count_to(struct sep_timer *timer, u64 now)
{
	timer->cpu->ring.control->counts[timer->event] += now - timer->counted_to;
	timer->counted_to = now;
}

/* Returns the time until which sampling is throttled, or 0. */
static u64 charge(struct sep_timer *timer, u64 now, u64 ns)
{
	struct sep_throttle *all = this_cpu_ptr(&all_timers);
	u64 throttled_until = 0;

	ns = min(ns, timer->cpu->max_charge) + SEP_THROTTLE_ENTRY;
	if (sep_throttle_charge(&timer->throttle, now, ns))
		throttled_until = timer->throttle.window_end;
	if (sep_throttle_charge(all, now, ns / 2))
		throttled_until = max(throttled_until, all->window_end);
	return throttled_until;
}

static enum hrtimer_restart tick(struct hrtimer *hrtimer)
{
	struct sep_timer *timer = container_of(hrtimer, struct sep_timer, hrtimer);
	u64 began = sep_arch_cycles(), due = timer->due, now = ktime_get_ns();
	u64 distance, done, throttled_until;
	struct sep_ring *ring = &timer->cpu->ring;
	struct pt_regs *regs = get_irq_regs();

	if (timer->cpu->gate != SEP_GATE_OPEN)
		return HRTIMER_NORESTART;
	if (regs && timer->flags & (user_mode(regs) ? SEP_EVENT_USER : SEP_EVENT_KERNEL))
		sep_sample_irq(timer->cpu, timer->event, regs, now);
	count_to(timer, now);

	/* Ticks missed with interrupts off are not made up for: they would all land here. */
	distance = sep_period_next(&timer->period);
	done = ktime_get_ns();
	timer->due = (due + distance > done ? due : done) + distance;
	/* Interrupt latency is most of a tick's cost, so charge it unless the CPU was idle. */
	throttled_until = charge(timer, now, done - (sep_sample_is_idle() ? now : due));
	if (timer->due < throttled_until) {
		sep_throttle_record(ring, throttled_until - timer->due);
		timer->due = throttled_until;
	}
	hrtimer_set_expires(hrtimer, timer->due);
	sep_ring_count(&ring->control->handler_cycles, sep_arch_cycles() - began);
	return HRTIMER_RESTART;
}

static int timer_cpu_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct sep_collection *col = cpu->collection;
	struct sep_timer *timer;

	timer = kzalloc_node(sizeof(*timer), GFP_KERNEL_ACCOUNT, cpu_to_node(cpu->id));
	if (!timer)
		return -ENOMEM;
	timer->cpu = cpu;
	timer->event = col->clock_event;
	timer->flags = col->events[timer->event].flags;
	timer->due = ktime_get_ns() + sep_period_init(&timer->period, &col->events[timer->event]);
	hrtimer_setup(&timer->hrtimer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	cpu->timer = timer;
	return 0;
}

static void timer_cpu_down(struct sep_cpu *cpu)
{
	kfree(cpu->timer);
	cpu->timer = NULL;
}

static void resume(struct sep_timer *timer, u64 earliest)
{
	u64 mean = timer->period.mean;

	if (timer->due > earliest && hrtimer_is_queued(&timer->hrtimer))
		return;
	if (timer->due < earliest)
		timer->due += div64_u64(earliest - timer->due, mean) * mean;
	while (timer->due <= earliest)
		timer->due += sep_period_next(&timer->period);
	hrtimer_start(&timer->hrtimer, timer->due, HRTIMER_MODE_ABS_PINNED_HARD);
}

/*
 * Programming a timer is expensive in a virtual machine. So it stays armed when the CPU only goes
 * idle, where it disturbs no task. It is pinned to this CPU, so its callback cannot be running.
 */
static void timer_gate(struct sep_cpu *cpu, enum sep_gate from, enum sep_gate to)
{
	struct sep_timer *timer = cpu->timer;

	if (from == SEP_GATE_OPEN)
		count_to(timer, ktime_get_ns());
	if (to == SEP_GATE_OPEN) {
		timer->counted_to = ktime_get_ns();
		/* At a start, wait long enough not to sample the ioctl that starts it. */
		resume(timer, timer->counted_to +
			      (from == SEP_GATE_STOPPED ? SEP_MIN_CLOCK_PERIOD : 0));
	} else if (to != SEP_GATE_IDLE) {
		hrtimer_try_to_cancel(&timer->hrtimer);
	}
}

static void timer_count(struct sep_cpu *cpu)
{
	count_to(cpu->timer, ktime_get_ns());
}

const struct sep_engine_ops sep_timer_engine = {
	.cpu_up = timer_cpu_up,
	.cpu_down = timer_cpu_down,
	.gate = timer_gate,
	.count = timer_count,
};

// SPDX-License-Identifier: GPL-2.0
/* The timer engine: the clock event, from an hrtimer on each CPU. It also serves the others. */
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <asm/irq_regs.h>
#include <asm/tsc.h>

#include "compat.h"
#include "engine.h"
#include "period.h"
#include "sample.h"
#include "throttle.h"

struct sep_timer {
	struct hrtimer hrtimer;
	struct sep_cpu *cpu;
	unsigned int event;
	u32 flags;
	struct sep_period period;
	struct sep_throttle throttle;
	u64 counted_to;
	u64 left;		/* until the next sample, while stopped */
};

static void count_to(struct sep_timer *timer, u64 now)
{
	timer->cpu->ring.control->counts[timer->event] += now - timer->counted_to;
	timer->counted_to = now;
}

static enum hrtimer_restart tick(struct hrtimer *hrtimer)
{
	struct sep_timer *timer = container_of(hrtimer, struct sep_timer, hrtimer);
	u64 began = rdtsc(), due = hrtimer_get_expires(hrtimer), now = ktime_get_ns();
	u64 distance = sep_period_next(&timer->period), next = due + distance, done;
	struct sep_ring *ring = &timer->cpu->ring;
	struct pt_regs *regs = get_irq_regs();

	if (regs && timer->flags & (user_mode(regs) ? SEP_EVENT_USER : SEP_EVENT_KERNEL))
		sep_sample_irq(timer->cpu, timer->event, regs, now);
	count_to(timer, now);

	/* Ticks missed with interrupts off are not made up for: they would all land here. */
	done = ktime_get_ns();
	if (next <= done)
		next = done + distance;
	/* The way here is most of a tick's cost, unless it was a CPU waking up. */
	if (sep_throttle_charge(&timer->throttle, now,
				done - (sep_interrupted_idle() ? now : due)) &&
	    next < timer->throttle.window_end) {
		sep_throttle_record(ring, timer->throttle.window_end - next);
		next = timer->throttle.window_end;
	}
	hrtimer_set_expires(hrtimer, next);
	sep_ring_count(&ring->control->handler_cycles, rdtsc() - began);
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
	timer->left = sep_period_init(&timer->period, &col->events[timer->event]);
	sep_throttle_init(&timer->throttle, cpu->max_sample);
	hrtimer_setup(&timer->hrtimer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	cpu->timer = timer;
	return 0;
}

static void timer_cpu_down(struct sep_cpu *cpu)
{
	kfree(cpu->timer);
	cpu->timer = NULL;
}

static void arm(void *data)
{
	struct sep_timer *timer = data;

	/* Far enough off not to sample the call that starts it. */
	timer->counted_to = ktime_get_ns();
	hrtimer_start(&timer->hrtimer,
		      timer->counted_to + max_t(u64, timer->left, SEP_MIN_CLOCK_PERIOD),
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

static void timer_start(struct sep_cpu *cpu)
{
	smp_call_function_single(cpu->id, arm, cpu->timer, true);
}

static void timer_stop(struct sep_cpu *cpu)
{
	struct sep_timer *timer = cpu->timer;

	hrtimer_cancel(&timer->hrtimer);
	count_to(timer, ktime_get_ns());
	timer->left = max_t(s64, hrtimer_get_expires(&timer->hrtimer) - timer->counted_to, 0);
}

static void count_to_now(void *timer)
{
	count_to(timer, ktime_get_ns());
}

static void timer_check(struct sep_cpu *cpu, bool update_counts)
{
	if (update_counts)
		smp_call_function_single(cpu->id, count_to_now, cpu->timer, true);
}

const struct sep_engine_ops sep_timer_engine = {
	.cpu_up = timer_cpu_up,
	.cpu_down = timer_cpu_down,
	.start = timer_start,
	.stop = timer_stop,
	.check = timer_check,
};

// SPDX-License-Identifier: GPL-2.0
/* The direct engine's NMI handler. */
#include <linux/kprobes.h>
#include <linux/ktime.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "nmicost.h"
#include "registers.h"
#include "sample.h"

#define MAX_CREDITS	4U
/* How long Linux itself waits for the NMI of an AMD counter that has overflowed. */
#define LATE_NS		(50 * NSEC_PER_USEC)

/* The low half of the TSC, which is enough to time an interrupt by. */
static __always_inline u32 short_tsc(void)
{
	u32 low;

	asm volatile("rdtsc" : "=a" (low) : : "edx");
	return low;
}

static __always_inline u64 cycles_to_ns(const struct sep_counters *set, u32 cycles)
{
	return cycles * set->ns_per_cycle >> 16;
}

void sep_counters_earn_credits(struct sep_counters *set, unsigned int count)
{
	u64 now = ktime_get_mono_fast_ns();

	if (now >= set->credits_end)
		set->credits = 0;
	set->credits = min(set->credits + count, MAX_CREDITS);
	set->credits_end = now + SEP_CREDIT_LIFE;
	set->plain_nmis = 0;
}

/*
 * A credit that is not needed would swallow someone else's NMI. A late NMI can
 * happen to find the next overflow, but with long periods not twice in a row.
 */
static noinline void settle_credits(struct sep_counters *set, unsigned int found)
{
	if (found > 1)
		sep_counters_earn_credits(set, found - 1);
	else if (!set->short_periods && ++set->plain_nmis == 2)
		set->credits = 0;
}

/* For an NMI that found no overflow. */
static noinline int spend_credit(struct sep_counters *set)
{
	u64 now = ktime_get_mono_fast_ns();

	if (set->credits && now < set->credits_end) {
		set->credits--;
		return NMI_HANDLED;
	}
	/* The last overflow may have been found by another source's NMI, ahead of its own. */
	if (set->late_nmis && set->handled_at && now < set->handled_at + LATE_NS) {
		set->handled_at = 0;
		return NMI_HANDLED;
	}
	return NMI_DONE;
}

/*
 * The budget is used up. Time alone does not renew it, since NMIs could be following each other
 * with nothing between: the CPU must also have taken an ordinary interrupt, which is asked for
 * here. Otherwise the handler parks each counter at its next overflow, until a timer ends that.
 */
static noinline void renew_or_throttle(struct sep_counters *set, u64 now)
{
	if (set->throttled)
		return;
	if (set->unproven) {
		set->throttle.window_end = now + SEP_THROTTLE_WINDOW;
		sep_nmi_cost_doubt();
	}
	if (!sep_throttle_renew(&set->throttle, now)) {
		set->throttled = true;
		set->throttled_at = now;
	}
	set->unproven = true;
	irq_work_queue(&set->rest);
}

static noinline u64 unusual_distance(struct sep_counters *set, struct sep_counter *counter,
				     s64 distance)
{
	counter->parked = set->throttled;
	if (counter->parked)
		return PARKED;
	set->safe_cycles = 0;
	return max_t(s64, distance, SEP_MIN_PERIOD);
}

/*
 * Acknowledging comes before the reload, or it could erase the next overflow.
 * What is counted between the read and the reload is our own work, and is dropped.
 */
static __always_inline void reload(struct sep_counters *set, struct sep_counter *counter, s64 past)
{
	s64 distance = sep_period_next(&counter->period) - past;

	*counter->total += counter->distance + past;
	if (unlikely(distance < NEAR || set->throttled))
		distance = unusual_distance(set, counter, distance);
	acknowledge(set, counter);
	counter_arm(counter, distance);
}

/* Two NMIs with the same mark, and little time between, had no instruction between. */
static __always_inline unsigned long mark_of(const struct pt_regs *regs)
{
	return regs->ip + regs->ax + regs->bx + regs->cx + regs->dx + regs->si + regs->di;
}

/* The counter that raised an NMI has counted at least the way into the handler since. */
static __always_inline bool may_have_raised_nmi(const struct sep_counter *counter)
{
	return counter->past >= counter->least_past;
}

/*
 * The counters run while an NMI is entered and left. Returns a bit for each that overflowed
 * there, and not in the interrupted code: on the way out of the last NMI, which this one then
 * follows at once, or on the way into one that another counter has raised.
 */
static noinline u32 find_own_overflows(struct sep_counters *set, bool follows)
{
	struct sep_counter *counter;
	bool raised = follows;
	u32 own = 0;

	for_each_counter(counter, set) {
		if (counter->past < 0)
			continue;
		if (!follows && may_have_raised_nmi(counter))
			raised = true;
		/* Fixed periods can overflow together each time, and then are the program's. */
		else if (counter->counts_kernel && (follows || counter->period.range))
			own |= BIT(counter - set->counters);
	}
	return raised ? own : 0;
}

/*
 * A sample without a stack: of the handler itself, or of the switch to one of the target's tasks,
 * during which another task is still the current one.
 */
static noinline void sample_bare(struct sep_counters *set, unsigned int event, unsigned long ip,
				 u16 flags, u64 now)
{
	struct sep_cpu *cpu = set->cpu;
	struct sep_sample *sample;

	if (!sep_ring_nmi_begin(&cpu->ring, &sample) ||
	    !sep_sample_begin_of(cpu->task ?: current, cpu, sample, event,
				 flags | SEP_SAMPLE_KERNEL, ip, now))
		return;
	sample->head.size = sizeof(*sample);
	sep_ring_nmi_commit(&cpu->ring, sizeof(*sample));
}

static __always_inline void sample_halted(struct sep_counters *set, unsigned int event,
					  struct pt_regs *regs, bool own, u64 now)
{
	if (unlikely(own))
		sample_bare(set, event, (unsigned long)sep_counters_nmi, 0, now);
	else if (unlikely(set->cpu->task && set->cpu->task != current))
		sample_bare(set, event, regs->ip, SEP_SAMPLE_CUT, now);
	else
		sep_sample_nmi(set->cpu, event, regs, now);
}

/* With the counters halted. Returns how many have overflowed. */
static __always_inline unsigned int take_overflows(struct sep_counters *set, struct pt_regs *regs,
						   u64 now, bool second_look)
{
	unsigned long mark = mark_of(regs);
	bool follows = second_look ||
		       (mark == set->mark && now < set->handled_at + READ_ONCE(sep_nmi_cost));
	struct sep_counter *counter;
	unsigned int found = 0;
	u32 own = 0;

	set->mark = mark;
	for_each_counter(counter, set) {
		counter->past = counter_read(counter);
		found += counter->past >= 0;
	}
	if (unlikely(found > 1 || follows))
		own = find_own_overflows(set, follows);
	for_each_counter(counter, set) {
		if (counter->past >= 0) {
			if (found == 1 && !second_look)
				counter->least_past = min(counter->least_past, counter->past);
			sample_halted(set, counter->event, regs, own & 1, now);
			reload(set, counter, counter->past);
		}
		own >>= 1;
	}
	return found;
}

static __always_inline u64 halted_select(const struct sep_counter *counter)
{
	return counter->slot.select & ~ARCH_PERFMON_EVENTSEL_ENABLE;
}

/* A select that someone else has written is left as it is, for the next check to find. */
static __always_inline void halt_all(struct sep_counters *set)
{
	struct sep_counter *counter;

	if (set->global_control) {
		native_wrmsrq(set->global_control, set->global_off);
		return;
	}
	for_each_counter(counter, set) {
		counter->halted = native_rdmsrq(counter->slot.select_reg) == counter->slot.select;
		if (counter->halted)
			native_wrmsrq(counter->slot.select_reg, halted_select(counter));
	}
}

static __always_inline void resume_all(struct sep_counters *set)
{
	struct sep_counter *counter;

	if (set->global_control) {
		native_wrmsrq(set->global_control, set->global_on);
		return;
	}
	for_each_counter(counter, set)
		if (counter->halted)
			native_wrmsrq(counter->slot.select_reg, counter->slot.select);
}

static __always_inline void charge(struct sep_counters *set, u64 now, u32 cycles)
{
	u64 ns = cycles_to_ns(set, cycles);

	set->handled_at = now + ns;
	*set->handler_cycles += cycles;
	if (sep_throttle_spend(&set->throttle, min(ns, set->most_ns) + READ_ONCE(sep_nmi_cost)))
		renew_or_throttle(set, now);
}

/*
 * An NMI that found no overflow can be a late one of ours, and have masked the interrupt and frozen
 * the counters. One for Intel PT is perf's to unmask, once it has acknowledged it: to do so
 * earlier would raise it again.
 */
static noinline void recover(struct sep_counters *set)
{
	u64 status = set->global_status ? native_rdmsrq(set->global_status) : 0;

	if (status & set->freeze_bit)
		native_wrmsrq(set->global_ack, set->freeze_bit);
	if (!(status & set->trace_bit))
		unmask();
}

/*
 * Halted counters cannot overflow while the interrupt is masked, so one look is enough.
 * This NMI has already @found so many overflows, in so many @cycles.
 */
static noinline int take_all(struct sep_counters *set, struct pt_regs *regs, unsigned int found,
			     u32 cycles)
{
	u32 began;
	u64 now;

	halt_all(set);
	began = short_tsc() - cycles;
	now = ktime_get_mono_fast_ns();
	found += take_overflows(set, regs, now, found);
	if (unlikely(!found)) {
		recover(set);
		resume_all(set);
		return spend_credit(set);
	}
	if (unlikely(found > 1 || set->credits))
		settle_credits(set, found);
	unmask();
	charge(set, now, short_tsc() - began);
	resume_all(set);
	/* Above one, the kernel also forgives an NMI that follows this one at once. */
	return found;
}

NOKPROBE_SYMBOL(take_all);

int sep_counters_nmi(unsigned int type, struct pt_regs *regs)
{
	struct sep_counters *set = this_cpu_ptr(sep_counters);
	u32 began, cycles;
	s64 past;
	u64 now;

	if (unlikely(set->state != SEP_COUNTERS_ON))
		return set->state == SEP_COUNTERS_HALTING ? NMI_HANDLED : spend_credit(set);
	if (!set->safe_cycles)
		return take_all(set, regs, 0, 0);

	began = short_tsc();
	now = ktime_get_mono_fast_ns();
	past = counter_read(set->counters);
	if (unlikely(past < 0))
		return take_all(set, regs, 0, 0);
	sep_sample_nmi(set->cpu, set->counters->event, regs, now);
	reload(set, set->counters, past);
	unmask();
	cycles = short_tsc() - began;
	/* A lone counter that is dealt with quickly needs no second look. */
	if (unlikely(cycles >= set->safe_cycles || set->credits))
		return take_all(set, regs, 1, cycles);
	charge(set, now, cycles);
	return NMI_HANDLED;
}

NOKPROBE_SYMBOL(sep_counters_nmi);

// SPDX-License-Identifier: GPL-2.0
/* The direct engine's NMI handler. */
#include <linux/kprobes.h>
#include <linux/ktime.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "counters.h"
#include "nmi_cost.h"
#include "sample.h"

#define MAX_CREDITS	4U
/* How long Linux itself waits for the NMI of an AMD counter that has overflowed. */
#define LATE_NS		(50 * NSEC_PER_USEC)

struct sep_counters __percpu *sep_counters;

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

/*
 * The fast path needs a single counter. Only a long delay, such as an SMI, lets that overflow
 * again within the handler. A delay above max_charge also leaves it, so it need not cap its charge.
 *
 * An NMI that earns a credit or begins to throttle just before the store is harmless: credits
 * expire, and the next sample's charge turns the fast path off again.
 */
void sep_counters_update_fast_path(struct sep_counters *set)
{
	u32 cycles = 0;

	if (set->state == SEP_COUNTERS_ON && set->end - set->counters == 1 && !set->short_periods &&
	    !set->cpu->task && !set->credits && !set->throttled)
		cycles = min(set->counters->period.mean / 2, set->max_charge_cycles);
	WRITE_ONCE(set->safe_cycles, cycles);
}

void sep_counters_add_credits(struct sep_counters *set, unsigned int count)
{
	u64 now = ktime_get_mono_fast_ns();

	if (now >= set->credits_end)
		set->credits = 0;
	set->credits = min(set->credits + count, MAX_CREDITS);
	set->credits_end = now + SEP_CREDIT_LIFETIME;
	set->single_nmis = 0;
	WRITE_ONCE(set->safe_cycles, 0);
}

/*
 * An unneeded credit would swallow someone else's NMI. A late NMI can happen to find the next
 * overflow, but with long periods not twice in a row. So two ordinary NMIs cancel the credits.
 */
static noinline void update_credits(struct sep_counters *set, unsigned int found)
{
	if (found > 1) {
		sep_counters_add_credits(set, found - 1);
	} else if (!set->short_periods && ++set->single_nmis == 2) {
		set->credits = 0;
		sep_counters_update_fast_path(set);
	}
}

/* Decides whether an NMI that found no overflow is a late one of ours. */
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
 * The budget is used up. Time alone does not renew it, since the CPU could be doing nothing but
 * NMIs: it must also have taken an ordinary interrupt, which the irq_work queued here provides.
 * Without a renewal the handler parks each counter at its next overflow, until the unthrottle timer
 * fires.
 */
static noinline void renew_or_throttle(struct sep_counters *set, u64 now)
{
	if (set->throttled) {
		set->safe_cycles = 0;
		return;
	}
	if (set->awaits_irq) {
		set->throttle.window_end = now + SEP_THROTTLE_WINDOW;
		sep_nmi_cost_invalidate();
	}
	if (!sep_throttle_renew(&set->throttle, now)) {
		set->throttled = true;
		set->throttled_at = now;
		set->safe_cycles = 0;
	}
	set->awaits_irq = true;
	irq_work_queue(&set->throttle_work);
}

static noinline u64 clamp_distance(struct sep_counters *set, struct sep_counter *counter,
				   s64 distance)
{
	counter->parked = set->throttled;
	if (counter->parked)
		return PARKED_DISTANCE;
	set->safe_cycles = 0;
	return max_t(s64, distance, SEP_MIN_PERIOD);
}

/*
 * Acknowledging comes before the reload, or it could erase the next overflow.
 * What is counted between the read and the reload is our own work, and is dropped.
 */
static __always_inline void reload(struct sep_counters *set, struct sep_counter *counter,
				   s64 overshoot, bool throttled)
{
	s64 distance = sep_period_next(&counter->period) - overshoot;

	*counter->total += counter->distance + overshoot;
	if (unlikely(distance < NEAR_DISTANCE || throttled))
		distance = clamp_distance(set, counter, distance);
	acknowledge(set, counter);
	counter_arm(counter, distance);
}

/* If two NMIs in quick succession have the same hash, no instruction ran between them. */
static __always_inline unsigned long hash_regs(const struct pt_regs *regs)
{
	return regs->ip + regs->ax + regs->bx + regs->cx + regs->dx + regs->si + regs->di;
}

/* The counter that raised an NMI has since counted at least the events of the NMI's entry code. */
static __always_inline bool may_have_raised_nmi(const struct sep_counter *counter)
{
	return counter->overshoot >= counter->min_overshoot;
}

/*
 * The counters run in the NMI's entry and exit code. Returns a bit for each that overflowed there
 * rather than in the interrupted code: in the exit from the last NMI, if this one is @back_to_back
 * with it, or in the entry to this one, if another counter raised it.
 */
static noinline u32 find_handler_overflows(struct sep_counters *set, bool back_to_back)
{
	struct sep_counter *counter;
	bool raised = back_to_back;
	u32 in_handler = 0;

	for_each_counter(counter, set) {
		if (counter->overshoot < 0)
			continue;
		if (!back_to_back && may_have_raised_nmi(counter))
			raised = true;
		/* Fixed periods can coincide every time: those overflows are the program's. */
		else if (counter->counts_kernel && (back_to_back || counter->period.round_trip))
			in_handler |= BIT(counter - set->counters);
	}
	return raised ? in_handler : 0;
}

/*
 * For an overflow in the handler itself, or during a switch to one of the target's tasks, when the
 * previous task is still current.
 */
static noinline void sample_without_stack(struct sep_counters *set, unsigned int event,
					  unsigned long ip, u16 flags, u64 now)
{
	struct sep_cpu *cpu = set->cpu;
	struct sep_sample *sample;

	if (!sep_ring_nmi_begin(&cpu->ring, &sample) ||
	    !sep_sample_begin(cpu->task ?: current, cpu, sample, event,
			      flags | SEP_SAMPLE_KERNEL, ip, now))
		return;
	sample->head.size = sizeof(*sample);
	sep_ring_nmi_commit(&cpu->ring, sizeof(*sample));
}

static __always_inline void sample_halted(struct sep_counters *set, unsigned int event,
					  struct pt_regs *regs, bool in_handler, u64 now)
{
	if (unlikely(in_handler))
		sample_without_stack(set, event, (unsigned long)sep_counters_nmi, 0, now);
	else if (unlikely(set->cpu->task && set->cpu->task != current))
		sample_without_stack(set, event, regs->ip,
				     sep_sample_has_stack(set->cpu, event) ? SEP_SAMPLE_CUT : 0,
				     now);
	else
		sep_sample_nmi(set->cpu, event, regs, now);
}

/* With the counters halted. Returns how many have overflowed. */
static __always_inline unsigned int handle_overflows(struct sep_counters *set, struct pt_regs *regs,
						     u64 now, bool second_pass)
{
	unsigned long regs_hash = hash_regs(regs);
	bool back_to_back = second_pass || (regs_hash == set->regs_hash &&
					    now < set->handled_at + READ_ONCE(sep_nmi_cost));
	struct sep_counter *counter;
	unsigned int found = 0;
	u32 in_handler = 0;

	set->regs_hash = regs_hash;
	for_each_counter(counter, set) {
		counter->overshoot = counter_read(counter);
		found += counter->overshoot >= 0;
	}
	if (unlikely(found > 1 || back_to_back))
		in_handler = find_handler_overflows(set, back_to_back);
	for_each_counter(counter, set) {
		if (counter->overshoot >= 0) {
			if (found == 1 && !second_pass)
				counter->min_overshoot = min(counter->min_overshoot,
							     counter->overshoot);
			sample_halted(set, counter->event, regs, in_handler & 1, now);
			reload(set, counter, counter->overshoot, set->throttled);
		}
		in_handler >>= 1;
	}
	return found;
}

static __always_inline u64 halted_select(const struct sep_counter *counter)
{
	return counter->hw.select & ~ARCH_PERFMON_EVENTSEL_ENABLE;
}

/* A select that someone else has written is left alone, for sep_counters_check() to report. */
static __always_inline void halt_all(struct sep_counters *set)
{
	struct sep_counter *counter;

	if (set->global_control) {
		native_wrmsrq(set->global_control, set->global_off);
		return;
	}
	for_each_counter(counter, set) {
		counter->halted = native_rdmsrq(counter->hw.select_reg) == counter->hw.select;
		if (counter->halted)
			native_wrmsrq(counter->hw.select_reg, halted_select(counter));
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
			native_wrmsrq(counter->hw.select_reg, counter->hw.select);
}

static __always_inline void charge(struct sep_counters *set, u64 now, u32 cycles, u64 most)
{
	u64 ns = cycles_to_ns(set, cycles);

	set->handled_at = now + ns;
	*set->handler_cycles += cycles;
	if (sep_throttle_spend(&set->throttle, min(ns, most) + READ_ONCE(sep_nmi_cost)))
		renew_or_throttle(set, now);
}

/*
 * An NMI that found no overflow can be a late one of ours, which has masked the interrupt and
 * frozen the counters. If it is Intel PT's, perf unmasks after acknowledging it: unmasking before
 * that would raise it again.
 */
static noinline void unfreeze_and_unmask(struct sep_counters *set)
{
	u64 status = set->global_status ? native_rdmsrq(set->global_status) : 0;

	if (status & set->freeze_bit)
		native_wrmsrq(set->global_ack, set->freeze_bit);
	if (!(status & set->trace_bit))
		unmask_pmi();
}

/*
 * The general path. It halts the counters, so none can overflow while the interrupt is masked and
 * one pass is enough. @found and @cycles are what the fast path has handled and spent already.
 */
static noinline int handle_slow(struct sep_counters *set, struct pt_regs *regs, unsigned int found,
				u32 cycles)
{
	u32 began;
	u64 now;

	halt_all(set);
	began = short_tsc() - cycles;
	now = ktime_get_mono_fast_ns();
	found += handle_overflows(set, regs, now, found);
	if (unlikely(!found)) {
		unfreeze_and_unmask(set);
		resume_all(set);
		return spend_credit(set);
	}
	if (unlikely(found > 1 || set->credits))
		update_credits(set, found);
	unmask_pmi();
	charge(set, now, short_tsc() - began, READ_ONCE(set->cpu->max_charge));
	resume_all(set);
	/* For a result above one, the kernel also swallows an unknown NMI that follows at once. */
	return found;
}

NOKPROBE_SYMBOL(handle_slow);

static __always_inline int handle_fast(struct sep_counters *set, struct pt_regs *regs)
{
	u32 began, cycles;
	s64 overshoot;
	u64 now;

	began = short_tsc();
	now = ktime_get_mono_fast_ns();
	overshoot = counter_read(set->counters);
	if (unlikely(overshoot < 0))
		return handle_slow(set, regs, 0, 0);
	sep_sample_nmi(set->cpu, set->counters->event, regs, now);
	reload(set, set->counters, overshoot, false);
	unmask_pmi();
	cycles = short_tsc() - began;
	/* A single counter that was reloaded quickly cannot have overflowed again. */
	if (unlikely(cycles >= set->safe_cycles))
		return handle_slow(set, regs, 1, cycles);
	charge(set, now, cycles, U64_MAX);
	return NMI_HANDLED;
}

int sep_counters_nmi(unsigned int type, struct pt_regs *regs)
{
	struct sep_counters *set = this_cpu_ptr(sep_counters);

	if (likely(set->safe_cycles))
		return handle_fast(set, regs);
	if (likely(set->state == SEP_COUNTERS_ON))
		return handle_slow(set, regs, 0, 0);
	return set->state == SEP_COUNTERS_HALTING ? NMI_HANDLED : spend_credit(set);
}

NOKPROBE_SYMBOL(sep_counters_nmi);

// SPDX-License-Identifier: GPL-2.0
/* Saving, starting, stopping, checking and restoring one CPU's counters, outside the NMI. */
#include <linux/delay.h>
#include <linux/ktime.h>

#include "counters.h"
#include "nmi_cost.h"

static void on_budget_spent(struct irq_work *work)
{
	struct sep_counters *set = container_of(work, struct sep_counters, throttle_work);

	WRITE_ONCE(set->awaits_irq, false);
	sep_nmi_cost_refresh();
	if (READ_ONCE(set->throttled))
		hrtimer_start(&set->unthrottle_timer, READ_ONCE(set->throttle.window_end),
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

static void end_throttle(struct sep_counters *set)
{
	if (!set->throttled)
		return;
	sep_throttle_record(&set->cpu->ring, ktime_get_mono_fast_ns() - set->throttled_at);
	set->throttled = false;
	hrtimer_try_to_cancel(&set->unthrottle_timer);
}

/* Stops the counters first: under KVM, writing to a running one delays its next interrupt. */
static enum hrtimer_restart unthrottle(struct hrtimer *timer)
{
	struct sep_counters *set = container_of(timer, struct sep_counters, unthrottle_timer);

	sep_counters_stop(set, true);
	sep_counters_start(set);
	return HRTIMER_NORESTART;
}

void sep_counters_init(struct sep_counters *set)
{
	sep_irq_work_init_hard(&set->throttle_work, on_budget_spent);
	hrtimer_setup(&set->unthrottle_timer, unthrottle, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

static int write_select(const struct sep_hw_counter *hw, u64 bits)
{
	u64 value;

	return rdmsrq_safe(hw->select_reg, &value) ?:
	       wrmsrq_safe(hw->select_reg, (value & ~hw->select_mask) | bits);
}

static u64 global_bits(struct sep_counters *set)
{
	struct sep_counter *counter;
	u64 bits = 0;

	for_each_counter(counter, set)
		bits |= counter->hw.global_bit;
	return bits;
}

static int refuse_fault(struct sep_refusal *refusal, u32 reg)
{
	refusal->reg = reg;
	return sep_refuse(refusal, SEP_REASON_FAULT, -ENODEV);
}

/* The NMI handler uses unchecked MSR accesses, so each of its registers is tried here first. */
int sep_counters_save(struct sep_counters *set, struct sep_refusal *refusal)
{
	struct sep_counter *counter;
	u64 status;

	for_each_counter(counter, set) {
		const struct sep_hw_counter *hw = &counter->hw;

		if (rdmsrq_safe(hw->select_reg, &counter->saved_select) ||
		    wrmsrq_safe(hw->select_reg, counter->saved_select))
			return refuse_fault(refusal, hw->select_reg);
		if (rdmsrq_safe(hw->count_reg, &counter->saved_count) ||
		    wrmsrq_safe(hw->count_reg, counter->saved_count))
			return refuse_fault(refusal, hw->count_reg);
	}
	if (set->global_control) {
		if (wrmsrq_safe(set->global_ack, global_bits(set)))
			return refuse_fault(refusal, set->global_ack);
		if (rdmsrq_safe(set->global_control, &set->saved_global) ||
		    wrmsrq_safe(set->global_control, set->saved_global | global_bits(set)))
			return refuse_fault(refusal, set->global_control);
	}
	if (set->global_status && rdmsrq_safe(set->global_status, &status))
		return refuse_fault(refusal, set->global_status);
	/* A hypervisor can claim the version that has this bit, and lack it. */
	if (set->freeze_bit && wrmsrq_safe(set->global_ack, set->freeze_bit))
		set->freeze_bit = 0;
	for_each_counter(counter, set)
		counter->ack_bits = counter->hw.global_bit | set->freeze_bit;
	set->saved_lvt = sep_apic_read(APIC_LVTPC);
	return 0;
}

static void report_disturbance(struct sep_counters *set, u32 reg, u64 value)
{
	struct sep_collection *col = set->cpu->collection;

	if (!(atomic_fetch_or(SEP_STATE_DISTURBED, &col->state_flags) & SEP_STATE_DISTURBED))
		col->disturbance = (struct sep_refusal){
			.reason = SEP_REASON_ENABLED,
			.cpu = set->cpu->id,
			.reg = reg,
			.value = value,
		};
}

/* False if the counter's select holds anything but @expected. */
static bool is_intact(struct sep_counters *set, const struct sep_hw_counter *hw, u64 expected)
{
	u64 value = 0;

	if (!rdmsrq_safe(hw->select_reg, &value) && (value & hw->select_mask) == expected)
		return true;
	report_disturbance(set, hw->select_reg, value);
	return false;
}

static u64 idle_select(const struct sep_counter *counter)
{
	return counter->saved_select & counter->hw.select_mask;
}

/* Drops the counters that someone else has reprogrammed, so that we never write them again. */
static void drop_disturbed(struct sep_counters *set, bool running)
{
	struct sep_counter *counter, *kept = set->counters;

	for_each_counter(counter, set)
		if (is_intact(set, &counter->hw,
			      running ? counter->hw.select : idle_select(counter)))
			*kept++ = *counter;
	set->end = kept;
}

void sep_counters_restore(struct sep_counters *set)
{
	struct sep_counter *counter;
	u64 global;

	drop_disturbed(set, false);
	for_each_counter(counter, set)
		wrmsrq_safe(counter->hw.count_reg, counter->saved_count);
	if (set->global_control && !rdmsrq_safe(set->global_control, &global))
		wrmsrq_safe(set->global_control, global & ~(global_bits(set) & ~set->saved_global));
	sep_apic_write(APIC_LVTPC, set->saved_lvt);
}

/* Returns the global control, and caches it for the handler, which writes it without reading. */
static u64 read_global_control(struct sep_counters *set)
{
	u64 global = set->saved_global;

	rdmsrq_safe(set->global_control, &global);
	WRITE_ONCE(set->global_off, global & ~global_bits(set));
	WRITE_ONCE(set->global_on, global | global_bits(set));
	return global;
}

/* Each stop clears @throttled, but a context switch or a rotation must not end throttling early. */
static void resume_throttle(struct sep_counters *set)
{
	if (set->throttle.left >= 0)
		return;
	set->throttled_at = ktime_get_mono_fast_ns();
	set->throttled = sep_throttle_is_spent(&set->throttle, set->throttled_at);
	if (set->throttled)
		hrtimer_start(&set->unthrottle_timer, set->throttle.window_end,
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

void sep_counters_start(struct sep_counters *set)
{
	struct sep_counter *counter;

	drop_disturbed(set, false);
	if (set->global_control)
		read_global_control(set);
	resume_throttle(set);
	set->short_periods = false;
	for_each_counter(counter, set) {
		counter->parked = set->throttled;
		counter_arm(counter, counter->parked ? PARKED_DISTANCE :
			    max_t(u64, counter->distance, SEP_MIN_PERIOD));
		set->short_periods |= counter->period.mean < 2 * NEAR_DISTANCE;
	}
	barrier();
	WRITE_ONCE(set->state, SEP_COUNTERS_ON);
	sep_counters_update_fast_path(set);
	barrier();
	/* A late NMI also freezes and masks, and the handler undoes that only in the state ON. */
	if (set->freeze_bit)
		native_wrmsrq(set->global_ack, set->freeze_bit);
	unmask_pmi();
	for_each_counter(counter, set)
		write_select(&counter->hw, counter->hw.select);
}

void sep_counters_stop(struct sep_counters *set, bool last)
{
	struct sep_counter *counter;

	/* In this order, so that the handler cannot turn the fast path on again. */
	WRITE_ONCE(set->state, SEP_COUNTERS_HALTING);
	WRITE_ONCE(set->safe_cycles, 0);
	barrier();
	drop_disturbed(set, true);
	for_each_counter(counter, set)
		write_select(&counter->hw, idle_select(counter));

	for_each_counter(counter, set) {
		s64 overshoot = counter_read(counter);

		*counter->total += counter->distance + overshoot;
		if (overshoot >= 0) {
			/* Its NMI may still be on the way. */
			acknowledge(set, counter);
			sep_counters_add_credits(set, 1);
			sep_ring_count(&set->cpu->ring.control->lost_samples, last);
		}
		/* Throttling can recur so often that a whole period would never be counted down. */
		if (counter->parked)
			counter->distance = sep_period_phase(counter->period.mean);
		else if (overshoot >= 0 && last)
			counter->distance = sep_period_next(&counter->period);
		else
			counter->distance = max_t(s64, -overshoot, 0);
		counter->parked = false;
	}
	end_throttle(set);
	barrier();
	WRITE_ONCE(set->state, SEP_COUNTERS_OFF);
}

/* Overflowed at two checks in a row, with no sample between: its interrupt was lost. */
static bool is_stalled(struct sep_counter *counter)
{
	u64 total = READ_ONCE(*counter->total), before = counter->overdue_at;

	counter->overdue_at = counter_read(counter) >= 0 ? total : U64_MAX;
	return counter->overdue_at == total && before == total;
}

/* Frozen, or no longer emulated by the hypervisor. An overflow between the reads does no harm. */
static bool is_frozen(struct sep_counter *counter)
{
	s64 before = counter_read(counter);

	if (!counter->always_counts)
		return false;
	udelay(1);
	return counter_read(counter) == before;
}

void sep_counters_check(struct sep_counters *set)
{
	u64 global = set->global_control ? read_global_control(set) : 0;
	struct sep_counter *counter;
	bool restart = false;

	if (set->global_control && global != set->global_on) {
		report_disturbance(set, set->global_control, global);
		wrmsrq_safe(set->global_control, set->global_on);
	}
	for_each_counter(counter, set) {
		if (!is_intact(set, &counter->hw, counter->hw.select)) {
			restart = true;
		} else if (is_stalled(counter) || is_frozen(counter)) {
			sep_collection_flag(set->cpu->collection, SEP_STATE_STALLED);
			restart = true;
		}
	}
	if (restart) {
		sep_counters_stop(set, true);
		sep_counters_start(set);
	}
	/* A single very late NMI disables the fast path, so enable it again. */
	sep_counters_update_fast_path(set);
}

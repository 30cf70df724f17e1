// SPDX-License-Identifier: GPL-2.0
/* Taking over a CPU's counters, starting, stopping and checking them, and giving them back. */
#include <linux/delay.h>
#include <linux/ktime.h>

#include "nmicost.h"
#include "registers.h"

struct sep_counters __percpu *sep_counters;

static void begin_rest(struct irq_work *work)
{
	struct sep_counters *set = container_of(work, struct sep_counters, rest);

	WRITE_ONCE(set->unproven, false);
	sep_nmi_cost_refresh();
	if (READ_ONCE(set->throttled))
		hrtimer_start(&set->rested, READ_ONCE(set->throttle.window_end),
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

static void end_throttle(struct sep_counters *set)
{
	if (!set->throttled)
		return;
	sep_throttle_record(&set->cpu->ring, ktime_get_mono_fast_ns() - set->throttled_at);
	set->throttled = false;
	hrtimer_try_to_cancel(&set->rested);
}

/* KVM makes the next interrupt late if a counter is written while it runs. */
static enum hrtimer_restart end_rest(struct hrtimer *timer)
{
	struct sep_counters *set = container_of(timer, struct sep_counters, rested);

	sep_counters_stop(set, true);
	sep_counters_start(set);
	return HRTIMER_NORESTART;
}

void sep_counters_init(struct sep_counters *set)
{
	sep_irq_work_init_hard(&set->rest, begin_rest);
	hrtimer_setup(&set->rested, end_rest, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
}

static int write_select(const struct sep_slot *slot, u64 bits)
{
	u64 value;

	return rdmsrq_safe(slot->select_reg, &value) ?:
	       wrmsrq_safe(slot->select_reg, (value & ~slot->select_mask) | bits);
}

static u64 global_bits(struct sep_counters *set)
{
	struct sep_counter *counter;
	u64 bits = 0;

	for_each_counter(counter, set)
		bits |= counter->slot.global_bit;
	return bits;
}

static int faulted(struct sep_refusal *refusal, u32 reg)
{
	refusal->reg = reg;
	return sep_refuse(refusal, SEP_REASON_FAULT, -ENODEV);
}

/* Every register that the handler writes without a net is tried here with one. */
int sep_counters_save(struct sep_counters *set, struct sep_refusal *refusal)
{
	struct sep_counter *counter;
	u64 status;

	for_each_counter(counter, set) {
		const struct sep_slot *slot = &counter->slot;

		if (rdmsrq_safe(slot->select_reg, &counter->saved_select) ||
		    wrmsrq_safe(slot->select_reg, counter->saved_select))
			return faulted(refusal, slot->select_reg);
		if (rdmsrq_safe(slot->count_reg, &counter->saved_count) ||
		    wrmsrq_safe(slot->count_reg, counter->saved_count))
			return faulted(refusal, slot->count_reg);
	}
	if (set->global_control) {
		if (wrmsrq_safe(set->global_ack, global_bits(set)))
			return faulted(refusal, set->global_ack);
		if (rdmsrq_safe(set->global_control, &set->saved_global) ||
		    wrmsrq_safe(set->global_control, set->saved_global | global_bits(set)))
			return faulted(refusal, set->global_control);
	}
	if (set->global_status && rdmsrq_safe(set->global_status, &status))
		return faulted(refusal, set->global_status);
	/* A hypervisor can claim the version that has this bit, and lack it. */
	if (set->freeze_bit && wrmsrq_safe(set->global_ack, set->freeze_bit))
		set->freeze_bit = 0;
	for_each_counter(counter, set)
		counter->ack_bits = counter->slot.global_bit | set->freeze_bit;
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
static bool is_intact(struct sep_counters *set, const struct sep_slot *slot, u64 expected)
{
	u64 value = 0;

	if (!rdmsrq_safe(slot->select_reg, &value) && (value & slot->select_mask) == expected)
		return true;
	report_disturbance(set, slot->select_reg, value);
	return false;
}

static u64 idle_select(const struct sep_counter *counter)
{
	return counter->saved_select & counter->slot.select_mask;
}

/* A counter that someone has reprogrammed is theirs: we never write it again. */
static void give_up_disturbed(struct sep_counters *set, bool running)
{
	struct sep_counter *counter, *kept = set->counters;

	for_each_counter(counter, set)
		if (is_intact(set, &counter->slot,
			      running ? counter->slot.select : idle_select(counter)))
			*kept++ = *counter;
	set->end = kept;
}

void sep_counters_restore(struct sep_counters *set)
{
	struct sep_counter *counter;
	u64 global;

	give_up_disturbed(set, false);
	for_each_counter(counter, set)
		wrmsrq_safe(counter->slot.count_reg, counter->saved_count);
	if (set->global_control && !rdmsrq_safe(set->global_control, &global))
		wrmsrq_safe(set->global_control, global & ~(global_bits(set) & ~set->saved_global));
	sep_apic_write(APIC_LVTPC, set->saved_lvt);
}

/* With one counter, only something like an SMI can hold us up for a whole period. */
static void allow_fast_path(struct sep_counters *set)
{
	u32 cycles = 0;

	if (set->end - set->counters == 1 && !set->short_periods && !set->cpu->task)
		cycles = min_t(u64, set->counters->period.mean / 2, U32_MAX);
	WRITE_ONCE(set->safe_cycles, cycles);
}

/* The handler writes the global control without reading it. Returns what it holds now. */
static u64 learn_global(struct sep_counters *set)
{
	u64 global = set->saved_global;

	rdmsrq_safe(set->global_control, &global);
	WRITE_ONCE(set->global_off, global & ~global_bits(set));
	WRITE_ONCE(set->global_on, global | global_bits(set));
	return global;
}

/* A stop ends a rest, but a context switch or a rotation must not shorten it. */
static void resume_throttle(struct sep_counters *set)
{
	if (set->throttle.left >= 0)
		return;
	set->throttled_at = ktime_get_mono_fast_ns();
	set->throttled = sep_throttle_is_spent(&set->throttle, set->throttled_at);
	if (set->throttled)
		hrtimer_start(&set->rested, set->throttle.window_end, HRTIMER_MODE_ABS_PINNED_HARD);
}

void sep_counters_start(struct sep_counters *set)
{
	struct sep_counter *counter;

	give_up_disturbed(set, false);
	if (set->global_control)
		learn_global(set);
	resume_throttle(set);
	set->short_periods = false;
	for_each_counter(counter, set) {
		counter->parked = set->throttled;
		counter_arm(counter, counter->parked ? PARKED :
			    max_t(u64, counter->distance, SEP_MIN_PERIOD));
		set->short_periods |= counter->period.mean < 2 * NEAR;
	}
	allow_fast_path(set);
	barrier();
	WRITE_ONCE(set->state, SEP_COUNTERS_ON);
	barrier();
	/* A late NMI freezes and masks too, and only from here on does the handler undo that. */
	if (set->freeze_bit)
		native_wrmsrq(set->global_ack, set->freeze_bit);
	unmask();
	for_each_counter(counter, set)
		write_select(&counter->slot, counter->slot.select);
}

void sep_counters_stop(struct sep_counters *set, bool last)
{
	struct sep_counter *counter;

	WRITE_ONCE(set->state, SEP_COUNTERS_HALTING);
	barrier();
	give_up_disturbed(set, true);
	for_each_counter(counter, set)
		write_select(&counter->slot, idle_select(counter));

	for_each_counter(counter, set) {
		s64 past = counter_read(counter);

		*counter->total += counter->distance + past;
		if (past >= 0) {
			/* Its NMI may still be on the way. */
			acknowledge(set, counter);
			sep_counters_earn_credits(set, 1);
			sep_ring_count(&set->cpu->ring.control->lost_samples, last);
		}
		/* Rests can come so often that a whole period would never be counted down. */
		if (counter->parked)
			counter->distance = sep_period_phase(counter->period.mean);
		else if (past >= 0 && last)
			counter->distance = sep_period_next(&counter->period);
		else
			counter->distance = max_t(s64, -past, 0);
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

/* Frozen, or no longer served by the hypervisor. An overflow in between only moves it. */
static bool stands_still(struct sep_counter *counter)
{
	s64 before = counter_read(counter);

	if (!counter->never_rests)
		return false;
	udelay(1);
	return counter_read(counter) == before;
}

void sep_counters_check(struct sep_counters *set)
{
	u64 global = set->global_control ? learn_global(set) : 0;
	struct sep_counter *counter;
	bool restart = false;

	if (set->global_control && global != set->global_on) {
		report_disturbance(set, set->global_control, global);
		wrmsrq_safe(set->global_control, set->global_on);
	}
	for_each_counter(counter, set) {
		if (!is_intact(set, &counter->slot, counter->slot.select)) {
			restart = true;
		} else if (is_stalled(counter) || stands_still(counter)) {
			sep_collection_flag(set->cpu->collection, SEP_STATE_STALLED);
			restart = true;
		}
	}
	if (restart) {
		sep_counters_stop(set, true);
		sep_counters_start(set);
	}
	/* One very late NMI is enough to switch the fast path off. */
	allow_fast_path(set);
}

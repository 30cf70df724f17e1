// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>
#include <linux/timekeeping.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "compat.h"
#include "counters.h"
#include "sample.h"

#define COUNTER_BITS	48
#define PARKED		S32_MAX
/* A counter set this near can overflow again before the interrupt is unmasked. */
#define NEAR		20000
#define MAX_SWEEPS	4
#define MAX_CREDITS	4U
/* How long Linux itself waits for the NMI of an AMD counter that has overflowed. */
#define LATE_NS		(50 * NSEC_PER_USEC)

#define for_each_counter(counter, set) \
	for ((counter) = (set)->counters; (counter) != (set)->end; (counter)++)

struct sep_counters __percpu *sep_counters;

/* The kernel's own accessor has a tracepoint, and leaves the sign for us to extend. */
static __always_inline s64 counter_read(const struct sep_counter *counter)
{
	u64 low, high;

	asm volatile("rdpmc" : "=a" (low), "=d" (high) : "c" (counter->slot.rdpmc));
	return (s64)(s16)high << 32 | low;
}

/* The low half of the TSC, which is enough to time an interrupt by. */
static __always_inline u32 short_tsc(void)
{
	u32 low;

	asm volatile("rdtsc" : "=a" (low) : : "edx");
	return low;
}

/* The handler reads @distance as soon as the counter can overflow, so that is stored first. */
static __always_inline void counter_arm(struct sep_counter *counter, u64 distance)
{
	WRITE_ONCE(counter->distance, distance);
	native_wrmsrq(counter->slot.count_reg, -distance & GENMASK_ULL(COUNTER_BITS - 1, 0));
}

static __always_inline void acknowledge(struct sep_counters *set, struct sep_counter *counter)
{
	if (set->global_ack)
		native_wrmsrq(set->global_ack, counter->slot.global_bit);
}

/* Intel masks the interrupt on delivery, and drops any that comes while it is masked. */
static __always_inline void unmask(void)
{
	sep_apic_write(APIC_LVTPC, APIC_DM_NMI);
}

static __always_inline u64 cycles_to_ns(const struct sep_counters *set, u32 cycles)
{
	return cycles * set->ns_per_cycle >> 16;
}

static void earn_credits(struct sep_counters *set, unsigned int count)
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
		earn_credits(set, found - 1);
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

/* The handler parks each counter at its next overflow; a timer then brings them back. */
static noinline void throttle(struct sep_counters *set, u64 now)
{
	if (set->throttled)
		return;
	set->throttled = true;
	set->throttled_at = now;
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
static __always_inline bool take_overflow(struct sep_counters *set, struct sep_counter *counter,
					  struct pt_regs *regs, u64 now)
{
	s64 past = counter_read(counter), distance;

	if (past < 0)
		return false;
	*counter->total += counter->distance + past;
	sep_sample_nmi(set->cpu, counter->event, regs, now);
	distance = sep_period_next(&counter->period) - past;
	if (unlikely(distance < NEAR || set->throttled))
		distance = unusual_distance(set, counter, distance);
	acknowledge(set, counter);
	counter_arm(counter, distance);
	return true;
}

static __always_inline unsigned int sweep(struct sep_counters *set, struct pt_regs *regs, u64 now)
{
	struct sep_counter *counter;
	unsigned int found = 0;

	for_each_counter(counter, set)
		found += take_overflow(set, counter, regs, now);
	unmask();
	return found;
}

static __always_inline bool any_overflowed(struct sep_counters *set)
{
	struct sep_counter *counter;

	for_each_counter(counter, set)
		if (counter_read(counter) >= 0)
			return true;
	return false;
}

/* Picks up overflows whose interrupt may have come while it was masked. */
static noinline unsigned int sweep_again(struct sep_counters *set, struct pt_regs *regs, u64 now)
{
	unsigned int found = 0, sweeps = 0, more;

	while ((more = sweep(set, regs, now))) {
		found += more;
		if (++sweeps == MAX_SWEEPS) {
			sep_throttle_exhaust(&set->throttle);
			throttle(set, now);
		}
		/* Parked counters cannot overflow so soon, unless someone else is writing them. */
		if (sweeps == MAX_SWEEPS + SEP_PMU_MAX_COUNTERS)
			break;
	}
	return found;
}

static __always_inline void charge(struct sep_counters *set, u64 now, u32 cycles)
{
	u64 ns = cycles_to_ns(set, cycles);

	set->handled_at = now + ns;
	*set->handler_cycles += cycles;
	if (unlikely(sep_throttle_charge(&set->throttle, now, ns)))
		throttle(set, now);
}

int sep_counters_nmi(unsigned int type, struct pt_regs *regs)
{
	struct sep_counters *set = this_cpu_ptr(sep_counters);
	unsigned int found = 1;
	u32 began, cycles;
	u64 now;

	if (unlikely(set->state != SEP_COUNTERS_ON))
		return set->state == SEP_COUNTERS_HALTING ? NMI_HANDLED : spend_credit(set);

	began = short_tsc();
	now = ktime_get_mono_fast_ns();
	/* A lone counter that is dealt with quickly needs no second look. */
	if (set->safe_cycles && take_overflow(set, set->counters, regs, now)) {
		unmask();
		cycles = short_tsc() - began;
		if (likely(cycles < set->safe_cycles && !set->credits)) {
			charge(set, now, cycles);
			return NMI_HANDLED;
		}
	} else {
		found = sweep(set, regs, now);
	}

	if (unlikely(any_overflowed(set)))
		found += sweep_again(set, regs, now);
	if (unlikely(!found))
		return spend_credit(set);
	if (unlikely(found > 1 || set->credits))
		settle_credits(set, found);
	charge(set, now, short_tsc() - began);
	/* Above one, the kernel also forgives an NMI that follows this one at once. */
	return found;
}

NOKPROBE_SYMBOL(sep_counters_nmi);

static void begin_rest(struct irq_work *work)
{
	struct sep_counters *set = container_of(work, struct sep_counters, rest);

	if (set->throttled)
		hrtimer_start(&set->rested, READ_ONCE(set->throttle.window_end),
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

static void end_throttle(struct sep_counters *set)
{
	if (!set->throttled)
		return;
	sep_throttle_record(&set->cpu->ring, ktime_get_mono_fast_ns() - set->throttled_at);
	barrier();
	WRITE_ONCE(set->throttled, false);
}

/* The handler leaves a parked counter alone, so these need no guard against it. */
static enum hrtimer_restart end_rest(struct hrtimer *timer)
{
	struct sep_counters *set = container_of(timer, struct sep_counters, rested);
	struct sep_counter *counter;

	end_throttle(set);
	for_each_counter(counter, set) {
		if (!READ_ONCE(counter->parked))
			continue;
		counter->parked = false;
		*counter->total += counter->distance + counter_read(counter);
		counter_arm(counter, max_t(u64, sep_period_next(&counter->period), SEP_MIN_PERIOD));
	}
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

	if (set->end - set->counters == 1 && !set->short_periods)
		cycles = min_t(u64, set->counters->period.mean / 2, U32_MAX);
	WRITE_ONCE(set->safe_cycles, cycles);
}

void sep_counters_start(struct sep_counters *set)
{
	struct sep_counter *counter;

	give_up_disturbed(set, false);
	set->short_periods = false;
	for_each_counter(counter, set) {
		counter_arm(counter, max_t(u64, counter->distance, SEP_MIN_PERIOD));
		set->short_periods |= counter->period.mean < 2 * NEAR;
	}
	allow_fast_path(set);
	barrier();
	WRITE_ONCE(set->state, SEP_COUNTERS_ON);
	barrier();
	/* A late NMI masks the interrupt too, and only from here on does the handler unmask it. */
	unmask();
	for_each_counter(counter, set)
		write_select(&counter->slot, counter->slot.select);
}

unsigned int sep_counters_stop(struct sep_counters *set)
{
	struct sep_counter *counter;
	unsigned int missed = 0;

	WRITE_ONCE(set->state, SEP_COUNTERS_HALTING);
	barrier();
	give_up_disturbed(set, true);
	for_each_counter(counter, set)
		write_select(&counter->slot, idle_select(counter));

	for_each_counter(counter, set) {
		s64 past = counter_read(counter);

		*counter->total += counter->distance + past;
		if (past >= 0) {
			/* Nothing is left to sample, and its NMI may still be on the way. */
			missed++;
			acknowledge(set, counter);
			earn_credits(set, 1);
		}
		counter->distance = past >= 0 || counter->parked ?
				    sep_period_next(&counter->period) : -past;
		counter->parked = false;
	}
	end_throttle(set);
	hrtimer_try_to_cancel(&set->rested);
	barrier();
	WRITE_ONCE(set->state, SEP_COUNTERS_OFF);
	return missed;
}

/* Overflowed at two checks in a row, with no sample between: its interrupt was lost. */
static bool is_stalled(struct sep_counter *counter)
{
	u64 total = READ_ONCE(*counter->total), before = counter->overdue_at;

	counter->overdue_at = counter_read(counter) >= 0 ? total : U64_MAX;
	return counter->overdue_at == total && before == total;
}

void sep_counters_check(struct sep_counters *set)
{
	u64 bits = global_bits(set), global;
	struct sep_counter *counter;
	bool restart = false;

	for_each_counter(counter, set) {
		if (!is_intact(set, &counter->slot, counter->slot.select)) {
			restart = true;
		} else if (is_stalled(counter)) {
			sep_collection_flag(set->cpu->collection, SEP_STATE_STALLED);
			restart = true;
		}
	}
	if (restart) {
		sep_ring_count(&set->cpu->ring.control->lost_samples, sep_counters_stop(set));
		sep_counters_start(set);
	} else if (set->global_control && !rdmsrq_safe(set->global_control, &global) &&
		   (global & bits) != bits) {
		report_disturbance(set, set->global_control, global);
		wrmsrq_safe(set->global_control, global | bits);
	}
	/* One very late NMI takes it away. */
	allow_fast_path(set);
}

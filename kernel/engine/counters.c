// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/timekeeping.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "compat.h"
#include "counters.h"
#include "nmicost.h"
#include "sample.h"

#define COUNTER_BITS	48
#define PARKED		S32_MAX
/* A counter set this near can overflow again before the interrupt is unmasked. */
#define NEAR		20000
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
		native_wrmsrq(set->global_ack, counter->ack_bits);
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
			earn_credits(set, 1);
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

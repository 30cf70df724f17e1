/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's counters under the direct engine (counters.c), and their NMI handler (nmi.c).
 *
 * A counter is set to minus its distance, the number of events until its next sample, so it has
 * overflowed when it is no longer negative. RDPMC tells us that, and by how much, for less than the
 * status register would cost; it works the same for both vendors; and it cannot be cleared by
 * another handler.
 *
 * The handler's own events must not be charged to the program. With a single counter, the reload
 * discards them. With several, all are halted while the handler runs.
 */
#ifndef SEP_COUNTERS_H
#define SEP_COUNTERS_H

#include "collection.h"
#include "compat.h"
#include "pmu.h"

#define COUNTER_BITS	48
#define PARKED_DISTANCE	S32_MAX
/* A counter set this near can overflow again before the interrupt is unmasked. */
#define NEAR_DISTANCE	20000

struct sep_counter {
	struct sep_hw_counter hw;
	struct sep_period period;
	u64 distance;		/* what the counter was last set to count down */
	u64 *total;
	unsigned int event;
	bool parked;		/* set far from overflow for the rest of a throttled window */
	bool halted;		/* by the handler, through its select */
	s64 overshoot;		/* its value in this NMI; negative if it has not overflowed */
	s64 min_overshoot;	/* the least in any NMI that it raised */
	bool counts_kernel;
	bool always_counts;	/* it counts whenever kernel code runs */
	u64 ack_bits;
	u64 overdue_at;		/* *total when a check last found it overflowed */
	u64 saved_count;
	u64 saved_select;
};

enum sep_counters_state {
	SEP_COUNTERS_OFF,
	SEP_COUNTERS_ON,
	SEP_COUNTERS_HALTING,
};

/* Per CPU, and kept after a collection ends, because a late NMI still reads it. */
struct sep_counters {
	enum sep_counters_state state;
	u32 global_ack;
	struct sep_cpu *cpu;
	struct sep_counter *end;
	u64 *handler_cycles;
	/*
	 * A handler that is faster than this cannot miss a second overflow. 0 turns the fast path
	 * off, and every state but ON has that.
	 */
	u32 safe_cycles;
	bool throttled;
	bool awaits_irq;	/* no ordinary interrupt has been taken since the last renewal */
	unsigned long regs_hash;	/* of the registers that the last NMI interrupted */
	u32 global_control;
	u64 global_off;		/* its value while our counters are halted */
	u64 global_on;		/* and while they run */
	u64 ns_per_cycle;	/* of the TSC, in units of 2^-16 */
	u64 max_charge_cycles;
	struct sep_throttle throttle;
	struct sep_counter counters[SEP_PMU_MAX_COUNTERS];

	/*
	 * A credit lets the handler claim one NMI that finds no overflow. One is added for each
	 * overflow that was handled before its own NMI arrived.
	 */
	unsigned int credits;
	unsigned int single_nmis;	/* NMIs with one overflow since the last credit */
	u64 credits_end;
	/* When the last NMI ended; 0 once LATE_NS has excused an empty one. */
	u64 handled_at;
	bool late_nmis;
	bool short_periods;

	u64 throttled_at;
	struct irq_work throttle_work;
	struct hrtimer unthrottle_timer;
	u32 global_status;
	u64 freeze_bit;
	u64 trace_bit;
	u64 saved_global;
	u32 saved_lvt;
};

/* How long after its overflow an NMI is still ours: a hypervisor can preempt us in between. */
#define SEP_CREDIT_LIFETIME	(100 * NSEC_PER_MSEC)

extern struct sep_counters __percpu *sep_counters;

void sep_counters_init(struct sep_counters *set);
int sep_counters_nmi(unsigned int type, struct pt_regs *regs);
void sep_counters_add_credits(struct sep_counters *set, unsigned int count);
void sep_counters_update_fast_path(struct sep_counters *set);

/* These run on the set's CPU with interrupts off. */
int sep_counters_save(struct sep_counters *set, struct sep_refusal *refusal);
void sep_counters_restore(struct sep_counters *set);
void sep_counters_start(struct sep_counters *set);
/* An overflow during the stop is sampled at the next start or, if @last, counted as lost. */
void sep_counters_stop(struct sep_counters *set, bool last);
void sep_counters_check(struct sep_counters *set);

#define for_each_counter(counter, set) \
	for ((counter) = (set)->counters; (counter) != (set)->end; (counter)++)

/* The kernel's accessor has a tracepoint, and does not sign-extend the 48 bits. */
static __always_inline s64 counter_read(const struct sep_counter *counter)
{
	u64 low, high;

	asm volatile("rdpmc" : "=a" (low), "=d" (high) : "c" (counter->hw.rdpmc));
	return (s64)(s16)high << 32 | low;
}

/* The handler reads @distance as soon as the counter can overflow, so that is stored first. */
static __always_inline void counter_arm(struct sep_counter *counter, u64 distance)
{
	WRITE_ONCE(counter->distance, distance);
	native_wrmsrq(counter->hw.count_reg, BIT_ULL(COUNTER_BITS) - distance);
}

static __always_inline void acknowledge(struct sep_counters *set, struct sep_counter *counter)
{
	if (set->global_ack)
		native_wrmsrq(set->global_ack, counter->ack_bits);
}

/* Intel masks the interrupt on delivery, and drops any that comes while it is masked. */
static __always_inline void unmask_pmi(void)
{
	sep_apic_write(APIC_LVTPC, APIC_DM_NMI);
}

#endif

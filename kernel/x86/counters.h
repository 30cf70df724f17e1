/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's counters under the direct engine, and their NMI handler (nmi.c).
 *
 * A counter is set to minus the distance to its next sample, so it has
 * overflowed when it is no longer negative. RDPMC tells us that, and by how
 * much, for less than the status register would cost; it works the same for
 * both vendors; and it cannot be cleared by another handler.
 *
 * What the handler itself causes must not be charged to the program. A lone counter drops that
 * when it is set again. Several are halted while the handler runs.
 */
#ifndef SEP_COUNTERS_H
#define SEP_COUNTERS_H

#include <linux/hrtimer.h>

#include "collection.h"
#include "period.h"
#include "pmu.h"
#include "throttle.h"

struct sep_counter {
	struct sep_slot slot;
	struct sep_period period;
	u64 distance;		/* what the counter was last set to count down */
	u64 *total;
	unsigned int event;
	bool parked;		/* set far from overflow for the rest of a throttled window */
	bool halted;		/* by the handler, through its select */
	s64 past;		/* its value in this NMI */
	s64 least_past;		/* in any NMI that it raised */
	bool counts_kernel;
	bool never_rests;	/* it counts whenever kernel code runs */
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

/* This outlives its collection, since an NMI can. */
struct sep_counters {
	enum sep_counters_state state;
	u32 global_ack;
	struct sep_cpu *cpu;
	struct sep_counter *end;
	u64 *handler_cycles;
	u32 safe_cycles;	/* a lone counter cannot overflow again so soon; else 0 */
	bool throttled;
	bool unproven;		/* no ordinary interrupt has been taken since the last renewal */
	unsigned long mark;	/* of the registers that the last NMI interrupted */
	u32 global_control;
	u64 global_off;		/* its value while our counters are halted */
	u64 global_on;		/* and while they run */
	u64 ns_per_cycle;	/* of the TSC, in units of 2^-16 */
	u64 most_ns;
	struct sep_throttle throttle;
	struct sep_counter counters[SEP_PMU_MAX_COUNTERS];

	/* NMIs that may yet come for overflows that have been dealt with. */
	unsigned int credits;
	unsigned int plain_nmis;	/* since the last credit */
	u64 credits_end;
	u64 handled_at;			/* 0 once an NMI has been forgiven for following it */
	bool late_nmis;
	bool short_periods;

	u64 throttled_at;
	struct irq_work rest;
	struct hrtimer rested;
	u32 global_status;
	u64 freeze_bit;
	u64 trace_bit;
	u64 saved_global;
	u32 saved_lvt;
};

/* How long after its overflow an NMI is still ours: a hypervisor can take the CPU in between. */
#define SEP_CREDIT_LIFE		(100 * NSEC_PER_MSEC)

extern struct sep_counters __percpu *sep_counters;

void sep_counters_init(struct sep_counters *set);
int sep_counters_nmi(unsigned int type, struct pt_regs *regs);
/* So many NMIs may yet come for overflows that have been dealt with. */
void sep_counters_earn_credits(struct sep_counters *set, unsigned int count);

/* These run on the set's CPU with interrupts off. */
int sep_counters_save(struct sep_counters *set, struct sep_refusal *refusal);
void sep_counters_restore(struct sep_counters *set);
void sep_counters_start(struct sep_counters *set);
/* An overflow that meets the stop is sampled at the next start or, if @last, counted as lost. */
void sep_counters_stop(struct sep_counters *set, bool last);
void sep_counters_check(struct sep_counters *set);

#endif

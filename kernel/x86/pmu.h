/* SPDX-License-Identifier: GPL-2.0 */
/* The core PMU of Intel or AMD, described as data so that one NMI handler serves both. */
#ifndef SEP_PMU_H
#define SEP_PMU_H

#include "ioctl_reply.h"
#include "uapi/sepdrv.h"

#define SEP_PMU_MAX_GENERAL	8
#define SEP_PMU_MAX_FIXED	4
#define SEP_PMU_MAX_COUNTERS	(SEP_PMU_MAX_GENERAL + SEP_PMU_MAX_FIXED)
#define SEP_PMU_NO_FIXED	(-1)

struct sep_encoding {
	u64 select;	/* the event select's bits that name the event */
	u32 general;	/* the general counters that can count it */
	int fixed;	/* the fixed counter that can, and is then preferred */
};

struct sep_pmu {
	bool known;		/* we know its errata, and direct may run on it */
	bool late_nmis;		/* an overflow can be seen well before its NMI comes */
	unsigned int version;
	unsigned int nr_general;
	unsigned int nr_fixed;
	unsigned int bits;
	u64 max_general;	/* the longest distance that a general counter can be set to */

	/* General counter N has each register at base + N * stride. */
	u32 stride;
	u32 select_base;
	u32 count_base;		/* the address that the kernel reserves it by */
	u32 write_base;
	u32 global_control;	/* these two are 0 where there is none */
	u32 global_ack;
	u64 freeze_bit;		/* of the status: no counter counts until it is acknowledged */
	u64 trace_bit;		/* of the status: the interrupt is for perf's processor trace */
	u32 global_status;

	/* False for an event that direct leaves to perf. */
	bool (*encode)(const struct sep_pmu *pmu, const struct sep_event *event,
		       struct sep_encoding *encoding);
};

/* Where a counter's registers are, and what enables it. */
struct sep_hw_counter {
	u32 rdpmc;
	u32 count_reg;
	u32 select_reg;
	u64 select_mask;	/* fixed counters share one register */
	u64 select;
	u64 global_bit;
};

void sep_intel_describe(struct sep_pmu *pmu);
void sep_amd_describe(struct sep_pmu *pmu);

/* Fills @pmu from CPUID. Writes no register. */
void sep_pmu_describe(struct sep_pmu *pmu);
/* The bits of a raw event that user space may set. */
u64 sep_pmu_raw_mask(void);
/* Further bits that only newer PMUs have, and only the shared engine accepts. */
u64 sep_pmu_extended_mask(void);

/*
 * The type of the PMU that counts on @cpu, or an error. A type from user space
 * is only compared with this, since it could name any PMU at all.
 */
int sep_pmu_perf_type(unsigned int cpu);

/*
 * Stops the counters, whoever runs them, and returns what is needed to undo that. It is for an NMI
 * in which perf has handled an overflow, so the registers are known to exist.
 */
u64 sep_pmu_freeze(const struct sep_pmu *pmu);
void sep_pmu_thaw(const struct sep_pmu *pmu, u64 enabled);

struct sep_assignment {
	struct sep_hw_counter hw;
	u32 group_mask;	/* a bit for each group that it is in; 0 for a software event */
};

/* Assigns events[N] a counter in assignments[N]. Returns the number of groups, or an error. */
int sep_pmu_assign(const struct sep_pmu *pmu, const struct sep_event *events,
		   unsigned int nr_events, struct sep_assignment *assignments,
		   struct sep_refusal *refusal);

/* Reserves all of the counters from the kernel, or none. Call neither under the hotplug lock. */
int sep_pmc_reserve(const struct sep_pmu *pmu, struct sep_refusal *refusal);
void sep_pmc_release(const struct sep_pmu *pmu);

/* On this CPU: fails if a control register faults, or enables a counter. */
int sep_pmu_check_idle(const struct sep_pmu *pmu, struct sep_refusal *refusal);
/* A struct sep_counter_info for each enabled counter of each online CPU. */
int sep_pmu_list_enabled(struct sep_reply *reply);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the model tells a guest about itself: statistic N of a CPU is that CPU's read-only
 * MSR PMU_STAT_MSR + N. Reading one is not an access, and a reset clears none.
 */
#ifndef LAB_PMU_STATS_H
#define LAB_PMU_STATS_H

#define PMU_STAT_MSR 0x4c414200

enum pmu_stat {
	PMU_STAT_ACCESSES,		/* rdmsr, wrmsr and rdpmc of a PMU register */
	PMU_STAT_INTERRUPTS,		/* delivered through LVTPC */
	PMU_STAT_DROPPED,		/* arrived while LVTPC was masked */
	PMU_STAT_FIRMWARE_WRITES,	/* to the counter that firmware holds, or to its select */

	/* Overflows of counters that were set to interrupt, by event */
	PMU_STAT_CYCLES,
	PMU_STAT_INSTRUCTIONS,
	PMU_STAT_BRANCHES,
	PMU_STAT_REF_CYCLES,
	PMU_STAT_OTHER,

	PMU_STAT_PRECISE,		/* overflows that ask for a PEBS record */
	PMU_STATS
};

#endif

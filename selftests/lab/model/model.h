/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LAB_PMU_MODEL_H
#define LAB_PMU_MODEL_H

#include "hooks.h"
#include "stats.h"

#define PMU_WIDTH	48
#define PMU_VALUE_MASK	MAKE_64BIT_MASK(0, PMU_WIDTH)
#define PMU_MAX_GENERAL	8
#define PMU_MAX_FIXED	4
#define PMU_LBRS	32

/* The part of an event select that the vendors share */
#define SELECT_USR	BIT_ULL(16)
#define SELECT_OS	BIT_ULL(17)
#define SELECT_INT	BIT_ULL(20)
#define SELECT_EN	BIT_ULL(22)
#define SELECT_INV	BIT_ULL(23)
#define SELECT_THRESHOLD MAKE_64BIT_MASK(24, 8)

/* Intel's alone */
#define SELECT_ADAPTIVE	BIT_ULL(34)
#define SELECT_EQUAL	BIT_ULL(36)
#define SELECT_UMASK2	MAKE_64BIT_MASK(40, 8)

#define STATUS_TRACE	BIT_ULL(55)	/* Intel PT's buffer is full */
#define STATUS_FROZEN	BIT_ULL(59)
#define STATUS_BUFFER	BIT_ULL(62)	/* the PEBS buffer has reached its threshold */

enum pmu_event {
	/* In the order of their statistics */
	PMU_CYCLES,
	PMU_INSTRUCTIONS,
	PMU_BRANCHES,
	PMU_REF_CYCLES,

	/* The rest come from pipeline.c. */
	PMU_TAKEN,
	PMU_CONDITIONAL,
	PMU_CONDITIONAL_TAKEN,
	PMU_FORWARD_TAKEN,	/* of the conditional ones */
	PMU_NOT_TAKEN,
	PMU_CALLS,
	PMU_RETURNS,
	PMU_MISPREDICTS,

	/* Loads; four of them in the order of the levels */
	PMU_LOADS,
	PMU_L1_HITS,
	PMU_L2_HITS,
	PMU_L3_HITS,
	PMU_L3_MISSES,
	PMU_L1_MISSES,
	PMU_L2_MISSES,

	PMU_SLOW_LOADS,		/* over the latency threshold */
	PMU_STORES,
	PMU_TIMED_STORES,	/* the same, with a source and a latency in their records */
	PMU_L1_FILLS,
	PMU_L3_REQUESTS,
	PMU_L3_FILLS,
	PMU_OFFCORE_0,
	PMU_OFFCORE_1,

	/* Top-down; four of them in the order of PERF_METRICS */
	PMU_RETIRING_SLOTS,
	PMU_WASTED_SLOTS,
	PMU_FRONTEND_SLOTS,
	PMU_BACKEND_SLOTS,
	PMU_SLOTS,
	PMU_ISSUED_SLOTS,	/* all that are retiring or wasted, but for those of recovery */
	PMU_DISPATCHED_SLOTS,	/* with those */
	PMU_RECOVERY_CYCLES,

	/* The cycles for which loads that missed each cache stall the back end */
	PMU_L1_STALLS,
	PMU_L2_STALLS,
	PMU_L3_STALLS,

	PMU_NEVER,	/* any other event: it does not occur */
};

struct pmu_encoding {
	uint64_t code;
	enum pmu_event event;
	uint8_t counters;	/* a bit for each general one that can count it; 0 for all */
};

struct pmu_core {
	unsigned int general;
	unsigned int fixed;
	unsigned int width;			/* slots in a cycle */
	const struct pmu_encoding *events;	/* NULL: no pipeline; on Intel, no LBR or PEBS */
	const struct pmu_encoding *common_events;	/* Intel: more, shared with other cores */
	bool adaptive;				/* perfmon version 5, PEBS format 4 */
	unsigned int hybrid_type;
};

enum pmu_level {
	PMU_NO_ACCESS,
	PMU_L1,
	PMU_L2,
	PMU_L3,
	PMU_MEMORY,
	PMU_LEVELS
};

struct pmu_access {
	uint64_t address;
	enum pmu_level level;
};

/* The instruction that began last */
struct pmu_step {
	uint64_t pc;
	uint64_t next;		/* its own address, until it retires */
	enum pmu_branch branch;
	unsigned int length;	/* of a relative branch */
	struct pmu_access load, store;
};

struct pmu_lbr_entry {
	uint64_t from, to, info;
};

struct pmu_lbr {
	struct pmu_lbr_entry entries[PMU_LBRS];
	uint64_t top;
	uint64_t control;	/* LBR_SELECT, or the architectural LBR_CTL */
	uint64_t debugctl;
	uint64_t recorded_at;
};

struct pmu_counter {
	uint64_t value;
	uint64_t select;	/* for a fixed counter, what its control field amounts to */
	uint64_t global_bit;	/* in the global control and status */
	enum pmu_event event;
	unsigned int threshold;
	unsigned int contexts;	/* a bit for each that it counts in */
	uint64_t interrupt_at;	/* the instruction total at which one on its way arrives, or 0 */
};

struct pmu_registers {
	struct pmu_counter counters[PMU_MAX_GENERAL + PMU_MAX_FIXED];	/* general ones first */
	uint64_t fixed_ctrl;
	uint64_t global_ctrl;
	uint64_t global_status;

	uint64_t offcore[2];
	uint64_t latency_threshold;
	uint64_t frontend;
	uint64_t metrics[4];	/* slots, by top-down category */
	uint64_t ds_area;
	uint64_t pebs_enable;
	uint64_t pebs_groups;
	struct pmu_lbr lbr;
};

/* One CPU's PMU. Only that CPU's thread touches it while the machine runs. */
struct pmu {
	CPUX86State *env;
	const struct pmu_core *core;
	struct pmu_registers regs;
	uint64_t stats[PMU_STATS];

	/* The totals that the counters have been brought up to, and the context since then */
	uint64_t instructions;
	uint64_t branches;
	unsigned int context;
	uint64_t pending[PMU_NEVER];	/* what pipeline.c has seen since then; cycles are stalls */

	struct pmu_step step;
	uint64_t stalls;
	uint64_t targets[4096];
	uint64_t loaded_line, stored_line;
	uint64_t l1[512], l2[4096], l3[32768];
};

struct pmu_cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct pmu_vendor {
	uint64_t cycles_select;
	bool masks_lvtpc;

	/* The core that the switches ask for */
	const struct pmu_core *(*core)(unsigned int cpu);
	void (*cpuid)(struct pmu *pmu, uint32_t leaf, struct pmu_cpuid *id);
	/* Sets a counter's event, and narrows its contexts, from its select. */
	void (*decode)(struct pmu *pmu, struct pmu_counter *counter);

	/* False is a general protection fault. */
	bool (*read)(struct pmu *pmu, uint32_t msr, uint64_t *value);
	bool (*write)(struct pmu *pmu, uint32_t msr, uint64_t value);
	bool (*rdpmc)(struct pmu *pmu, uint32_t index, uint64_t *value);
};

struct pmu_config {
	const struct pmu_vendor *vendor;	/* NULL: no PMU */

	/* The switches */
	bool skylake;
	bool icelake;
	bool alderlake;
	bool zen4;
	bool no_full_width;
	bool v6;
	bool legacy;
	bool v2;
	bool firmware;
	bool dead;
	bool no_interrupt;
	bool faulting;
	bool freeze;
	bool reassert;
	uint32_t late;
	uint64_t interrupts;
};

extern struct pmu_config pmu_config;
extern const struct pmu_vendor pmu_intel, pmu_amd;
extern const struct pmu_core pmu_plain_core, pmu_skylake, pmu_sunny_cove, pmu_golden_cove,
			     pmu_gracemont, pmu_zen4;
extern const unsigned int pmu_latency[PMU_LEVELS];

bool pmu_intel_claims(uint32_t msr);
bool pmu_amd_claims(uint32_t msr);

void pmu_count(struct pmu *pmu);
void pmu_update(struct pmu *pmu);
void pmu_update_before_block(struct pmu *pmu, uintptr_t retaddr);
uint32_t *pmu_lvtpc(struct pmu *pmu);
void pmu_set_value(struct pmu *pmu, struct pmu_counter *counter, uint64_t value);
void pmu_set_select(struct pmu *pmu, struct pmu_counter *counter, uint64_t select);

enum pmu_event pmu_look_up(const struct pmu_encoding *table, uint64_t code, uint64_t counter_bit);
void pmu_intel_decode(struct pmu *pmu, struct pmu_counter *counter);

bool pmu_lbr_claims(uint32_t msr);
bool pmu_lbr_read(struct pmu *pmu, uint32_t msr, uint64_t *value);
bool pmu_lbr_write(struct pmu *pmu, uint32_t msr, uint64_t value);
bool pmu_lbr_enabled(const struct pmu *pmu);
void pmu_lbr_record(struct pmu *pmu, const struct pmu_step *step, bool mispredicted);
void pmu_lbr_freeze(struct pmu *pmu);
struct pmu_lbr_entry *pmu_lbr_youngest(struct pmu *pmu, unsigned int age);

bool pmu_pebs_record(struct pmu *pmu, struct pmu_counter *counter);

static inline bool pmu_has_debug_store(void)
{
	return pmu_config.skylake || pmu_config.icelake || pmu_config.alderlake;
}

static inline bool pmu_is_hybrid(const struct pmu *pmu)
{
	return pmu->core->hybrid_type;
}

static inline bool pmu_is_call(enum pmu_branch kind)
{
	return kind == PMU_BRANCH_CALL || kind == PMU_BRANCH_INDIRECT_CALL;
}

/* The fourth fixed counter, which PERF_METRICS divides up */
static inline struct pmu_counter *pmu_slots_counter(struct pmu *pmu)
{
	return pmu->core->fixed > 3 ? &pmu->regs.counters[pmu->core->general + 3] : NULL;
}

/* The counter that @msr names in a bank of @count registers, @step apart from @base. */
static inline struct pmu_counter *pmu_bank(struct pmu_counter *first, unsigned int count,
					   uint32_t base, uint32_t step, uint32_t msr)
{
	uint32_t offset = msr - base;

	return offset % step == 0 && offset / step < count ? first + offset / step : NULL;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LAB_PMU_MODEL_H
#define LAB_PMU_MODEL_H

#include "hooks.h"
#include "stats.h"

#define PMU_WIDTH	48
#define PMU_VALUE_MASK	MAKE_64BIT_MASK(0, PMU_WIDTH)
#define PMU_MAX_GENERAL	6
#define PMU_MAX_FIXED	3

/* The part of an event select that the vendors share */
#define SELECT_USR	BIT_ULL(16)
#define SELECT_OS	BIT_ULL(17)
#define SELECT_INT	BIT_ULL(20)
#define SELECT_EN	BIT_ULL(22)
#define SELECT_INV	BIT_ULL(23)

/* In the order of their statistics */
enum pmu_event {
	PMU_CYCLES,
	PMU_INSTRUCTIONS,
	PMU_BRANCHES,
	PMU_REF_CYCLES,
	PMU_NEVER,	/* any other event: it does not occur */
};

struct pmu_counter {
	uint64_t value;
	uint64_t select;	/* for a fixed counter, what its control field amounts to */
	uint64_t global_bit;	/* in the global control and status */
	enum pmu_event event;
	unsigned int contexts;	/* a bit for each that it counts in */
	uint64_t interrupt_at;	/* the instruction total at which one on its way arrives, or 0 */
};

struct pmu_registers {
	struct pmu_counter counters[PMU_MAX_GENERAL + PMU_MAX_FIXED];	/* general ones first */
	uint64_t fixed_ctrl;
	uint64_t global_ctrl;
	uint64_t global_status;
};

/* One CPU's PMU. Only that CPU's thread touches it while the machine runs. */
struct pmu {
	CPUX86State *env;
	struct pmu_registers regs;
	uint64_t stats[PMU_STATS];

	/* The totals that the counters have been brought up to, and the context since then */
	uint64_t instructions;
	uint64_t branches;
	unsigned int context;
};

struct pmu_cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct pmu_config;

struct pmu_vendor {
	uint64_t cycles_select;
	bool masks_lvtpc;

	/* Fills in the shape that the switches ask for. */
	void (*configure)(struct pmu_config *config);
	void (*cpuid)(uint32_t leaf, struct pmu_cpuid *id);
	/* Sets a counter's event, and narrows its contexts, from its select. */
	void (*decode)(struct pmu_counter *counter);

	/* False, or NULL, is a general protection fault. */
	bool (*read)(struct pmu *pmu, uint32_t msr, uint64_t *value);
	bool (*write)(struct pmu *pmu, uint32_t msr, uint64_t value);
	struct pmu_counter *(*rdpmc)(struct pmu *pmu, uint32_t index);
};

struct pmu_config {
	const struct pmu_vendor *vendor;	/* NULL: no PMU */
	unsigned int general;
	unsigned int fixed;
	bool global;				/* it has a global control and status */

	/* The switches */
	bool no_full_width;
	bool v6;
	bool legacy;
	bool v2;
	bool firmware;
	bool dead;
	bool no_interrupt;
	bool faulting;
	uint32_t late;
};

extern struct pmu_config pmu_config;
extern const struct pmu_vendor pmu_intel, pmu_amd;

bool pmu_intel_claims(uint32_t msr);
bool pmu_amd_claims(uint32_t msr);

void pmu_update(struct pmu *pmu);
uint32_t *pmu_lvtpc(struct pmu *pmu);
void pmu_set_value(struct pmu *pmu, struct pmu_counter *counter, uint64_t value);
void pmu_set_select(struct pmu *pmu, struct pmu_counter *counter, uint64_t select);

/* The counter that @msr names in a bank of @count registers, @step apart from @base. */
static inline struct pmu_counter *pmu_bank(struct pmu_counter *first, unsigned int count,
					   uint32_t base, uint32_t step, uint32_t msr)
{
	uint32_t offset = msr - base;

	return offset % step == 0 && offset / step < count ? first + offset / step : NULL;
}

#endif

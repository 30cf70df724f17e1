// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural perfmon: version 4 as on Skylake, or version 6. */
#include "qemu/osdep.h"
#include "model.h"

#define GENERAL			4
#define FIXED			3
#define ARCHITECTURAL_EVENTS	7

#define PMC0			0x0c1
#define PERFEVTSEL0		0x186
#define FIXED_CTR0		0x309
#define PERF_CAPABILITIES	0x345
#define FIXED_CTR_CTRL		0x38d
#define GLOBAL_STATUS		0x38e
#define GLOBAL_CTRL		0x38f
#define GLOBAL_STATUS_RESET	0x390
#define GLOBAL_STATUS_SET	0x391
#define GLOBAL_INUSE		0x392
#define PEBS_ENABLE		0x3f1
#define A_PMC0			0x4c1
#define DS_AREA			0x600
#define V6_GP0_CTR		0x1900
#define V6_GP0_CFG_A		0x1901
#define V6_FX0_CTR		0x1980
#define V6_LAST			0x19ff
#define V6_STEP			4

#define FULL_WIDTH_WRITES	BIT_ULL(13)
#define COUNTER_BITS		(MAKE_64BIT_MASK(0, GENERAL) | MAKE_64BIT_MASK(32, FIXED))
#define STATUS_FLAGS		(BIT_ULL(55) | MAKE_64BIT_MASK(58, 6))
#define INUSE_PMI		BIT_ULL(63)
#define RDPMC_FIXED		BIT(30)

#define FIXED_OS		BIT(0)
#define FIXED_USR		BIT(1)
#define FIXED_INT		BIT(3)

#define EVENT_CYCLES		0x003c
#define EVENT_REF_CYCLES	0x013c
#define EVENT_INSTRUCTIONS	0x00c0
#define EVENT_BRANCHES		0x00c4

bool pmu_intel_claims(uint32_t msr)
{
	switch (msr) {
	case PMC0 ... PMC0 + 7:
	case PERFEVTSEL0 ... PERFEVTSEL0 + 7:
	case FIXED_CTR0 ... FIXED_CTR0 + 6:
	case PERF_CAPABILITIES:
	case FIXED_CTR_CTRL ... GLOBAL_INUSE:
	case PEBS_ENABLE:
	case A_PMC0 ... A_PMC0 + 7:
	case DS_AREA:
	case V6_GP0_CTR ... V6_LAST:
		return true;
	default:
		return false;
	}
}

static void intel_configure(struct pmu_config *config)
{
	config->general = GENERAL;
	config->fixed = FIXED;
	config->global = true;
}

static void intel_cpuid(uint32_t leaf, struct pmu_cpuid *id)
{
	if (leaf == 1)
		id->ecx |= CPUID_EXT_PDCM;
	if (leaf == 0xa) {
		id->eax = (pmu_config.v6 ? 6 : 4) | GENERAL << 8 | PMU_WIDTH << 16 |
			  ARCHITECTURAL_EVENTS << 24;
		id->ebx = 0;
		id->ecx = pmu_config.v6 ? BIT(FIXED) - 1 : 0;
		id->edx = FIXED | PMU_WIDTH << 5;
	}
}

static void intel_decode(struct pmu_counter *counter)
{
	switch (counter->select & 0xffff) {
	case EVENT_CYCLES:
		counter->event = PMU_CYCLES;
		break;
	case EVENT_REF_CYCLES:
		counter->event = PMU_REF_CYCLES;
		break;
	case EVENT_INSTRUCTIONS:
		counter->event = PMU_INSTRUCTIONS;
		break;
	case EVENT_BRANCHES:
		counter->event = PMU_BRANCHES;
		break;
	default:
		counter->event = PMU_NEVER;
	}
}

static struct pmu_counter *general(struct pmu *pmu, uint32_t base, uint32_t step, uint32_t msr)
{
	return pmu_bank(pmu->regs.counters, GENERAL, base, step, msr);
}

static struct pmu_counter *fixed(struct pmu *pmu, uint32_t base, uint32_t step, uint32_t msr)
{
	return pmu_bank(pmu->regs.counters + GENERAL, FIXED, base, step, msr);
}

static struct pmu_counter *select_at(struct pmu *pmu, uint32_t msr)
{
	if (msr >= V6_GP0_CTR)
		return pmu_config.v6 ? general(pmu, V6_GP0_CFG_A, V6_STEP, msr) : NULL;
	return general(pmu, PERFEVTSEL0, 1, msr);
}

static struct pmu_counter *full_width_at(struct pmu *pmu, uint32_t msr)
{
	if (msr >= V6_FX0_CTR)
		return pmu_config.v6 ? fixed(pmu, V6_FX0_CTR, V6_STEP, msr) : NULL;
	if (msr >= V6_GP0_CTR)
		return pmu_config.v6 ? general(pmu, V6_GP0_CTR, V6_STEP, msr) : NULL;
	if (msr >= A_PMC0)
		return pmu_config.no_full_width ? NULL : general(pmu, A_PMC0, 1, msr);
	return fixed(pmu, FIXED_CTR0, 1, msr);
}

static uint64_t in_use(const struct pmu *pmu)
{
	uint64_t bits = 0;

	for (unsigned int i = 0; i < GENERAL + FIXED; i++) {
		const struct pmu_counter *counter = &pmu->regs.counters[i];

		if (counter->select & (i < GENERAL ? 0xff : SELECT_OS | SELECT_USR))
			bits |= counter->global_bit;
		if (counter->select & SELECT_INT)
			bits |= INUSE_PMI;
	}
	return bits;
}

static bool read_control(const struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	switch (msr) {
	case FIXED_CTR_CTRL:
		*value = pmu->regs.fixed_ctrl;
		return true;
	case GLOBAL_STATUS:
		*value = pmu->regs.global_status;
		return true;
	case GLOBAL_CTRL:
		*value = pmu->regs.global_ctrl;
		return true;
	case GLOBAL_STATUS_RESET:
	case GLOBAL_STATUS_SET:
		*value = 0;
		return true;
	case GLOBAL_INUSE:
		*value = in_use(pmu);
		return true;
	default:
		return false;
	}
}

static bool intel_read(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	struct pmu_counter *counter = general(pmu, PMC0, 1, msr) ?: full_width_at(pmu, msr);
	struct pmu_counter *selected = select_at(pmu, msr);

	/* This one is promised by PDCM, and Linux reads it unguarded. */
	if (msr == PERF_CAPABILITIES)
		*value = pmu_config.no_full_width ? 0 : FULL_WIDTH_WRITES;
	else if (pmu_config.faulting)
		return false;
	else if (counter)
		*value = counter->value;
	else if (selected)
		*value = selected->select;
	else
		return read_control(pmu, msr, value);
	return true;
}

static void set_fixed_ctrl(struct pmu *pmu, uint64_t value)
{
	static const uint64_t events[FIXED] = {
		EVENT_INSTRUCTIONS, EVENT_CYCLES, EVENT_REF_CYCLES
	};

	pmu->regs.fixed_ctrl = value;
	for (unsigned int i = 0; i < FIXED; i++, value >>= 4)
		pmu_set_select(pmu, &pmu->regs.counters[GENERAL + i],
			       events[i] | SELECT_EN | (value & FIXED_OS ? SELECT_OS : 0) |
			       (value & FIXED_USR ? SELECT_USR : 0) |
			       (value & FIXED_INT ? SELECT_INT : 0));
}

static bool intel_write(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	struct pmu_counter *narrow = general(pmu, PMC0, 1, msr);
	struct pmu_counter *wide = full_width_at(pmu, msr);
	struct pmu_counter *selected = select_at(pmu, msr);

	if (narrow)
		pmu_set_value(pmu, narrow, sextract64(value, 0, 32));
	else if (wide && !(value >> PMU_WIDTH))
		pmu_set_value(pmu, wide, value);
	else if (selected && !(value >> 32))
		pmu_set_select(pmu, selected, value);
	else if (msr == FIXED_CTR_CTRL && !(value >> 4 * FIXED))
		set_fixed_ctrl(pmu, value);
	else if (msr == GLOBAL_CTRL && !(value & ~COUNTER_BITS))
		pmu->regs.global_ctrl = value;
	else if (msr == GLOBAL_STATUS_RESET && !(value & ~(COUNTER_BITS | STATUS_FLAGS)))
		pmu->regs.global_status &= ~value;
	else if (msr == GLOBAL_STATUS_SET && !(value & ~(COUNTER_BITS | STATUS_FLAGS)))
		pmu->regs.global_status |= value;
	else
		return false;
	return true;
}

static struct pmu_counter *intel_rdpmc(struct pmu *pmu, uint32_t index)
{
	return general(pmu, 0, 1, index) ?: fixed(pmu, RDPMC_FIXED, 1, index);
}

const struct pmu_vendor pmu_intel = {
	.cycles_select	= EVENT_CYCLES,
	.masks_lvtpc	= true,
	.configure	= intel_configure,
	.cpuid		= intel_cpuid,
	.decode		= intel_decode,
	.read		= intel_read,
	.write		= intel_write,
	.rdpmc		= intel_rdpmc,
};

// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural perfmon: version 4 as on Skylake, 5 as from Ice Lake on, or 6. */
#include "qemu/osdep.h"
#include "model.h"
#include "hw/boards.h"

#define ARCHITECTURAL_EVENTS	7

#define PMC0			0x0c1
#define PERFEVTSEL0		0x186
#define OFFCORE_RSP0		0x1a6
#define OFFCORE_RSP1		0x1a7
#define FIXED_CTR0		0x309
#define PERF_METRICS		0x329
#define PERF_CAPABILITIES	0x345
#define FIXED_CTR_CTRL		0x38d
#define GLOBAL_STATUS		0x38e
#define GLOBAL_CTRL		0x38f
#define GLOBAL_STATUS_RESET	0x390
#define GLOBAL_STATUS_SET	0x391
#define GLOBAL_INUSE		0x392
#define PEBS_ENABLE		0x3f1
#define PEBS_DATA_CFG		0x3f2
#define PEBS_LD_LAT		0x3f6
#define PEBS_FRONTEND		0x3f7
#define A_PMC0			0x4c1
#define DS_AREA			0x600
#define V6_GP0_CTR		0x1900
#define V6_GP0_CFG_A		0x1901
#define V6_FX0_CTR		0x1980
#define V6_LAST			0x19ff
#define V6_STEP			4

#define FULL_WIDTH_WRITES	BIT_ULL(13)
#define LBR_FORMAT_SKYLAKE	0x05
#define LBR_FORMAT_ARCH		0x3f
#define PEBS_FORMAT(number)	(BIT_ULL(6) | BIT_ULL(7) | (number) << 8)	/* trap-like */
#define PEBS_BASELINE		BIT_ULL(14)
#define HAS_METRICS		BIT_ULL(15)

#define CPUID_7_HYBRID		BIT(15)
#define CPUID_7_1_PERFMON_EXT	BIT(8)
#define CPUID_A_NO_ANY_THREAD	BIT(15)
#define CPUID_23_SUBLEAVES	(BIT(0) | BIT(1))
#define CPUID_23_UMASK2		BIT(0)
#define CPUID_23_EQUAL		BIT(1)

#define GLOBAL_METRICS		BIT_ULL(48)
#define STATUS_FLAGS		(STATUS_TRACE | MAKE_64BIT_MASK(58, 6))
#define INUSE_PMI		BIT_ULL(63)
#define RDPMC_METRICS		BIT(29)
#define RDPMC_FIXED		BIT(30)

#define FIXED_OS		BIT(0)
#define FIXED_USR		BIT(1)
#define FIXED_INT		BIT(3)
#define FIXED_ADAPTIVE		BIT_ULL(32)

#define EVENT_CYCLES		0x003c
#define EVENT_REF_CYCLES	0x013c
#define EVENT_INSTRUCTIONS	0x00c0
#define EVENT_SLOTS		0x01a4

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
	case OFFCORE_RSP0 ... OFFCORE_RSP1:
	case PERF_METRICS:
	case PEBS_DATA_CFG:
	case PEBS_LD_LAT ... PEBS_FRONTEND:
		return pmu_has_debug_store();
	default:
		return pmu_has_debug_store() && pmu_lbr_claims(msr);
	}
}

static const struct pmu_core *intel_core(unsigned int cpu)
{
	if (pmu_config.alderlake)
		return 2 * cpu < current_machine->smp.cpus ? &pmu_golden_cove : &pmu_gracemont;
	if (pmu_config.icelake)
		return &pmu_sunny_cove;
	return pmu_config.skylake ? &pmu_skylake : &pmu_plain_core;
}

/* Leaf 0x23, and what announces it */
static void extension_cpuid(struct pmu *pmu, uint32_t leaf, struct pmu_cpuid *id)
{
	uint32_t subleaf = pmu->env->regs[R_ECX];

	if (leaf == 7)
		id->eax |= subleaf == 0 ? 1 : subleaf == 1 ? CPUID_7_1_PERFMON_EXT : 0;
	if (leaf == 0x23 && subleaf == 0)
		*id = (struct pmu_cpuid){ CPUID_23_SUBLEAVES, CPUID_23_UMASK2 | CPUID_23_EQUAL };
	if (leaf == 0x23 && subleaf == 1)
		*id = (struct pmu_cpuid){ BIT(pmu->core->general) - 1, BIT(pmu->core->fixed) - 1 };
}

static void intel_cpuid(struct pmu *pmu, uint32_t leaf, struct pmu_cpuid *id)
{
	/* Every core of a hybrid CPU announces only the counters that all of them have. */
	const struct pmu_core *core = pmu_is_hybrid(pmu) ? &pmu_gracemont : pmu->core;
	unsigned int version = pmu_config.v6 ? 6 : core->adaptive ? 5 : 4;

	if (leaf == 1) {
		id->ecx |= CPUID_EXT_PDCM | (core->events ? CPUID_EXT_DTES64 : 0);
		id->edx |= core->events ? CPUID_DTS : 0;
	}
	if (leaf == 0xa) {
		id->eax = version | core->general << 8 | PMU_WIDTH << 16 |
			  ARCHITECTURAL_EVENTS << 24;
		id->ebx = 0;
		id->ecx = version >= 5 ? BIT(core->fixed) - 1 : 0;
		id->edx = core->fixed | PMU_WIDTH << 5 |
			  (core->adaptive ? CPUID_A_NO_ANY_THREAD : 0);
	}
	if (pmu_config.v6)
		extension_cpuid(pmu, leaf, id);
	if (!pmu_is_hybrid(pmu))
		return;
	if (leaf == 7 && !(uint32_t)pmu->env->regs[R_ECX])
		id->edx |= CPUID_7_HYBRID | CPUID_7_0_EDX_ARCH_LBR;
	if (leaf == 0x1a)
		id->eax = pmu->core->hybrid_type << 24 | 1;
	if (leaf == 0x1c)	/* every filter, and every field of an entry's information */
		*id = (struct pmu_cpuid){ .eax = BIT(PMU_LBRS / 8 - 1), .ebx = 7, .ecx = 7 };
}

static uint64_t capabilities(struct pmu *pmu)
{
	uint64_t bits = pmu_config.no_full_width ? 0 : FULL_WIDTH_WRITES;

	if (pmu->core->events) {
		bits |= pmu_is_hybrid(pmu) ? LBR_FORMAT_ARCH : LBR_FORMAT_SKYLAKE;
		bits |= pmu->core->adaptive ? PEBS_FORMAT(4) | PEBS_BASELINE : PEBS_FORMAT(3);
	}
	return bits | (pmu_slots_counter(pmu) ? HAS_METRICS : 0);
}

static uint64_t counter_bits(struct pmu *pmu)
{
	return MAKE_64BIT_MASK(0, pmu->core->general) | MAKE_64BIT_MASK(32, pmu->core->fixed) |
	       (pmu_slots_counter(pmu) ? GLOBAL_METRICS : 0);
}

/* A category has one cause here, so the second level repeats the first. Nothing is heavy. */
static bool read_metrics(struct pmu *pmu, uint64_t *value)
{
	const uint64_t *slots = pmu->regs.metrics;
	uint64_t total = slots[0] + slots[1] + slots[2] + slots[3];

	*value = 0;
	for (unsigned int i = 0; total && i < ARRAY_SIZE(pmu->regs.metrics); i++)
		*value |= (slots[i] * 0xff + total / 2) / total << 8 * i;
	if (pmu_is_hybrid(pmu))	/* Ice Lake has only the first */
		*value |= *value >> 8 << 40;
	return pmu_slots_counter(pmu);
}

static void write_metrics(struct pmu *pmu, uint64_t value)
{
	uint64_t total = pmu_slots_counter(pmu)->value;

	for (unsigned int i = 0; i < ARRAY_SIZE(pmu->regs.metrics); i++)
		pmu->regs.metrics[i] = total * extract64(value, 8 * i, 8) / 0xff;
}

/* The registers that only hold a value, and the bits that each may have */
static uint64_t *extra_register(struct pmu *pmu, uint32_t msr, uint64_t *valid)
{
	if (!pmu->core->events)
		return NULL;
	switch (msr) {
	case OFFCORE_RSP0 ... OFFCORE_RSP1:
		*valid = pmu_is_hybrid(pmu) ? 0x3fffffffff :
			 pmu->core->adaptive ? 0x3fffffbfff : 0x3fffff8fff;
		return &pmu->regs.offcore[msr - OFFCORE_RSP0];
	case PEBS_ENABLE:
		*valid = pmu->core->adaptive ? counter_bits(pmu) & ~GLOBAL_METRICS : 0xf0000000f;
		return &pmu->regs.pebs_enable;
	case PEBS_DATA_CFG:
		*valid = 0x1f00000f;
		return pmu->core->adaptive ? &pmu->regs.pebs_groups : NULL;
	case PEBS_LD_LAT:
		*valid = 0xffff;
		return &pmu->regs.latency_threshold;
	case PEBS_FRONTEND:
		*valid = 0x7fff1f;
		return pmu->core == &pmu_gracemont ? NULL : &pmu->regs.frontend;
	case DS_AREA:
		*valid = UINT64_MAX;
		return &pmu->regs.ds_area;
	default:
		return NULL;
	}
}

static struct pmu_counter *general(struct pmu *pmu, uint32_t base, uint32_t step, uint32_t msr)
{
	return pmu_bank(pmu->regs.counters, pmu->core->general, base, step, msr);
}

static struct pmu_counter *fixed(struct pmu *pmu, uint32_t base, uint32_t step, uint32_t msr)
{
	return pmu_bank(pmu->regs.counters + pmu->core->general, pmu->core->fixed, base, step, msr);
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

	for (unsigned int i = 0; i < pmu->core->general + pmu->core->fixed; i++) {
		const struct pmu_counter *counter = &pmu->regs.counters[i];

		if (counter->select & (i < pmu->core->general ? 0xff : SELECT_OS | SELECT_USR))
			bits |= counter->global_bit;
		if (counter->select & SELECT_INT)
			bits |= INUSE_PMI;
	}
	return bits;
}

static bool read_control(struct pmu *pmu, uint32_t msr, uint64_t *value)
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
	case PERF_METRICS:
		return read_metrics(pmu, value);
	default:
		return false;
	}
}

static bool intel_read(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	struct pmu_counter *counter = general(pmu, PMC0, 1, msr) ?: full_width_at(pmu, msr);
	struct pmu_counter *selected = select_at(pmu, msr);
	uint64_t valid, *extra = extra_register(pmu, msr, &valid);

	/* This one is promised by PDCM, and Linux reads it unguarded. */
	if (msr == PERF_CAPABILITIES)
		*value = capabilities(pmu);
	else if (pmu_config.faulting)
		return false;
	else if (counter)
		*value = counter->value;
	else if (selected)
		*value = selected->select;
	else if (extra)
		*value = *extra;
	else if (pmu_lbr_claims(msr))
		return pmu_lbr_read(pmu, msr, value);
	else
		return read_control(pmu, msr, value);
	return true;
}

static uint64_t fixed_ctrl_bits(const struct pmu *pmu)
{
	uint64_t fields = MAKE_64BIT_MASK(0, 4 * pmu->core->fixed);

	return fields | (pmu->core->adaptive ? (fields & 0x1111) * FIXED_ADAPTIVE : 0);
}

static void set_fixed_ctrl(struct pmu *pmu, uint64_t value)
{
	static const uint64_t events[PMU_MAX_FIXED] = {
		EVENT_INSTRUCTIONS, EVENT_CYCLES, EVENT_REF_CYCLES, EVENT_SLOTS
	};

	pmu->regs.fixed_ctrl = value;
	for (unsigned int i = 0; i < pmu->core->fixed; i++, value >>= 4)
		pmu_set_select(pmu, &pmu->regs.counters[pmu->core->general + i],
			       events[i] | SELECT_EN | (value & FIXED_OS ? SELECT_OS : 0) |
			       (value & FIXED_USR ? SELECT_USR : 0) |
			       (value & FIXED_INT ? SELECT_INT : 0) |
			       (value & FIXED_ADAPTIVE ? SELECT_ADAPTIVE : 0));
}

static bool intel_write(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	struct pmu_counter *legacy = general(pmu, PMC0, 1, msr);
	struct pmu_counter *full_width = full_width_at(pmu, msr);
	struct pmu_counter *selected = select_at(pmu, msr);
	uint64_t valid, *extra = extra_register(pmu, msr, &valid);
	uint64_t select_bits = UINT32_MAX | (pmu->core->adaptive ? SELECT_ADAPTIVE : 0) |
			       (pmu_config.v6 ? SELECT_EQUAL | SELECT_UMASK2 : 0);

	if (legacy)
		pmu_set_value(pmu, legacy, sextract64(value, 0, 32));
	else if (full_width && !(value >> PMU_WIDTH))
		pmu_set_value(pmu, full_width, value);
	else if (selected && !(value & ~select_bits))
		pmu_set_select(pmu, selected, value);
	else if (msr == FIXED_CTR_CTRL && !(value & ~fixed_ctrl_bits(pmu)))
		set_fixed_ctrl(pmu, value);
	else if (msr == GLOBAL_CTRL && !(value & ~counter_bits(pmu)))
		pmu->regs.global_ctrl = value;
	else if (msr == GLOBAL_STATUS_RESET && !(value & ~(counter_bits(pmu) | STATUS_FLAGS)))
		pmu->regs.global_status &= ~value;
	else if (msr == GLOBAL_STATUS_SET && !(value & ~(counter_bits(pmu) | STATUS_FLAGS)))
		pmu->regs.global_status |= value;
	else if (msr == PERF_METRICS && pmu_slots_counter(pmu))
		write_metrics(pmu, value);
	else if (extra && !(value & ~valid))
		*extra = value;
	else
		return pmu_lbr_claims(msr) && pmu_lbr_write(pmu, msr, value);
	return true;
}

static bool intel_rdpmc(struct pmu *pmu, uint32_t index, uint64_t *value)
{
	struct pmu_counter *counter = general(pmu, 0, 1, index) ?:
				      fixed(pmu, RDPMC_FIXED, 1, index);

	if (!counter)
		return index == RDPMC_METRICS && read_metrics(pmu, value);
	*value = counter->value;
	return true;
}

const struct pmu_vendor pmu_intel = {
	.cycles_select	= EVENT_CYCLES,
	.masks_lvtpc	= true,
	.core		= intel_core,
	.cpuid		= intel_cpuid,
	.decode		= pmu_intel_decode,
	.read		= intel_read,
	.write		= intel_write,
	.rdpmc		= intel_rdpmc,
};

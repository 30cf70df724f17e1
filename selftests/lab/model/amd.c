// SPDX-License-Identifier: GPL-2.0
/* AMD's core counters: the legacy four, the core extension's six, and PerfMonV2. */
#include "qemu/osdep.h"
#include "model.h"

#define LEGACY_COUNTERS		4
#define CORE_COUNTERS		6

#define GLOBAL_STATUS		0xc0000300
#define GLOBAL_CTL		0xc0000301
#define GLOBAL_STATUS_CLR	0xc0000302
#define GLOBAL_STATUS_SET	0xc0000303
#define LEGACY_CTL0		0xc0010000
#define LEGACY_CTR0		0xc0010004
#define CORE_CTL0		0xc0010200
#define CORE_CTR0		0xc0010201
#define CORE_STEP		2

#define COUNTER_BITS		MAKE_64BIT_MASK(0, CORE_COUNTERS)
#define STATUS_LBRS_FROZEN	BIT_ULL(58)

#define SELECT_EVENT		(MAKE_64BIT_MASK(0, 8) | MAKE_64BIT_MASK(32, 4))
#define SELECT_UNIT_MASK	MAKE_64BIT_MASK(8, 8)
#define SELECT_GUEST_ONLY	BIT_ULL(40)
#define SELECT_HOST_ONLY	BIT_ULL(41)
#define SELECT_RESERVED		(BIT_ULL(19) | BIT_ULL(21) | MAKE_64BIT_MASK(36, 4) | \
				 MAKE_64BIT_MASK(42, 22))
#define GUEST_CONTEXTS		(BIT(PMU_CONTEXT_GUEST) | BIT(PMU_CONTEXT_GUEST | PMU_CONTEXT_USER))

#define EVENT_CYCLES		0x76
#define EVENT_INSTRUCTIONS	0xc0
#define EVENT_BRANCHES		0xc2
#define EVENT_REF_CYCLES	0x100000020	/* since Zen 4 */

bool pmu_amd_claims(uint32_t msr)
{
	switch (msr) {
	case GLOBAL_STATUS ... GLOBAL_STATUS_SET:
	case LEGACY_CTL0 ... LEGACY_CTR0 + LEGACY_COUNTERS - 1:
	case CORE_CTL0 ... CORE_CTL0 + 8 * CORE_STEP - 1:
		return true;
	default:
		return false;
	}
}

static const struct pmu_core *amd_core(unsigned int cpu)
{
	static const struct pmu_core legacy = { .general = LEGACY_COUNTERS, .width = 1 };
	static const struct pmu_core extended = { .general = CORE_COUNTERS, .width = 1 };

	if (pmu_config.zen4)
		return &pmu_zen4;
	return pmu_config.legacy ? &legacy : &extended;
}

static void amd_cpuid(struct pmu *pmu, uint32_t leaf, struct pmu_cpuid *id)
{
	if (leaf == 0x80000001 && !pmu_config.legacy)
		id->ecx |= CPUID_EXT3_PERFCORE;
	if (leaf == 0x80000022 && pmu_config.v2)
		*id = (struct pmu_cpuid){ .eax = 1, .ebx = CORE_COUNTERS };
}

static void amd_decode(struct pmu *pmu, struct pmu_counter *counter)
{
	uint64_t only = counter->select & (SELECT_GUEST_ONLY | SELECT_HOST_ONLY);

	if (only == SELECT_GUEST_ONLY)
		counter->contexts &= GUEST_CONTEXTS;
	if (only == SELECT_HOST_ONLY)
		counter->contexts &= ~GUEST_CONTEXTS;

	switch (counter->select & SELECT_EVENT) {
	case EVENT_CYCLES:
		counter->event = PMU_CYCLES;
		break;
	case EVENT_INSTRUCTIONS:
		counter->event = PMU_INSTRUCTIONS;
		break;
	case EVENT_BRANCHES:
		counter->event = PMU_BRANCHES;
		break;
	case EVENT_REF_CYCLES:
		counter->event = pmu_config.v2 ? PMU_REF_CYCLES : PMU_NEVER;
		break;
	default:
		counter->event = pmu_look_up(pmu->core->events,
					     counter->select & (SELECT_EVENT | SELECT_UNIT_MASK),
					     counter->global_bit);
	}
}

/* The legacy registers are other names for the first four of the core extension's. */
static struct pmu_counter *counter_at(struct pmu *pmu, uint32_t legacy, uint32_t core, uint32_t msr)
{
	if (msr < CORE_CTL0 || pmu_config.legacy)
		return pmu_bank(pmu->regs.counters, LEGACY_COUNTERS, legacy, 1, msr);
	return pmu_bank(pmu->regs.counters, CORE_COUNTERS, core, CORE_STEP, msr);
}

static bool amd_read(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	struct pmu_counter *counter = counter_at(pmu, LEGACY_CTR0, CORE_CTR0, msr);
	struct pmu_counter *selected = counter_at(pmu, LEGACY_CTL0, CORE_CTL0, msr);

	if (pmu_config.faulting)
		return false;
	if (counter)
		*value = counter->value;
	else if (selected)
		*value = selected->select;
	else if (pmu_config.v2 && msr == GLOBAL_STATUS)
		*value = pmu->regs.global_status;
	else if (pmu_config.v2 && msr == GLOBAL_CTL)
		*value = pmu->regs.global_ctrl;
	else if (pmu_config.v2 && (msr == GLOBAL_STATUS_CLR || msr == GLOBAL_STATUS_SET))
		*value = 0;
	else
		return false;
	return true;
}

static bool write_global(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	/* Linux acknowledges with the complement of what is left, so no bit may fault there. */
	if (msr == GLOBAL_STATUS_CLR)
		pmu->regs.global_status &= ~value;
	else if (msr == GLOBAL_STATUS_SET && !(value & ~(COUNTER_BITS | STATUS_LBRS_FROZEN)))
		pmu->regs.global_status |= value;
	else if (msr == GLOBAL_CTL && !(value & ~COUNTER_BITS))
		pmu->regs.global_ctrl = value;
	else
		return false;
	return true;
}

static bool amd_write(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	struct pmu_counter *counter = counter_at(pmu, LEGACY_CTR0, CORE_CTR0, msr);
	struct pmu_counter *selected = counter_at(pmu, LEGACY_CTL0, CORE_CTL0, msr);

	if (counter)
		pmu_set_value(pmu, counter, value);
	else if (selected && !(value & SELECT_RESERVED))
		pmu_set_select(pmu, selected, value);
	else
		return pmu_config.v2 && write_global(pmu, msr, value);
	return true;
}

static bool amd_rdpmc(struct pmu *pmu, uint32_t index, uint64_t *value)
{
	if (index >= pmu->core->general)
		return false;
	*value = pmu->regs.counters[index].value;
	return true;
}

const struct pmu_vendor pmu_amd = {
	.cycles_select	= EVENT_CYCLES,
	.core		= amd_core,
	.cpuid		= amd_cpuid,
	.decode		= amd_decode,
	.read		= amd_read,
	.write		= amd_write,
	.rdpmc		= amd_rdpmc,
};

// SPDX-License-Identifier: GPL-2.0
/* Last branch records: Skylake's ring, and on a hybrid CPU the architectural view of it. */
#include "qemu/osdep.h"
#include "model.h"

#define LBR_SELECT		0x1c8
#define LBR_TOS			0x1c9
#define DEBUGCTL		0x1d9
#define LBR_FROM		0x680
#define LBR_TO			0x6c0
#define LBR_INFO		0xdc0
#define ARCH_LBR_INFO		0x1200
#define ARCH_LBR_CTL		0x14ce
#define ARCH_LBR_DEPTH		0x14cf
#define ARCH_LBR_FROM		0x1500
#define ARCH_LBR_TO		0x1600

#define DEBUGCTL_LBR		BIT(0)
#define DEBUGCTL_FREEZE_LBRS	BIT(11)
#define DEBUGCTL_VALID		0xffc3

/* A bit of LBR_SELECT leaves branches out; one of ARCH_LBR_CTL takes them in. */
#define SELECT_CALL_STACK	BIT(9)
#define SELECT_VALID		0x3ff
#define CTL_ENABLE		BIT(0)
#define CTL_CALL_STACK		BIT(3)
#define CTL_VALID		0x7f000f

#define INFO_MISPREDICTED	BIT_ULL(63)
#define INFO_CYCLES_VALID	BIT_ULL(60)
#define INFO_TYPE_SHIFT		56

#define STATUS_LBRS_FROZEN	BIT_ULL(58)

static const struct {
	uint8_t select_bit, ctl_bit, type;
} kinds[] = {
	[PMU_BRANCH_CONDITIONAL]	= { 2, 16, 0 },
	[PMU_BRANCH_CALL]		= { 3, 19, 4 },
	[PMU_BRANCH_INDIRECT_CALL]	= { 4, 20, 3 },
	[PMU_BRANCH_RETURN]		= { 5, 21, 5 },
	[PMU_BRANCH_INDIRECT_JUMP]	= { 6, 18, 1 },
	[PMU_BRANCH_JUMP]		= { 7, 17, 2 },
	[PMU_BRANCH_FAR]		= { 8, 22, 8 },
};

bool pmu_lbr_claims(uint32_t msr)
{
	switch (msr) {
	case LBR_SELECT ... LBR_TOS:
	case DEBUGCTL:
	case LBR_FROM ... LBR_FROM + PMU_LBRS - 1:
	case LBR_TO ... LBR_TO + PMU_LBRS - 1:
	case LBR_INFO ... LBR_INFO + PMU_LBRS - 1:
	case ARCH_LBR_CTL ... ARCH_LBR_DEPTH:
	case ARCH_LBR_FROM ... ARCH_LBR_FROM + PMU_LBRS - 1:
	case ARCH_LBR_TO ... ARCH_LBR_TO + PMU_LBRS - 1:
	case ARCH_LBR_INFO ... ARCH_LBR_INFO + PMU_LBRS - 1:
		return true;
	default:
		return false;
	}
}

bool pmu_lbr_enabled(const struct pmu *pmu)
{
	const struct pmu_lbr *lbr = &pmu->regs.lbr;

	return pmu_is_hybrid(pmu) ? lbr->control & CTL_ENABLE : lbr->debugctl & DEBUGCTL_LBR;
}

/* The ring that matters is the one where the branch ends. */
static bool is_wanted(const struct pmu *pmu, enum pmu_branch kind)
{
	bool user = pmu->env->hflags & HF_CPL_MASK;
	uint64_t control = pmu->regs.lbr.control;

	if (!pmu_lbr_enabled(pmu) || pmu->regs.global_status & STATUS_LBRS_FROZEN)
		return false;
	if (pmu_is_hybrid(pmu))
		return control & BIT(1 + user) && control & BIT(kinds[kind].ctl_bit);
	return !(control & (BIT(user) | BIT(kinds[kind].select_bit)));
}

void pmu_lbr_record(struct pmu *pmu, const struct pmu_step *step, bool mispredicted)
{
	uint64_t now = pmu->env->pmu_instructions + pmu->stalls;
	struct pmu_lbr *lbr = &pmu->regs.lbr;
	uint64_t info;

	if (!is_wanted(pmu, step->branch))
		return;
	if (lbr->control & (pmu_is_hybrid(pmu) ? CTL_CALL_STACK : SELECT_CALL_STACK)) {
		if (step->branch == PMU_BRANCH_RETURN) {
			lbr->entries[lbr->top] = (struct pmu_lbr_entry){};
			lbr->top = (lbr->top - 1) % PMU_LBRS;
			return;
		}
		if (step->branch == PMU_BRANCH_CALL && step->next == step->pc + step->length)
			return;
	}

	info = MIN(now - lbr->recorded_at, 0xffff) | (mispredicted ? INFO_MISPREDICTED : 0);
	if (pmu_is_hybrid(pmu))
		info |= INFO_CYCLES_VALID | (uint64_t)kinds[step->branch].type << INFO_TYPE_SHIFT;
	lbr->recorded_at = now;
	lbr->top = (lbr->top + 1) % PMU_LBRS;
	lbr->entries[lbr->top] = (struct pmu_lbr_entry){ step->pc, step->next, info };
}

void pmu_lbr_freeze(struct pmu *pmu)
{
	if (pmu->regs.lbr.debugctl & DEBUGCTL_FREEZE_LBRS && pmu_lbr_enabled(pmu))
		pmu->regs.global_status |= STATUS_LBRS_FROZEN;
}

struct pmu_lbr_entry *pmu_lbr_youngest(struct pmu *pmu, unsigned int age)
{
	return &pmu->regs.lbr.entries[(pmu->regs.lbr.top - age) % PMU_LBRS];
}

static uint64_t *architectural_register(struct pmu *pmu, uint32_t msr, uint64_t *valid)
{
	if (msr - ARCH_LBR_FROM < PMU_LBRS)
		return &pmu_lbr_youngest(pmu, msr - ARCH_LBR_FROM)->from;
	if (msr - ARCH_LBR_TO < PMU_LBRS)
		return &pmu_lbr_youngest(pmu, msr - ARCH_LBR_TO)->to;
	if (msr - ARCH_LBR_INFO < PMU_LBRS)
		return &pmu_lbr_youngest(pmu, msr - ARCH_LBR_INFO)->info;
	*valid = CTL_VALID;
	return msr == ARCH_LBR_CTL ? &pmu->regs.lbr.control : NULL;
}

static uint64_t *ring_register(struct pmu_lbr *lbr, uint32_t msr, uint64_t *valid)
{
	if (msr - LBR_FROM < PMU_LBRS)
		return &lbr->entries[msr - LBR_FROM].from;
	if (msr - LBR_TO < PMU_LBRS)
		return &lbr->entries[msr - LBR_TO].to;
	if (msr - LBR_INFO < PMU_LBRS)
		return &lbr->entries[msr - LBR_INFO].info;
	*valid = msr == LBR_TOS ? PMU_LBRS - 1 : SELECT_VALID;
	return msr == LBR_TOS ? &lbr->top : msr == LBR_SELECT ? &lbr->control : NULL;
}

static uint64_t *register_at(struct pmu *pmu, uint32_t msr, uint64_t *valid)
{
	*valid = msr == DEBUGCTL ? DEBUGCTL_VALID : UINT64_MAX;
	if (msr == DEBUGCTL)
		return &pmu->regs.lbr.debugctl;
	if (pmu_is_hybrid(pmu))
		return architectural_register(pmu, msr, valid);
	return ring_register(&pmu->regs.lbr, msr, valid);
}

bool pmu_lbr_read(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	uint64_t valid, *reg = register_at(pmu, msr, &valid);

	*value = reg ? *reg : PMU_LBRS;
	return reg || (msr == ARCH_LBR_DEPTH && pmu_is_hybrid(pmu));
}

bool pmu_lbr_write(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	uint64_t valid, *reg = register_at(pmu, msr, &valid);

	if (msr == ARCH_LBR_DEPTH && pmu_is_hybrid(pmu) && value == PMU_LBRS)
		memset(pmu->regs.lbr.entries, 0, sizeof(pmu->regs.lbr.entries));
	else if (reg && !(value & ~valid))
		*reg = value;
	else
		return false;
	return true;
}

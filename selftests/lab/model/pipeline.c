// SPDX-License-Identifier: GPL-2.0
/*
 * What each instruction does to a core, while HF_PMU_MASK has the translator report them all.
 *
 * An instruction takes one cycle, in which every slot retires. A taken branch then starves the
 * front end, a mispredicted one wastes slots, and a load that misses the first cache stalls the
 * back end. An instruction retires when the next one begins, which is when its target is known.
 */
#include "qemu/osdep.h"
#include "model.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"

#define FETCH_CYCLES		2
#define WRONG_PATH_CYCLES	8
#define RECOVERY_CYCLES		8

#define LINE_BITS		6

#define OFFCORE_LOAD		BIT_ULL(0)
#define OFFCORE_STORE		BIT_ULL(1)
#define OFFCORE_ANY		BIT_ULL(16)
#define OFFCORE_L3_HIT		MAKE_64BIT_MASK(18, 4)
#define OFFCORE_L3_MISS		MAKE_64BIT_MASK(22, 8)

const unsigned int pmu_latency[PMU_LEVELS] = {
	[PMU_L1] = 4, [PMU_L2] = 14, [PMU_L3] = 50, [PMU_MEMORY] = 200
};

static void stall(struct pmu *pmu, enum pmu_event slots, unsigned int cycles)
{
	pmu->pending[slots] += cycles * pmu->core->width;
	pmu->pending[PMU_CYCLES] += cycles;
	pmu->stalls += cycles;
}

static bool hits(uint64_t *cache, size_t lines, uint64_t line, uint64_t tag)
{
	bool hit = cache[line % lines] == tag;

	cache[line % lines] = tag;
	return hit;
}

/*
 * Direct-mapped by virtual address. Each address space has lines of its own. The lines of the last
 * load and the last store stay at hand: else a copy whose two sides share a place would miss at
 * every byte, and a page fault's cycles would depend on which page the kernel picked.
 */
static enum pmu_level touch(struct pmu *pmu, uint64_t address, bool store)
{
	uint64_t line = address >> LINE_BITS;
	uint64_t tag = (int64_t)address < 0 ? line : line ^ pmu->env->cr[3] << 29;

	if (hits(store ? &pmu->stored_line : &pmu->loaded_line, 1, line, tag))
		return PMU_L1;
	if (hits(pmu->l1, ARRAY_SIZE(pmu->l1), line, tag))
		return PMU_L1;
	if (hits(pmu->l2, ARRAY_SIZE(pmu->l2), line, tag))
		return PMU_L2;
	return hits(pmu->l3, ARRAY_SIZE(pmu->l3), line, tag) ? PMU_L3 : PMU_MEMORY;
}

static void leave_core(struct pmu *pmu, uint64_t request, enum pmu_level level)
{
	uint64_t response = OFFCORE_ANY | (level == PMU_L3 ? OFFCORE_L3_HIT : OFFCORE_L3_MISS);

	pmu->pending[PMU_L3_REQUESTS]++;
	pmu->pending[PMU_L3_FILLS] += level == PMU_MEMORY;
	for (unsigned int i = 0; i < ARRAY_SIZE(pmu->regs.offcore); i++)
		pmu->pending[PMU_OFFCORE_0 + i] +=
			pmu->regs.offcore[i] & request && pmu->regs.offcore[i] & response;
}

void helper_pmu_access(CPUX86State *env, target_ulong address, uint32_t store)
{
	struct pmu *pmu = env->pmu;
	enum pmu_level level = touch(pmu, address, store);
	unsigned int cycles;

	pmu->pending[PMU_L1_FILLS] += level > PMU_L1;
	if (level > PMU_L2)
		leave_core(pmu, store ? OFFCORE_STORE : OFFCORE_LOAD, level);
	if (store) {
		pmu->step.store = (struct pmu_access){ address, level };
		pmu->pending[PMU_STORES]++;
		pmu->pending[PMU_TIMED_STORES]++;
		return;
	}
	pmu->step.load = (struct pmu_access){ address, level };
	pmu->pending[PMU_LOADS]++;
	pmu->pending[PMU_L1_HITS + level - PMU_L1]++;
	pmu->pending[PMU_SLOW_LOADS] += pmu_latency[level] > pmu->regs.latency_threshold;
	if (level == PMU_L1)
		return;
	pmu->pending[PMU_L1_MISSES]++;
	pmu->pending[PMU_L2_MISSES] += level > PMU_L2;
	cycles = pmu_latency[level] - pmu_latency[PMU_L1];
	for (unsigned int missed = PMU_L1; missed < level; missed++)
		pmu->pending[PMU_L1_STALLS + missed - PMU_L1] += cycles;
	stall(pmu, PMU_BACKEND_SLOTS, cycles);
}

void helper_pmu_branch(CPUX86State *env, uint32_t kind, uint32_t length)
{
	env->pmu->step.branch = kind;
	env->pmu->step.length = length;
}

/* A branch is expected to go where it went last time. Returns are never mispredicted. */
static bool mispredicts(struct pmu *pmu, const struct pmu_step *step)
{
	uint64_t *expected = &pmu->targets[step->pc % ARRAY_SIZE(pmu->targets)];

	if (step->branch != PMU_BRANCH_CONDITIONAL && step->branch != PMU_BRANCH_INDIRECT_CALL &&
	    step->branch != PMU_BRANCH_INDIRECT_JUMP)
		return false;
	if (*expected == step->next)
		return false;
	*expected = step->next;
	return true;
}

static void retire_branch(struct pmu *pmu, const struct pmu_step *step)
{
	bool conditional = step->branch == PMU_BRANCH_CONDITIONAL;
	bool mispredicted = mispredicts(pmu, step);

	pmu->pending[PMU_CONDITIONAL] += conditional;
	if (mispredicted) {
		pmu->pending[PMU_MISPREDICTS]++;
		pmu->pending[PMU_ISSUED_SLOTS] += WRONG_PATH_CYCLES * pmu->core->width;
		pmu->pending[PMU_RECOVERY_CYCLES] += RECOVERY_CYCLES;
		stall(pmu, PMU_WASTED_SLOTS, WRONG_PATH_CYCLES + RECOVERY_CYCLES);
	}
	if (conditional && step->next == step->pc + step->length) {
		pmu->pending[PMU_NOT_TAKEN]++;
		return;
	}
	if (step->branch != PMU_BRANCH_FAR) {
		pmu->pending[PMU_TAKEN]++;
		pmu->pending[PMU_CONDITIONAL_TAKEN] += conditional;
		pmu->pending[PMU_FORWARD_TAKEN] += conditional && step->next > step->pc;
		pmu->pending[PMU_CALLS] += pmu_is_call(step->branch);
		pmu->pending[PMU_RETURNS] += step->branch == PMU_BRANCH_RETURN;
		stall(pmu, PMU_FRONTEND_SLOTS, FETCH_CYCLES);
	}
	pmu_lbr_record(pmu, step, mispredicted);
}

/* True if a counter may have overflowed, or the context has changed. */
static inline bool retire(struct pmu *pmu, uint64_t next)
{
	CPUX86State *env = pmu->env;

	pmu->step.next = next;
	if (pmu->step.branch) {
		retire_branch(pmu, &pmu->step);
		pmu->step.branch = PMU_BRANCH_NONE;
	}
	return env->pmu_instructions + pmu->pending[PMU_CYCLES] >=
	       env->pmu_due[pmu_context(env->hflags)];
}

/* An overflow is seen at its own instruction, and interrupts only where a block begins. */
void helper_pmu_step(CPUX86State *env, int32_t offset, uint32_t interruptible)
{
	struct pmu *pmu = env->pmu;
	uint64_t pc = env->eip + offset;

	if (retire(pmu, pc)) {
		if (interruptible)
			pmu_update_before_block(pmu, GETPC());
		else
			pmu_count(pmu);
	}
	pmu->step = (struct pmu_step){ .pc = pc, .next = pc };
	env->pmu_instructions++;
}

void pmu_interrupted(CPUX86State *env, bool external)
{
	struct pmu *pmu = env->pmu;

	if (!(env->hflags & HF_PMU_MASK))
		return;
	if (!external && env->eip == pmu->step.pc)	/* it faulted, and will run again */
		pmu->step.branch = PMU_BRANCH_NONE;
	if (retire(pmu, env->eip))
		pmu_count(pmu);
	pmu->step = (struct pmu_step){ .pc = env->eip, .next = env->eip, .branch = PMU_BRANCH_FAR };
}

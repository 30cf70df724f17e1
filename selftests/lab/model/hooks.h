/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that qemu.patch makes into the model. */
#ifndef LAB_PMU_HOOKS_H
#define LAB_PMU_HOOKS_H

#include "cpu.h"

/* A context is where an instruction runs; a counter counts in some set of them. */
#define PMU_CONTEXT_USER	1
#define PMU_CONTEXT_GUEST	2
#define PMU_CONTEXTS		4

static inline unsigned int pmu_context(uint32_t hflags)
{
	return (hflags & HF_CPL_MASK ? PMU_CONTEXT_USER : 0) |
	       (hflags & HF_GUEST_MASK ? PMU_CONTEXT_GUEST : 0);
}

/* In hflags: the code that runs now reports each instruction to pipeline.c. */
#define HF_PMU_MASK		(1 << 29)

enum pmu_branch {
	PMU_BRANCH_NONE,
	PMU_BRANCH_CONDITIONAL,
	PMU_BRANCH_CALL,
	PMU_BRANCH_INDIRECT_CALL,
	PMU_BRANCH_RETURN,
	PMU_BRANCH_INDIRECT_JUMP,
	PMU_BRANCH_JUMP,
	PMU_BRANCH_FAR,		/* system calls and interrupts too */
};

void pmu_reset(struct CPUArchState *env);
void pmu_halt(struct CPUArchState *env);
void pmu_interrupted(struct CPUArchState *env, bool external);
void pmu_lvt_written(struct CPUArchState *env, unsigned int index, uint32_t old);
void pmu_cpuid(struct CPUArchState *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx,
	       uint32_t *edx);

/* These carry out the instruction, or raise its fault. False: the MSR is not the model's. */
bool pmu_rdmsr(struct CPUArchState *env, uintptr_t retaddr);
bool pmu_wrmsr(struct CPUArchState *env, uint64_t value, uintptr_t retaddr);
void pmu_rdpmc(struct CPUArchState *env, uintptr_t retaddr);

#endif

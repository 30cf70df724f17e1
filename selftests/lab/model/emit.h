/* SPDX-License-Identifier: GPL-2.0 */
/* The code that the translator adds to the guest's. Included by translate.c alone. */
#ifndef LAB_PMU_EMIT_H
#define LAB_PMU_EMIT_H

#include "hooks.h"

/* The block that this thread is translating */
static __thread struct {
	TCGv_i64 total;		/* of instructions before it */
	unsigned int instructions;
	bool detailed;
	bool interruptible;	/* before its next instruction */
	bool accessed[2];	/* its current instruction has a load; a store */
} pmu_block;

static void pmu_emit_increment(size_t offset)
{
	TCGv_i64 total = tcg_temp_new_i64();

	tcg_gen_ld_i64(total, cpu_env, offset);
	tcg_gen_addi_i64(total, total, 1);
	tcg_gen_st_i64(total, cpu_env, offset);
	tcg_temp_free_i64(total);
}

/* Each sum is from the block's start, so that it need not wait for the one before it. */
static void pmu_emit_total(void)
{
	TCGv_i64 total = tcg_temp_new_i64();

	if (!pmu_block.instructions++) {
		pmu_block.total = tcg_temp_local_new_i64();
		tcg_gen_ld_i64(pmu_block.total, cpu_env, offsetof(CPUX86State, pmu_instructions));
	}
	tcg_gen_addi_i64(total, pmu_block.total, pmu_block.instructions);
	tcg_gen_st_i64(total, cpu_env, offsetof(CPUX86State, pmu_instructions));
	tcg_temp_free_i64(total);
}

/* @offset is the instruction's distance from the value that env->eip has there. */
static void pmu_emit_instruction(int offset)
{
	if (pmu_block.detailed)
		gen_helper_pmu_step(cpu_env, tcg_constant_i32(offset),
				    tcg_constant_i32(pmu_block.interruptible));
	else
		pmu_emit_total();
	pmu_block.interruptible = false;
	memset(pmu_block.accessed, 0, sizeof(pmu_block.accessed));
}

/* @opcode has 0x100 added after a 0x0f escape. @modrm matters for opcode 0xff alone. */
static enum pmu_branch pmu_branch_kind(int opcode, int modrm)
{
	static const enum pmu_branch indirect[8] = {
		[2] = PMU_BRANCH_INDIRECT_CALL, PMU_BRANCH_FAR,
		[4] = PMU_BRANCH_INDIRECT_JUMP, PMU_BRANCH_FAR,
	};

	switch (opcode) {
	case 0x70 ... 0x7f:
	case 0x180 ... 0x18f:
	case 0xe0 ... 0xe3:	/* loop, jcxz */
		return PMU_BRANCH_CONDITIONAL;
	case 0xe8:
		return PMU_BRANCH_CALL;
	case 0xe9:
	case 0xeb:
		return PMU_BRANCH_JUMP;
	case 0xc2 ... 0xc3:
		return PMU_BRANCH_RETURN;
	case 0x9a:
	case 0xea:
	case 0xca ... 0xcb:
	case 0xcf:		/* iret */
	case 0x105:		/* syscall */
	case 0x107:		/* sysret */
		return PMU_BRANCH_FAR;
	case 0xff:
		return indirect[extract32(modrm, 3, 3)];
	default:
		return PMU_BRANCH_NONE;
	}
}

/* @length is that of the prefixes and the opcode. */
static void pmu_emit_opcode(int opcode, int modrm, int length)
{
	enum pmu_branch kind = pmu_branch_kind(opcode, modrm);

	if (!kind)
		return;
	pmu_emit_increment(offsetof(CPUX86State, pmu_branches));
	length += opcode >= 0x180 || kind == PMU_BRANCH_CALL ? 4 : 1;
	if (pmu_block.detailed)
		gen_helper_pmu_branch(cpu_env, tcg_constant_i32(kind), tcg_constant_i32(length));
}

/* An instruction's first load and first store are reported, once they have not faulted. */
static TCGv pmu_before_access(TCGv address, bool store)
{
	TCGv copy;

	if (!pmu_block.detailed || pmu_block.accessed[store])
		return NULL;
	pmu_block.accessed[store] = true;
	copy = tcg_temp_new();
	tcg_gen_mov_tl(copy, address);
	return copy;
}

static void pmu_after_access(TCGv copy, bool store)
{
	if (!copy)
		return;
	gen_helper_pmu_access(cpu_env, copy, tcg_constant_i32(store));
	tcg_temp_free(copy);
}

#define PMU_ACCESS(generate, store, value, address, ...) do {	\
	TCGv pmu_copy = pmu_before_access(address, store);	\
								\
	(generate)(value, address, __VA_ARGS__);		\
	pmu_after_access(pmu_copy, store);			\
} while (0)

#define tcg_gen_qemu_ld_i32(...) PMU_ACCESS(tcg_gen_qemu_ld_i32, false, __VA_ARGS__)
#define tcg_gen_qemu_ld_i64(...) PMU_ACCESS(tcg_gen_qemu_ld_i64, false, __VA_ARGS__)
#define tcg_gen_qemu_st_i32(...) PMU_ACCESS(tcg_gen_qemu_st_i32, true, __VA_ARGS__)
#define tcg_gen_qemu_st_i64(...) PMU_ACCESS(tcg_gen_qemu_st_i64, true, __VA_ARGS__)

static void pmu_emit_block(uint32_t hflags)
{
	TCGv_i64 total, due;
	TCGLabel *not_due;

	pmu_block.instructions = 0;
	pmu_block.detailed = hflags & HF_PMU_MASK;
	/* QEMU would let an NMI split "sti; hlt", and the CPU could then sleep past a wake-up. */
	pmu_block.interruptible = !(hflags & HF_INHIBIT_IRQ_MASK);
	if (!pmu_block.interruptible || pmu_block.detailed)
		return;

	total = tcg_temp_new_i64();
	due = tcg_temp_new_i64();
	not_due = gen_new_label();
	tcg_gen_ld_i64(total, cpu_env, offsetof(CPUX86State, pmu_instructions));
	tcg_gen_ld_i64(due, cpu_env, offsetof(CPUX86State, pmu_due[pmu_context(hflags)]));
	tcg_gen_brcond_i64(TCG_COND_LTU, total, due, not_due);
	gen_helper_pmu_due(cpu_env);
	gen_set_label(not_due);
	tcg_temp_free_i64(due);
	tcg_temp_free_i64(total);
}

#endif

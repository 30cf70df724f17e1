/* SPDX-License-Identifier: GPL-2.0 */
/* The code that the translator adds to the guest's. Included by translate.c alone. */
#ifndef LAB_PMU_EMIT_H
#define LAB_PMU_EMIT_H

#include "hooks.h"

static void pmu_emit_increment(size_t offset)
{
	TCGv_i64 total = tcg_temp_new_i64();

	tcg_gen_ld_i64(total, cpu_env, offset);
	tcg_gen_addi_i64(total, total, 1);
	tcg_gen_st_i64(total, cpu_env, offset);
	tcg_temp_free_i64(total);
}

static void pmu_emit_instruction(void)
{
	pmu_emit_increment(offsetof(CPUX86State, pmu_instructions));
}

/* @opcode has 0x100 added after a 0x0f escape. @modrm matters for opcode 0xff alone. */
static bool pmu_is_branch(int opcode, int modrm)
{
	int operation = extract32(modrm, 3, 3);

	switch (opcode) {
	case 0x70 ... 0x7f:	/* jcc */
	case 0x180 ... 0x18f:
	case 0xe0 ... 0xe3:	/* loop, jcxz */
	case 0xe8 ... 0xeb:	/* call, jmp */
	case 0x9a:
	case 0xc2 ... 0xc3:	/* ret */
	case 0xca ... 0xcb:
	case 0xcf:		/* iret */
	case 0x105:		/* syscall */
	case 0x107:		/* sysret */
		return true;
	case 0xff:		/* indirect call and jmp */
		return operation >= 2 && operation <= 5;
	default:
		return false;
	}
}

static void pmu_emit_opcode(int opcode, int modrm)
{
	if (pmu_is_branch(opcode, modrm))
		pmu_emit_increment(offsetof(CPUX86State, pmu_branches));
}

static void pmu_emit_block(uint32_t hflags)
{
	TCGv_i64 total, due;
	TCGLabel *not_due;

	/* QEMU would let an NMI split "sti; hlt", and the CPU could then sleep past a wake-up. */
	if (hflags & HF_INHIBIT_IRQ_MASK)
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

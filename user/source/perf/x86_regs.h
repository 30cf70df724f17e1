/* SPDX-License-Identifier: GPL-2.0 */
/* The user registers that perf samples on x86. */
#ifndef SEP_SOURCE_PERF_X86_REGS_H
#define SEP_SOURCE_PERF_X86_REGS_H

#include <asm/perf_regs.h>

#include "base/util.h"
#include "uapi/sepdrv.h"

/* For sample_regs_user: AX to IP, and R8 to R15. */
#define PERF_USER_REGS 0xff01ffULL

static inline void perf_regs_convert(const uint64_t *regs, struct sep_user_stack *copy)
{
	static const enum sep_register ours[] = {
		[PERF_REG_X86_AX] = SEP_REG_AX, [PERF_REG_X86_BX] = SEP_REG_BX,
		[PERF_REG_X86_CX] = SEP_REG_CX, [PERF_REG_X86_DX] = SEP_REG_DX,
		[PERF_REG_X86_SI] = SEP_REG_SI, [PERF_REG_X86_DI] = SEP_REG_DI,
		[PERF_REG_X86_BP] = SEP_REG_BP, [PERF_REG_X86_SP] = SEP_REG_SP,
		[PERF_REG_X86_IP] = SEP_REG_IP,
	};

	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		copy->regs[ours[i]] = regs[i];
	memcpy(&copy->regs[SEP_REG_R8], regs + ARRAY_SIZE(ours), 8 * sizeof(*regs));
}

#endif

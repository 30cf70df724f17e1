/* SPDX-License-Identifier: GPL-2.0 */
/* The user registers of a recorded sample, of which perf record --user-regs can choose any. */
#ifndef SEP_IMPORT_X86_REGS_H
#define SEP_IMPORT_X86_REGS_H

#include "import/perf_format.h"
#include "source/perf/x86_regs.h"

#define PERFDATA_MACHINE "x86_64"

/* False if @mask lacks those that unwinding begins with. */
static inline bool perfdata_regs_convert(struct bytes regs, uint64_t mask,
					 struct sep_user_stack *copy)
{
	uint64_t usual[__builtin_popcountll(PERF_USER_REGS)];
	size_t count = 0;

	for (unsigned int reg = 0; reg <= PERF_REG_X86_R15; reg++) {
		uint64_t value = mask >> reg & 1 ? take_u64(&regs) : 0;

		if (PERF_USER_REGS >> reg & 1)
			usual[count++] = value;
	}
	perf_regs_convert(usual, copy);
	return (mask >> PERF_REG_X86_IP & 1) && (mask >> PERF_REG_X86_SP & 1);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU's time stamp counter, which a jitdump may use for its times. */
#ifndef SEP_RUNTIME_X86_TSC_H
#define SEP_RUNTIME_X86_TSC_H

#include <sys/param.h>

#include "base/util.h"

struct x86_tsc {
	uint64_t cycles, time;
};

/* The counter and the time together: the best of a few tries, in case we are interrupted. */
static inline struct x86_tsc x86_tsc_read(void)
{
	struct x86_tsc best = {};
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 4; i++) {
		uint64_t before = __builtin_ia32_rdtsc(), time = monotonic_ns();
		uint64_t taken = __builtin_ia32_rdtsc() - before;

		if (taken < least)
			best = (struct x86_tsc){ before + taken / 2, time };
		least = MIN(least, taken);
	}
	return best;
}

#endif

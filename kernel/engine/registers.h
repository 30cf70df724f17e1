/* SPDX-License-Identifier: GPL-2.0 */
/* The register accesses that the direct engine's handler shares with the code around it. */
#ifndef SEP_REGISTERS_H
#define SEP_REGISTERS_H

#include "compat.h"
#include "counters.h"

#define COUNTER_BITS	48
#define PARKED		S32_MAX
/* A counter set this near can overflow again before the interrupt is unmasked. */
#define NEAR		20000

#define for_each_counter(counter, set) \
	for ((counter) = (set)->counters; (counter) != (set)->end; (counter)++)

/* The kernel's own accessor has a tracepoint, and leaves the sign for us to extend. */
static __always_inline s64 counter_read(const struct sep_counter *counter)
{
	u64 low, high;

	asm volatile("rdpmc" : "=a" (low), "=d" (high) : "c" (counter->slot.rdpmc));
	return (s64)(s16)high << 32 | low;
}

/* The handler reads @distance as soon as the counter can overflow, so that is stored first. */
static __always_inline void counter_arm(struct sep_counter *counter, u64 distance)
{
	WRITE_ONCE(counter->distance, distance);
	native_wrmsrq(counter->slot.count_reg, -distance & GENMASK_ULL(COUNTER_BITS - 1, 0));
}

static __always_inline void acknowledge(struct sep_counters *set, struct sep_counter *counter)
{
	if (set->global_ack)
		native_wrmsrq(set->global_ack, counter->ack_bits);
}

/* Intel masks the interrupt on delivery, and drops any that comes while it is masked. */
static __always_inline void unmask(void)
{
	sep_apic_write(APIC_LVTPC, APIC_DM_NMI);
}

#endif

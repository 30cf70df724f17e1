/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf times its NMI handler, and if that is slow it lowers kernel.perf_event_max_sample_rate, for
 * everyone and permanently. So the shared engine walks or copies a user stack in an NMI handler of
 * its own, which runs after perf's in the same NMI.
 */
#ifndef SEP_DEFERRED_STACK_H
#define SEP_DEFERRED_STACK_H

#include "collection.h"

/* For each collection that has a stack size, or reads runtimes. */
int sep_deferred_get(void);
void sep_deferred_put(void);

/* In an NMI: @sample is written, and lacks only its user stack. */
void sep_deferred_add(struct sep_cpu *cpu, struct sep_sample *sample);

DECLARE_PER_CPU(struct sep_sample *, sep_deferred_sample);
void sep_deferred_finish(void);

/* Call before beginning a sample in an NMI: only one sample can be pending. */
static __always_inline void sep_deferred_flush(void)
{
	if (unlikely(__this_cpu_read(sep_deferred_sample)))
		sep_deferred_finish();
}

#endif

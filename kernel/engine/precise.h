/* SPDX-License-Identifier: GPL-2.0 */
/* Samples of the shared engine that come with more than an address: PEBS and LBR. */
#ifndef SEP_PRECISE_H
#define SEP_PRECISE_H

#include <linux/perf_event.h>

#include "collection.h"

/* Adds to @attr what @event asks for, and creates it. */
struct perf_event *sep_precise_create(struct perf_event_attr *attr, const struct sep_event *event,
				      struct sep_collection *col, int cpu, struct task_struct *task,
				      perf_overflow_handler_t handler, void *context);

/* As sep_sample_fill(), for an event that is precise or has branches. */
u32 sep_precise_fill(struct sep_cpu *cpu, struct sep_sample *sample, unsigned int event,
		     const struct perf_event_attr *attr, const struct perf_sample_data *data,
		     struct pt_regs *regs, u64 now);

#endif

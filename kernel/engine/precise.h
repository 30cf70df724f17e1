/* SPDX-License-Identifier: GPL-2.0 */
/* Samples of the shared engine that come with more than an address: PEBS and LBR. */
#ifndef SEP_PRECISE_H
#define SEP_PRECISE_H

#include <linux/perf_event.h>

#include "collection.h"

/* Adds to @attr what @event asks for, and creates it. */
struct perf_event *sep_precise_create(struct perf_event_attr *attr, const struct sep_event *event,
				      struct sep_cpu *cpu, perf_overflow_handler_t handler,
				      void *context);

/* Takes the sample of an event that was created so. */
void sep_precise_sample(struct sep_cpu *cpu, unsigned int event, struct perf_event *perf,
			struct perf_sample_data *data, struct pt_regs *regs);

#endif

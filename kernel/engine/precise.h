/* SPDX-License-Identifier: GPL-2.0 */
/* Samples of the shared engine that come with more than an address: PEBS and LBR. */
#ifndef SEP_PRECISE_H
#define SEP_PRECISE_H

#include <linux/perf_event.h>

#include "collection.h"

void sep_precise_ask(struct perf_event_attr *attr, const struct sep_event *event);

/* Takes the sample of an event that was set up so. */
void sep_precise_sample(struct sep_cpu *cpu, unsigned int event, struct perf_event *perf,
			struct perf_sample_data *data, struct pt_regs *regs);

#endif

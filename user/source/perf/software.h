/* SPDX-License-Identifier: GPL-2.0 */
/* What stream.c needs for the samples of software events and tracepoints. */
#ifndef SEP_SOURCE_PERF_SOFTWARE_H
#define SEP_SOURCE_PERF_SOFTWARE_H

#include "source/perf/cpu.h"

/* Some counter of the event that took @sample, whose id may not tell. NULL if it is lost. */
const struct perf_counter *perf_software_identify(struct perf_cpu *pcpu,
						  const struct perf_sample *sample);

/* Keeps track of sep's own processes. */
void perf_software_see_fork(struct perf_cpu *pcpu, const struct sep_task *task);
/* True if @sample is one of sep's own software events, which it then takes out of the count. */
bool perf_software_drop_own(struct perf_cpu *pcpu, int event, const struct perf_sample *sample);

/*
 * As perf_sample_convert(), for an event in perf_plan.copied_apart. @sample is the first in
 * BUFFER_SAMPLES. This overwrites the CPU's scratch space.
 */
void perf_software_convert(struct perf_cpu *pcpu, int event, const struct perf_sample *sample);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one CPU's buffers as a single stream of the driver's records, in order of time. */
#ifndef SEP_SOURCE_PERF_STREAM_H
#define SEP_SOURCE_PERF_STREAM_H

#include "source/perf/cpu.h"

/* Applies new task records to the table of tasks, ahead of the drain. False if there are none. */
bool perf_stream_scan_tasks(struct perf_cpus *cpus);
/* Drops the records that perf_stream_scan_tasks() has applied. */
void perf_stream_skip_tasks(struct perf_cpus *cpus);
/* False if perf_stream_scan_tasks() may be missing some, until the next drain. */
bool perf_stream_has_room(const struct perf_cpus *cpus);

/* As the CPU's @unsampled, but also less the samples that are still in the buffer. */
void perf_stream_unsampled(const struct perf_cpu *pcpu, int64_t unsampled[EVENTS_MAX]);

/* Adds a copy of @record to the stream. Not during a drain. */
void perf_stream_inject(struct perf_cpu *pcpu, const struct sep_record *record);

/* A record that has only a head. Like the next one, it lasts until another call for that CPU. */
const struct sep_record *perf_stream_bare(struct perf_cpu *pcpu, uint16_t type, uint16_t flags,
					  uint64_t time);
const struct sep_record *perf_stream_next(struct perf_cpu *pcpu, uint64_t until);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one CPU's buffers as a single stream of the driver's records, in order of time. */
#ifndef SEP_COLLECT_PERFREAD_H
#define SEP_COLLECT_PERFREAD_H

#include "collect/perfring.h"

/* Shows the rings' table of tasks the records so far, and leaves them. False if none is new. */
bool perf_read_tasks(struct perf_rings *rings);
/* Drops the records that perf_read_tasks() has shown. */
void perf_read_skip_tasks(struct perf_rings *rings);
/* False if perf_read_tasks() may be missing some, until the next drain. */
bool perf_read_has_room(const struct perf_rings *rings);

/* As ring->unsampled, but also less the samples that are still in the buffer. */
void perf_read_unsampled(const struct perf_ring *ring, int64_t unsampled[SEP_MAX_EVENTS]);

/* Adds a copy of @record to the stream. Not during a drain. */
void perf_read_inject(struct perf_ring *ring, const struct sep_record *record);

const struct sep_record *perf_read_next(struct perf_ring *ring, uint64_t until);

#endif

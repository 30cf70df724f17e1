/* SPDX-License-Identifier: GPL-2.0 */
/* Who wakes whom, from the kernel's sched_waking tracepoint. */
#ifndef SEP_COLLECT_PERFWAKE_H
#define SEP_COLLECT_PERFWAKE_H

#include "collect/perfsample.h"

struct perf_waking {
	uint64_t id;		/* 0 if the tracepoint cannot be had */
	unsigned int pid_offset;
};

struct perf_waking perf_waking_find(void);

/* @theirs has PERF_FIELDS and PERF_SAMPLE_RAW. */
bool perf_waking_convert(const struct perf_waking *waking, const struct perf_sample *theirs,
			 struct sep_task *task);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each running thread perf events of its own, exactly once, while new threads appear. */
#ifndef SEP_SOURCE_PERF_ATTACH_H
#define SEP_SOURCE_PERF_ATTACH_H

#include "source/perf/cpu.h"

struct perf_attach {
	struct perf_cpus *cpus;
	struct perf_tasks *tasks;
	/* Appends the processes that are wanted now. It is called until none has a new thread. */
	void (*list)(void *data, struct pids *processes);
	/* Optional. A thread of @pid has its events from @time on; what came before is missing. */
	void (*attached)(void *data, pid_t pid, uint64_t time);
	void *data;
	const struct pids *needed;	/* it is an error if one of these may not be sampled */
};

/* On failure errno is set too. */
int perf_attach(struct perf_attach *attach, struct error *err);

#endif

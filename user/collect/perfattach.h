/* SPDX-License-Identifier: GPL-2.0 */
/* Gives running threads perf events of their own: each thread once, though more keep coming. */
#ifndef SEP_COLLECT_PERFATTACH_H
#define SEP_COLLECT_PERFATTACH_H

#include "collect/perfring.h"

struct perf_attach {
	struct perf_rings *rings;
	struct perf_tasks *tasks;
	/* Appends the processes that are wanted now. It is called until none has a new thread. */
	void (*list)(void *data, struct pids *processes);
	void *data;
	const struct pids *needed;	/* it is an error if one of these may not be sampled */
	struct pids attached;		/* result: those with a thread that got events; to be freed */
};

/* On failure errno is set too. */
int perf_attach(struct perf_attach *attach, struct error *err);

#endif

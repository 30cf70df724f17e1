/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up machine whose CPUs are all busy. See docs/performance.md. */
#ifndef SEP_SELFTESTS_FEED_WORKLOAD_H
#define SEP_SELFTESTS_FEED_WORKLOAD_H

#include <stdbool.h>
#include <stdint.h>

#include "events/events.h"

#define WORKLOAD_EVENTS	2
#define WORKLOAD_RATE	1000	/* samples a second, of each event on each CPU */
#define WORKLOAD_DEPTH	17	/* frames in user mode */

struct workload {
	unsigned int nr_cpus;
	enum stacks stacks;	/* none, fp, or dwarf for records of the walker */
	bool own_files;		/* each process also runs a file that no other does */
	uint64_t life_ns;	/* of a process, on average */
	uint64_t samples, processes;
	struct cpu *cpus;
};

void workload_start(struct workload *workload);

/* Fills the rings up to device_time. */
void workload_run(struct workload *workload);

#endif

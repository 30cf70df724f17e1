/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up machine whose CPUs are all busy. docs/speed.md describes what it runs. */
#ifndef SEP_SELFTESTS_FEED_MACHINE_H
#define SEP_SELFTESTS_FEED_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#define MACHINE_EVENTS	2
#define MACHINE_RATE	1000	/* samples a second, of each event on each CPU */
#define MACHINE_DEPTH	17	/* frames in user mode */

struct machine {
	unsigned int nr_cpus;
	bool stacks;
	bool own_files;		/* each process also runs a file that no other does */
	uint64_t life_ns;	/* of a process, on average */
	uint64_t samples, processes;
	struct cpu *cpus;
};

void machine_start(struct machine *machine);

/* Fills the rings up to device_time. */
void machine_run(struct machine *machine);

#endif

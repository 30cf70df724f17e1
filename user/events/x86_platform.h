/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's processor offers a profiler. */
#ifndef SEP_EVENTS_PLATFORM_H
#define SEP_EVENTS_PLATFORM_H

#include "events/cores.h"

/* The PMU of one type of core. Without a PMU the numbers are 0. */
struct core_pmu {
	const struct core *core;
	bool known_to_perf;
	char cpus[256];
	unsigned int nr_general, nr_fixed;
	unsigned int max_precise;	/* as perf's precise_ip */
	unsigned int nr_branches;	/* that a sample can hold */
};

struct topology {
	unsigned int packages, cores, cpus;	/* that are online */
	bool virtual;
};

void platform_read_pmu(struct core_pmu *pmu, const struct core *core);
void platform_read_topology(struct topology *topology);
/* The counters are KVM's, and of AMD's kind that has no global control. */
bool platform_has_kvm_amd_v1(void);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's processor offers a profiler. */
#ifndef SEP_EVENTS_X86_PLATFORM_H
#define SEP_EVENTS_X86_PLATFORM_H

#include "events/x86_cpuid.h"
#include "tb7/format.h"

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
	unsigned int packages, dies, cores, cpus;	/* that are online */
	bool virtual;
};

void platform_read_pmu(struct core_pmu *pmu, const struct core *core);
/* True of a CPU that is only pretended, too. */
bool platform_has_pmu(void);
void platform_read_topology(struct topology *topology);
/* The CPU's nominal speed, which is that of its time stamp counter. */
unsigned int platform_nominal_khz(void);
/* Sets what formulas ask about this machine: @event_table, and from @nr_cpus to @has_pmem. */
void platform_describe(struct tb7_run *run);
/* A number in the "caps" folder of perf's core PMU; on a hybrid CPU, that of the large cores. */
long platform_capability(const char *name, long otherwise);
/* This is a KVM guest on AMD, without PerfMonV2's global control of the counters. */
bool platform_has_kvm_amd_v1(void);
/* The event gives its data's source only in a group that SELECT_LOADS_AUX leads. */
bool platform_needs_load_leader(const struct sep_event *spec);
bool platform_counts_cycles(const struct sep_counter_info *counter);

#endif

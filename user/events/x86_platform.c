// SPDX-License-Identifier: GPL-2.0
#include "events/platform.h"

#include <cpuid.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "collect/cpus.h"

#define CPUID_HYPERVISOR	(1U << 31)	/* leaf 1, ECX */
#define CPUID_PERFMON		0xa
#define CPUID_PERFMON_EXT	0x23
#define CPUID_HAS_PERFMON_EXT	(1U << 8)	/* leaf 7.1, EAX */
#define CPUID_HYPERVISOR_NAME	0x40000000
#define CPUID_AMD_FEATURES	0x80000001
#define CPUID_AMD_CORE_COUNTERS	(1U << 23)
#define CPUID_AMD_PERFMON	0x80000022

struct leaf {
	unsigned int eax, ebx, ecx, edx;
};

static struct leaf read_leaf(unsigned int number, unsigned int index)
{
	struct leaf leaf = {};

	__get_cpuid_count(number, index, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

static void count_intel(struct core_pmu *pmu)
{
	struct leaf leaf = read_leaf(CPUID_PERFMON, 0);

	pmu->nr_general = leaf.eax >> 8 & 0xff;
	pmu->nr_fixed = (leaf.eax & 0xff) > 1 ? leaf.edx & 0x1f : 0;
	if (read_leaf(7, 1).eax & CPUID_HAS_PERFMON_EXT &&
	    read_leaf(CPUID_PERFMON_EXT, 0).eax & 2) {
		leaf = read_leaf(CPUID_PERFMON_EXT, 1);
		pmu->nr_general = (unsigned int)__builtin_popcount(leaf.eax);
		pmu->nr_fixed = (unsigned int)__builtin_popcount(leaf.ebx);
	} else if (!strcmp(pmu->core->name, "cpu_core") && pmu->nr_general == 6) {
		/* Alder Lake's leaf has only the counters that both types of core have. */
		pmu->nr_general += 2;
		pmu->nr_fixed++;
	}
}

static void count_amd(struct core_pmu *pmu)
{
	struct leaf leaf = read_leaf(CPUID_AMD_PERFMON, 0);

	if (leaf.eax & 1)
		pmu->nr_general = leaf.ebx & 0xf;
	else
		pmu->nr_general =
			read_leaf(CPUID_AMD_FEATURES, 0).ecx & CPUID_AMD_CORE_COUNTERS ? 6 : 4;
}

static unsigned int read_capability(const struct core *core, const char *file)
{
	char text[16];

	core_read(core, file, text, sizeof(text));
	return (unsigned int)strtoul(text, NULL, 10);
}

void platform_read_pmu(struct core_pmu *pmu, const struct core *core)
{
	struct cpus own, before;
	bool moved;
	char type[16];

	*pmu = (struct core_pmu){
		.core = core,
		.known_to_perf = core_read(core, "type", type, sizeof(type)) > 0,
		.max_precise = read_capability(core, "caps/max_precise"),
		.nr_branches = read_capability(core, "caps/branches"),
	};
	if (core_read(core, "cpus", pmu->cpus, sizeof(pmu->cpus)) <= 0)
		read_text("/sys/devices/system/cpu/online", pmu->cpus, sizeof(pmu->cpus));
	moved = *core->name && cpus_parse(&own, pmu->cpus) &&
		!sched_getaffinity(0, sizeof(before), (cpu_set_t *)&before) &&
		!sched_setaffinity(0, sizeof(own), (cpu_set_t *)&own);
	/* AMD's CPUID cannot say that there are no counters. */
	if (processor_get()->intel)
		count_intel(pmu);
	else if (pmu->known_to_perf)
		count_amd(pmu);
	if (moved)
		sched_setaffinity(0, sizeof(before), (cpu_set_t *)&before);
}

bool platform_has_kvm_amd_v1(void)
{
	struct leaf name;

	__cpuid(CPUID_HYPERVISOR_NAME, name.eax, name.ebx, name.ecx, name.edx);
	return !memcmp(&name.ebx, "KVMK", 4) && !processor_get()->intel &&
	       !(read_leaf(CPUID_AMD_PERFMON, 0).eax & 1);
}

static bool is_first_of(unsigned int cpu, const char *siblings)
{
	char path[96], list[16];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/topology/%s", cpu, siblings);
	return read_text(path, list, sizeof(list)) > 0 && strtoul(list, NULL, 10) == cpu;
}

void platform_read_topology(struct topology *topology)
{
	struct cpus online;

	cpus_read(&online, "online");
	*topology = (struct topology){ .virtual = read_leaf(1, 0).ecx & CPUID_HYPERVISOR };
	for_each_cpu(cpu, &online) {
		topology->cpus++;
		topology->cores += is_first_of(cpu, "thread_siblings_list");
		topology->packages += is_first_of(cpu, "core_siblings_list");
	}
}

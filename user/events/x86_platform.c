// SPDX-License-Identifier: GPL-2.0
#include "events/x86_platform.h"

#include <cpuid.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cpumask.h"
#include "base/util.h"
#include "sys/host.h"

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

void platform_read_pmu(struct core_pmu *pmu, const struct core *core)
{
	struct cpumask own, before;
	bool moved;

	*pmu = (struct core_pmu){
		.core = core,
		.known_to_perf = core_read_number(core, "type"),
		.max_precise = (unsigned int)core_read_number(core, "caps/max_precise"),
		.nr_branches = (unsigned int)core_read_number(core, "caps/branches"),
	};
	if (core_read(core, "cpus", pmu->cpus, sizeof(pmu->cpus)) <= 0)
		read_text("/sys/devices/system/cpu/online", pmu->cpus, sizeof(pmu->cpus));
	moved = *core->name && cpumask_parse(&own, pmu->cpus) &&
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

bool platform_has_pmu(void)
{
	const struct processor *processor = processor_get();
	struct core_pmu pmu;

	if (processor->pretended)
		return true;
	platform_read_pmu(&pmu, &processor->cores[0]);
	return pmu.nr_general;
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
	struct cpumask online;

	cpumask_read(&online, "online");
	*topology = (struct topology){ .virtual = host_is_virtual() };
	for_each_cpu(cpu, &online) {
		topology->cpus++;
		topology->cores += is_first_of(cpu, "thread_siblings_list");
		topology->dies += is_first_of(cpu, "die_cpus_list");
		topology->packages += is_first_of(cpu, "core_siblings_list");
	}
}

/* Reads both clocks together: the tightest of a few tries, in case we are preempted. */
static void read_clocks(uint64_t *ns, uint64_t *cycles)
{
	uint64_t tightest = UINT64_MAX;

	for (int try = 0; try < 5; try++) {
		uint64_t before = __builtin_ia32_rdtsc(), now = monotonic_ns();
		uint64_t took = __builtin_ia32_rdtsc() - before;

		if (took < tightest) {
			tightest = took;
			*ns = now;
			*cycles = before + took / 2;
		}
	}
}

unsigned int platform_nominal_khz(void)
{
	const struct timespec pause = { .tv_nsec = 3 * NSEC_PER_MSEC };
	uint64_t ns[2] = {}, cycles[2] = {};
	double mhz;

	read_clocks(&ns[0], &cycles[0]);
	nanosleep(&pause, NULL);
	read_clocks(&ns[1], &cycles[1]);
	mhz = 1000 * (double)(cycles[1] - cycles[0]) / (double)MAX(ns[1] - ns[0], 1);
	return (unsigned int)lround(mhz) * 1000;
}

void platform_describe(struct tb7_run *run)
{
	/* It is read once, so that a collection keeps the formulas that it began with. */
	static struct topology topology;

	if (!topology.cpus)
		platform_read_topology(&topology);
	run->event_table = processor_model();
	run->nr_cpus = topology.cpus;
	run->nr_cores = topology.cores ?: topology.cpus;
	run->nr_dies = topology.dies ?: topology.packages;
	run->nr_packages = topology.packages;
	run->has_pmem = !access("/sys/firmware/acpi/tables/NFIT", F_OK);
}

long platform_capability(const char *name, long otherwise)
{
	char __autofree *plain = concat(PERF_PMUS "cpu/caps/", name, NULL);
	char __autofree *hybrid = concat(PERF_PMUS "cpu_core/caps/", name, NULL);

	return read_number(plain, read_number(hybrid, otherwise));
}

bool platform_needs_load_leader(const struct sep_event *spec)
{
	return spec->flags & SEP_EVENT_MEMORY && (uint16_t)spec->config == SELECT_LOAD_LATENCY &&
	       (!access(PERF_PMUS "cpu/events/mem-loads-aux", F_OK) ||
		!access(PERF_PMUS "cpu_core/events/mem-loads-aux", F_OK));
}

/* Intel's fixed counter 1, or the event select of Intel or of AMD. */
bool platform_counts_cycles(const struct sep_counter_info *counter)
{
	if (counter->flags & SEP_COUNTER_FIXED)
		return counter->index == 1;
	return (counter->value & 0xffff) == 0x3c || (counter->value & 0xffff) == 0x76;
}

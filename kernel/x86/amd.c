// SPDX-License-Identifier: GPL-2.0
/* AMD's core counters: the legacy four, the core extension, and PerfMonV2. */
#include <linux/perf_event.h>

#include "compat.h"
#include "pmu.h"

#define PERFMON_LEAF	0x80000022

static const u16 generic_events[SEP_GENERIC_REF_CYCLES + 1] = {
	[SEP_GENERIC_CYCLES]		= 0x0076,
	[SEP_GENERIC_INSTRUCTIONS]	= 0x00c0,
	[SEP_GENERIC_CACHE_REFERENCES]	= 0xff60,
	[SEP_GENERIC_CACHE_MISSES]	= 0x0964,
	[SEP_GENERIC_BRANCHES]		= 0x00c2,
	[SEP_GENERIC_BRANCH_MISSES]	= 0x00c3,
};

static bool amd_encode(const struct sep_pmu *pmu, const struct sep_event *event,
		       struct sep_encoding *encoding)
{
	u64 code = event->config & AMD64_EVENTSEL_EVENT;

	if (event->kind == SEP_EVENT_GENERIC) {
		encoding->select = generic_events[event->config];
		return encoding->select;
	}
	encoding->select = event->config;
	/* Refuse retired FLOPs, which needs a pair of counters, and the pair's merge event. */
	return code != 0x003 && code != AMD64_EVENTSEL_EVENT;
}

void sep_amd_describe(struct sep_pmu *pmu)
{
	u8 family = boot_cpu_data.x86;

	/* Zen. Earlier families tie events to counters in ways that only perf knows. */
	pmu->known = family >= 0x17 && family <= 0x1a;
	pmu->late_nmis = true;
	pmu->version = 1;
	pmu->bits = 48;
	pmu->max_general = BIT_ULL(46);
	pmu->encode = amd_encode;

	if (boot_cpu_has(X86_FEATURE_PERFCTR_CORE)) {
		pmu->nr_general = AMD64_NUM_COUNTERS_CORE;
		pmu->stride = 2;
		pmu->select_base = MSR_F15H_PERF_CTL;
		pmu->count_base = MSR_F15H_PERF_CTR;
		if (boot_cpu_data.extended_cpuid_level >= PERFMON_LEAF &&
		    cpuid_eax(PERFMON_LEAF) & 1) {
			pmu->version = 2;
			pmu->nr_general = cpuid_ebx(PERFMON_LEAF) & 0xf;
			pmu->global_control = MSR_AMD64_PERF_CNTR_GLOBAL_CTL;
			pmu->global_ack = MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR;
		}
	} else {
		pmu->nr_general = AMD64_NUM_COUNTERS;
		pmu->stride = 1;
		pmu->select_base = MSR_K7_EVNTSEL0;
		pmu->count_base = MSR_K7_PERFCTR0;
	}
	pmu->write_base = pmu->count_base;
}

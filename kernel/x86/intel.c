// SPDX-License-Identifier: GPL-2.0
/* Intel architectural performance monitoring, versions 2 to 5. */
#include <linux/perf_event.h>

#include "compat.h"
#include "pmu.h"

#define FULL_WIDTH_WRITES	BIT_ULL(13)	/* of IA32_PERF_CAPABILITIES */

/*
 * Family 6 models from Skylake on that have one kind of core. Earlier ones have errata about short
 * periods, or corrupt their sibling thread's counts.
 */
static const u8 known_models[] = {
	0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6,	/* Skylake to Comet Lake */
	0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7,	/* Ice Lake to Rocket Lake */
	0x8f, 0xcf, 0xad, 0xae,				/* Sapphire to Granite Rapids */
};

/* By enum sep_generic_event: the event, and its bit among those that CPUID says are missing. */
static const struct {
	u16 select;
	u8 missing;
} generic_events[] = {
	[SEP_GENERIC_CYCLES]		= { 0x003c, 0 },
	[SEP_GENERIC_INSTRUCTIONS]	= { 0x00c0, 1 },
	[SEP_GENERIC_CACHE_REFERENCES]	= { 0x4f2e, 3 },
	[SEP_GENERIC_CACHE_MISSES]	= { 0x412e, 4 },
	[SEP_GENERIC_BRANCHES]		= { 0x00c4, 5 },
	[SEP_GENERIC_BRANCH_MISSES]	= { 0x00c5, 6 },
	[SEP_GENERIC_BUS_CYCLES]	= { 0x013c, 2 },
	[SEP_GENERIC_REF_CYCLES]	= { 0x0300, 2 },
};

/* These need a second register on some model that we know, or are not events at all. */
static bool is_unsupported(u64 select)
{
	static const u8 codes[] = { 0x00, 0x2a, 0x2b, 0xb7, 0xbb, 0xc6, 0xcd, 0xce };

	return memchr(codes, select & 0xff, sizeof(codes)) || (u16)select == 0x04c2 ||
	       (u16)select == 0x40ad;
}

static bool needs_one_counter(u16 event)
{
	return event == 0x01c0 || event == 0x04a4 || event == 0x08a4;
}

static bool intel_encode(const struct sep_pmu *pmu, const struct sep_event *event,
			 struct sep_encoding *encoding)
{
	u64 select = event->config;

	if (event->kind == SEP_EVENT_GENERIC) {
		if (cpuid_ebx(0xa) & BIT(generic_events[event->config].missing))
			return false;
		select = generic_events[event->config].select;
	} else if (!event->counters) {
		if (needs_one_counter(select))
			return false;
		/* Many events count only on the first four. */
		encoding->general &= 0xf;
	}
	/* With this erratum's microcode, using counter 3 aborts every transaction. */
	if (boot_cpu_has(X86_FEATURE_TSX_FORCE_ABORT))
		encoding->general &= ~BIT(3);

	encoding->select = select;
	switch (select) {
	case 0x00c0:
		encoding->fixed = 0;
		return true;
	case 0x003c:
		encoding->fixed = 1;
		return true;
	case 0x0300:
		encoding->fixed = 2;
		encoding->general = 0;
		return pmu->nr_fixed > 2;
	case 0x0400:	/* top-down slots */
		encoding->fixed = 3;
		encoding->general = 0;
		return pmu->nr_fixed > 3;
	default:
		return !is_unsupported(select);
	}
}

void sep_intel_describe(struct sep_pmu *pmu)
{
	union cpuid10_eax eax;
	union cpuid10_edx edx;
	u64 capabilities = 0;

	if (!boot_cpu_has(X86_FEATURE_ARCH_PERFMON))
		return;
	eax.full = cpuid_eax(0xa);
	edx.full = cpuid_edx(0xa);
	pmu->version = eax.split.version_id;
	pmu->nr_general = eax.split.num_counters;
	pmu->nr_fixed = pmu->version >= 2 ? edx.split.num_counters_fixed : 0;
	pmu->bits = eax.split.bit_width;
	pmu->known = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && boot_cpu_data.x86 == 6 &&
		     memchr(known_models, boot_cpu_data.x86_model, sizeof(known_models)) &&
		     pmu->version >= 2 && pmu->version <= 5 &&
		     (!pmu->nr_fixed || edx.split.bit_width_fixed == pmu->bits);

	pmu->stride = 1;
	pmu->select_base = MSR_ARCH_PERFMON_EVENTSEL0;
	pmu->count_base = MSR_ARCH_PERFMON_PERFCTR0;
	pmu->global_control = MSR_CORE_PERF_GLOBAL_CTRL;
	pmu->global_ack = MSR_CORE_PERF_GLOBAL_OVF_CTRL;
	pmu->global_status = MSR_CORE_PERF_GLOBAL_STATUS;
	pmu->freeze_bit = pmu->version >= 4 ? GLOBAL_STATUS_COUNTERS_FROZEN : 0;
	pmu->trace_bit = GLOBAL_STATUS_TRACE_TOPAPMI;
	pmu->encode = intel_encode;

	if (boot_cpu_has(X86_FEATURE_PDCM) &&
	    rdmsrq_safe(MSR_IA32_PERF_CAPABILITIES, &capabilities))
		capabilities = 0;
	/* A write to the legacy address takes 32 bits and extends their sign. */
	pmu->write_base = capabilities & FULL_WIDTH_WRITES ? MSR_IA32_PMC0 : pmu->count_base;
	pmu->max_general = capabilities & FULL_WIDTH_WRITES ? BIT_ULL(46) : S32_MAX;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/perf_event.h>
#include <linux/smp.h>

#include "collection.h"
#include "compat.h"
#include "pmu.h"

/* A fixed counter's four bits of the control register. */
#define FIXED_KERNEL	0x1ULL
#define FIXED_USER	0x2ULL
#define FIXED_INTERRUPT	0x8ULL
#define FIXED_SHIFT(n)	(4 * (n))

/* In the event selects of perfmon version 6. */
#define SELECT_EQ	BIT_ULL(36)
#define SELECT_UMASK2	GENMASK_ULL(47, 40)

static bool is_amd(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_AMD ||
	       boot_cpu_data.x86_vendor == X86_VENDOR_HYGON;
}

void sep_pmu_describe(struct sep_pmu *pmu)
{
	memset(pmu, 0, sizeof(*pmu));
	if (is_amd())
		sep_amd_describe(pmu);
	else
		sep_intel_describe(pmu);
	if (pmu->nr_general > SEP_PMU_MAX_GENERAL || pmu->nr_fixed > SEP_PMU_MAX_FIXED ||
	    pmu->bits != 48 || !boot_cpu_has(X86_FEATURE_APIC) || boot_cpu_has(X86_FEATURE_XENPV))
		pmu->known = false;
}

u64 sep_pmu_raw_mask(void)
{
	return is_amd() ? AMD64_RAW_EVENT_MASK : X86_RAW_EVENT_MASK;
}

u64 sep_pmu_extended_mask(void)
{
	return is_amd() ? 0 : SELECT_EQ | SELECT_UMASK2;
}

int sep_pmu_perf_type(unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
		.exclude_guest = 1,
	};
	struct perf_event *perf = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	int type;

	if (IS_ERR(perf))
		return PTR_ERR(perf);
	type = perf->pmu->type;
	perf_event_release_kernel(perf);
	return type;
}

/* Sets a general counter's enable bit, and returns whether that changed it. */
static __always_inline bool set_enabled(const struct sep_pmu *pmu, unsigned int n, bool enabled)
{
	u32 reg = pmu->select_base + n * pmu->stride;
	u64 select = native_rdmsrq(reg);

	if (!(select & ARCH_PERFMON_EVENTSEL_ENABLE) != enabled)
		return false;
	native_wrmsrq(reg, select ^ ARCH_PERFMON_EVENTSEL_ENABLE);
	return true;
}

u64 sep_pmu_freeze(const struct sep_pmu *pmu)
{
	u64 enabled = 0;
	unsigned int n;

	if (pmu->global_control) {
		enabled = native_rdmsrq(pmu->global_control);
		native_wrmsrq(pmu->global_control, 0);
		return enabled;
	}
	for (n = 0; n < pmu->nr_general; n++)
		enabled |= set_enabled(pmu, n, false) ? BIT_ULL(n) : 0;
	return enabled;
}

void sep_pmu_thaw(const struct sep_pmu *pmu, u64 enabled)
{
	if (enabled && pmu->global_control)
		native_wrmsrq(pmu->global_control, enabled);
	for (; enabled && !pmu->global_control; enabled &= enabled - 1)
		set_enabled(pmu, __ffs64(enabled), true);
}

static struct sep_hw_counter general_counter(const struct sep_pmu *pmu, unsigned int n, u64 select,
					     u32 flags)
{
	return (struct sep_hw_counter){
		.rdpmc = n,
		.count_reg = pmu->write_base + n * pmu->stride,
		.select_reg = pmu->select_base + n * pmu->stride,
		.select_mask = U64_MAX,
		.select = select | ARCH_PERFMON_EVENTSEL_ENABLE | ARCH_PERFMON_EVENTSEL_INT |
			  (flags & SEP_EVENT_USER ? ARCH_PERFMON_EVENTSEL_USR : 0) |
			  (flags & SEP_EVENT_KERNEL ? ARCH_PERFMON_EVENTSEL_OS : 0),
		.global_bit = BIT_ULL(n),
	};
}

static struct sep_hw_counter fixed_counter(unsigned int n, u32 flags)
{
	return (struct sep_hw_counter){
		.rdpmc = BIT(30) | n,
		.count_reg = MSR_ARCH_PERFMON_FIXED_CTR0 + n,
		.select_reg = MSR_ARCH_PERFMON_FIXED_CTR_CTRL,
		.select_mask = 0xfULL << FIXED_SHIFT(n),
		.select = (FIXED_INTERRUPT | (flags & SEP_EVENT_USER ? FIXED_USER : 0) |
			   (flags & SEP_EVENT_KERNEL ? FIXED_KERNEL : 0)) << FIXED_SHIFT(n),
		.global_bit = BIT_ULL(INTEL_PMC_IDX_FIXED + n),
	};
}

static bool encode(const struct sep_pmu *pmu, const struct sep_event *event,
		   struct sep_encoding *encoding)
{
	*encoding = (struct sep_encoding){
		.general = (BIT(pmu->nr_general) - 1) & (event->counters ?: U32_MAX),
		.fixed = SEP_PMU_NO_FIXED,
	};
	return pmu->encode(pmu, event, encoding);
}

/* Gives @event a free fixed counter, in every group, or else checks that a general one can do. */
static int assign_fixed(const struct sep_pmu *pmu, const struct sep_event *event,
			struct sep_assignment *assignment, u32 *free, struct sep_refusal *refusal)
{
	struct sep_encoding encoding;

	if (!encode(pmu, event, &encoding))
		return sep_refuse(refusal, SEP_REASON_EVENT, -EOPNOTSUPP);
	if (encoding.fixed != SEP_PMU_NO_FIXED && *free & BIT(encoding.fixed)) {
		*free &= ~BIT(encoding.fixed);
		assignment->hw = fixed_counter(encoding.fixed, event->flags);
		assignment->group_mask = U32_MAX;
		return 0;
	}
	if (!encoding.general)
		return sep_refuse(refusal, SEP_REASON_COUNTERS, -ENOSPC);
	/* The varied period can be an eighth longer than its mean. */
	if (event->period > pmu->max_general / 8 * 7) {
		refusal->value = pmu->max_general / 8 * 7;
		return sep_refuse(refusal, SEP_REASON_PERIOD, -ERANGE);
	}
	return 0;
}

int sep_pmu_assign(const struct sep_pmu *pmu, const struct sep_event *events,
		   unsigned int nr_events, struct sep_assignment *assignments,
		   struct sep_refusal *refusal)
{
	u32 free_fixed = BIT(pmu->nr_fixed) - 1, taken[SEP_MAX_EVENTS] = {};
	unsigned int i, n, choices, group, nr_groups = 1;
	struct sep_encoding encoding;
	int err;

	for (i = 0; i < nr_events; i++) {
		refusal->event = i;
		assignments[i].group_mask = 0;
		err = !sep_event_is_hardware(&events[i]) ? 0 :
		      assign_fixed(pmu, &events[i], &assignments[i], &free_fixed, refusal);
		if (err)
			return err;
	}
	refusal->event = 0;

	/* The events with the fewest counters to choose from go first. */
	for (choices = 1; choices <= pmu->nr_general; choices++) {
		for (i = 0; i < nr_events; i++) {
			if (assignments[i].group_mask || !sep_event_is_hardware(&events[i]) ||
			    !encode(pmu, &events[i], &encoding) ||
			    hweight32(encoding.general) != choices)
				continue;
			for (group = 0; !(encoding.general & ~taken[group]); group++)
				;
			/* Take the highest, since constrained events need the low counters. */
			n = __fls(encoding.general & ~taken[group]);
			taken[group] |= BIT(n);
			assignments[i].hw = general_counter(pmu, n, encoding.select,
							    events[i].flags);
			assignments[i].group_mask = BIT(group);
			nr_groups = max(nr_groups, group + 1);
		}
	}
	return nr_groups;
}

struct scan {
	const struct sep_pmu *pmu;
	struct sep_counter_info enabled[SEP_PMU_MAX_COUNTERS];
	unsigned int nr_enabled;
	u32 faulted;
};

static void scan_register(struct scan *scan, u32 reg, u32 index, u32 flags, u64 enables,
			  u64 interrupts)
{
	u64 value;

	if (rdmsrq_safe(reg, &value))
		scan->faulted = reg;
	else if (value & enables)
		scan->enabled[scan->nr_enabled++] = (struct sep_counter_info){
			.cpu = smp_processor_id(),
			.index = index,
			.flags = flags | (value & interrupts ? SEP_COUNTER_INTERRUPTS : 0),
			.reg = reg,
			.value = value,
		};
}

static void scan_cpu(void *data)
{
	struct scan *scan = data;
	const struct sep_pmu *pmu = scan->pmu;
	unsigned int n;

	scan->nr_enabled = 0;
	for (n = 0; n < pmu->nr_general && n < SEP_PMU_MAX_GENERAL; n++)
		scan_register(scan, pmu->select_base + n * pmu->stride, n, 0,
			      ARCH_PERFMON_EVENTSEL_ENABLE, ARCH_PERFMON_EVENTSEL_INT);
	for (n = 0; n < pmu->nr_fixed && n < SEP_PMU_MAX_FIXED; n++)
		scan_register(scan, MSR_ARCH_PERFMON_FIXED_CTR_CTRL, n, SEP_COUNTER_FIXED,
			      (FIXED_KERNEL | FIXED_USER) << FIXED_SHIFT(n),
			      FIXED_INTERRUPT << FIXED_SHIFT(n));
}

int sep_pmu_check_idle(const struct sep_pmu *pmu, struct sep_refusal *refusal)
{
	struct scan scan = { .pmu = pmu };

	scan_cpu(&scan);
	if (scan.faulted) {
		refusal->reg = scan.faulted;
		return sep_refuse(refusal, SEP_REASON_FAULT, -ENODEV);
	}
	if (scan.nr_enabled) {
		refusal->reg = scan.enabled[0].reg;
		refusal->value = scan.enabled[0].value;
		return sep_refuse(refusal, SEP_REASON_ENABLED, -EBUSY);
	}
	return 0;
}

int sep_pmu_list_enabled(struct sep_reply *reply)
{
	struct sep_pmu pmu;
	struct scan scan = { .pmu = &pmu };
	unsigned int id;
	int err = 0;

	sep_pmu_describe(&pmu);
	for_each_online_cpu(id)
		if (!err && !smp_call_function_single(id, scan_cpu, &scan, true))
			err = sep_reply_add(reply, scan.enabled,
					    scan.nr_enabled * sizeof(*scan.enabled));
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/perf_event.h>
#include <asm/nmi.h>

#include "claim.h"
#include "collection.h"
#include "watchdog.h"

static void unreserve(const struct sep_pmu *pmu, unsigned int count)
{
	while (count--) {
		release_evntsel_nmi(pmu->select_base + count * pmu->stride);
		release_perfctr_nmi(pmu->count_base + count * pmu->stride);
	}
}

/* Both registers of each: with full-width writes, perf conflicts with us only on the select. */
static bool reserve(const struct sep_pmu *pmu)
{
	unsigned int n;

	for (n = 0; n < pmu->nr_general; n++) {
		if (!reserve_perfctr_nmi(pmu->count_base + n * pmu->stride))
			break;
		if (!reserve_evntsel_nmi(pmu->select_base + n * pmu->stride)) {
			release_perfctr_nmi(pmu->count_base + n * pmu->stride);
			break;
		}
	}
	if (n < pmu->nr_general)
		unreserve(pmu, n);
	return n == pmu->nr_general;
}

/* A reservation is worth only what it keeps out, so ask perf for a counter ourselves. */
static int prove_exclusion(struct sep_refusal *refusal)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
	};
	struct perf_event *event;

	cpus_read_lock();
	event = perf_event_create_kernel_counter(&attr, raw_smp_processor_id(), NULL, NULL, NULL);
	cpus_read_unlock();
	if (!IS_ERR(event)) {
		perf_event_release_kernel(event);
		return sep_refuse(refusal, SEP_REASON_UNGUARDED, -ENODEV);
	}
	switch (PTR_ERR(event)) {
	case -EBUSY:
		return 0;
	case -ENOMEM:
		return -ENOMEM;
	case -EACCES:
		/* Perf asks for the caller's rights only once it has the hardware. */
		return sep_refuse(refusal, SEP_REASON_UNGUARDED, -ENODEV);
	default:
		/* The kernel tried the PMU at boot and gave it up. */
		return sep_refuse(refusal, SEP_REASON_NO_PMU, -ENODEV);
	}
}

struct inspection {
	const struct sep_pmu *pmu;
	struct sep_refusal *refusal;
	int err;
};

static void inspect_cpu(void *data)
{
	struct inspection *inspection = data;

	inspection->err = sep_pmu_check_idle(inspection->pmu, inspection->refusal);
	if (inspection->err)
		inspection->refusal->cpu = smp_processor_id();
}

static int inspect(const struct sep_pmu *pmu, struct sep_refusal *refusal)
{
	struct inspection inspection = { pmu, refusal };
	unsigned int id;

	for_each_online_cpu(id)
		if (!inspection.err)
			smp_call_function_single(id, inspect_cpu, &inspection, true);
	return inspection.err;
}

int sep_claim_take(const struct sep_pmu *pmu, struct sep_refusal *refusal)
{
	int err;

	if (!reserve(pmu) && !(sep_watchdog_pause() && reserve(pmu))) {
		sep_watchdog_resume();
		return sep_refuse(refusal, SEP_REASON_KERNEL, -EBUSY);
	}
	err = inspect(pmu, refusal) ?: prove_exclusion(refusal);
	if (err)
		sep_claim_drop(pmu);
	return err;
}

void sep_claim_drop(const struct sep_pmu *pmu)
{
	unreserve(pmu, pmu->nr_general);
	sep_watchdog_resume();
}

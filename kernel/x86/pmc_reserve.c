// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/kthread.h>
#include <linux/perf_event.h>
#include <linux/sched/mm.h>
#include <asm/nmi.h>
#include <asm/special_insns.h>

#include "claim.h"
#include "collection.h"
#include "kvm.h"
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
		.exclude_guest = 1,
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

struct visit {
	struct work_struct work;
	struct completion done;
	struct mm_struct *spaces[3];	/* NULL ends them */
};

static void visit_address_spaces(struct work_struct *work)
{
	struct visit *visit = container_of(work, struct visit, work);
	struct mm_struct **space;

	for (space = visit->spaces; *space; space++) {
		kthread_use_mm(*space);
		kthread_unuse_mm(*space);
	}
	complete(&visit->done);
}

/*
 * Where every task may use RDPMC (rdpmc=2), a CPU zeroes the counters that perf has used when it
 * next changes its address space, which would look like an overflow of ours. So each CPU is made
 * to change it now. It visits two, since it may be in one of them already.
 */
static void settle_dirty_counters(void)
{
	struct visit visit = {};
	unsigned int id;

	if (!(native_read_cr4() & X86_CR4_PCE))
		return;
	visit.spaces[0] = get_task_mm(current);
	if (!visit.spaces[0])
		return;
	visit.spaces[1] = get_task_mm(init_pid_ns.child_reaper);
	INIT_WORK_ONSTACK(&visit.work, visit_address_spaces);
	for_each_online_cpu(id) {
		init_completion(&visit.done);
		queue_work_on(id, system_highpri_wq, &visit.work);
		/* A real-time task can keep its CPU for ever. */
		wait_for_completion_timeout(&visit.done, HZ / 10);
		cancel_work_sync(&visit.work);
	}
	destroy_work_on_stack(&visit.work);
	if (visit.spaces[1])
		mmput(visit.spaces[1]);
	mmput(visit.spaces[0]);
}

int sep_claim_take(const struct sep_pmu *pmu, struct sep_refusal *refusal)
{
	int err;

	if (sep_kvm_mediates_pmu())
		return sep_refuse(refusal, SEP_REASON_MEDIATED, -EBUSY);
	if (!reserve(pmu) && !(sep_watchdog_pause() && reserve(pmu))) {
		sep_watchdog_resume();
		return sep_refuse(refusal, SEP_REASON_KERNEL, -EBUSY);
	}
	err = inspect(pmu, refusal) ?: prove_exclusion(refusal);
	if (err)
		sep_claim_drop(pmu);
	else
		settle_dirty_counters();
	return err;
}

void sep_claim_drop(const struct sep_pmu *pmu)
{
	unreserve(pmu, pmu->nr_general);
	sep_watchdog_resume();
}

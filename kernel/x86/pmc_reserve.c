// SPDX-License-Identifier: GPL-2.0
/* Taking the performance counters from perf and the NMI watchdog, for the direct engine. */
#include <linux/cpu.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <asm/nmi.h>
#include <asm/special_insns.h>

#include "collection.h"
#include "kvm.h"
#include "pmu.h"
#include "watchdog.h"

static void unreserve(const struct sep_pmu *pmu, unsigned int count)
{
	while (count--) {
		release_evntsel_nmi(pmu->select_base + count * pmu->stride);
		release_perfctr_nmi(pmu->count_base + count * pmu->stride);
	}
}

/* Both MSRs of each counter: with full-width writes, only the select conflicts with perf. */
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

/* Checks that the reservation does keep perf out, by asking perf for a counter. */
static int check_perf_is_excluded(struct sep_refusal *refusal)
{
	int type;

	cpus_read_lock();
	type = sep_pmu_perf_type(raw_smp_processor_id());
	cpus_read_unlock();
	if (type >= 0)
		return sep_refuse(refusal, SEP_REASON_UNGUARDED, -ENODEV);
	switch (type) {
	case -EBUSY:
		return 0;
	case -ENOMEM:
		return -ENOMEM;
	case -EACCES:
		/* perf checks the caller's rights only after it has reserved the hardware. */
		return sep_refuse(refusal, SEP_REASON_UNGUARDED, -ENODEV);
	default:
		/* The kernel found the PMU broken at boot. */
		return sep_refuse(refusal, SEP_REASON_NO_PMU, -ENODEV);
	}
}

struct idle_check {
	const struct sep_pmu *pmu;
	struct sep_refusal *refusal;
	int err;
};

static void check_cpu_idle(void *data)
{
	struct idle_check *check = data;

	check->err = sep_pmu_check_idle(check->pmu, check->refusal);
	if (check->err)
		check->refusal->cpu = smp_processor_id();
}

static int check_all_idle(const struct sep_pmu *pmu, struct sep_refusal *refusal)
{
	struct idle_check check = { pmu, refusal };
	unsigned int id;

	for_each_online_cpu(id)
		if (!check.err)
			smp_call_function_single(id, check_cpu_idle, &check, true);
	return check.err;
}

struct mm_switch {
	struct work_struct work;
	struct completion done;
	struct mm_struct *mms[3];	/* NULL ends them */
};

static void switch_mms(struct work_struct *work)
{
	struct mm_switch *request = container_of(work, struct mm_switch, work);
	struct mm_struct **mm;

	for (mm = request->mms; *mm; mm++) {
		kthread_use_mm(*mm);
		kthread_unuse_mm(*mm);
	}
	complete(&request->done);
}

/*
 * With rdpmc=2 in sysfs, a CPU zeroes the counters that perf has used at its next switch of address
 * space, which would look like an overflow of ours. So make each CPU switch now. It switches to two
 * address spaces, since it may be in one of them already.
 */
static void flush_dirty_counters(void)
{
	struct mm_switch request = {};
	unsigned int id;

	if (!(native_read_cr4() & X86_CR4_PCE))
		return;
	request.mms[0] = get_task_mm(current);
	if (!request.mms[0])
		return;
	request.mms[1] = get_task_mm(init_pid_ns.child_reaper);
	INIT_WORK_ONSTACK(&request.work, switch_mms);
	for_each_online_cpu(id) {
		init_completion(&request.done);
		queue_work_on(id, system_highpri_wq, &request.work);
		/* A real-time task can keep its CPU for ever. */
		wait_for_completion_timeout(&request.done, HZ / 10);
		cancel_work_sync(&request.work);
	}
	destroy_work_on_stack(&request.work);
	if (request.mms[1])
		mmput(request.mms[1]);
	mmput(request.mms[0]);
}

int sep_pmc_reserve(const struct sep_pmu *pmu, struct sep_refusal *refusal)
{
	int err;

	if (sep_kvm_mediates_pmu())
		return sep_refuse(refusal, SEP_REASON_MEDIATED, -EBUSY);
	if (!reserve(pmu) && !(sep_watchdog_pause() && reserve(pmu))) {
		sep_watchdog_resume();
		return sep_refuse(refusal, SEP_REASON_KERNEL, -EBUSY);
	}
	err = check_all_idle(pmu, refusal) ?: check_perf_is_excluded(refusal);
	if (err)
		sep_pmc_release(pmu);
	else
		flush_dirty_counters();
	return err;
}

void sep_pmc_release(const struct sep_pmu *pmu)
{
	unreserve(pmu, pmu->nr_general);
	sep_watchdog_resume();
}

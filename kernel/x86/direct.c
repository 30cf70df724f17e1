// SPDX-License-Identifier: GPL-2.0
/* The direct engine: the core PMU programmed by us, for one collection at a time. */
#include <linux/delay.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "engine/engine.h"
#include "multiplex.h"
#include "resources.h"

#define HANDLER_NAME	"sepdrv"
#define LINGER_MS	(SEP_CREDIT_LIFETIME / NSEC_PER_MSEC)

static struct sep_pmu pmu;
static bool handler_registered;

/* The handler is removed some time after the counters stop, so that it can claim a late NMI. */
static void remove_handler(struct work_struct *work)
{
	unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
	handler_registered = false;
}

static DECLARE_DELAYED_WORK(handler_removal, remove_handler);

static int add_handler(void)
{
	int err = 0;

	cancel_delayed_work_sync(&handler_removal);
	/* First, because Intel PT makes perf's handler run, and that clears every status bit. */
	if (!handler_registered)
		err = register_nmi_handler(NMI_LOCAL, sep_counters_nmi, NMI_FLAG_FIRST,
					   HANDLER_NAME);
	handler_registered = !err;
	return err;
}

/* Returns the number of groups to multiplex, or an error. */
static int assign(struct sep_collection *col, struct sep_assignment **assignments,
		  struct sep_refusal *refusal)
{
	*assignments = kcalloc(col->nr_events, sizeof(**assignments), GFP_KERNEL);
	if (!*assignments)
		return -ENOMEM;
	return sep_pmu_assign(&pmu, col->events, col->nr_events, *assignments, refusal);
}

static int direct_claim(struct sep_collection *col, struct sep_refusal *refusal)
{
	struct sep_assignment *assignments;
	int err;

	sep_pmu_describe(&pmu);
	if (!pmu.nr_general)
		return sep_refuse(refusal, SEP_REASON_NO_PMU, -ENODEV);
	if (!pmu.known || !tsc_khz)
		return sep_refuse(refusal, SEP_REASON_UNKNOWN_PMU, -ENODEV);

	/* Events that we cannot count are refused before the watchdog is disturbed. */
	err = assign(col, &assignments, refusal);
	kfree(assignments);
	err = err < 0 ? err : sep_pmc_reserve(&pmu, refusal);
	if (err)
		return err;
	err = add_handler();
	if (err)
		sep_pmc_release(&pmu);
	return err;
}

static void direct_unclaim(struct sep_collection *col)
{
	sep_pmc_release(&pmu);
	queue_delayed_work(sep_workqueue, &handler_removal, msecs_to_jiffies(LINGER_MS));
}

static struct sep_counters *prepare_counters(struct sep_cpu *cpu)
{
	struct sep_counters *set = per_cpu_ptr(sep_counters, cpu->id);

	set->cpu = cpu;
	set->handler_cycles = &cpu->ring.control->handler_cycles;
	set->global_control = pmu.global_control;
	set->global_ack = pmu.global_ack;
	set->global_status = pmu.global_status;
	set->freeze_bit = pmu.freeze_bit;
	set->trace_bit = pmu.trace_bit;
	set->ns_per_cycle = cpu->ns_per_cycle;
	set->late_nmis = pmu.late_nmis;
	set->throttle = (struct sep_throttle){};
	set->max_charge_cycles = div_u64(cpu->max_charge * tsc_khz, NSEC_PER_MSEC);
	return set;
}

struct takeover {
	struct sep_multiplex *mux;
	struct sep_refusal *refusal;
	int err;
};

/* Checks again that the counters are idle: the claim saw only the CPUs that were online then. */
static void take_over(void *data)
{
	struct takeover *takeover = data;

	takeover->err = sep_pmu_check_idle(&pmu, takeover->refusal) ?:
			sep_multiplex_save(takeover->mux, takeover->refusal);
}

static int direct_cpu_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct takeover takeover = { .refusal = refusal };
	struct sep_assignment *assignments;
	int nr_groups = assign(cpu->collection, &assignments, refusal), err;

	if (nr_groups > 0)
		takeover.mux = sep_multiplex_create(prepare_counters(cpu), assignments, nr_groups);
	kfree(assignments);
	if (!takeover.mux)
		return nr_groups < 0 ? nr_groups : -ENOMEM;
	err = smp_call_function_single(cpu->id, take_over, &takeover, true) ?: takeover.err;
	if (err)
		kfree(takeover.mux);
	else
		cpu->counters = takeover.mux;
	return err;
}

static void restore_cpu(void *mux)
{
	sep_multiplex_restore(mux);
}

static void direct_cpu_down(struct sep_cpu *cpu)
{
	struct sep_counters *set = per_cpu_ptr(sep_counters, cpu->id);

	smp_call_function_single(cpu->id, restore_cpu, cpu->counters, true);
	irq_work_sync(&set->throttle_work);
	set->cpu = NULL;
	kfree(cpu->counters);
	cpu->counters = NULL;
}

static void direct_gate(struct sep_cpu *cpu, enum sep_gate from, enum sep_gate to)
{
	if (to == SEP_GATE_OPEN)
		sep_multiplex_start(cpu->counters);
	else if (from == SEP_GATE_OPEN)
		sep_multiplex_stop(cpu->counters, to == SEP_GATE_STOPPED);
}

static void direct_check(struct sep_cpu *cpu)
{
	sep_counters_check(this_cpu_ptr(sep_counters));
}

static void direct_count(struct sep_cpu *cpu)
{
	sep_multiplex_count(cpu->counters);
}

const struct sep_engine_ops sep_direct_engine = {
	.claim = direct_claim,
	.unclaim = direct_unclaim,
	.cpu_up = direct_cpu_up,
	.cpu_down = direct_cpu_down,
	.gate = direct_gate,
	.check = direct_check,
	.count = direct_count,
};

int sep_direct_init(void)
{
	unsigned int id;

	sep_counters = alloc_percpu(struct sep_counters);
	if (!sep_counters)
		return -ENOMEM;
	for_each_possible_cpu(id)
		sep_counters_init(per_cpu_ptr(sep_counters, id));
	return 0;
}

void sep_direct_exit(void)
{
	if (cancel_delayed_work_sync(&handler_removal)) {
		msleep(LINGER_MS);
		remove_handler(NULL);
	}
	free_percpu(sep_counters);
}

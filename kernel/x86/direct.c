// SPDX-License-Identifier: GPL-2.0
/* The direct engine: the core PMU programmed by us, for one collection at a time. */
#include <linux/delay.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "claim.h"
#include "engine.h"
#include "resources.h"
#include "turns.h"

#define HANDLER_NAME	"sepdrv"
#define LINGER_MS	(SEP_CREDIT_LIFE / NSEC_PER_MSEC)

static struct sep_pmu pmu;
static bool handler_registered;

/* The handler stays a little after the counters stop, for an NMI that is late. */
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

/* Returns the number of turns, or an error. */
static int assign(struct sep_collection *col, struct sep_placement **places,
		  struct sep_refusal *refusal)
{
	*places = kcalloc(col->nr_events, sizeof(**places), GFP_KERNEL);
	if (!*places)
		return -ENOMEM;
	return sep_pmu_assign(&pmu, col->events, col->nr_events, *places, refusal);
}

static int direct_claim(struct sep_collection *col, struct sep_refusal *refusal)
{
	struct sep_placement *places;
	int err;

	sep_pmu_describe(&pmu);
	if (!pmu.nr_general)
		return sep_refuse(refusal, SEP_REASON_NO_PMU, -ENODEV);
	if (!pmu.known || !tsc_khz)
		return sep_refuse(refusal, SEP_REASON_UNKNOWN_PMU, -ENODEV);

	/* Events that we cannot count are refused before the watchdog is disturbed. */
	err = assign(col, &places, refusal);
	kfree(places);
	err = err < 0 ? err : sep_claim_take(&pmu, refusal);
	if (err)
		return err;
	err = add_handler();
	if (err)
		sep_claim_drop(&pmu);
	return err;
}

static void direct_unclaim(struct sep_collection *col)
{
	sep_claim_drop(&pmu);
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
	set->ns_per_cycle = div_u64((u64)NSEC_PER_MSEC << 16, tsc_khz);
	set->late_nmis = pmu.late_nmis;
	set->throttle = (struct sep_throttle){};
	set->most_ns = cpu->most_ns;
	return set;
}

struct takeover {
	struct sep_turns *turns;
	struct sep_refusal *refusal;
	int err;
};

/* The claim looked only at the CPUs that were online then. */
static void take_over(void *data)
{
	struct takeover *takeover = data;

	takeover->err = sep_pmu_check_idle(&pmu, takeover->refusal) ?:
			sep_turns_save(takeover->turns, takeover->refusal);
}

static int direct_cpu_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct takeover takeover = { .refusal = refusal };
	struct sep_placement *places;
	int nr_turns = assign(cpu->collection, &places, refusal), err;

	if (nr_turns > 0)
		takeover.turns = sep_turns_make(prepare_counters(cpu), places, nr_turns);
	kfree(places);
	if (!takeover.turns)
		return nr_turns < 0 ? nr_turns : -ENOMEM;
	err = smp_call_function_single(cpu->id, take_over, &takeover, true) ?: takeover.err;
	if (err)
		kfree(takeover.turns);
	else
		cpu->counters = takeover.turns;
	return err;
}

static void give_back(void *turns)
{
	sep_turns_restore(turns);
}

static void direct_cpu_down(struct sep_cpu *cpu)
{
	struct sep_counters *set = per_cpu_ptr(sep_counters, cpu->id);

	smp_call_function_single(cpu->id, give_back, cpu->counters, true);
	irq_work_sync(&set->rest);
	set->cpu = NULL;
	kfree(cpu->counters);
	cpu->counters = NULL;
}

static void direct_gate(struct sep_cpu *cpu, enum sep_gate from, enum sep_gate to)
{
	if (to == SEP_GATE_OPEN)
		sep_turns_start(cpu->counters);
	else if (from == SEP_GATE_OPEN)
		sep_turns_stop(cpu->counters, to == SEP_GATE_STOPPED);
}

static void direct_check(struct sep_cpu *cpu)
{
	sep_turns_check(cpu->counters);
}

static void direct_count(struct sep_cpu *cpu)
{
	sep_turns_count(cpu->counters);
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

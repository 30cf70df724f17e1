// SPDX-License-Identifier: GPL-2.0
/* The direct engine: the core PMU programmed by us, for one collection at a time. */
#include <linux/delay.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "claim.h"
#include "counters.h"
#include "engine.h"
#include "resources.h"

#define HANDLER_NAME	"sepdrv"
#define LINGER_MS	(5 * SEP_CREDIT_LIFE / NSEC_PER_MSEC)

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

static int assign(struct sep_collection *col, struct sep_slot **slots, struct sep_refusal *refusal)
{
	*slots = kcalloc(col->nr_events, sizeof(**slots), GFP_KERNEL);
	if (!*slots)
		return -ENOMEM;
	return sep_pmu_assign(&pmu, col->events, col->nr_events, *slots, refusal);
}

static int direct_claim(struct sep_collection *col, struct sep_refusal *refusal)
{
	struct sep_slot *slots;
	int err;

	sep_pmu_describe(&pmu);
	if (!pmu.nr_general)
		return sep_refuse(refusal, SEP_REASON_NO_PMU, -ENODEV);
	if (!pmu.known || !tsc_khz)
		return sep_refuse(refusal, SEP_REASON_UNKNOWN_PMU, -ENODEV);

	/* Events that cannot fit are refused before the watchdog is disturbed. */
	err = assign(col, &slots, refusal);
	kfree(slots);
	err = err ?: sep_claim_take(&pmu, refusal);
	if (err)
		return err;
	err = add_handler();
	if (err)
		sep_claim_drop(&pmu);
	return err;
}

static void direct_unclaim(void)
{
	sep_claim_drop(&pmu);
	queue_delayed_work(sep_workqueue, &handler_removal, msecs_to_jiffies(LINGER_MS));
}

static void plan(struct sep_counters *set, struct sep_cpu *cpu, const struct sep_slot *slots)
{
	struct sep_collection *col = cpu->collection;
	unsigned int i;

	set->cpu = cpu;
	set->global_control = pmu.global_control;
	set->global_ack = pmu.global_ack;
	set->ns_per_cycle = div_u64((u64)NSEC_PER_MSEC << 16, tsc_khz);
	set->late_nmis = pmu.late_nmis;
	sep_throttle_init(&set->throttle, cpu->max_frames);
	set->end = set->counters;
	for (i = 0; i < col->nr_events; i++) {
		struct sep_counter *counter = set->end;

		if (i == col->clock_event)
			continue;
		*counter = (struct sep_counter){
			.slot = slots[i],
			.total = &cpu->ring.control->counts[i],
			.event = i,
			.overdue_at = U64_MAX,
		};
		counter->distance = sep_period_init(&counter->period, &col->events[i]);
		set->end++;
	}
}

struct takeover {
	struct sep_counters *set;
	struct sep_refusal *refusal;
	int err;
};

/* The claim looked only at the CPUs that were online then. */
static void take_over(void *data)
{
	struct takeover *takeover = data;

	takeover->err = sep_pmu_check_idle(&pmu, takeover->refusal) ?:
			sep_counters_save(takeover->set, takeover->refusal);
}

static int direct_cpu_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct takeover takeover = { per_cpu_ptr(sep_counters, cpu->id), refusal };
	struct sep_slot *slots;
	int err = assign(cpu->collection, &slots, refusal);

	if (!err) {
		plan(takeover.set, cpu, slots);
		cpu->counters = takeover.set;
		err = smp_call_function_single(cpu->id, take_over, &takeover, true) ?: takeover.err;
	}
	kfree(slots);
	return err;
}

struct call {
	void (*function)(struct sep_counters *set);
	struct sep_counters *set;
};

static void make_call(void *data)
{
	struct call *call = data;

	call->function(call->set);
}

static void call_on(struct sep_cpu *cpu, void (*function)(struct sep_counters *set))
{
	struct call call = { function, cpu->counters };

	smp_call_function_single(cpu->id, make_call, &call, true);
}

static void direct_cpu_down(struct sep_cpu *cpu)
{
	struct sep_counters *set = cpu->counters;

	call_on(cpu, sep_counters_restore);
	irq_work_sync(&set->rest);
	set->cpu = NULL;
}

static void direct_start(struct sep_cpu *cpu)
{
	call_on(cpu, sep_counters_start);
}

static void direct_stop(struct sep_cpu *cpu)
{
	call_on(cpu, sep_counters_stop);
}

static void direct_check(struct sep_cpu *cpu)
{
	call_on(cpu, sep_counters_check);
}

const struct sep_engine_ops sep_direct_engine = {
	.claim = direct_claim,
	.unclaim = direct_unclaim,
	.cpu_up = direct_cpu_up,
	.cpu_down = direct_cpu_down,
	.start = direct_start,
	.stop = direct_stop,
	.check = direct_check,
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

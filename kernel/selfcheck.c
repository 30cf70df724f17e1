// SPDX-License-Identifier: GPL-2.0
/* Some hypervisors advertise a PMU that does not work. A short trial collection detects that. */
#include <linux/smp.h>

#include "selfcheck.h"

#define TRIAL_PERIOD	100000
#define TRIAL_ROUNDS	100
/* One is not enough: a PMU can interrupt once, and then stay frozen or masked. */
#define TRIAL_SAMPLES	3

/* The trial is bounded in work, not in time, so that a slow or preempted CPU cannot fail it. */
static void burn_cycles(void *unused)
{
	unsigned int i;

	for (i = 0; i < TRIAL_PERIOD / 2; i++)
		barrier();
}

static bool has_passed(struct sep_cpu *cpu)
{
	return READ_ONCE(cpu->ring.control->head) >= TRIAL_SAMPLES * sizeof(struct sep_sample);
}

static int run_trial(struct sep_collection *col, struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	unsigned int round;

	sep_collection_set_sampling(col, true);
	for (round = 0; round < TRIAL_ROUNDS && !has_passed(cpu); round++) {
		/* The CPU went offline, which says nothing about the PMU. */
		if (smp_call_function_single(cpu->id, burn_cycles, NULL, true))
			return 0;
		cond_resched();
	}
	sep_collection_set_sampling(col, false);

	if (has_passed(cpu) || atomic_read(&col->state_flags) & SEP_STATE_MULTIPLEXED)
		return 0;
	refusal->cpu = cpu->id;
	return sep_refuse(refusal, cpu->ring.control->counts[0] ? SEP_REASON_MUTE : SEP_REASON_DEAD,
			  -ENODEV);
}

int sep_selfcheck_run(const struct sep_engine_ops *engine, bool exclude_guest,
		      struct sep_refusal *refusal)
{
	struct sep_collection *col = sep_collection_alloc();
	unsigned int id = raw_smp_processor_id();
	int err;

	if (!col)
		return -ENOMEM;
	col->events[col->nr_events++] = (struct sep_event){
		.kind = SEP_EVENT_GENERIC,
		.flags = SEP_EVENT_USER | SEP_EVENT_KERNEL | SEP_EVENT_NO_JITTER,
		.config = SEP_GENERIC_CYCLES,
		.period = TRIAL_PERIOD,
	};
	col->exclude_guest = exclude_guest;
	col->ring_size = SEP_MIN_RING_SIZE;
	cpumask_set_cpu(id, col->sampled);

	err = sep_collection_add_rings(col, col->sampled) ?:
	      sep_collection_attach(col, engine, refusal);
	if (!err) {
		err = run_trial(col, col->cpus[id], refusal);
		sep_collection_detach(col);
	}
	sep_collection_free(col);
	/* A PMU that cannot count cycles is treated as missing. */
	if (refusal->reason == SEP_REASON_EVENT)
		return sep_refuse(refusal, SEP_REASON_NO_PMU, -ENODEV);
	return err;
}

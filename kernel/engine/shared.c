// SPDX-License-Identifier: GPL-2.0
/* The shared engine: perf's kernel counters, with their samples put into our rings. */
#include <linux/perf_event.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "engine.h"
#include "precise.h"
#include "sample.h"
#include "throttle.h"

struct shared_counter {
	struct perf_event *perf;
	struct sep_cpu *cpu;	/* NULL ends the array */
	unsigned int event;
	u64 counted, enabled, running;
};

#define for_each_counter(counter, cpu) \
	for ((counter) = (cpu)->counters; (counter)->cpu; (counter)++)

/* This is how perf marks an event that it has stopped until the next tick. */
static __always_inline void note_throttle(struct sep_cpu *cpu, struct perf_event *perf)
{
	if (unlikely(perf->hw.interrupts == U64_MAX))
		sep_throttle_record(&cpu->ring, TICK_NSEC / 2);
}

static void on_overflow(struct perf_event *perf, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct shared_counter *counter = perf->overflow_handler_context;
	struct sep_cpu *cpu = counter->cpu;
	u64 now = ktime_get_mono_fast_ns();

	if (likely(in_nmi()))
		sep_sample_nmi(cpu, counter->event, regs, now);
	else
		sep_sample_irq(cpu, counter->event, regs, now);
	note_throttle(cpu, perf);
}

static void on_precise_overflow(struct perf_event *perf, struct perf_sample_data *data,
				struct pt_regs *regs)
{
	struct shared_counter *counter = perf->overflow_handler_context;

	sep_precise_sample(counter->cpu, counter->event, perf, data, regs);
	note_throttle(counter->cpu, perf);
}

static int explain(int err, struct sep_refusal *refusal)
{
	switch (err) {
	case -EBUSY:
		return sep_refuse(refusal, SEP_REASON_KERNEL, -EBUSY);
	case -ENOENT:
	case -EINVAL:
	case -ENODEV:
	case -ENXIO:
	case -EOPNOTSUPP:
		return sep_refuse(refusal, SEP_REASON_EVENT, -EOPNOTSUPP);
	default:
		return err;
	}
}

/*
 * The type of the PMU that counts on @cpu, or an error. A type from user space
 * is only compared with this, since it could name any PMU at all.
 */
static int core_pmu_type(struct sep_cpu *cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
	};
	struct perf_event *perf;
	int type;

	perf = perf_event_create_kernel_counter(&attr, cpu->id, NULL, NULL, NULL);
	if (IS_ERR(perf))
		return PTR_ERR(perf);
	type = perf->pmu->type;
	perf_event_release_kernel(perf);
	return type;
}

/* NULL for an event of other cores. Not pinned: when counters are short, all take turns. */
static struct perf_event *create(struct sep_cpu *cpu, struct shared_counter *counter,
				 const struct sep_event *event)
{
	int type = event->pmu_type ? core_pmu_type(cpu) : PERF_TYPE_RAW;
	struct perf_event_attr attr = {
		.type = event->kind == SEP_EVENT_RAW ? type : PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = event->config,
		.config1 = event->config1,
		.sample_period = event->period,
		.disabled = 1,
		.exclude_user = !(event->flags & SEP_EVENT_USER),
		.exclude_kernel = !(event->flags & SEP_EVENT_KERNEL),
	};

	if (type < 0)
		return ERR_PTR(type);
	if (event->pmu_type && event->pmu_type != type)
		return NULL;
	if (event->precise || event->branches)
		return sep_precise_create(&attr, event, cpu, on_precise_overflow, counter);
	return perf_event_create_kernel_counter(&attr, cpu->id, NULL, on_overflow, counter);
}

static void shared_cpu_down(struct sep_cpu *cpu)
{
	struct shared_counter *counter;

	for_each_counter(counter, cpu)
		perf_event_release_kernel(counter->perf);
	kfree(cpu->counters);
	cpu->counters = NULL;
}

/* A perf event does not come back with its CPU, so each is made anew here. */
static int create_all(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct sep_collection *col = cpu->collection;
	struct shared_counter *counter;
	unsigned int i;

	counter = kcalloc_node(col->nr_events + 1, sizeof(*counter), GFP_KERNEL_ACCOUNT,
			       cpu_to_node(cpu->id));
	if (!counter)
		return -ENOMEM;
	cpu->counters = counter;
	for (i = 0; i < col->nr_events; i++) {
		const struct sep_event *event = &col->events[i];

		if (!sep_event_is_hardware(event))
			continue;
		counter->event = event->alias_of ? event->alias_of - 1 : i;
		counter->perf = create(cpu, counter, event);
		if (IS_ERR(counter->perf)) {
			int err = explain(PTR_ERR(counter->perf), refusal);

			refusal->event = i;
			shared_cpu_down(cpu);
			return err;
		}
		if (counter->perf)
			counter++->cpu = cpu;
	}
	return 0;
}

/* perf asks whether the caller may count on a whole CPU. The device's mode has answered that. */
static int shared_cpu_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct cred *root = prepare_kernel_cred(&init_task);
	const struct cred *own;
	int err;

	if (!root)
		return -ENOMEM;
	own = override_creds(root);
	err = create_all(cpu, refusal);
	revert_creds(own);
	put_cred(root);
	return err;
}

static void shared_start(struct sep_cpu *cpu)
{
	struct shared_counter *counter;

	for_each_counter(counter, cpu)
		perf_event_enable(counter->perf);
}

static void shared_check(struct sep_cpu *cpu, bool update_counts)
{
	struct sep_ring_control *control = cpu->ring.control;
	struct shared_counter *counter;

	for_each_counter(counter, cpu) {
		u64 enabled, running;
		u64 count = perf_event_read_value(counter->perf, &enabled, &running);

		control->counts[counter->event] += count - counter->counted;
		control->enabled_ns[counter->event] += enabled - counter->enabled;
		control->running_ns[counter->event] += running - counter->running;
		counter->counted = count;
		counter->enabled = enabled;
		counter->running = running;
		if (running < enabled - enabled / 100)
			sep_collection_flag(cpu->collection, SEP_STATE_MULTIPLEXED);
	}
}

static void shared_stop(struct sep_cpu *cpu)
{
	struct shared_counter *counter;

	for_each_counter(counter, cpu)
		perf_event_disable(counter->perf);
	shared_check(cpu, true);
}

/*
 * The first event with branches switches on perf's scheduler hooks, under the
 * hotplug lock, which cpu_up's caller has. A task's event switches them on here.
 */
static int shared_claim(struct sep_collection *col, struct sep_refusal *refusal)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	struct perf_event *anchor;

	if (!col->has_parts)
		return 0;
	anchor = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	if (IS_ERR(anchor))
		return PTR_ERR(anchor);
	col->anchor = anchor;
	return 0;
}

static void shared_unclaim(struct sep_collection *col)
{
	if (col->anchor)
		perf_event_release_kernel(col->anchor);
	col->anchor = NULL;
}

const struct sep_engine_ops sep_shared_engine = {
	.claim = shared_claim,
	.unclaim = shared_unclaim,
	.cpu_up = shared_cpu_up,
	.cpu_down = shared_cpu_down,
	.start = shared_start,
	.stop = shared_stop,
	.check = shared_check,
};

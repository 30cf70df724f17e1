// SPDX-License-Identifier: GPL-2.0
/* The shared engine: perf's kernel counters, with their samples put into our rings. */
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "engine.h"
#include "sample.h"
#include "throttle.h"

struct shared_counter {
	struct perf_event *perf;
	struct sep_cpu *cpu;	/* NULL ends the array */
	unsigned int event;
	u64 counted;
};

#define for_each_counter(counter, cpu) \
	for ((counter) = (cpu)->counters; (counter)->cpu; (counter)++)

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
	/* This is how perf marks an event that it has stopped until the next tick. */
	if (unlikely(perf->hw.interrupts == U64_MAX))
		sep_throttle_record(&cpu->ring, TICK_NSEC / 2);
}

static int explain(int err, struct sep_refusal *refusal)
{
	switch (err) {
	case -EBUSY:
		return sep_refuse(refusal, SEP_REASON_KERNEL, -EBUSY);
	case -ENOENT:
	case -EINVAL:
	case -ENODEV:
	case -EOPNOTSUPP:
		return sep_refuse(refusal, SEP_REASON_EVENT, -EOPNOTSUPP);
	default:
		return err;
	}
}

/* Not pinned: when counters are short, perf's other users and we take turns. */
static struct perf_event *create(struct shared_counter *counter, const struct sep_event *event)
{
	struct perf_event_attr attr = {
		.type = event->kind == SEP_EVENT_RAW ? PERF_TYPE_RAW : PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = event->config,
		.sample_period = event->period,
		.disabled = 1,
		.exclude_user = !(event->flags & SEP_EVENT_USER),
		.exclude_kernel = !(event->flags & SEP_EVENT_KERNEL),
	};

	return perf_event_create_kernel_counter(&attr, counter->cpu->id, NULL, on_overflow,
						counter);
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
static int shared_cpu_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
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
		if (i == col->clock_event)
			continue;
		counter->cpu = cpu;
		counter->event = i;
		counter->perf = create(counter, &col->events[i]);
		if (IS_ERR(counter->perf)) {
			int err = explain(PTR_ERR(counter->perf), refusal);

			refusal->event = i;
			counter->cpu = NULL;
			shared_cpu_down(cpu);
			return err;
		}
		counter++;
	}
	return 0;
}

static void shared_start(struct sep_cpu *cpu)
{
	struct shared_counter *counter;

	for_each_counter(counter, cpu)
		perf_event_enable(counter->perf);
}

static void shared_check(struct sep_cpu *cpu)
{
	struct shared_counter *counter;

	for_each_counter(counter, cpu) {
		u64 enabled, running;
		u64 count = perf_event_read_value(counter->perf, &enabled, &running);

		cpu->ring.control->counts[counter->event] += count - counter->counted;
		counter->counted = count;
		if (running < enabled - enabled / 100)
			sep_collection_flag(cpu->collection, SEP_STATE_MULTIPLEXED);
	}
}

static void shared_stop(struct sep_cpu *cpu)
{
	struct shared_counter *counter;

	for_each_counter(counter, cpu)
		perf_event_disable(counter->perf);
	shared_check(cpu);
}

const struct sep_engine_ops sep_shared_engine = {
	.cpu_up = shared_cpu_up,
	.cpu_down = shared_cpu_down,
	.start = shared_start,
	.stop = shared_stop,
	.check = shared_check,
};

// SPDX-License-Identifier: GPL-2.0
/* The shared engine for the whole system: a counter for each CPU and event. */
#include <linux/cpu.h>
#include <linux/slab.h>

#include "engine.h"
#include "privileged.h"
#include "shared.h"
#include "x86/pmu.h"

struct cpu_counter {
	struct perf_event *perf;	/* NULL ends the array */
	unsigned int reported;
	struct sep_reading last;
};

#define for_each_counter(counter, cpu) \
	for ((counter) = (cpu)->counters; (counter)->perf; (counter)++)

/* As of the last overflow or rotation, without waking the CPU to ask. */
static struct sep_reading peek(struct perf_event *perf)
{
	return (struct sep_reading){ local64_read(&perf->count),
				     READ_ONCE(perf->total_time_enabled),
				     READ_ONCE(perf->total_time_running) };
}

static void read_cpu(struct sep_cpu *cpu, bool exact)
{
	struct sep_ring_control *control = cpu->ring.control;
	struct cpu_counter *counter;

	for_each_counter(counter, cpu) {
		struct sep_reading now = exact ? sep_shared_read(counter->perf) :
						 peek(counter->perf);

		control->counts[counter->reported] += now.count - counter->last.count;
		control->enabled_ns[counter->reported] += now.enabled - counter->last.enabled;
		control->running_ns[counter->reported] += now.running - counter->last.running;
		counter->last = now;
		/* peek() can see one of the two times updated and not the other. */
		if (exact)
			sep_shared_flag_multiplexing(cpu->collection, now.enabled, now.running);
	}
}

static void set_cpu_sampling(struct sep_cpu *cpu, bool sampling)
{
	struct cpu_counter *counter;

	for_each_counter(counter, cpu) {
		if (sampling)
			perf_event_enable(counter->perf);
		else
			perf_event_disable(counter->perf);
	}
	if (!sampling)
		read_cpu(cpu, true);
}

static void shared_cpu_down(struct sep_cpu *cpu)
{
	struct cpu_counter *counter;

	set_cpu_sampling(cpu, false);
	for_each_counter(counter, cpu)
		perf_event_release_kernel(counter->perf);
	kfree(cpu->counters);
	cpu->counters = NULL;
}

/* NULL for an event that is meant for another type of core. */
static struct perf_event *create(struct sep_cpu *cpu, unsigned int index)
{
	u32 wanted = cpu->collection->events[index].pmu_type;
	int type = wanted ? sep_pmu_perf_type(cpu->id) : PERF_TYPE_RAW;

	if (type < 0)
		return ERR_PTR(type);
	if (wanted && wanted != type)
		return NULL;
	return sep_shared_create(cpu->collection, index, type, cpu->id, NULL);
}

struct create_args {
	struct sep_cpu *cpu;
	struct sep_refusal *refusal;
};

static int create_all(void *data)
{
	const struct create_args *args = data;
	struct sep_collection *col = args->cpu->collection;
	struct cpu_counter *counter = args->cpu->counters;
	unsigned int i;

	for (i = 0; i < col->nr_events; i++) {
		struct perf_event *perf;

		if (!sep_event_is_hardware(&col->events[i]))
			continue;
		perf = create(args->cpu, i);
		if (IS_ERR(perf)) {
			args->refusal->event = i;
			return sep_shared_refuse(PTR_ERR(perf), args->refusal);
		}
		if (perf)
			*counter++ = (struct cpu_counter){ perf,
							   sep_event_reported(col->events, i) };
	}
	return 0;
}

/* A perf event does not survive its CPU going offline, so they are created here. */
static int shared_cpu_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct create_args args = { cpu, refusal };
	int err;

	cpu->counters = kcalloc_node(cpu->collection->nr_events + 1, sizeof(struct cpu_counter),
				     GFP_KERNEL_ACCOUNT, cpu_to_node(cpu->id));
	if (!cpu->counters)
		return -ENOMEM;
	err = sep_privileged_call(create_all, &args);
	if (err)
		shared_cpu_down(cpu);
	else if (cpu->collection->sampling)
		set_cpu_sampling(cpu, true);
	return err;
}

static void call_for_cpus(struct sep_collection *col,
			  void (*function)(struct sep_cpu *cpu, bool argument), bool argument)
{
	unsigned int id;

	cpus_read_lock();
	for_each_cpu(id, col->up)
		function(col->cpus[id], argument);
	cpus_read_unlock();
}

static void shared_set_sampling(struct sep_collection *col, bool sampling)
{
	call_for_cpus(col, set_cpu_sampling, sampling);
}

static void shared_read(struct sep_collection *col, bool exact)
{
	call_for_cpus(col, read_cpu, exact);
}

static void shared_unclaim(struct sep_collection *col)
{
	if (col->dummy_event)
		perf_event_release_kernel(col->dummy_event);
	col->dummy_event = NULL;
	sep_shared_unclaim(col);
}

/*
 * The first event with branches enables perf's scheduler hooks, which takes the hotplug lock. The
 * caller of cpu_up() holds that lock, so enable the hooks now, with a dummy event of this task.
 */
static int shared_claim(struct sep_collection *col, struct sep_refusal *refusal)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	int err = sep_shared_claim(col, refusal);
	struct perf_event *dummy_event;

	if (err || !col->has_extras)
		return err;
	dummy_event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	if (IS_ERR(dummy_event)) {
		sep_shared_unclaim(col);
		return PTR_ERR(dummy_event);
	}
	col->dummy_event = dummy_event;
	return 0;
}

const struct sep_engine_ops sep_shared_cpu_engine = {
	.claim = shared_claim,
	.unclaim = shared_unclaim,
	.expect_walks = sep_shared_expect_walks,
	.set_sampling = shared_set_sampling,
	.read = shared_read,
	.cpu_up = shared_cpu_up,
	.cpu_down = shared_cpu_down,
};

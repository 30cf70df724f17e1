// SPDX-License-Identifier: GPL-2.0
/*
 * The shared engine for a target: counters that belong to its tasks, and that children inherit.
 * They take a hardware counter only while the target runs, so any number of targets can have the
 * same events at once.
 *
 * A module can enable a counter but not the copies that children have inherited. So the counters
 * are all created at each start, and released at each stop.
 */
#include <linux/cpu.h>
#include <linux/slab.h>

#include "compat.h"
#include "engine.h"
#include "privileged.h"
#include "process_walk.h"
#include "resources.h"
#include "shared.h"
#include "x86/pmu.h"

#define MAX_CORE_TYPES	4
/* An unprivileged owner adds no counter to a task that has this many perf events. */
#define MAX_TASK_EVENTS	1024
/* A kind of counter is one event on one type of core. */
#define MAX_KINDS	(SEP_MAX_EVENTS * MAX_CORE_TYPES)
#define KIND(event, core)	((event) * MAX_CORE_TYPES + (core))
#define EVENT_OF(kind)		((kind) / MAX_CORE_TYPES)
#define CORE_OF(kind)		((kind) % MAX_CORE_TYPES)

/* A counter that we created. perf calls it the parent of the copies that are inherited. */
struct parent_event {
	struct list_head node;
	struct perf_event *perf;
	unsigned int kind;
};

struct sep_task_counters {
	unsigned int nr_cores;
	int core_types[MAX_CORE_TYPES];
	DECLARE_BITMAP(kinds, MAX_KINDS);		/* that each task should have */
	struct perf_event *placeholders[MAX_KINDS];	/* disabled; they keep the PMU reserved */
	struct sep_reading released[MAX_KINDS];
	struct sep_reading totals[MAX_KINDS];
	struct list_head parents;
	bool has_outsiders;				/* a task outside the target has counters */
	u8 core_of_cpu[];
};

static int core_of_type(const struct sep_task_counters *all, int type)
{
	int core;

	for (core = 0; core < all->nr_cores; core++)
		if (all->core_types[core] == type)
			return core;
	return -ENODEV;
}

/*
 * Sets in @missing the kinds of counter that @task lacks, and returns how many of ours it has. One
 * that was inherited before its parent was enabled stays off, and so counts as missing.
 *
 * If @forked, also randomizes the task's counters: perf starts each a whole period from its first
 * sample, which a short-lived thread would never reach.
 */
static unsigned int scan_task(struct sep_collection *col, struct task_struct *task, bool forked,
			      unsigned long *missing)
{
	struct sep_task_counters *all = col->task_counters;
	struct perf_event_context *context;
	struct perf_event *perf;
	unsigned int found = 0;

	bitmap_copy(missing, all->kinds, MAX_KINDS);
	rcu_read_lock();
	context = sep_perf_context_of(task);
	if (!context)
		goto out;
	list_for_each_entry_rcu(perf, &context->event_list, event_entry) {
		int event = sep_shared_event_index(col, perf), core;

		if (event == SEP_NO_EVENT || READ_ONCE(perf->state) < PERF_EVENT_STATE_INACTIVE)
			continue;
		core = all->nr_cores > 1 ? core_of_type(all, perf->pmu->type) : 0;
		if (core >= 0)
			__clear_bit(KIND(event, core), missing);
		if (forked)
			sep_shared_randomize(perf);
		found++;
	}
out:
	rcu_read_unlock();
	return found;
}

/* A set-id exec drops a task's counters, and a fork can race with their creation. */
static void shared_notify_task(struct sep_collection *col, struct task_struct *task, bool forked)
{
	DECLARE_BITMAP(missing, MAX_KINDS);

	scan_task(col, task, forked, missing);
	if (!bitmap_empty(missing, MAX_KINDS))
		sep_collection_request_retarget(col);
}

static struct perf_event *create(struct sep_collection *col, unsigned int kind,
				 struct task_struct *task)
{
	return sep_shared_create(col, EVENT_OF(kind), col->task_counters->core_types[CORE_OF(kind)],
				 -1, task);
}

/* Each fork copies a task's counters, at that task's expense. */
static bool has_too_many_events(struct task_struct *task)
{
	struct perf_event_context *context;
	bool too_many;

	rcu_read_lock();
	context = sep_perf_context_of(task);
	too_many = context && READ_ONCE(context->nr_events) >= MAX_TASK_EVENTS;
	rcu_read_unlock();
	return too_many;
}

static int add_parent(struct sep_collection *col, unsigned int kind, struct task_struct *task)
{
	struct parent_event *parent;
	int err = -ENOMEM;

	if ((col->owner_cred && has_too_many_events(task)) ||
	    !sep_memory_charge(sizeof(struct perf_event)))
		return err;
	parent = kmalloc(sizeof(*parent), GFP_KERNEL_ACCOUNT);
	if (!parent)
		goto fail;
	parent->kind = kind;
	parent->perf = create(col, kind, task);
	err = PTR_ERR_OR_ZERO(parent->perf);
	if (err)
		goto fail;
	perf_event_enable(parent->perf);
	list_add(&parent->node, &col->task_counters->parents);
	return 0;

fail:
	kfree(parent);
	sep_memory_uncharge(sizeof(struct perf_event));
	return err;
}

static void add_reading(struct sep_reading *sum, struct sep_reading reading)
{
	sum->count += reading.count;
	sum->enabled += reading.enabled;
	sum->running += reading.running;
}

static void release_parent(struct sep_task_counters *all, struct parent_event *parent)
{
	add_reading(&all->released[parent->kind], sep_shared_read(parent->perf));
	perf_event_release_kernel(parent->perf);
	list_del(&parent->node);
	kfree(parent);
	sep_memory_uncharge(sizeof(struct perf_event));
}

/* Its task has exited or dropped it, and so has every task that inherited it. */
static bool is_unused(struct perf_event *perf)
{
	return READ_ONCE(perf->state) <= PERF_EVENT_STATE_EXIT && list_empty(&perf->child_list);
}

static void release_parents(struct sep_task_counters *all, bool only_unused)
{
	struct parent_event *parent, *next;

	list_for_each_entry_safe(parent, next, &all->parents, node) {
		if (!only_unused || is_unused(parent->perf))
			release_parent(all, parent);
		cond_resched();
	}
}

static int attach_process(struct task_struct **threads, unsigned int nr_threads, void *data)
{
	struct sep_collection *col = data;
	DECLARE_BITMAP(missing, MAX_KINDS);
	unsigned int i, kind;

	for (i = 0; i < nr_threads; i++) {
		unsigned int found = scan_task(col, threads[i], false, missing);

		if (!sep_target_contains(&col->target, threads[i])) {
			col->task_counters->has_outsiders |= found > 0;
			continue;
		}
		for_each_set_bit(kind, missing, MAX_KINDS) {
			int err = threads[i]->flags & PF_EXITING ? 0 :
				  add_parent(col, kind, threads[i]);

			if (err && err != -ESRCH)
				return err;
		}
		cond_resched();
	}
	return 0;
}

static int attach_all(void *col)
{
	return sep_process_walk(attach_process, col);
}

static void attach(struct sep_collection *col)
{
	col->task_counters->has_outsiders = false;
	if (sep_privileged_call(attach_all, col))
		sep_collection_flag(col, SEP_STATE_TASK_FAILED);
}

/*
 * An inherited counter can be removed only with its parent. So if a task has left the target, all
 * counters are released and created again.
 */
static void shared_retarget(struct sep_collection *col)
{
	release_parents(col->task_counters, true);
	attach(col);
	if (!col->task_counters->has_outsiders)
		return;
	release_parents(col->task_counters, false);
	attach(col);
}

/*
 * The enabled time of @kind. On a hybrid CPU a task's counters for all types of core are enabled at
 * once, but only one type runs. So the time is divided among the types in proportion to the longest
 * running time of each.
 */
static u64 time_enabled(const struct sep_task_counters *all, unsigned int kind)
{
	u64 longest[MAX_CORE_TYPES] = {}, sum = 0;
	unsigned int other, cores = 0;

	if (all->nr_cores == 1)
		return all->totals[kind].enabled;
	for_each_set_bit(other, all->kinds, MAX_KINDS) {
		longest[CORE_OF(other)] = max(longest[CORE_OF(other)], all->totals[other].running);
		cores |= BIT(CORE_OF(other));
	}
	for (other = 0; other < all->nr_cores; other++)
		sum += longest[other];
	if (!sum || hweight32(cores) < all->nr_cores)
		return longest[CORE_OF(kind)];
	return mul_u64_u64_div_u64(all->totals[kind].enabled, longest[CORE_OF(kind)], sum);
}

/* A task's counter has no per-CPU count, so the total is divided by each CPU's overflows. */
static void publish_counts(struct sep_collection *col, unsigned int kind)
{
	const struct sep_task_counters *all = col->task_counters;
	const struct sep_reading *total = &all->totals[kind];
	unsigned int event = EVENT_OF(kind), reported = sep_event_reported(col->events, event);
	u64 enabled = time_enabled(all, kind), overflows = 0, seen = 0, given = 0;
	unsigned int id, nr_cpus = 0, nth = 0;

	for (id = 0; id < nr_cpu_ids; id++) {
		if (col->cpus[id] && all->core_of_cpu[id] == CORE_OF(kind)) {
			overflows += READ_ONCE(col->cpus[id]->events[event].overflows);
			nr_cpus++;
		}
	}
	for (id = 0; id < nr_cpu_ids; id++) {
		struct sep_cpu *cpu = col->cpus[id];
		u64 part;

		if (!cpu || all->core_of_cpu[id] != CORE_OF(kind))
			continue;
		seen = min(seen + READ_ONCE(cpu->events[event].overflows), overflows);
		part = overflows ? mul_u64_u64_div_u64(total->count, seen, overflows) :
				   mul_u64_u64_div_u64(total->count, ++nth, nr_cpus);
		if (cpumask_test_cpu(id, col->sampled)) {
			cpu->ring.control->counts[reported] = part - given;
			cpu->ring.control->enabled_ns[reported] = div_u64(enabled, nr_cpus);
			cpu->ring.control->running_ns[reported] = div_u64(total->running, nr_cpus);
		}
		given = part;
	}
	/* The counters are started and read one by one, so allow for half a millisecond lost. */
	sep_shared_flag_multiplexing(col, enabled, total->running + NSEC_PER_MSEC / 2);
}

static void shared_read(struct sep_collection *col, bool exact)
{
	struct sep_task_counters *all = col->task_counters;
	struct parent_event *parent;
	unsigned int kind;

	memcpy(all->totals, all->released, sizeof(all->totals));
	list_for_each_entry(parent, &all->parents, node) {
		add_reading(&all->totals[parent->kind], sep_shared_read(parent->perf));
		cond_resched();
	}
	for_each_set_bit(kind, all->kinds, MAX_KINDS)
		publish_counts(col, kind);
}

static void shared_set_sampling(struct sep_collection *col, bool sampling)
{
	if (sampling) {
		attach(col);
	} else {
		release_parents(col->task_counters, false);
		shared_read(col, true);
	}
}

/* An offline CPU's PMU type cannot be queried, and is taken to be the first. */
static int find_core_types(struct sep_task_counters *all)
{
	unsigned int id;
	int err = 0;

	cpus_read_lock();
	for_each_online_cpu(id) {
		int type = sep_pmu_perf_type(id);

		if (type < 0) {
			err = type;
			break;
		}
		if (core_of_type(all, type) < 0 && all->nr_cores < MAX_CORE_TYPES)
			all->core_types[all->nr_cores++] = type;
		all->core_of_cpu[id] = max(core_of_type(all, type), 0);
		if (!sep_cpu_is_hybrid())
			break;
	}
	cpus_read_unlock();
	return err;
}

struct prepare_args {
	struct sep_collection *collection;
	struct sep_refusal *refusal;
};

/* Each kind of counter is tried on the caller, so that a bad event is refused now. */
static int prepare(void *data)
{
	const struct prepare_args *args = data;
	struct sep_collection *col = args->collection;
	struct sep_task_counters *all = col->task_counters;
	int err = find_core_types(all);
	unsigned int kind;

	if (err)
		return err == -EBUSY || err == -ENOMEM ?
		       sep_shared_refuse(err, args->refusal) :
		       sep_refuse(args->refusal, SEP_REASON_NO_PMU, -ENODEV);
	for (kind = 0; kind < KIND(col->nr_events, 0); kind++) {
		const struct sep_event *event = &col->events[EVENT_OF(kind)];
		struct perf_event *placeholder;

		if (!sep_event_is_hardware(event) || CORE_OF(kind) >= all->nr_cores ||
		    (event->pmu_type && event->pmu_type != all->core_types[CORE_OF(kind)]))
			continue;
		placeholder = create(col, kind, current);
		if (IS_ERR(placeholder)) {
			args->refusal->event = EVENT_OF(kind);
			return sep_shared_refuse(PTR_ERR(placeholder), args->refusal);
		}
		all->placeholders[kind] = placeholder;
		__set_bit(kind, all->kinds);
	}
	return 0;
}

/* col->task_counters is freed with the collection, since probes may still be reading it. */
static void shared_unclaim(struct sep_collection *col)
{
	struct sep_task_counters *all = col->task_counters;
	unsigned int kind;

	for_each_set_bit(kind, all->kinds, MAX_KINDS)
		perf_event_release_kernel(all->placeholders[kind]);
	sep_shared_unclaim(col);
}

static int shared_claim(struct sep_collection *col, struct sep_refusal *refusal)
{
	struct prepare_args args = { col, refusal };
	struct sep_task_counters *all;
	int err;

	all = kvzalloc(struct_size(all, core_of_cpu, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!all)
		return -ENOMEM;
	INIT_LIST_HEAD(&all->parents);
	col->task_counters = all;
	err = sep_shared_claim(col, refusal);
	if (err)
		return err;
	err = sep_privileged_call(prepare, &args);
	if (err)
		shared_unclaim(col);
	return err;
}

const struct sep_engine_ops sep_shared_task_engine = {
	.claim = shared_claim,
	.unclaim = shared_unclaim,
	.expect_walks = sep_shared_expect_walks,
	.set_sampling = shared_set_sampling,
	.read = shared_read,
	.retarget = shared_retarget,
	.notify_task = shared_notify_task,
};

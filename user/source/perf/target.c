// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread has counters of its own, so that other tasks take no interrupts and cost the target
 * nothing. Those undersample brief threads: see unsampled.c. While there are many such, and if
 * the user may, CPU-wide counters take the samples instead. Their periods run on from thread to
 * thread, and the samples of other tasks are dropped.
 */
#include "source/perf/target.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "source/perf/attach.h"
#include "source/perf/stream.h"
#include "source/perf/synthesize.h"

/* A thread loses half a period, so one that lives for more than this many loses little. */
#define BRIEF_PERIODS	32
/* So many brief threads switch to CPU-wide, if there is one in every BRIEF_PERIODS periods. */
#define LEAST_BRIEF	8
#define SPAN_NS		NSEC_PER_SEC
#define FIRST_HOLD_NS	(NSEC_PER_SEC / 2)
#define LAST_HOLD_NS	(32 * NSEC_PER_SEC)

/* The time between samples, as far as it is known. */
static uint64_t period_ns(const struct perf_target *target)
{
	const struct sep_event *first = &target->plan->events->events[0].spec;

	return first->kind == SEP_EVENT_CLOCK ? first->period : NSEC_PER_MSEC;
}

static bool has_twins(const struct perf_plan *plan)
{
	for (unsigned int i = 0; i < plan->events->count; i++)
		if (perf_plan_has_twin(plan, i))
			return true;
	return false;
}

int perf_target_init(struct perf_target *target, const struct request *request,
		     struct error *err)
{
	struct perf_plan *plan = target->plan;

	perf_tasks_init(&target->tasks, MAX(BRIEF_PERIODS * period_ns(target), NSEC_PER_SEC));
	target->unsampled = (struct perf_unsampled){
		.cpus = target->cpus,
		.tasks = &target->tasks,
		.plan = plan,
		.source = target->source,
		.launched = request->program,
	};
	/* The LBR keeps a call stack only for a thread's own event. */
	target->may_use_cpu_wide = plan->rights.all_tasks && has_twins(plan) &&
				   request->stacks != STACKS_LBR && !plan->only_twins;
	target->cpu_wide = plan->only_twins;
	target->hold_ns = FIRST_HOLD_NS / 2;
	target->wakeup.backs_off = request->counting;
	return task_wakeup_init(&target->wakeup, plan, err);
}

void perf_target_free(struct perf_target *target)
{
	task_wakeup_free(&target->wakeup);
	perf_tasks_free(&target->tasks);
}

static bool read_tasks(struct perf_target *target)
{
	bool has_records = perf_stream_scan_tasks(target->cpus);

	task_wakeup_update(&target->wakeup, has_records,
			   target->cpu_wide ? CPU_WIDE_REST_NS : PER_THREAD_REST_NS);
	return has_records;
}

/*
 * A task that is being created while its events are started or stopped can keep their old state.
 * So they are switched again with the next task record, and to be sure at the next check.
 */
static void repeat_switch(struct perf_target *target, bool has_records, bool check)
{
	if (target->last_switch == SWITCH_FRESH && has_records)
		target->last_switch = SWITCH_REPEATED;
	else if (target->last_switch == SWITCH_REPEATED && check)
		target->last_switch = SWITCH_SURE;
	else
		return;
	for_each_perf_cpu(pcpu, target->cpus)
		perf_cpu_switch(pcpu);
}

struct reattachment {
	struct perf_target *target;
	pid_t pid;
	uint64_t time;
};

static void list_tree(void *data, struct pids *processes)
{
	process_add_tree(((const struct reattachment *)data)->pid, processes);
}

static void inject_backdated(void *data, unsigned int cpu, const struct sep_record *record)
{
	const struct reattachment *reattachment = data;
	struct perf_cpu *pcpu = &reattachment->target->cpus->items[cpu];

	memcpy(pcpu->space, record, record->size);
	pcpu->space->head.time = reattachment->time;
	perf_stream_inject(pcpu, &pcpu->space->head);
}

/* The name and the mappings must come before the first sample. */
static void describe(void *data, pid_t pid, uint64_t time)
{
	struct reattachment *reattachment = data;

	reattachment->time = time;
	synthesize_process(pid, reattachment->target->plan->data_maps ? MAPS_ALL : MAPS_CODE,
			   inject_backdated, reattachment);
}

/* Gives new events to a process that lost them at an exec, and to any that it has made since. */
static void reattach(struct perf_target *target, pid_t pid)
{
	struct perf_attach attach = {
		.cpus = target->cpus,
		.tasks = &target->tasks,
		.list = list_tree,
		.attached = describe,
		.data = &(struct reattachment){ target, pid, 0 },
		.needed = &(struct pids){},
	};
	struct error err;

	/* What is missed meanwhile, or for good, is shown as unsampled. */
	target->unsampled.hidden_pid = (uint32_t)pid;
	perf_attach(&attach, &err);
}

static void begin_span(struct perf_target *target, uint64_t now)
{
	target->span_start = now;
	target->span_brief = target->tasks.nr_brief;
	target->span_followed_ns = perf_cpus_followed_ns(target->cpus);
}

static bool brief_threads_matter(const struct perf_target *target)
{
	uint64_t count = target->tasks.nr_brief - target->span_brief;

	return count >= LEAST_BRIEF &&
	       count * BRIEF_PERIODS * period_ns(target) >=
	       perf_cpus_followed_ns(target->cpus) - target->span_followed_ns;
}

static void set_cpu_wide(struct perf_target *target, bool cpu_wide)
{
	log_debug("sampling with %s counters", cpu_wide ? "CPU-wide" : "per-thread");
	target->cpu_wide = cpu_wide;
	target->last_switch = SWITCH_FRESH;
	for_each_perf_cpu(pcpu, target->cpus)
		perf_cpu_set_cpu_wide(pcpu, cpu_wide);
}

static void use_cpu_wide(struct perf_target *target, uint64_t now)
{
	struct error err;

	for_each_perf_cpu(pcpu, target->cpus)
		if (perf_cpu_add_cpu_wide(pcpu, &err) && errno != ENODEV)
			target->may_use_cpu_wide = false;
	if (!target->may_use_cpu_wide)
		return;
	set_cpu_wide(target, true);
	target->hold_ns = MIN(2 * target->hold_ns, LAST_HOLD_NS);
	target->cpu_wide_until = now + target->hold_ns;
}

static void update_unsampled(struct perf_target *target, enum perf_update kind, uint64_t now)
{
	for_each_perf_cpu(pcpu, target->cpus)
		perf_cpu_count(pcpu);
	perf_unsampled_update(&target->unsampled, kind, now);
}

static void choose_counters(struct perf_target *target, bool check, uint64_t now)
{
	if (brief_threads_matter(target)) {
		if (!target->cpu_wide) {
			use_cpu_wide(target, now);
			update_unsampled(target, UPDATE_BRIEF, now);
		}
		target->cpu_wide_until = now + target->hold_ns;
		begin_span(target, now);
	} else if (check && !target->cpu_wide && perf_unsampled_is_behind(&target->unsampled)) {
		use_cpu_wide(target, now);
	} else if (check && target->cpu_wide && now > target->cpu_wide_until) {
		set_cpu_wide(target, false);
	}
	if (check && now - target->span_start > SPAN_NS)
		begin_span(target, now);
}

void perf_target_sync(struct perf_target *target, bool check)
{
	uint64_t now = source_now(target->source);
	struct perf_tasks *tasks = &target->tasks;
	bool expired = now == target->source->deadline, has_records = read_tasks(target);

	if (!expired)
		repeat_switch(target, has_records, check);
	for (size_t i = 0; i < tasks->dropped.count && !expired; i++)
		reattach(target, (pid_t)tasks->dropped.items[i]);
	tasks->dropped.count = 0;
	if (check) {
		for_each_perf_cpu(pcpu, target->cpus)
			perf_cpu_prune(pcpu);
		/* Threads that ended before the last check have had all their records drained. */
		perf_tasks_sweep(tasks, target->swept_at);
		target->swept_at = now - NSEC_PER_SEC / 10;
	}
	if (!target->sampling) {
		tasks->brief.count = 0;
		return;
	}
	if (check)
		perf_unsampled_update(&target->unsampled, UPDATE_PERIODIC, now);
	if (target->may_use_cpu_wide && !expired)
		choose_counters(target, check, now);
}

void perf_target_set_sampling(struct perf_target *target, bool sampling)
{
	uint64_t now = source_now(target->source);

	if (target->sampling == sampling)
		return;
	target->sampling = sampling;
	target->last_switch = SWITCH_FRESH;
	repeat_switch(target, read_tasks(target), false);
	if (target->tasks.dropped.count)
		target->unsampled.hidden_pid = target->tasks.dropped.items[0];
	if (sampling) {
		perf_unsampled_start(&target->unsampled);
		begin_span(target, now);
	} else {
		update_unsampled(target, UPDATE_END, now);
	}
}

void perf_target_adopt(struct perf_target *target, pid_t pid)
{
	struct pids __autofree threads = process_threads(pid);

	array_for_each(tid, &threads)
		if (!perf_tasks_find(&target->tasks, (uint32_t)*tid))
			perf_tasks_add(&target->tasks, (uint32_t)pid, (uint32_t)*tid);
}

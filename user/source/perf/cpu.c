// SPDX-License-Identifier: GPL-2.0
#include "source/perf/cpu.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

/* A live event's clock can be too coarse to move in less than this. */
#define COARSE_NS (20 * NSEC_PER_MSEC)

/* It counts every task on the CPU, though only some threads are wanted. */
static bool is_mixed(const struct perf_cpu *pcpu, const struct perf_counter *counter)
{
	return pcpu->plan->of_threads && counter->tid < 0;
}

static bool reports_tasks(const struct perf_counter *counter)
{
	return counter->event == COUNTER_TASKS || counter->event == COUNTER_CODE;
}

static bool always_runs(const struct perf_counter *counter)
{
	return reports_tasks(counter) || perf_counter_carries_walks(counter);
}

/* Until then it is sep's own code that runs in the process. */
static bool starts_at_exec(const struct perf_cpu *pcpu, const struct perf_counter *counter)
{
	return counter->tid == pcpu->plan->launched;
}

/* Task records keep coming through a pause. */
static bool should_run(const struct perf_cpu *pcpu, const struct perf_counter *counter)
{
	return always_runs(counter) ||
	       (pcpu->sampling && (!counter->has_twin || pcpu->cpu_wide == (counter->tid < 0)));
}

static struct perf_reading read_counter(const struct perf_counter *counter)
{
	struct perf_reading reading = {};

	if (counter->fd < 0 || read(counter->fd, &reading, sizeof(reading)) <= 0)
		return counter->last;
	return reading;
}

static int open_buffer(struct perf_cpu *pcpu, enum perf_buffer_kind kind, struct error *err)
{
	const struct perf_plan *plan = pcpu->plan;
	struct perf_buffer_setup setup = {
		.owner = plan->of_threads ? 0 : -1,
		.cpu = (int)pcpu->cpu,
		.size = kind == BUFFER_TASKS ? plan->task_ring_size : plan->ring_size,
		.epoll = plan->epoll,
	};

	setup.watermark = setup.size / 8;
	if (kind == BUFFER_TASKS && plan->task_epoll >= 0) {
		setup.watermark = 1;
		setup.epoll = plan->task_epoll;
	}
	return pcpu->buffers[kind].page ? 0 : perf_buffer_open(&pcpu->buffers[kind], &setup, err);
}

static enum perf_buffer_kind buffer_of(const struct perf_cpu *pcpu,
				       const struct perf_counter *counter)
{
	if (reports_tasks(counter))
		return BUFFER_TASKS;
	if (counter->for_copies)
		return BUFFER_COPIES;
	return is_mixed(pcpu, counter) && counter->event != COUNTER_WALKS ? BUFFER_MIXED :
									    BUFFER_SAMPLES;
}

static int connect_walker(const struct perf_cpu *pcpu, const struct perf_counter *counter)
{
	const struct perf_plan *plan = pcpu->plan;
	enum walk_output output = counter->event == COUNTER_WALKS ? WALK_OUTPUT_SAMPLES :
								    WALK_OUTPUT_MIXED;

	if (perf_counter_carries_walks(counter))
		return bpf_walker_set_output(plan->walker, pcpu->cpu, output, counter->fd);
	if (counter->event < 0 || !plan->layouts[counter->event].has_program ||
	    plan->walker->traced[counter->event])
		return 0;
	return bpf_walker_attach(plan->walker, counter->fd);
}

static int add_counter(struct perf_cpu *pcpu, struct perf_event_attr *attr,
		       struct perf_counter counter, int leader, struct error *err)
{
	const char *name = counter.event < 0 ? "task records" :
					       pcpu->plan->events->events[counter.event].name;
	enum perf_buffer_kind kind = buffer_of(pcpu, &counter);

	pcpu->refused = NULL;
	if (open_buffer(pcpu, kind, err))
		return -1;
	attr->inherit = counter.tid >= 0;
	attr->enable_on_exec = !counter.follows && starts_at_exec(pcpu, &counter);
	attr->disabled = !counter.follows && (attr->enable_on_exec || !should_run(pcpu, &counter));
	counter.fd = perf_open(attr, counter.tid, (int)pcpu->cpu, leader);
	if (counter.fd < 0 && counter.event >= 0 && errno != EMFILE)
		pcpu->refused = &pcpu->plan->events->events[counter.event];
	if (counter.fd < 0 && errno == EPERM && attr->type == PERF_TYPE_TRACEPOINT &&
	    attr->sample_period && counter.event >= 0) {
		errno = EINVAL;	/* it is no matter of the task's owner */
		return error_set(err, STATUS_FAILED,
				 "the kernel does not let %s be sampled. Count it, with -count.",
				 quoted(name));
	}
	if (counter.fd < 0)
		return perf_explain(name, err);
	ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id);
	counter.read_at = monotonic_ns();
	*array_push(&pcpu->counters) = counter;
	if (connect_walker(pcpu, &counter) ||
	    ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, pcpu->buffers[kind].fd))
		return perf_explain(name, err);
	return 0;
}

static int add_plain(struct perf_cpu *pcpu, struct perf_event_attr attr, int event, pid_t tid,
		     struct error *err)
{
	return add_counter(pcpu, &attr, (struct perf_counter){ .event = event, .tid = tid }, -1,
			   err);
}

/* The descriptor that leads the group of @event, whose members are added in a row; or -1. */
static int find_leader(const struct perf_cpu *pcpu, pid_t tid, unsigned int event)
{
	const struct event *events = pcpu->plan->events->events;

	for (size_t i = pcpu->counters.count; events[event].group && i--;) {
		const struct perf_counter *counter = &pcpu->counters.items[i];

		if (counter->tid != tid || counter->event < 0 ||
		    events[counter->event].group != events[event].group)
			break;
		if (!counter->follows)
			return counter->fd;
	}
	return -1;
}

/* The kernel refuses a member if the thread has swapped its events with a new child's meanwhile. */
static bool joins_group(struct perf_cpu *pcpu, struct perf_event_attr *attr,
			struct perf_counter counter, struct error *err)
{
	int leader = find_leader(pcpu, counter.tid, (unsigned int)counter.event);

	counter.follows = true;
	return leader >= 0 && !add_counter(pcpu, attr, counter, leader, err);
}

static int add_event(struct perf_cpu *pcpu, pid_t tid, unsigned int event, struct error *err)
{
	const struct perf_plan *plan = pcpu->plan;
	struct perf_counter counter = {
		.event = (int)event,
		.tid = tid,
		.has_twin = plan->of_threads && perf_plan_has_twin(plan, event),
	}, first = counter;
	struct perf_event_attr attr, leader;

	if (!perf_plan_event(plan, event, pcpu->cpu, &attr))
		return 0;
	attr.exclude_idle = is_mixed(pcpu, &counter) && attr.type == PERF_TYPE_SOFTWARE;
	/* The event that is opened last takes its sample first, as software.c needs. */
	if (plan->copied_apart[event]) {
		first.for_copies = true;
		if (add_counter(pcpu, &attr, first, -1, err))
			return -1;
		perf_plan_omit_copies(&attr);
	}
	if (joins_group(pcpu, &attr, counter, err) || !add_counter(pcpu, &attr, counter, -1, err))
		return 0;
	if (errno != ENODATA)
		return -1;
	leader = perf_plan_leader(&attr);
	first.event = COUNTER_LEADER;
	return add_counter(pcpu, &leader, first, -1, err) ?:
	       add_counter(pcpu, &attr, counter, pcpu->counters.items[pcpu->counters.count - 1].fd,
			   err);
}

static int add_restarter(struct perf_cpu *pcpu, pid_t tid, struct error *err)
{
	struct perf_event_attr attr = perf_plan_restarter(pcpu->plan);
	struct perf_counter counter = {
		.event = COUNTER_RESTART, .tid = tid, .has_twin = pcpu->plan->of_threads
	};

	if (!pcpu->sampled || !pcpu->plan->needs_restarter)
		return 0;
	return add_counter(pcpu, &attr, counter, -1, err);
}

int perf_cpu_add_tasks(struct perf_cpu *pcpu, pid_t tid, struct error *err)
{
	return add_plain(pcpu, perf_plan_tasks(pcpu->plan), COUNTER_TASKS, tid, err);
}

int perf_cpu_add_events(struct perf_cpu *pcpu, pid_t tid, struct error *err)
{
	const struct perf_plan *plan = pcpu->plan;

	for (unsigned int i = 0; pcpu->sampled && i < plan->events->count; i++)
		if (!(plan->only_twins && perf_plan_has_twin(plan, i)) &&
		    add_event(pcpu, tid, i, err))
			return -1;
	return add_restarter(pcpu, tid, err);
}

static bool has_cpu_counter(const struct perf_cpu *pcpu, int event)
{
	array_for_each(counter, &pcpu->counters)
		if (counter->event == event && counter->tid < 0 && counter->fd >= 0)
			return true;
	return false;
}

static int add_walks(struct perf_cpu *pcpu, int event, struct error *err)
{
	if (!pcpu->plan->walker || !pcpu->sampled || has_cpu_counter(pcpu, event))
		return 0;
	return add_plain(pcpu, perf_plan_walks(pcpu->plan), event, -1, err);
}

/*
 * These come from the whole CPU even for a target. Any task can load or free a BPF program that
 * the target then runs. And newer kernels drop a tracepoint's record for an event that is not
 * running, which that of a thread that is being woken never is.
 */
static int add_cpu_records(struct perf_cpu *pcpu, struct error *err)
{
	const struct perf_plan *plan = pcpu->plan;

	if (plan->rights.all_tasks && plan->rights.kernel && !has_cpu_counter(pcpu, COUNTER_CODE) &&
	    add_plain(pcpu, perf_plan_code(plan), COUNTER_CODE, -1, err))
		return -1;
	if (plan->waking.id && !has_cpu_counter(pcpu, COUNTER_WAKES) &&
	    add_plain(pcpu, perf_plan_wakes(plan), COUNTER_WAKES, -1, err))
		return -1;
	return add_walks(pcpu, COUNTER_WALKS, err);
}

int perf_cpu_open(struct perf_cpu *pcpu, struct error *err)
{
	pcpu->opened_at = monotonic_ns();
	pcpu->scanned = 0;
	pcpu->full_at = 0;
	if (!pcpu->plan->of_threads)
		return perf_cpu_add_tasks(pcpu, -1, err) ?: add_cpu_records(pcpu, err) ?:
		       perf_cpu_add_events(pcpu, -1, err);
	if (open_buffer(pcpu, BUFFER_TASKS, err) || open_buffer(pcpu, BUFFER_SAMPLES, err) ||
	    (pcpu->plan->has_copies && open_buffer(pcpu, BUFFER_COPIES, err)))
		return -1;
	return (add_cpu_records(pcpu, err) ||
		(pcpu->cpu_wide && perf_cpu_add_cpu_wide(pcpu, err))) && errno != ENODEV ? -1 : 0;
}

int perf_cpu_add_cpu_wide(struct perf_cpu *pcpu, struct error *err)
{
	if (add_walks(pcpu, COUNTER_MIXED_WALKS, err))
		return -1;
	for (unsigned int i = 0; pcpu->sampled && i < pcpu->plan->events->count; i++)
		if (perf_plan_has_twin(pcpu->plan, i) && !has_cpu_counter(pcpu, (int)i) &&
		    add_event(pcpu, -1, i, err))
			return -1;
	return has_cpu_counter(pcpu, COUNTER_RESTART) ? 0 : add_restarter(pcpu, -1, err);
}

static int compare_id(const void *id, const void *counter)
{
	return compare_u64(*(const uint64_t *)id, ((const struct perf_counter *)counter)->id);
}

const struct perf_counter *perf_cpu_counter(const struct perf_cpu *pcpu, uint64_t id)
{
	return bsearch(&id, pcpu->counters.items, pcpu->counters.count,
		       sizeof(struct perf_counter), compare_id);
}

void perf_cpu_lose(struct perf_cpu *pcpu, enum perf_buffer_kind kind, unsigned int event,
		   uint64_t lost)
{
	const struct sep_event *spec = &pcpu->plan->events->events[event].spec;
	uint64_t period = pcpu->plan->periods[event];

	if (kind == BUFFER_SAMPLES) {
		pcpu->unsampled[event] -= (int64_t)(lost * period);
	} else {
		/* The target's share of the lost samples is taken to be its share of the others. */
		lost = pcpu->cpu_wide_seen ? lost * pcpu->cpu_wide_kept / pcpu->cpu_wide_seen : 0;
		if (event_is_hardware(spec))
			pcpu->totals.counts[event] += lost * period;
	}
	/* The surplus of a shortened period would not have been kept. */
	if (period)
		lost -= lost * (spec->period - period) / spec->period;
	pcpu->totals.row.lost_samples += lost;
}

/* While the CPU's clock takes the samples, the threads' time is still known exactly. */
static void count_time(struct perf_cpu *pcpu, uint64_t ran_ns)
{
	const struct perf_plan *plan = pcpu->plan;

	pcpu->followed_ns += ran_ns;
	if (!pcpu->sampling || !pcpu->sampled)
		return;
	pcpu->could_run_ns += ran_ns;
	for (unsigned int i = 0; pcpu->cpu_wide && i < plan->events->count; i++)
		if (plan->periods[i] && plan->events->events[i].spec.kind == SEP_EVENT_CLOCK)
			pcpu->totals.counts[i] += ran_ns;
}

/* For a CPU-wide counter. The target's part of its count is known from the samples alone. */
static void count_cpu_wide(struct perf_cpu *pcpu, unsigned int event,
			   const struct perf_reading *more, uint64_t ran_ns)
{
	perf_cpu_lose(pcpu, BUFFER_MIXED, event, more->lost);
	if (event_is_hardware(&pcpu->plan->events->events[event].spec) && more->enabled)
		pcpu->totals.running_ns[event] +=
			(uint64_t)((double)ran_ns * (double)more->running / (double)more->enabled);
}

static void count_event(struct perf_cpu *pcpu, unsigned int event, const struct perf_reading *more)
{
	perf_cpu_lose(pcpu, BUFFER_SAMPLES, event, more->lost);
	pcpu->totals.counts[event] += more->count;
	pcpu->unsampled[event] += (int64_t)more->count;
	if (!event_is_hardware(&pcpu->plan->events->events[event].spec))
		return;
	pcpu->totals.running_ns[event] += more->running;
	pcpu->enabled_ns[event] += more->enabled;
}

/* @ran_ns is how long the threads have run since the last reading. */
static void count_counter(struct perf_cpu *pcpu, struct perf_counter *counter, uint64_t ran_ns)
{
	struct perf_reading then = counter->last;
	struct perf_reading now = pcpu->overran ? then : read_counter(counter);
	struct perf_reading more = { now.count - then.count, now.enabled - then.enabled,
				     now.running - then.running, now.lost - then.lost };

	counter->last = now;
	if (more.enabled || !should_run(pcpu, counter))
		counter->read_at = monotonic_ns();
	if (counter->for_copies)
		return;
	if (counter->event >= 0 && is_mixed(pcpu, counter))
		count_cpu_wide(pcpu, (unsigned int)counter->event, &more, ran_ns);
	else if (counter->event >= 0)
		count_event(pcpu, (unsigned int)counter->event, &more);
	else if (counter->event == COUNTER_WAKES)
		pcpu->lost_wakes += more.lost;
	else if (!perf_counter_carries_walks(counter))
		pcpu->totals.row.lost_tasks += more.lost;
	if (counter->event == COUNTER_TASKS && counter->tid >= 0)
		count_time(pcpu, more.running);
}

/*
 * Derives the enabled times. perf's own will not do for a thread's event, which on one CPU counts
 * as enabled while the thread runs on any. The slack is because events are started and read one
 * after another, which must not look like multiplexing.
 */
static void derive_times(struct perf_cpu *pcpu)
{
	const struct perf_plan *plan = pcpu->plan;
	struct recorder_totals *totals = &pcpu->totals;

	for (unsigned int i = 0; i < plan->events->count; i++) {
		uint64_t enabled = plan->of_threads ? pcpu->could_run_ns : pcpu->enabled_ns[i];
		/* There are groups only if they must take turns, however short the run is. */
		uint64_t slack = enabled / 50 +
				 (plan->events->events[i].group ? 0 : NSEC_PER_MSEC / 2);
		bool multiplexed = totals->running_ns[i] + slack < enabled;

		if (!pcpu->enabled_ns[i] && !totals->running_ns[i])
			continue;
		totals->enabled_ns[i] = multiplexed ? enabled : totals->running_ns[i];
		pcpu->multiplexed |= multiplexed;
	}
}

static void count_tasks(struct perf_cpu *pcpu)
{
	array_for_each(counter, &pcpu->counters)
		if (counter->event == COUNTER_TASKS)
			count_counter(pcpu, counter, 0);
}

void perf_cpu_count(struct perf_cpu *pcpu)
{
	uint64_t before = pcpu->could_run_ns;

	count_tasks(pcpu);
	array_for_each(counter, &pcpu->counters)
		if (counter->event != COUNTER_TASKS)
			count_counter(pcpu, counter, pcpu->could_run_ns - before);
	derive_times(pcpu);
}

static void switch_counters(struct perf_cpu *pcpu, bool on)
{
	array_for_each(counter, &pcpu->counters)
		if (counter->fd >= 0 && !always_runs(counter) && !starts_at_exec(pcpu, counter) &&
		    !counter->follows && should_run(pcpu, counter) == on)
			ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Events are stopped first, which frees their hardware counters for those that start. */
void perf_cpu_switch(struct perf_cpu *pcpu)
{
	switch_counters(pcpu, false);
	switch_counters(pcpu, true);
}

/*
 * The threads run on while their events are started, for a whole time slice if they take the
 * collector's CPU. That is not time in which an event waited for a counter.
 */
static void skip_time_of_switch(struct perf_cpu *pcpu)
{
	uint64_t could_run_ns = pcpu->could_run_ns;

	count_tasks(pcpu);
	pcpu->could_run_ns = could_run_ns;
}

void perf_cpu_set_sampling(struct perf_cpu *pcpu, bool sampling)
{
	if (pcpu->sampling == sampling)
		return;
	if (pcpu->plan->of_threads)
		perf_cpu_count(pcpu);
	pcpu->sampling = sampling;
	perf_cpu_switch(pcpu);
	if (pcpu->plan->of_threads && sampling)
		skip_time_of_switch(pcpu);
}

void perf_cpu_set_cpu_wide(struct perf_cpu *pcpu, bool cpu_wide)
{
	perf_cpu_count(pcpu);
	pcpu->cpu_wide = cpu_wide;
	perf_cpu_switch(pcpu);
	skip_time_of_switch(pcpu);
}

static void close_counter(struct perf_cpu *pcpu, struct perf_counter *counter)
{
	count_counter(pcpu, counter, 0);
	close_fd(&counter->fd);
}

void perf_cpu_remove(struct perf_cpu *pcpu, pid_t tid)
{
	array_for_each(counter, &pcpu->counters)
		if (counter->tid == tid && counter->fd >= 0)
			close_counter(pcpu, counter);
}

/* The new one is connected first, in case the old one still works. */
void perf_cpu_renew_walks(struct perf_cpu *pcpu)
{
	size_t nr_old = pcpu->counters.count;
	struct error ignored;

	pcpu->lacks_walks = false;
	if (add_plain(pcpu, perf_plan_walks(pcpu->plan), COUNTER_WALKS, -1, &ignored))
		return;
	for (size_t i = 0; i < nr_old; i++)
		if (pcpu->counters.items[i].event == COUNTER_WALKS)
			close_fd(&pcpu->counters.items[i].fd);
}

/* A thread's event polls as hung up once no task has it. An offline CPU's stops gaining time. */
static bool has_ended(const struct perf_counter *counter, uint64_t counted_at)
{
	struct pollfd hangup = { .fd = counter->fd };

	if (counter->tid < 0)
		return counter->read_at + COARSE_NS < counted_at;
	return poll(&hangup, 1, 0) > 0;
}

void perf_cpu_prune(struct perf_cpu *pcpu)
{
	uint64_t counted_at = monotonic_ns();
	struct error ignored;
	size_t kept = 0;

	perf_cpu_count(pcpu);
	array_for_each(counter, &pcpu->counters) {
		if (counter->stale)
			continue;
		counter->stale = counter->fd < 0;
		if (!counter->stale && has_ended(counter, counted_at))
			close_counter(pcpu, counter);
		pcpu->counters.items[kept++] = *counter;
	}
	pcpu->counters.count = kept;
	/* These fail for as long as the CPU is offline. */
	if (!add_cpu_records(pcpu, &ignored) && pcpu->cpu_wide)
		perf_cpu_add_cpu_wide(pcpu, &ignored);
}

/* The search is backwards, since this is asked for threads that have just been added. */
static struct perf_counter *task_counter(const struct perf_cpu *pcpu, pid_t tid)
{
	struct perf_counter *counter = &pcpu->counters.items[pcpu->counters.count - 1];

	while (counter->tid != tid || counter->event != COUNTER_TASKS)
		counter--;
	return counter;
}

void perf_cpu_start_time(struct perf_cpu *pcpu, pid_t tid)
{
	struct perf_counter *counter = task_counter(pcpu, tid);

	if (pcpu->sampling)
		counter->last.running = read_counter(counter).running;
}

uint64_t perf_cpu_time_of(const struct perf_cpu *pcpu, pid_t tid)
{
	return read_counter(task_counter(pcpu, tid)).running;
}

uint64_t perf_cpu_died_at(const struct perf_cpu *pcpu)
{
	uint64_t enabled = read_counter(pcpu->counters.items).enabled;

	for (int try = 0; try < 3; try++) {
		if (read_counter(pcpu->counters.items).enabled != enabled)
			return 0;
		usleep(COARSE_NS / 4 / 1000);
	}
	return pcpu->opened_at + enabled;
}

void perf_cpu_close(struct perf_cpu *pcpu)
{
	array_for_each(counter, &pcpu->counters)
		close_fd(&counter->fd);
	free(pcpu->counters.items);
	memset(&pcpu->counters, 0, sizeof(pcpu->counters));
	for (int kind = 0; kind < NR_BUFFERS; kind++)
		perf_buffer_close(&pcpu->buffers[kind]);
}

// SPDX-License-Identifier: GPL-2.0
#include "collect/perfring.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A live event's clock can be too coarse to move in less than this. */
#define COARSE_NS (20 * NSEC_PER_MSEC)

#define for_each_counter(counter, ring) \
	for (size_t i_ = 0;             \
	     i_ < (ring)->counters.count && ((counter) = &(ring)->counters.items[i_]); i_++)

/* It is of the whole CPU, though only some threads are wanted. */
static bool is_mixed(const struct perf_ring *ring, const struct perf_counter *counter)
{
	return ring->plan->of_threads && counter->tid < 0;
}

static bool reports_tasks(const struct perf_counter *counter)
{
	return counter->event == COUNTER_TASKS || counter->event == COUNTER_CODE;
}

/* Task records keep coming through a pause. */
static bool should_run(const struct perf_ring *ring, const struct perf_counter *counter)
{
	return reports_tasks(counter) ||
	       (ring->sampling && (!counter->takes_turns || ring->wide == (counter->tid < 0)));
}

static struct perf_reading read_counter(const struct perf_counter *counter)
{
	struct perf_reading reading = {};

	if (counter->fd < 0 || read(counter->fd, &reading, sizeof(reading)) <= 0)
		return counter->last;
	return reading;
}

static int open_buffer(struct perf_ring *ring, enum perf_buffer_kind kind, struct error *err)
{
	const struct perf_plan *plan = ring->plan;
	struct perf_buffer_setup setup = {
		.owner = plan->of_threads ? 0 : -1,
		.cpu = (int)ring->cpu,
		.size = kind == BUFFER_TASKS ? plan->task_ring_size : plan->ring_size,
		.epoll = plan->epoll,
	};

	setup.watermark = setup.size / 8;
	if (kind == BUFFER_TASKS && plan->task_epoll >= 0) {
		setup.watermark = 1;
		setup.epoll = plan->task_epoll;
	}
	return ring->buffers[kind].page ? 0 : perf_buffer_open(&ring->buffers[kind], &setup, err);
}

static int add_counter(struct perf_ring *ring, struct perf_event_attr *attr,
		       struct perf_counter counter, int leader, struct error *err)
{
	const char *name = counter.event < 0 ? "task records" :
					       ring->plan->events->events[counter.event].name;
	enum perf_buffer_kind kind = reports_tasks(&counter) ? BUFFER_TASKS :
				     is_mixed(ring, &counter) ? BUFFER_MIXED : BUFFER_SAMPLES;

	if (open_buffer(ring, kind, err))
		return -1;
	attr->inherit = counter.tid >= 0;
	attr->disabled = !should_run(ring, &counter);
	counter.fd = perf_open(attr, counter.tid, (int)ring->cpu, leader);
	if (counter.fd < 0)
		return perf_explain(name, err);
	ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id);
	counter.read_at = monotonic_ns();
	*array_push(&ring->counters) = counter;
	if (ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->buffers[kind].fd))
		return perf_explain(name, err);
	return 0;
}

static int add_plain(struct perf_ring *ring, struct perf_event_attr attr, int event, pid_t tid,
		     struct error *err)
{
	return add_counter(ring, &attr, (struct perf_counter){ .event = event, .tid = tid }, -1,
			   err);
}

static int add_event(struct perf_ring *ring, pid_t tid, unsigned int event, struct error *err)
{
	const struct perf_plan *plan = ring->plan;
	struct perf_counter counter = {
		.event = (int)event,
		.tid = tid,
		.takes_turns = plan->of_threads && plan->periods[event],
	}, first = counter;
	struct perf_event_attr attr, leader;

	if (!perf_plan_event(plan, event, ring->cpu, &attr))
		return 0;
	attr.exclude_idle = is_mixed(ring, &counter) && attr.type == PERF_TYPE_SOFTWARE;
	if (!add_counter(ring, &attr, counter, -1, err))
		return 0;
	if (errno != ENODATA)
		return -1;
	leader = perf_plan_leader(&attr);
	first.event = COUNTER_LEADER;
	return add_counter(ring, &leader, first, -1, err) ?:
	       add_counter(ring, &attr, counter, ring->counters.items[ring->counters.count - 1].fd,
			   err);
}

static int add_restarter(struct perf_ring *ring, pid_t tid, struct error *err)
{
	struct perf_event_attr attr = perf_plan_restarter(ring->plan);
	struct perf_counter counter = {
		.event = COUNTER_RESTART, .tid = tid, .takes_turns = ring->plan->of_threads
	};

	if (!ring->sampled || !ring->plan->needs_restarter)
		return 0;
	return add_counter(ring, &attr, counter, -1, err);
}

int perf_ring_add_tasks(struct perf_ring *ring, pid_t tid, struct error *err)
{
	return add_plain(ring, perf_plan_tasks(ring->plan), COUNTER_TASKS, tid, err);
}

int perf_ring_add_events(struct perf_ring *ring, pid_t tid, struct error *err)
{
	for (unsigned int i = 0; ring->sampled && i < ring->plan->events->count; i++)
		if (add_event(ring, tid, i, err))
			return -1;
	return add_restarter(ring, tid, err);
}

static bool has_cpu_counter(const struct perf_ring *ring, int event)
{
	const struct perf_counter *counter;

	for_each_counter(counter, ring)
		if (counter->event == event && counter->tid < 0 && counter->fd >= 0)
			return true;
	return false;
}

/*
 * Any task can load or free a BPF program that the target then runs. And newer kernels give a
 * thread's own event no wake-up that comes while the thread is off the CPU, as all do.
 */
static int add_cpu_records(struct perf_ring *ring, struct error *err)
{
	const struct perf_plan *plan = ring->plan;

	if (plan->rights.all_tasks && plan->rights.kernel && !has_cpu_counter(ring, COUNTER_CODE) &&
	    add_plain(ring, perf_plan_code(plan), COUNTER_CODE, -1, err))
		return -1;
	if (plan->waking.id && !has_cpu_counter(ring, COUNTER_WAKES))
		return add_plain(ring, perf_plan_wakes(plan), COUNTER_WAKES, -1, err);
	return 0;
}

int perf_ring_open(struct perf_ring *ring, struct error *err)
{
	ring->opened_at = monotonic_ns();
	ring->scanned = 0;
	ring->full_at = 0;
	if (!ring->plan->of_threads)
		return perf_ring_add_tasks(ring, -1, err) ?: add_cpu_records(ring, err) ?:
		       perf_ring_add_events(ring, -1, err);
	if (open_buffer(ring, BUFFER_TASKS, err) || open_buffer(ring, BUFFER_SAMPLES, err))
		return -1;
	return add_cpu_records(ring, err) && errno != ENODEV ? -1 : 0;
}

int perf_ring_add_wide(struct perf_ring *ring, struct error *err)
{
	for (unsigned int i = 0; ring->sampled && i < ring->plan->events->count; i++)
		if (ring->plan->periods[i] && !has_cpu_counter(ring, (int)i) &&
		    add_event(ring, -1, i, err))
			return -1;
	return has_cpu_counter(ring, COUNTER_RESTART) ? 0 : add_restarter(ring, -1, err);
}

static int compare_id(const void *id, const void *counter)
{
	return compare_u64(*(const uint64_t *)id, ((const struct perf_counter *)counter)->id);
}

const struct perf_counter *perf_ring_counter(const struct perf_ring *ring, uint64_t id)
{
	return bsearch(&id, ring->counters.items, ring->counters.count,
		       sizeof(struct perf_counter), compare_id);
}

void perf_ring_lose(struct perf_ring *ring, enum perf_buffer_kind kind, unsigned int event,
		    uint64_t lost)
{
	const struct sep_event *spec = &ring->plan->events->events[event].spec;
	uint64_t period = ring->plan->periods[event];

	if (kind == BUFFER_SAMPLES) {
		ring->unsampled[event] -= (int64_t)(lost * period);
	} else {
		/* Ours are the part that they are of those that were not lost. */
		lost = ring->wide_seen ? lost * ring->wide_kept / ring->wide_seen : 0;
		if (event_is_hardware(spec))
			ring->totals.counts[event] += lost * period;
	}
	/* The surplus of a shortened period would not have been kept. */
	if (period)
		lost -= lost * (spec->period - period) / spec->period;
	ring->totals.lost_samples += lost;
}

/* While the CPU's clock takes the samples, the threads' time is still known exactly. */
static void count_time(struct perf_ring *ring, uint64_t ran_ns)
{
	const struct perf_plan *plan = ring->plan;

	ring->followed_ns += ran_ns;
	if (!ring->sampling || !ring->sampled)
		return;
	ring->could_run_ns += ran_ns;
	for (unsigned int i = 0; ring->wide && i < plan->events->count; i++)
		if (plan->periods[i] && plan->events->events[i].spec.kind == SEP_EVENT_CLOCK)
			ring->totals.counts[i] += ran_ns;
}

/* The threads' part of a hardware count is known from their samples alone. */
static void count_wide(struct perf_ring *ring, unsigned int event, const struct perf_reading *more,
		       uint64_t ran_ns)
{
	perf_ring_lose(ring, BUFFER_MIXED, event, more->lost);
	if (event_is_hardware(&ring->plan->events->events[event].spec) && more->enabled)
		ring->totals.running_ns[event] +=
			(uint64_t)((double)ran_ns * (double)more->running / (double)more->enabled);
}

static void count_event(struct perf_ring *ring, unsigned int event, const struct perf_reading *more)
{
	perf_ring_lose(ring, BUFFER_SAMPLES, event, more->lost);
	ring->totals.counts[event] += more->count;
	ring->unsampled[event] += (int64_t)more->count;
	if (!event_is_hardware(&ring->plan->events->events[event].spec))
		return;
	ring->totals.running_ns[event] += more->running;
	ring->enabled_ns[event] += more->enabled;
}

/* @ran_ns is how long the threads have run since the last reading. */
static void count_counter(struct perf_ring *ring, struct perf_counter *counter, uint64_t ran_ns)
{
	struct perf_reading then = counter->last;
	struct perf_reading now = ring->overran ? then : read_counter(counter);
	struct perf_reading more = { now.count - then.count, now.enabled - then.enabled,
				     now.running - then.running, now.lost - then.lost };

	counter->last = now;
	if (more.enabled || !should_run(ring, counter))
		counter->read_at = monotonic_ns();
	if (counter->event >= 0 && is_mixed(ring, counter))
		count_wide(ring, (unsigned int)counter->event, &more, ran_ns);
	else if (counter->event >= 0)
		count_event(ring, (unsigned int)counter->event, &more);
	else if (counter->event == COUNTER_WAKES)
		ring->lost_wakes += more.lost;
	else
		ring->totals.lost_tasks += more.lost;
	if (counter->event == COUNTER_TASKS && counter->tid >= 0)
		count_time(ring, more.running);
}

/*
 * A thread's event on one CPU counts as enabled while the thread is on any. And the events are
 * started and read one after another, which must not look like taking turns.
 */
static void settle_times(struct perf_ring *ring)
{
	const struct perf_plan *plan = ring->plan;
	struct recorder_totals *totals = &ring->totals;

	for (unsigned int i = 0; i < plan->events->count; i++) {
		uint64_t enabled = plan->of_threads ? ring->could_run_ns : ring->enabled_ns[i];
		uint64_t slack = enabled / 50 + NSEC_PER_MSEC / 2;
		bool took_turns = totals->running_ns[i] + slack < enabled;

		if (!ring->enabled_ns[i] && !totals->running_ns[i])
			continue;
		totals->enabled_ns[i] = took_turns ? enabled : totals->running_ns[i];
		ring->multiplexed |= took_turns;
	}
}

void perf_ring_count(struct perf_ring *ring)
{
	uint64_t before = ring->could_run_ns;
	struct perf_counter *counter;

	for_each_counter(counter, ring)
		if (counter->event == COUNTER_TASKS)
			count_counter(ring, counter, 0);
	for_each_counter(counter, ring)
		if (counter->event != COUNTER_TASKS)
			count_counter(ring, counter, ring->could_run_ns - before);
	settle_times(ring);
}

static void switch_counters(struct perf_ring *ring, bool on)
{
	const struct perf_counter *counter;

	for_each_counter(counter, ring)
		if (counter->fd >= 0 && !reports_tasks(counter) && should_run(ring, counter) == on)
			ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Those that stop come first, and so free their counters. */
void perf_ring_switch(struct perf_ring *ring)
{
	switch_counters(ring, false);
	switch_counters(ring, true);
}

void perf_ring_set_sampling(struct perf_ring *ring, bool sampling)
{
	if (ring->sampling == sampling)
		return;
	if (ring->plan->of_threads)
		perf_ring_count(ring);
	ring->sampling = sampling;
	perf_ring_switch(ring);
}

void perf_ring_set_wide(struct perf_ring *ring, bool wide)
{
	perf_ring_count(ring);
	ring->wide = wide;
	perf_ring_switch(ring);
}

static void close_counter(struct perf_ring *ring, struct perf_counter *counter)
{
	count_counter(ring, counter, 0);
	close(counter->fd);
	counter->fd = -1;
}

void perf_ring_remove(struct perf_ring *ring, pid_t tid)
{
	struct perf_counter *counter;

	for_each_counter(counter, ring)
		if (counter->tid == tid && counter->fd >= 0)
			close_counter(ring, counter);
}

/* A thread's event hangs up once no task has it. The clock of a CPU's stops with the CPU. */
static bool has_ended(const struct perf_counter *counter, uint64_t counted_at)
{
	struct pollfd hangup = { .fd = counter->fd };

	if (counter->tid < 0)
		return counter->read_at + COARSE_NS < counted_at;
	return poll(&hangup, 1, 0) > 0;
}

void perf_ring_tidy(struct perf_ring *ring)
{
	uint64_t counted_at = monotonic_ns();
	struct perf_counter *counter;
	struct error ignored;
	size_t kept = 0;

	perf_ring_count(ring);
	for_each_counter(counter, ring) {
		if (counter->stale)
			continue;
		counter->stale = counter->fd < 0;
		if (!counter->stale && has_ended(counter, counted_at))
			close_counter(ring, counter);
		ring->counters.items[kept++] = *counter;
	}
	ring->counters.count = kept;
	/* These fail for as long as the CPU is offline. */
	if (!add_cpu_records(ring, &ignored) && ring->wide)
		perf_ring_add_wide(ring, &ignored);
}

/* That of a thread which has just been added is near the end. */
static struct perf_counter *task_counter(const struct perf_ring *ring, pid_t tid)
{
	struct perf_counter *counter = &ring->counters.items[ring->counters.count - 1];

	while (counter->tid != tid || counter->event != COUNTER_TASKS)
		counter--;
	return counter;
}

void perf_ring_start_time(struct perf_ring *ring, pid_t tid)
{
	struct perf_counter *counter = task_counter(ring, tid);

	if (ring->sampling)
		counter->last.running = read_counter(counter).running;
}

uint64_t perf_ring_time_of(const struct perf_ring *ring, pid_t tid)
{
	return read_counter(task_counter(ring, tid)).running;
}

uint64_t perf_ring_died_at(const struct perf_ring *ring)
{
	uint64_t enabled = read_counter(ring->counters.items).enabled;

	for (int try = 0; try < 3; try++) {
		if (read_counter(ring->counters.items).enabled != enabled)
			return 0;
		usleep(COARSE_NS / 4 / 1000);
	}
	return ring->opened_at + enabled;
}

void perf_ring_close(struct perf_ring *ring)
{
	const struct perf_counter *counter;

	for_each_counter(counter, ring)
		if (counter->fd >= 0)
			close(counter->fd);
	free(ring->counters.items);
	memset(&ring->counters, 0, sizeof(ring->counters));
	for (int kind = 0; kind < NR_BUFFERS; kind++)
		perf_buffer_close(&ring->buffers[kind]);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread has counters of its own, so that other tasks take no interrupts and cost the target
 * nothing. Those are unfair to brief threads: see perfledger.c. While there are many such, a user
 * who has the right goes "wide": the CPUs' counters take the samples, whose periods run on from
 * thread to thread, and those of other tasks are dropped.
 */
#include "collect/perffollow.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "collect/perfattach.h"
#include "collect/perfread.h"
#include "collect/procsnap.h"

/* A thread loses half a period, so one that lives for more than this many loses little. */
#define BRIEF_PERIODS	32
/* It goes wide for so many brief threads, if there is one in every BRIEF_PERIODS periods. */
#define LEAST_BRIEF	8
#define SPAN_NS		NSEC_PER_SEC
#define FIRST_HOLD_NS	(NSEC_PER_SEC / 2)
#define LAST_HOLD_NS	(32 * NSEC_PER_SEC)
/* The least time between two wake-ups by task records. */
#define NARROW_REST_NS	NSEC_PER_MSEC
#define WIDE_REST_NS	(4 * NSEC_PER_MSEC)

/* The time between samples, as far as it is known. */
static uint64_t period_ns(const struct perf_follower *follower)
{
	const struct sep_event *first = &follower->plan->events->events[0].spec;

	return first->kind == SEP_EVENT_CLOCK ? first->period : NSEC_PER_MSEC;
}

static void listen_to_tasks(struct perf_follower *follower, bool listen)
{
	if (follower->listening != listen)
		epoll_ctl(follower->plan->epoll, listen ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
			  follower->plan->task_epoll,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	follower->listening = listen;
}

int perf_follower_init(struct perf_follower *follower, const struct request *request,
		       struct error *err)
{
	struct perf_plan *plan = follower->plan;

	perf_tasks_init(&follower->tasks, MAX(BRIEF_PERIODS * period_ns(follower), NSEC_PER_SEC));
	follower->ledger = (struct perf_ledger){
		.rings = follower->rings,
		.tasks = &follower->tasks,
		.plan = plan,
		.targets = &follower->source->targets,
		.launched = request->program,
	};
	perf_ledger_init(&follower->ledger);
	/* The CPU keeps a call stack only for a thread's own event. */
	follower->may_widen = plan->rights.all_tasks && !request->counting &&
			      request->stacks != STACKS_LBR;
	follower->hold_ns = FIRST_HOLD_NS / 2;
	follower->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	plan->task_epoll = epoll_create1(EPOLL_CLOEXEC);
	if (follower->timer < 0 || plan->task_epoll < 0)
		return perf_explain("task records", err);
	epoll_ctl(plan->epoll, EPOLL_CTL_ADD, follower->timer,
		  &(struct epoll_event){ .events = EPOLLIN });
	listen_to_tasks(follower, true);
	return 0;
}

void perf_follower_free(struct perf_follower *follower)
{
	if (follower->timer >= 0)
		close(follower->timer);
	if (follower->plan->task_epoll >= 0)
		close(follower->plan->task_epoll);
	perf_ledger_free(&follower->ledger);
	perf_tasks_free(&follower->tasks);
}

/* The first task record wakes us at once. While more keep coming, a timer does instead. */
static bool read_tasks(struct perf_follower *follower)
{
	struct itimerspec rest = {
		.it_value.tv_nsec = follower->wide ? WIDE_REST_NS : NARROW_REST_NS
	};
	uint64_t expiries;
	bool rested = read(follower->timer, &expiries, sizeof(expiries)) > 0;

	if (!perf_read_tasks(follower->rings)) {
		if (rested)
			listen_to_tasks(follower, true);
		return false;
	}
	if (rested || follower->listening)
		timerfd_settime(follower->timer, 0, &rest, NULL);
	listen_to_tasks(follower, false);
	return true;
}

/*
 * A task that is being created while its events are started or stopped can keep their old state.
 * So they are switched again with the next task record, and to be sure at the next check.
 */
static void repeat_switch(struct perf_follower *follower, bool has_records, bool check)
{
	if (follower->last_switch == SWITCH_FRESH && has_records)
		follower->last_switch = SWITCH_REPEATED;
	else if (follower->last_switch == SWITCH_REPEATED && check)
		follower->last_switch = SWITCH_SURE;
	else
		return;
	for_each_ring(ring, follower->rings)
		perf_ring_switch(ring);
}

struct regaining {
	struct perf_follower *follower;
	pid_t pid;
	uint64_t time;
};

static void list_tree(void *data, struct pids *processes)
{
	procsnap_tree(((const struct regaining *)data)->pid, processes);
}

static void inject_backdated(void *data, unsigned int cpu, const struct sep_record *record)
{
	const struct regaining *regaining = data;
	struct perf_ring *ring = &regaining->follower->rings->items[cpu];

	memcpy(ring->space, record, record->size);
	ring->space->head.time = regaining->time;
	perf_read_inject(ring, &ring->space->head);
}

/* The name and the mappings must come before the first sample. */
static void describe(void *data, pid_t pid, uint64_t time)
{
	struct regaining *regaining = data;

	regaining->time = time;
	procsnap_process(pid, regaining->follower->plan->data_maps ? MAPS_ALL : MAPS_CODE,
			 inject_backdated, regaining);
}

/* Gives new events to a process that lost them at an exec, and to any that it has made since. */
static void regain(struct perf_follower *follower, pid_t pid)
{
	struct perf_attach attach = {
		.rings = follower->rings,
		.tasks = &follower->tasks,
		.list = list_tree,
		.attached = describe,
		.data = &(struct regaining){ follower, pid, 0 },
		.needed = &(struct pids){},
	};
	struct error err;

	/* What is not regained, for whatever reason, is shown as unsampled. */
	follower->ledger.hidden_pid = (uint32_t)pid;
	perf_attach(&attach, &err);
}

static uint64_t time_followed(const struct perf_follower *follower)
{
	uint64_t sum = 0;

	for_each_ring(ring, follower->rings)
		sum += ring->followed_ns;
	return sum;
}

static void begin_span(struct perf_follower *follower, uint64_t now)
{
	follower->span_start = now;
	follower->span_brief = follower->tasks.nr_brief;
	follower->span_followed_ns = time_followed(follower);
}

static bool brief_threads_matter(const struct perf_follower *follower)
{
	uint64_t count = follower->tasks.nr_brief - follower->span_brief;

	return count >= LEAST_BRIEF &&
	       count * BRIEF_PERIODS * period_ns(follower) >=
	       time_followed(follower) - follower->span_followed_ns;
}

static void set_wide(struct perf_follower *follower, bool wide)
{
	follower->wide = wide;
	follower->last_switch = SWITCH_FRESH;
	for_each_ring(ring, follower->rings)
		perf_ring_set_wide(ring, wide);
}

static void widen(struct perf_follower *follower, uint64_t now)
{
	struct error err;

	for_each_ring(ring, follower->rings)
		if (perf_ring_add_wide(ring, &err) && errno != ENODEV)
			follower->may_widen = false;
	if (!follower->may_widen)
		return;
	set_wide(follower, true);
	follower->hold_ns = MIN(2 * follower->hold_ns, LAST_HOLD_NS);
	follower->wide_until = now + follower->hold_ns;
}

static void settle(struct perf_follower *follower, enum perf_occasion occasion, uint64_t now)
{
	for_each_ring(ring, follower->rings)
		perf_ring_count(ring);
	perf_ledger_settle(&follower->ledger, occasion, now);
}

static void choose_width(struct perf_follower *follower, bool check, uint64_t now)
{
	if (brief_threads_matter(follower)) {
		if (!follower->wide) {
			widen(follower, now);
			settle(follower, SETTLE_BRIEF, now);
		}
		follower->wide_until = now + follower->hold_ns;
		begin_span(follower, now);
	} else if (check && !follower->wide && perf_ledger_is_behind(&follower->ledger)) {
		widen(follower, now);
	} else if (check && follower->wide && now > follower->wide_until) {
		set_wide(follower, false);
	}
	if (check && now - follower->span_start > SPAN_NS)
		begin_span(follower, now);
}

void perf_follower_sync(struct perf_follower *follower, bool check)
{
	uint64_t now = source_now(follower->source);
	struct perf_tasks *tasks = &follower->tasks;
	bool expired = now == follower->source->deadline, has_records = read_tasks(follower);

	if (!expired)
		repeat_switch(follower, has_records, check);
	for (size_t i = 0; i < tasks->dropped.count && !expired; i++)
		regain(follower, (pid_t)tasks->dropped.items[i]);
	tasks->dropped.count = 0;
	if (check) {
		for_each_ring(ring, follower->rings)
			perf_ring_tidy(ring);
		/* Every record of those has been drained since the last check. */
		perf_tasks_sweep(tasks, follower->swept_at);
		follower->swept_at = now - NSEC_PER_SEC / 10;
	}
	if (!follower->sampling) {
		tasks->brief.count = 0;
		return;
	}
	if (check)
		perf_ledger_settle(&follower->ledger, SETTLE_ROUTINE, now);
	if (follower->may_widen && !expired)
		choose_width(follower, check, now);
}

void perf_follower_set_sampling(struct perf_follower *follower, bool sampling)
{
	uint64_t now = source_now(follower->source);

	if (follower->sampling == sampling)
		return;
	follower->sampling = sampling;
	follower->last_switch = SWITCH_FRESH;
	repeat_switch(follower, read_tasks(follower), false);
	if (follower->tasks.dropped.count)
		follower->ledger.hidden_pid = follower->tasks.dropped.items[0];
	if (sampling) {
		perf_ledger_start(&follower->ledger);
		begin_span(follower, now);
	} else {
		settle(follower, SETTLE_END, now);
	}
}

void perf_follower_adopt(struct perf_follower *follower, pid_t pid)
{
	struct pids threads = {};

	procsnap_threads(pid, &threads);
	for (size_t i = 0; i < threads.count; i++)
		if (!perf_tasks_find(&follower->tasks, (uint32_t)threads.items[i]))
			perf_tasks_add(&follower->tasks, (uint32_t)pid, (uint32_t)threads.items[i]);
	free(threads.items);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's own counter starts a whole period from its first sample, on each CPU, so what the
 * thread does after its last sample there is counted and never sampled. For a long thread that is
 * mere rounding; a brief one can have no sample at all.
 *
 * A clock has other reasons to count more than it samples: it runs on in a mode that is not
 * sampled, and while a hypervisor has the CPU. So no more of it is shown than the threads can
 * explain.
 */
#include "source/perf/unsampled.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "source/perf/stream.h"

#define THREAD_PERIODS	2.0	/* the most that one thread is taken to leave unsampled */
/* Less than either of these is rounding. */
#define LEAST_PERIODS	16
#define LEAST_SHARE	0.02
#define BEHIND_SHARE	0.05
#define DECAY		(15.0 / 16)	/* of what is recent, at each periodic update */
/* Above the rounding of /proc, which gives children's time as two counts of 10 ms ticks. */
#define LEAST_HIDDEN_NS	(30 * (int64_t)NSEC_PER_MSEC)
#define OUTSIDE_AGE	8
#define LATE_NS		(NSEC_PER_SEC / 2)

static const struct sep_event *spec_of(const struct perf_unsampled *state, unsigned int event)
{
	return &state->plan->events->events[event].spec;
}

static void inject(struct perf_cpu *pcpu, unsigned int event, const struct perf_lifetime *lifetime,
		   uint64_t time)
{
	struct sep_sample sample = {
		.head = { SEP_RECORD_SAMPLE, SAMPLE_UNSAMPLED, sizeof(sample), time, lifetime->pid,
			  lifetime->tid },
		.event = (uint16_t)event,
	};

	perf_stream_inject(pcpu, &sample.head);
}

/* A clock of one mode gets less, since time in the other mode would use up any allowance. */
static double thread_periods(const struct perf_unsampled *state, const struct sep_event *spec)
{
	const uint32_t modes = SEP_EVENT_USER | SEP_EVENT_KERNEL;
	bool both_modes = (spec->flags & modes) == modes && state->plan->rights.kernel;

	return both_modes || spec->kind != SEP_EVENT_CLOCK ? THREAD_PERIODS : 1;
}

static double weight_of(const struct perf_unsampled *state, const struct perf_lifetime *lifetime,
			const struct sep_event *spec)
{
	double most = thread_periods(state, spec);

	if (spec->kind != SEP_EVENT_CLOCK)
		return most;
	return MIN((double)lifetime->length / (double)spec->period, most);
}

static double weigh_brief(const struct perf_unsampled *state, const struct sep_event *spec)
{
	double sum = 0;

	array_for_each(lifetime, &state->tasks->brief)
		sum += weight_of(state, lifetime, spec);
	return sum;
}

static struct perf_cpu *first_sampled(const struct perf_unsampled *state)
{
	for_each_perf_cpu(pcpu, state->cpus)
		if (pcpu->sampled)
			return pcpu;
	return state->cpus->items;
}

/* Injects @count samples, spread over the threads that just ended and, by @lacks, the CPUs. */
static void inject_periods(struct perf_unsampled *state, unsigned int event, uint64_t count,
			   const double *lacks, uint64_t time)
{
	const struct sep_event *spec = spec_of(state, event);
	const struct perf_lifetime *lifetimes = state->tasks->brief.items;
	uint32_t target = (uint32_t)pids_first(&state->source->targets);
	struct perf_lifetime whole = { target, target, 0 };
	double all_lifetimes = weigh_brief(state, spec), all_cpus = 0, of_lifetimes = 0,
	       of_cpus = 0;
	size_t lifetime = 0, cpu = 0;

	for (size_t i = 0; i < state->cpus->count; i++)
		all_cpus += lacks[i];
	for (uint64_t i = 0; i < count; i++) {
		double quantile = ((double)i + 0.5) / (double)count;

		while (lifetime < state->tasks->brief.count &&
		       of_lifetimes < quantile * all_lifetimes)
			of_lifetimes += weight_of(state, &lifetimes[lifetime++], spec);
		while (cpu < state->cpus->count && of_cpus < quantile * all_cpus)
			of_cpus += lacks[cpu++];
		inject(cpu ? &state->cpus->items[cpu - 1] : first_sampled(state), event,
		       lifetime ? &lifetimes[lifetime - 1] : &whole, time);
	}
}

static double most_pending(const struct perf_unsampled *state, unsigned int event)
{
	const struct sep_event *spec = spec_of(state, event);
	uint64_t nr_long = state->tasks->nr_seen - state->tasks->nr_brief;

	if (spec->kind != SEP_EVENT_CLOCK)
		return INFINITY;
	return state->events[event].of_brief + thread_periods(state, spec) * (double)nr_long;
}

/* Adds what has gone unsampled since the last call. @lacks gets each CPU's part, in periods. */
static void accumulate(struct perf_unsampled *state, unsigned int event,
		       int64_t (*unsampled)[EVENTS_MAX], double *lacks)
{
	struct perf_unsampled_event *counts = &state->events[event];
	const struct sep_event *spec = spec_of(state, event);
	double period = (double)spec->period, counted = 0;

	for_each_perf_cpu(pcpu, state->cpus) {
		int64_t *accounted = &pcpu->accounted[event];
		double more = (double)(unsampled[pcpu->cpu][event] - *accounted) / period;

		*accounted = unsampled[pcpu->cpu][event];
		counts->pending += more;
		lacks[pcpu->cpu] = MAX(more, 0);
		counted += (double)pcpu->totals.counts[event] / period;
	}
	counts->recent += counted - counts->counted;
	counts->counted = counted;
	counts->of_brief += weigh_brief(state, spec);
	counts->pending = MIN(counts->pending, most_pending(state, event));
}

static bool matters(double part, double whole, double share)
{
	return part >= LEAST_PERIODS && part >= share * whole;
}

/* How many of the pending periods to show now. */
static uint64_t take_due(struct perf_unsampled_event *counts, enum perf_update kind)
{
	double due = MIN(counts->pending, counts->of_brief);

	if (kind == UPDATE_END && matters(counts->pending, counts->counted, LEAST_SHARE))
		due = counts->pending;
	else if (kind != UPDATE_BRIEF && !counts->showing &&
		 !matters(due, counts->recent, LEAST_SHARE))
		due = 0;
	due = floor(MAX(due, 0));
	counts->showing = due > 0;
	counts->pending -= due;
	if (counts->showing)
		counts->of_brief = MIN(counts->of_brief - due, 1);
	counts->of_brief = MAX(counts->of_brief, 0);
	if (kind == UPDATE_PERIODIC) {
		counts->of_brief *= DECAY;
		counts->recent *= DECAY;
	}
	return (uint64_t)due;
}

static uint64_t time_of_our_children(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_CHILDREN, &usage);
	return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NSEC_PER_SEC +
	       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* The CPU time of the targets and their descendants, living or waited for. */
static uint64_t time_of_targets(struct perf_unsampled *state)
{
	struct pids __autofree tree = {};
	uint64_t sum = 0;

	array_for_each(target, &state->source->targets)
		process_add_tree(*target, &tree);
	array_sort(tree.items, tree.count, sizeof(pid_t), compare_pids);
	for (size_t i = 0; i < tree.count; i++)
		if (!i || tree.items[i] != tree.items[i - 1])
			sum += process_cpu_time(tree.items[i]);
	if (!state->launched)
		return sum;
	if (kill(pids_first(&state->source->targets), 0) && errno == ESRCH)
		return time_of_our_children() - state->reaped_ns;
	state->reaped_ns = time_of_our_children();
	return sum;
}

static void read_outside(struct perf_unsampled *state)
{
	state->followed_ns = perf_cpus_followed_ns(state->cpus);
	state->outside = (int64_t)(time_of_targets(state) - state->followed_ns);
	state->age = 0;
}

void perf_unsampled_start(struct perf_unsampled *state)
{
	state->tasks->brief.count = 0;
	read_outside(state);
}

/* How many of the event a nanosecond of CPU time is; 0 if time does not tell. */
static double rate_of(const struct perf_unsampled *state, const struct sep_event *spec)
{
	if (spec->kind == SEP_EVENT_CLOCK)
		return 1;
	if (spec->kind != SEP_EVENT_GENERIC ||
	    (spec->config != SEP_GENERIC_CYCLES && spec->config != SEP_GENERIC_REF_CYCLES))
		return 0;
	return state->source->nominal_khz / 1e6;
}

static void inject_hidden(struct perf_unsampled *state, uint64_t time)
{
	struct perf_lifetime lifetime = { state->hidden_pid, state->hidden_pid, 0 };
	struct perf_cpu *pcpu = first_sampled(state);

	for (unsigned int event = 0; event < state->plan->events->count; event++) {
		const struct sep_event *spec = spec_of(state, event);
		double count = (double)state->hidden * rate_of(state, spec);

		if (spec->kind == SEP_EVENT_CLOCK)
			pcpu->totals.counts[event] += (uint64_t)state->hidden;
		if (!state->plan->periods[event])
			continue;
		for (long left = lround(count / (double)spec->period); left > 0; left--)
			inject(pcpu, event, &lifetime, time);
	}
	state->hidden = 0;
}

/*
 * A set-id program loses its events, and only root can attach to it again. Its time shows as the
 * difference between the targets' CPU time in /proc and the time that their events saw. Those two
 * drift apart anyway, so they are compared only over short spans.
 */
static void update_hidden(struct perf_unsampled *state, uint64_t time)
{
	int64_t before = state->outside;
	uint64_t followed_ns = state->followed_ns;
	const struct perf_thread *thread;

	if (!state->source->targets.count || (!state->hidden_pid && ++state->age < OUTSIDE_AGE))
		return;
	read_outside(state);
	/* Long after a deadline, /proc also has what came since. */
	if (!state->hidden_pid || monotonic_ns() > time + LATE_NS)
		return;
	state->hidden = MAX(state->hidden + state->outside - before, -LEAST_HIDDEN_NS);
	if (state->hidden >= LEAST_HIDDEN_NS &&
	    (double)state->hidden >= LEAST_SHARE * (double)(state->followed_ns - followed_ns))
		inject_hidden(state, time);
	thread = perf_tasks_find(state->tasks, state->hidden_pid);
	if (thread && !thread->ended)
		state->hidden_pid = 0;
}

void perf_unsampled_update(struct perf_unsampled *state, enum perf_update kind, uint64_t time)
{
	int64_t (*unsampled)[EVENTS_MAX] __autofree =
		xcalloc(state->cpus->count, sizeof(*unsampled));
	double __autofree *lacks = xcalloc(state->cpus->count, sizeof(*lacks));

	for_each_perf_cpu(pcpu, state->cpus)
		perf_stream_unsampled(pcpu, unsampled[pcpu->cpu]);
	for (unsigned int event = 0; event < state->plan->events->count; event++) {
		if (!state->plan->periods[event])
			continue;
		accumulate(state, event, unsampled, lacks);
		inject_periods(state, event, take_due(&state->events[event], kind), lacks, time);
	}
	state->tasks->brief.count = 0;
	if (kind != UPDATE_BRIEF)
		update_hidden(state, time);
}

/* An event that takes turns in a group has few samples anyway. */
bool perf_unsampled_is_behind(const struct perf_unsampled *state)
{
	for (unsigned int event = 0; event < state->plan->events->count; event++)
		if (perf_plan_has_twin(state->plan, event) &&
		    !state->plan->events->events[event].group &&
		    matters(state->events[event].pending, state->events[event].counted,
			    BEHIND_SHARE))
			return true;
	return false;
}

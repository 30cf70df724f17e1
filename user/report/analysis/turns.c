// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/turns.h"

#include <math.h>
#include <sys/param.h>

#include "profile/filter.h"

/* A group that had less time than this had one or two turns, which may all be of the start. */
#define LEAST_RUNNING_NS	(10 * NSEC_PER_MSEC)
/* Of the cycles: what a function needs to be weighed by itself, and the most that may be missed. */
#define LEAST_SHARE		0.01
#define MOST_MISSED		0.1
#define MOST_APART		0.05	/* of the time, for counters that are read one by one */
#define SIGNIFICANT		3	/* standard deviations */
#define MOST_WEIGHT		3
#define JITTER_VARIANCE		0.01	/* of one period */

static int find_leader(const struct turns *turns, int event)
{
	const struct tb7_event *events = turns->events->profile->events.items;
	int first = event;

	while (first && events[event].group && events[first - 1].group == events[event].group)
		first--;
	return first != event && turns->cycles >= 0 && events[first].kind == SEP_EVENT_GENERIC &&
	       events[first].config == SEP_GENERIC_CYCLES ? first : -1;
}

/*
 * In a program with phases, a group's few turns can see too much of one function and too little of
 * another. Such a function's events are weighed by its true share of the cycles.
 */
static double find_correction(const struct turns *turns, const struct metric_values *metrics,
			      size_t core, int event)
{
	const struct event_amount *all = turns->events->totals;
	int leader = turns->leaders[event];
	double rest = all[event].counted, rest_due = 1, rest_seen = 1, weighed = 0, missed = 0;

	if (leader < 0 || !all[leader].samples || !all[turns->cycles].samples)
		return 1;
	array_for_each(row, &metrics->functions) {
		double samples = (double)row->amounts[leader].samples;
		double seen = samples / (double)all[leader].samples;
		double due = (double)row->amounts[turns->cycles].samples /
			     (double)all[turns->cycles].samples;
		double noise = sqrt(MAX((double)row->amounts[leader].stretches, 1)) /
			       (double)all[leader].samples;

		if (row->core_index != core || MAX(due, seen) < LEAST_SHARE ||
		    fabs(seen - due) <= SIGNIFICANT * noise)
			continue;
		if (samples < METRIC_FEW_SAMPLES) {
			missed += MAX(due - seen, 0);
			continue;
		}
		weighed += row->amounts[event].counted * due / seen;
		rest -= row->amounts[event].counted;
		rest_due -= due;
		rest_seen -= seen;
	}
	if (missed > MOST_MISSED)
		return NAN;
	if (rest > 0 && rest_due > 0)
		weighed += rest * rest_due / MAX(rest_seen, rest_due / MOST_WEIGHT);
	return all[event].counted ? weighed / all[event].counted : 1;
}

void turns_init(struct turns *turns, const struct metric_values *metrics, size_t core)
{
	const struct profile *profile = metrics->cores[core].profile;

	turns->events = &metrics->cores[core];
	turns->cycles = core_events_find(turns->events, "cycles");
	if (turns->cycles >= 0 && profile->events.items[turns->cycles].group)
		turns->cycles = -1;
	for (int event = 0; event < (int)profile->events.count; event++) {
		turns->leaders[event] = find_leader(turns, event);
		turns->corrections[event] = find_correction(turns, metrics, core, event);
	}
}

static double counted(const struct metric_value *row, int event, const double *shifts)
{
	return MAX(row->amounts[event].counted + shifts[event], 0);
}

static double scaled_by_time(const struct turns *turns, const struct metric_value *row, int event,
			     const double *shifts)
{
	const struct event_amount *own = &row->amounts[event];
	const struct event_amount *basis = own->counted ? own : &turns->events->totals[event];

	return counted(row, event, shifts) * (basis->counted ? basis->scaled / basis->counted : 1);
}

/* Merged files may have had other groups under the same numbers. */
static bool ran_together(const struct core_events *events, int event, int leader)
{
	double own = (double)events->running_ns[event], led = (double)events->running_ns[leader];

	return fabs(own - led) <= MOST_APART * led;
}

double turns_count(const struct turns *turns, const struct metric_value *row, int event,
		   const double *shifts)
{
	int leader = event < 0 ? -1 : turns->leaders[event];
	bool of_run = row->amounts == turns->events->totals;
	uint64_t running_ns;

	if (event < 0 || turns->events->unscheduled[event])
		return NAN;
	if (leader < 0)
		return scaled_by_time(turns, row, event, shifts);
	running_ns = turns->events->running_ns[leader];
	if ((of_run && running_ns && running_ns < LEAST_RUNNING_NS) ||
	    !ran_together(turns->events, event, leader) || !counted(row, leader, shifts) ||
	    (!row->exact && row->amounts[leader].samples < METRIC_FEW_SAMPLES))
		return NAN;
	return counted(row, event, shifts) / counted(row, leader, shifts) *
	       scaled_by_time(turns, row, turns->cycles, shifts) *
	       (of_run ? turns->corrections[event] : 1);
}

/*
 * A counter's samples are evenly spaced, so chance decides about one of them for each stretch that
 * a function has, and a little through the varied period. A filter hides where the stretches end.
 * Nothing tells where the events were that no sample stands for.
 */
double turns_deviation(const struct turns *turns, const struct metric_value *row, int event)
{
	const struct core_events *events = turns->events;
	const struct event_amount *all = &events->totals[event];
	double period = (double)events->profile->events.items[event].period;
	double variance = (double)row->amounts[event].samples, unlocated = 0, deviation;

	if (!filter_splits_counts(events->profile->filter))
		variance = (double)row->amounts[event].stretches + variance * JITTER_VARIANCE;
	if (turns->cycles >= 0 && events->totals[turns->cycles].counted)
		unlocated = MAX(all->counted - events->located[event], 0) *
			    row->amounts[turns->cycles].counted /
			    events->totals[turns->cycles].counted;
	deviation = hypot(period * sqrt(MAX(variance, 1)), unlocated);
	/* No row has more than the counter did. */
	return counts_apply(events->profile) ? MIN(deviation, all->counted) : deviation;
}

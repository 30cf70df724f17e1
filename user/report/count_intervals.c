// SPDX-License-Identifier: GPL-2.0
#include "report/count_intervals.h"

#include <sys/param.h>

#include "profile/filter.h"

void count_span_of_run(struct count_span *span, const struct view *view)
{
	*span = (struct count_span){
		.end = view->gaps.duration,
		.seconds = view->gaps.duration - view->gaps.paused,
	};
	for (size_t core = 0; core < MAX(view->histogram->nr_cores, 1); core++)
		for (size_t event = 0; event < view->profile->events.count; event++)
			span->sums[core][event] =
				histogram_core_counts(view->histogram, view->profile, core, event);
}

/* Adds what @reading has gained since @last, which it then replaces. */
static void add_gain(struct count_sum *sum, const struct tb7_count *reading, struct tb7_count *last)
{
	count_sum_add(sum, &(struct tb7_count){
		.count = reading->count - MIN(last->count, reading->count),
		.enabled_ns = reading->enabled_ns - MIN(last->enabled_ns, reading->enabled_ns),
		.running_ns = reading->running_ns - MIN(last->running_ns, reading->running_ns),
	});
	*last = *reading;
}

/* Readings taken together share their time. A report's -interval joins several such sets. */
void count_each_interval(const struct view *view, count_span_fn *visit, void *context)
{
	const struct profile *profile = view->profile;
	const struct tb7_count *readings = profile->readings.items;
	size_t nr_events = profile->events.count, count = profile->readings.count;
	struct tb7_count __autofree *lasts = xcalloc(profile->cpus.count * nr_events,
						     sizeof(*lasts));
	struct count_span __autofree *span = xcalloc(1, sizeof(*span));
	uint64_t origin = profile->run.start_time, start = origin, step = view->interval ?: 1;

	for (size_t i = 0; i < count; i++) {
		const struct tb7_count *reading = &readings[i];
		size_t core = histogram_core_of(view->histogram, reading->cpu);

		if (filter_has_cpu(profile->filter, reading->cpu))
			add_gain(&span->sums[core][reading->event], reading,
				 &lasts[reading->cpu * nr_events + reading->event]);
		if (i + 1 < count && (readings[i + 1].time == reading->time ||
				      (reading->time - origin) / step == (start - origin) / step))
			continue;
		span->start = profile_seconds(profile, start);
		span->end = profile_seconds(profile, reading->time);
		span->seconds = span->end - span->start -
				gaps_paused_within(&view->gaps, span->start, span->end);
		visit(context, span);
		memset(span->sums, 0, MAX(view->histogram->nr_cores, 1) * sizeof(*span->sums));
		start = reading->time;
	}
}

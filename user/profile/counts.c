// SPDX-License-Identifier: GPL-2.0
#include "profile/counts.h"

#include <math.h>
#include <sys/param.h>

#include "profile/filter.h"
#include "profile/stack.h"

void totals_add(struct tb7_totals *sum, const struct tb7_totals *part, uint64_t factor)
{
	sum->lost_samples += factor * part->lost_samples;
	sum->lost_tasks += factor * part->lost_tasks;
	sum->foreign_samples += factor * part->foreign_samples;
	sum->throttles += factor * part->throttles;
	sum->throttled_ns += factor * part->throttled_ns;
	sum->handler_ns += factor * part->handler_ns;
	sum->collector_ns += factor * part->collector_ns;
}

bool counts_only(const struct profile *profile)
{
	array_for_each(event, &profile->events)
		if (event->period || event_is_timed(event))
			return false;
	return profile->events.count;
}

bool counts_estimated(const struct profile *profile)
{
	return !profile->has_end || (profile->end.flags & TB7_END_ESTIMATED) ||
	       filter_splits_counts(profile->filter);
}

bool counts_apply(const struct profile *profile)
{
	/* Without samples, the last reading before a file was cut is the best there is. */
	return !counts_estimated(profile) || (counts_only(profile) && !profile->has_end &&
					      !filter_splits_counts(profile->filter));
}

bool counts_known(const struct profile *profile, size_t event)
{
	const struct tb7_event *row = &profile->events.items[event];

	if (filter_misses_callers(profile, event))
		return false;
	return row->period || event_is_timed(row) || !counts_estimated(profile);
}

const struct tb7_count *counts_on(const struct profile *profile, size_t cpu, size_t event)
{
	static const struct tb7_count none;
	const struct tb7_count *counts =
		cpu < profile->cpus.count ? profile->cpus.items[cpu].counts : NULL;

	return counts ? &counts[event] : &none;
}

void count_sum_add(struct count_sum *sum, const struct tb7_count *count)
{
	sum->count += count->count;
	sum->enabled_ns += count->enabled_ns;
	sum->running_ns += MIN(count->running_ns, count->enabled_ns);
	sum->scaled += (double)count->count * count_scale(count);
}

/* Zeroes, unless the filter has @cpu and it is of the type @core, which is NULL for any. */
static const struct tb7_count *chosen_count(const struct profile *profile, size_t cpu, size_t event,
					    const char *core)
{
	bool chosen = filter_has_cpu(profile->filter, cpu) &&
		      (!core || !strcmp(core, profile_core(profile, cpu)));

	return counts_on(profile, chosen ? cpu : SIZE_MAX, event);
}

static uint64_t scaled(long double count, double share)
{
	long double result = share > 0 ? roundl(count / share) : count;

	return result < (long double)UINT64_MAX ? (uint64_t)result : UINT64_MAX;
}

static double share_of(double running, double enabled)
{
	return running < enabled ? running / enabled : 1;
}

double counts_running_share(const struct profile *profile, size_t event, const char *core)
{
	double enabled = 0, running = 0;

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		const struct tb7_count *count = chosen_count(profile, cpu, event, core);

		enabled += (double)count->enabled_ns;
		running += (double)count->running_ns;
	}
	return share_of(running, enabled);
}

uint64_t counts_estimate(const struct tb7_event *event, uint64_t samples, double share)
{
	if (event_is_timed(event) || event_is_weighted(event))
		return samples;
	return scaled((long double)samples * event->period, share);
}

uint64_t counts_total(const struct profile *profile, size_t event, const char *core,
		      uint64_t samples)
{
	uint64_t total = 0;

	if (counts_estimated(profile))
		return counts_estimate(&profile->events.items[event], samples,
				       counts_running_share(profile, event, core));
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		const struct tb7_count *count = chosen_count(profile, cpu, event, core);

		total += scaled(count->count,
				share_of((double)count->running_ns, (double)count->enabled_ns));
	}
	return total;
}

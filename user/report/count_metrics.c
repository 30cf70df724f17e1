// SPDX-License-Identifier: GPL-2.0
#include "report/count_metrics.h"

#include <math.h>

#include "events/modifiers.h"

/* Generic events that are given as a ratio to another. */
static const struct ratio {
	enum sep_generic_event part, whole;
	double factor;
	struct count_metric metric;
} ratios[] = {
	{ SEP_GENERIC_INSTRUCTIONS, SEP_GENERIC_CYCLES, 1,
	  { "instructions_per_cycle", " per cycle", 2, 0 } },
	{ SEP_GENERIC_BRANCH_MISSES, SEP_GENERIC_BRANCHES, 100,
	  { "branch_miss_percent", "% of branches", 2, 0 } },
	{ SEP_GENERIC_CACHE_MISSES, SEP_GENERIC_CACHE_REFERENCES, 100,
	  { "cache_miss_percent", "% of references", 2, 0 } },
};

struct deriving {
	const struct count_rows *totals;
	const struct tb7_event *events;
	double seconds;
};

static bool is_generic(const struct tb7_event *event, enum sep_generic_event config)
{
	return event->kind == SEP_EVENT_GENERIC && event->config == config;
}

/* The count of a generic event on the cores and in the modes of @row; NAN if there is none. */
static double count_beside(const struct deriving *run, const struct count_row *row,
			   enum sep_generic_event config)
{
	array_for_each(other, run->totals) {
		const struct tb7_event *event = &run->events[other->event];

		if (other != row && is_generic(event, config) && !strcmp(other->core, row->core) &&
		    !((event->flags ^ run->events[row->event].flags) & BOTH_MODES))
			return other->sum.scaled;
	}
	return NAN;
}

/* Likewise, the nanoseconds of a clock, which counts every mode. */
static double time_beside(const struct deriving *run, const struct count_row *row)
{
	array_for_each(other, run->totals)
		if (run->events[other->event].kind == SEP_EVENT_CLOCK &&
		    !strcmp(other->core, row->core))
			return other->sum.scaled;
	return NAN;
}

static struct count_metric metric_of(const struct deriving *run, const struct count_row *row)
{
	const struct tb7_event *event = &run->events[row->event];
	double count = row->sum.scaled, ns = time_beside(run, row);

	if (event->kind == SEP_EVENT_CLOCK)
		return (struct count_metric){ "cpus_utilized", " CPUs utilized", 3,
					      count / 1e9 / run->seconds };
	if (is_generic(event, SEP_GENERIC_CYCLES))
		return (struct count_metric){ "ghz", " GHz", 3, count / ns };
	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
		struct count_metric metric = ratio->metric;

		metric.value = ratio->factor * count / count_beside(run, row, ratio->whole);
		if (is_generic(event, ratio->part) && isfinite(metric.value))
			return metric;
	}
	return (struct count_metric){ "per_cpu_second", " per CPU second", 0, count * 1e9 / ns };
}

void count_metrics_derive(struct count_rows *totals, const struct profile *profile, double seconds)
{
	const struct deriving run = { totals, profile->events.items, seconds };

	array_for_each(row, totals) {
		struct count_metric metric = metric_of(&run, row);
		double instructions = count_beside(&run, row, SEP_GENERIC_INSTRUCTIONS);

		row->per_instruction = row->sum.count ? row->sum.scaled / instructions : NAN;
		if (isfinite(metric.value) && (row->sum.running_ns || !row->sum.enabled_ns))
			row->metric = metric;
	}
}

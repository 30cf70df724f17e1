// SPDX-License-Identifier: GPL-2.0
/* The report counts, which is also printed when sep -count ends. */

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/filter.h"
#include "profile/stack.h"
#include "report/count_metrics.h"
#include "report/kinds.h"
#include "report/table.h"

struct counting {
	struct view *view;
	uint32_t events[TB7_MAX_EVENTS];
	size_t nr_events;
	struct count_rows totals, cpus, intervals, metrics;
	bool by_cpu;	/* text has that table */
	/* These choose the columns of text. */
	bool has_clock, has_rates, is_multiplexed;
};

static void find_totals(struct counting *counting)
{
	const struct view *view = counting->view;
	size_t nr_cores = view->histogram->nr_cores;

	for (size_t i = 0; i < counting->nr_events; i++) {
		struct count_row row = { .event = counting->events[i], .core = "" };
		size_t before = counting->totals.count;

		for (size_t core = 0; core < MAX(nr_cores, 1); core++) {
			row.sum = histogram_core_counts(view->histogram, view->profile, core,
							row.event);
			row.core = nr_cores ? view->histogram->cores[core] : "";
			/* A type of core that lacks the event, or was idle, has no row. */
			if (row.sum.count || row.sum.enabled_ns)
				*array_push(&counting->totals) = row;
		}
		row.core = "";
		if (counting->totals.count == before)
			*array_push(&counting->totals) = row;
	}
}

static const struct tb7_event *event_at(const struct view *view, uint32_t event)
{
	return &view->profile->events.items[event];
}

static double seconds_counted(const struct view *view)
{
	return view->gaps.duration - view->gaps.paused;
}

static void find_metrics(struct counting *counting)
{
	const struct view *view = counting->view;

	count_metrics_derive(&counting->totals, view->profile, seconds_counted(view));
	array_for_each(row, &counting->totals) {
		counting->has_clock |= event_at(view, row->event)->kind == SEP_EVENT_CLOCK;
		counting->has_rates |= !isnan(row->per_instruction);
		counting->is_multiplexed |= row->sum.running_ns < row->sum.enabled_ns;
		if (row->metric.key)
			*array_push(&counting->metrics) = *row;
	}
}

static void find_cpus(struct counting *counting)
{
	const struct profile *profile = counting->view->profile;

	for (uint32_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		if (!profile->cpus.items[cpu].counts || !filter_has_cpu(profile->filter, cpu))
			continue;
		for (size_t i = 0; i < counting->nr_events; i++) {
			struct count_row *row = array_push(&counting->cpus);

			*row = (struct count_row){
				.event = counting->events[i], .cpu = cpu,
				.core = profile_core(profile, cpu),
			};
			count_sum_add(&row->sum, counts_on(profile, cpu, row->event));
		}
	}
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

static void end_interval(struct counting *counting, struct count_sum *sums, uint64_t start,
			 uint64_t end)
{
	const struct profile *profile = counting->view->profile;

	for (size_t i = 0; i < counting->nr_events; i++)
		*array_push(&counting->intervals) = (struct count_row){
			.event = counting->events[i],
			.start = profile_seconds(profile, start),
			.end = profile_seconds(profile, end),
			.sum = sums[counting->events[i]],
		};
	memset(sums, 0, TB7_MAX_EVENTS * sizeof(*sums));
}

/* Readings taken together share their time. A report's -interval joins several such sets. */
static void find_intervals(struct counting *counting)
{
	const struct profile *profile = counting->view->profile;
	const struct tb7_count *readings = profile->readings.items;
	size_t nr_events = profile->events.count, count = profile->readings.count;
	struct tb7_count __autofree *lasts = xcalloc(profile->cpus.count * nr_events,
						     sizeof(*lasts));
	uint64_t origin = profile->run.start_time, start = origin;
	uint64_t step = counting->view->interval ?: 1;
	struct count_sum sums[TB7_MAX_EVENTS] = {};

	for (size_t i = 0; i < count; i++) {
		const struct tb7_count *reading = &readings[i];

		if (filter_has_cpu(profile->filter, reading->cpu))
			add_gain(&sums[reading->event], reading,
				 &lasts[reading->cpu * nr_events + reading->event]);
		if (i + 1 < count && (readings[i + 1].time == reading->time ||
				      (reading->time - origin) / step == (start - origin) / step))
			continue;
		end_interval(counting, sums, start, reading->time);
		start = reading->time;
	}
}

static const char *event_name(const struct table *table, uint32_t event)
{
	return event_at(table->view, event)->name;
}

static bool is_time(const struct table *table, const struct count_row *row)
{
	return event_counts_ns(event_at(table->view, row->event));
}

static void put_scaled(struct table *table, const char *key, const char *title,
		       const struct count_row *row)
{
	const struct count_sum *sum = &row->sum;

	if (sum->enabled_ns && !sum->running_ns)
		table_real(table, key, title, NAN, 0, "");
	else if (!table->object && is_time(table, row))
		table_real(table, key, title, sum->scaled / 1e6, 2, " ms");
	else
		table_count(table, key, title,
			    sum->running_ns < sum->enabled_ns ? count_round(sum->scaled) :
								sum->count);
}

static void put_count(struct table *table, const struct count_row *row)
{
	const struct counting *counting = table->context;
	const struct count_sum *sum = &row->sum;

	put_scaled(table, "count", "Count", row);
	table_count(table, "raw_count", NULL, sum->count);
	table_real(table, "running_percent", counting->is_multiplexed ? "Counted" : NULL,
		   sum->enabled_ns ? 100.0 * (double)sum->running_ns / (double)sum->enabled_ns :
				     100,
		   2, "%");
}

static void put_metric_text(struct table *table, const struct count_metric *metric)
{
	char text[128] = "";

	if (metric->key && metric->decimals)
		snprintf(text, sizeof(text), "%.*f%s", metric->decimals, metric->value,
			 metric->unit);
	else if (metric->key)
		snprintf(text, sizeof(text), "%s%s", with_commas(count_round(metric->value)),
			 metric->unit);
	table_text(table, NULL, "Rate", text);
}

/* Beside a clock, text has rates by CPU time instead of those by elapsed time. */
static void put_total(struct table *table, const void *item)
{
	const struct count_row *row = item;
	const struct counting *counting = table->context;
	const char *per_second = counting->has_clock ? NULL : "Per second";
	double seconds = seconds_counted(table->view);

	put_count(table, row);
	if (seconds > 0 && (row->sum.running_ns || !row->sum.enabled_ns))
		table_count(table, "per_second", per_second,
			    count_round(row->sum.scaled / seconds));
	else
		table_real(table, "per_second", per_second, NAN, 0, "");
	table_real(table, "per_instruction",
		   counting->has_rates && !counting->has_clock ? "Per instruction" : NULL,
		   row->per_instruction, table->object ? 6 : 4, "");
	table_core(table, row->core ?: "");
	table_text(table, "event", "Event", event_name(table, row->event));
	if (counting->metrics.count)
		put_metric_text(table, &row->metric);
	/* In CSV it would come before the released columns of the other tables. */
	if (table->view->format == VIEW_JSON)
		table_text(table, "unit", NULL, is_time(table, row) ? "ns" : "events");
}

static void put_metric(struct table *table, const void *item)
{
	const struct count_row *row = item;

	table_text(table, "event", NULL, event_name(table, row->event));
	table_core(table, row->core ?: "");
	table_text(table, "metric", NULL, row->metric.key ?: "");
	table_real(table, "value", NULL, row->metric.value, 6, "");
}

static void put_times(struct table *table, const void *item)
{
	const struct tb7_end *end = &table->view->profile->end;
	bool known = end->user_ns || end->system_ns;

	(void)item;
	table_real(table, "elapsed", "Elapsed", seconds_counted(table->view), 6, " s");
	table_real(table, "user", known ? "User" : NULL, known ? (double)end->user_ns / 1e9 : NAN,
		   6, " s");
	table_real(table, "sys", known ? "Sys" : NULL, known ? (double)end->system_ns / 1e9 : NAN,
		   6, " s");
}

static void put_events(struct table *table, const struct count_row *row)
{
	const struct counting *counting = table->context;

	if (table->object) {
		table_text(table, "event", NULL, event_name(table, row->event));
		put_count(table, row);
		return;
	}
	for (size_t i = 0; i < counting->nr_events; i++) {
		table_spread(table);
		put_scaled(table, NULL, event_name(table, counting->events[i]), &row[i]);
	}
}

static void put_cpu(struct table *table, const void *item)
{
	const struct count_row *row = item;

	table_number(table, "cpu", "CPU", row->cpu);
	table_core(table, row->core ?: "");
	put_events(table, row);
}

static void put_interval(struct table *table, const void *item)
{
	const struct count_row *row = item;

	table_real(table, "start", NULL, row->start, 6, " s");
	table_real(table, "time", "Until", row->end, table->object ? 6 : 3, " s");
	put_events(table, row);
}

static struct table table_of(struct counting *counting, const struct count_rows *rows,
			     void (*put)(struct table *, const void *))
{
	size_t together = counting->view->format == VIEW_TEXT ? counting->nr_events : 1;

	return (struct table){
		.rows = rows->items, .count = rows->count / together,
		.row_size = together * sizeof(*rows->items),
		.put = put, .context = counting, .whole = true,
	};
}

static void write_counts(struct counting *counting)
{
	struct section sections[] = {
		{ "events", "",
		  { TABLE_ROWS(counting->totals), .put = put_total, .context = counting,
		    .whole = true } },
		{ "cpus", counting->by_cpu ? "By CPU" : NULL,
		  table_of(counting, &counting->cpus, put_cpu) },
		{ "intervals", "By interval",
		  table_of(counting, &counting->intervals, put_interval) },
		{ "metrics", NULL,
		  { TABLE_ROWS(counting->metrics), .put = put_metric, .whole = true } },
		{ "times", "",
		  { TABLE_ROW(counting->view->profile->end), .put = put_times, .whole = true } },
	};

	sections_write(counting->view, sections, ARRAY_SIZE(sections));
}

static int write_report(struct view *view, bool by_cpu, struct error *err)
{
	const struct profile *profile = view->profile;
	struct counting counting = { .view = view, .by_cpu = by_cpu };

	for (uint32_t i = 0; i < profile->events.count; i++)
		if (filter_has_event(profile, i) && !event_is_timed(&profile->events.items[i]))
			counting.events[counting.nr_events++] = i;
	if (filter_splits_counts(profile->filter))
		return error_set(err, STATUS_USAGE,
				 "counts are kept by CPU and event, so only -cpu, -core and -event can filter them. Leave out the other filters.");
	if (!counting.nr_events || !counts_apply(profile))
		return error_set(err, STATUS_FAILED,
				 "%s has no exact counts, only the estimates of '-report summary'. Collect with 'sep -count'.",
				 quoted(view->path));
	find_totals(&counting);
	find_metrics(&counting);
	find_cpus(&counting);
	find_intervals(&counting);
	if (view->interval && !counting.intervals.count)
		view_warn(view, "no_intervals",
			  "the counters were read only at the end, so there are no intervals. Collect with 'sep -count -interval SECONDS'.");
	write_counts(&counting);
	free(counting.totals.items);
	free(counting.cpus.items);
	free(counting.intervals.items);
	free(counting.metrics.items);
	return 0;
}

int counts_write(struct view *view, struct error *err)
{
	return write_report(view, true, err);
}

int counts_write_closing(struct view *view, struct error *err)
{
	const struct tb7_run *run = &view->profile->run;

	return write_report(view, !run->target_pid && !*run->target_cgroup, err);
}

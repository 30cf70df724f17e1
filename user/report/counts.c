// SPDX-License-Identifier: GPL-2.0
/* The report counts, which is also printed when sep -count ends. */

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/filter.h"
#include "profile/stack.h"
#include "report/count_figures.h"
#include "report/count_metrics.h"
#include "report/kinds.h"
#include "report/table.h"

struct counting {
	struct view *view;
	uint32_t events[TB7_MAX_EVENTS];
	size_t nr_events;
	struct count_rows totals, cpus, intervals, metrics;
	struct count_formulas *formulas;	/* with -metrics */
	struct count_figures figures;
	bool closing;	/* it is printed as the collection ends */
	/* These choose the columns of text. */
	bool has_clock, has_rates, is_multiplexed, has_groups;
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
		counting->has_groups |= event_at(view, row->event)->group;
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

static void add_interval(void *context, const struct count_span *span)
{
	struct counting *counting = context;

	for (size_t i = 0; i < counting->nr_events; i++) {
		struct count_row *row = array_push(&counting->intervals);

		*row = (struct count_row){
			.event = counting->events[i], .start = span->start, .end = span->end
		};
		for (size_t core = 0; core < MAX(counting->view->histogram->nr_cores, 1); core++) {
			const struct count_sum *sum = &span->sums[core][row->event];

			row->sum.count += sum->count;
			row->sum.enabled_ns += sum->enabled_ns;
			row->sum.running_ns += sum->running_ns;
			row->sum.scaled += sum->scaled;
		}
	}
	if (counting->formulas)
		count_formulas_evaluate(counting->formulas, span, &counting->figures.intervals);
}

static int find_figures(struct counting *counting, struct error *err)
{
	struct view *view = counting->view;
	const struct profile *profile = view->profile;
	const char *names = view->metrics ?: profile->event_chosen ? "" : profile->run.metrics;

	if (!view->metrics && !*names)
		return 0;
	counting->formulas = count_formulas_open(view, names, view->metrics, err);
	if (!counting->formulas)
		return -1;
	count_formulas_evaluate(counting->formulas, NULL, &counting->figures.run);
	array_for_each(figure, &counting->figures.run)
		*array_push(&counting->metrics) =
			(struct count_row){ .core = figure->core, .figure = figure };
	return 0;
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
	if (counting->has_groups)
		table_number(table, "group", "Group", event_at(table->view, row->event)->group);
	table_text(table, "event", "Event", event_name(table, row->event));
	if (counting->metrics.count > counting->figures.run.count)
		put_metric_text(table, &row->metric);
	/* In CSV it would come before the released columns of the other tables. */
	if (table->view->format == VIEW_JSON)
		table_text(table, "unit", NULL, is_time(table, row) ? "ns" : "events");
}

static void put_metric(struct table *table, const void *item)
{
	const struct counting *counting = table->context;
	const struct count_row *row = item;
	const struct metric_figure *figure = row->figure;

	table_text(table, "event", NULL, figure ? "" : event_name(table, row->event));
	table_core(table, row->core ?: "");
	table_text(table, "metric", NULL,
		   figure ? formula_text(figure->formula->name) : row->metric.key ?: "");
	if (figure)
		table_figure_value(table, figure);
	else
		table_real(table, "value", NULL, row->metric.value, 6, "");
	if (counting->formulas)
		table_figure_details(table, figure);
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

/* With metrics, text leaves out the events' wider tables. */
static void write_counts(struct counting *counting)
{
	const struct view *view = counting->view;
	const struct tb7_run *run = &view->profile->run;
	bool plain = !counting->formulas, has_target = run->target_pid || *run->target_cgroup;
	struct section sections[] = {
		{ "events", "",
		  { TABLE_ROWS(counting->totals), .put = put_total, .context = counting,
		    .whole = true } },
		{ "cpus", plain && !(counting->closing && has_target) ? "By CPU" : NULL,
		  table_of(counting, &counting->cpus, put_cpu) },
		{ "intervals", plain ? "By interval" : NULL,
		  table_of(counting, &counting->intervals, put_interval) },
		{ "metrics", "",
		  { TABLE_ROWS(counting->metrics), .put = put_metric, .context = counting,
		    .whole = true } },
		{ "times", "", { TABLE_ROW(view->profile->end), .put = put_times, .whole = true } },
		{ "metric_intervals", "By interval",
		  figures_interval_table(&counting->figures, view->format) },
	};

	if (view->format == VIEW_TEXT)
		sections[3].table = figures_run_table(&counting->figures);
	sections_write(counting->view, sections, ARRAY_SIZE(sections) - plain);
}

static void free_counting(struct counting *counting)
{
	count_formulas_close(counting->formulas);
	free(counting->figures.run.items);
	free(counting->figures.intervals.items);
	free(counting->totals.items);
	free(counting->cpus.items);
	free(counting->intervals.items);
	free(counting->metrics.items);
}

/* A collection's groups can hold hundreds of events, which it leaves to the report. */
static bool is_shown(const struct counting *counting, uint32_t index)
{
	const struct tb7_event *event = event_at(counting->view, index);

	return filter_has_event(counting->view->profile, index) && !event_is_timed(event) &&
	       !(counting->closing && event->group);
}

static int write_report(struct view *view, bool closing, struct error *err)
{
	const struct profile *profile = view->profile;
	struct counting __cleanup(free_counting) counting = { .view = view, .closing = closing };

	for (uint32_t i = 0; i < profile->events.count; i++)
		if (is_shown(&counting, i))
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
	if (find_figures(&counting, err))
		return -1;
	find_cpus(&counting);
	count_each_interval(view, add_interval, &counting);
	if (view->interval && !counting.intervals.count)
		view_warn(view, "no_intervals",
			  "the counters were read only at the end, so there are no intervals. Collect with 'sep -count -interval SECONDS'.");
	write_counts(&counting);
	return 0;
}

int counts_write(struct view *view, struct error *err)
{
	return write_report(view, false, err);
}

int counts_write_closing(struct view *view, struct error *err)
{
	return write_report(view, true, err);
}

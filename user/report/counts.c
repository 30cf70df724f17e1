// SPDX-License-Identifier: GPL-2.0
/* The report counts, which is also printed when sep -count ends. */

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "events/modifiers.h"
#include "profile/filter.h"
#include "profile/stack.h"
#include "report/kinds.h"
#include "report/table.h"

/* A row of CSV and JSON. Text has a CPU's or an interval's events side by side. */
struct count_row {
	uint32_t event, cpu;
	const char *core;
	double start, end;
	struct count_sum sum;
	double per_instruction;
};

TAGGED_ARRAY(count_rows, struct count_row);

struct counting {
	struct view *view;
	uint32_t events[TB7_MAX_EVENTS];
	size_t nr_events;
	struct count_rows totals, cpus, intervals;
	bool has_rates;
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

static bool is_instructions(const struct tb7_event *event)
{
	return event->kind == SEP_EVENT_GENERIC && event->config == SEP_GENERIC_INSTRUCTIONS;
}

/* Divides each count by that of instructions. For cycles, that is the CPI. */
static void find_rates(struct counting *counting)
{
	const struct tb7_event *events = counting->view->profile->events.items;
	struct count_row *rows = counting->totals.items, *end = rows + counting->totals.count;

	for (struct count_row *row = rows; row < end; row++) {
		row->per_instruction = NAN;
		for (const struct count_row *other = rows; other < end; other++) {
			if (other == row || strcmp(other->core, row->core) != 0 ||
			    !row->sum.count || !is_instructions(&events[other->event]) ||
			    (events[other->event].flags ^ events[row->event].flags) & BOTH_MODES)
				continue;
			row->per_instruction = row->sum.scaled / other->sum.scaled;
			counting->has_rates = true;
		}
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
	return table->view->profile->events.items[event].name;
}

static void put_scaled(struct table *table, const char *key, const char *title,
		       const struct count_sum *sum)
{
	if (sum->enabled_ns && !sum->running_ns)
		table_real(table, key, title, NAN, 0, "");
	else
		table_count(table, key, title,
			    sum->running_ns < sum->enabled_ns ? count_round(sum->scaled) :
								sum->count);
}

static void put_count(struct table *table, const struct count_row *row)
{
	const struct count_sum *sum = &row->sum;

	put_scaled(table, "count", "Count", sum);
	table_count(table, "raw_count", NULL, sum->count);
	table_real(table, "running_percent", "Counted",
		   sum->enabled_ns ? 100.0 * (double)sum->running_ns / (double)sum->enabled_ns :
				     100,
		   2, "%");
}

static void put_total(struct table *table, const void *item)
{
	const struct count_row *row = item;
	const struct counting *counting = table->context;
	const struct gaps *gaps = &table->view->gaps;
	double seconds = gaps->duration - gaps->paused;

	put_count(table, row);
	if (seconds > 0 && (row->sum.running_ns || !row->sum.enabled_ns))
		table_count(table, "per_second", "Per second",
			    count_round(row->sum.scaled / seconds));
	else
		table_real(table, "per_second", "Per second", NAN, 0, "");
	table_real(table, "per_instruction", counting->has_rates ? "Per instruction" : NULL,
		   row->per_instruction, table->object ? 6 : 4, "");
	table_core(table, row->core ?: "");
	table_text(table, "event", "Event", event_name(table, row->event));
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
		put_scaled(table, NULL, event_name(table, counting->events[i]), &row[i].sum);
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
		{ "cpus", "By CPU", table_of(counting, &counting->cpus, put_cpu) },
		{ "intervals", "By interval",
		  table_of(counting, &counting->intervals, put_interval) },
	};

	sections_write(counting->view, sections, ARRAY_SIZE(sections));
}

int counts_write(struct view *view, struct error *err)
{
	const struct profile *profile = view->profile;
	struct counting counting = { .view = view };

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
	find_rates(&counting);
	find_cpus(&counting);
	find_intervals(&counting);
	if (view->interval && !counting.intervals.count)
		view_warn(view, "no_intervals",
			  "the counters were read only at the end, so there are no intervals. Collect with 'sep -count -interval SECONDS'.");
	write_counts(&counting);
	free(counting.totals.items);
	free(counting.cpus.items);
	free(counting.intervals.items);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* The report timeline: the main event by interval, with the marks. */
#include <math.h>
#include <sys/param.h>

#include "base/idmap.h"
#include "profile/filter.h"
#include "profile/stack.h"
#include "report/kinds.h"
#include "report/table.h"

#define MAX_INTERVALS	100000
#define USUAL_INTERVALS	30
#define BAR		"##########"

struct interval {
	uint64_t start, end;
	uint64_t amount, idle, top_amount;
	uint32_t top;
	double paused;
	json_t *marks;		/* or NULL */
};

/* Its times are nanoseconds from the start of the collection. */
struct timeline {
	struct profile *profile;
	uint64_t start, end, step;

	ARRAY(struct interval) intervals;
	struct idmap cells;		/* an interval and a function */

	ARRAY(uint64_t) amounts;	/* by cell */
	uint64_t most;
	double ns_each;			/* the CPU time that a sample stands for; NAN if unknown */
	bool marked, paused;
};

static uint64_t since_start(const struct profile *profile, uint64_t time)
{
	return time - MIN(time, profile->run.start_time / 1000 * 1000);
}

/* A time just before the start or after the end goes into the nearest interval. */
static size_t index_at(const struct timeline *timeline, uint64_t time)
{
	return MIN((time - MIN(time, timeline->start)) / timeline->step,
		   timeline->intervals.count - 1);
}

static void add(struct timeline *timeline, size_t index, uint32_t function, uint64_t amount)
{
	struct interval *interval = &timeline->intervals.items[index];
	uint32_t cell = idmap_get(&timeline->cells, index, function);

	if (cell == timeline->amounts.count)
		*array_push(&timeline->amounts) = 0;
	timeline->amounts.items[cell] += amount;
	if (timeline->amounts.items[cell] > interval->top_amount) {
		interval->top_amount = timeline->amounts.items[cell];
		interval->top = function;
	}
	interval->amount += amount;
	timeline->most = MAX(timeline->most, interval->amount);
}

static void add_sample(struct timeline *timeline, const struct tb7_sample *sample)
{
	const struct profile *profile = timeline->profile;
	uint64_t time = since_start(profile, sample->time * profile->run.tick);
	uint32_t function = stack_leaf(profile, (uint32_t)sample->location);
	uint64_t left = sample_amount(profile, sample);
	size_t index = index_at(timeline, time);

	if ((sample->flags & TB7_SAMPLE_IDLE) && sample->event == profile->main_event)
		timeline->intervals.items[index].idle++;
	if (!sample_is_main(profile, sample))
		return;
	for (; event_is_timed(&profile->events.items[sample->event]) && index; index--) {
		uint64_t part = time - timeline->intervals.items[index].start;

		if (part >= left)
			break;
		add(timeline, index, function, part);
		time -= part;
		left -= part;
	}
	add(timeline, index, function, left);
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_sample(context, &samples[i]);
}

static json_t *add_marks(struct timeline *timeline)
{
	const struct profile *profile = timeline->profile;
	json_t *all = json_array();

	array_for_each(mark, &profile->markers) {
		uint64_t time = since_start(profile, mark->time);
		struct interval *interval = &timeline->intervals.items[index_at(timeline, time)];

		if (mark->kind != TB7_MARKER_MARK ||
		    (profile->filter && profile->filter->by_time &&
		     (time < timeline->start || time >= timeline->end)))
			continue;
		if (!interval->marks)
			interval->marks = json_array();
		json_array_append_new(interval->marks, json_of_text(mark->text));
		json_array_append_new(all, json_of_mark(profile, mark));
		timeline->marked = true;
	}
	return all;
}

static void add_pause(struct timeline *timeline, const struct gap *pause)
{
	for (size_t i = index_at(timeline, gap_nanoseconds(pause->start));
	     i < timeline->intervals.count; i++) {
		struct interval *interval = &timeline->intervals.items[i];
		double length = fmin(pause->end, (double)interval->end / 1e9) -
				fmax(pause->start, (double)interval->start / 1e9);

		if ((double)interval->start / 1e9 >= pause->end)
			break;
		interval->paused += fmax(length, 0);
		timeline->paused = true;
	}
}

static int divide(struct timeline *timeline, const struct view *view, struct error *err)
{
	const struct filter *filter = view->profile->filter;
	uint64_t length, count;

	timeline->end = MIN(since_start(view->profile, view->profile->end.time), INT64_MAX);
	if (filter && filter->spans.count) {
		uint64_t last = filter->spans.items[filter->spans.count - 1].end;

		timeline->end = MIN(timeline->end, since_start(view->profile, last));
		timeline->start = MIN(timeline->end,
				      since_start(view->profile, filter->spans.items[0].start));
	}
	length = timeline->end - timeline->start;
	timeline->step = view->interval ?: round_interval(length / USUAL_INTERVALS);
	if (view->nr_bins)
		timeline->step = MAX(length / view->nr_bins, 1);
	/* A very short last interval would have a noisy rate, so it joins the one before. */
	count = MAX(length / timeline->step + (length % timeline->step > timeline->step / 10), 1);
	count = MIN(count, view->nr_bins ?: count);
	if (count > MAX_INTERVALS)
		return error_set(err, STATUS_USAGE,
				 "-interval makes %s rows of these %.3f s, and the limit is %s. Give a longer one, or choose a part with -from and -to.",
				 with_commas(count), (double)length / 1e9,
				 with_commas(MAX_INTERVALS));
	for (uint64_t i = 0; i < count; i++) {
		uint64_t start = timeline->start + i * timeline->step;

		*array_push(&timeline->intervals) = (struct interval){
			.start = start,
			.end = i + 1 < count ? start + timeline->step : timeline->end,
		};
	}
	return 0;
}

static void put_marks(struct table *table, const struct interval *interval)
{
	const struct timeline *timeline = table->context;

	__autofree ARRAY(char) joined = {};
	json_t *mark;
	size_t i;

	json_array_foreach(interval->marks, i, mark) {
		const char *text = json_string_length(mark) ? json_string_value(mark) : "[mark]";
		char *end = array_reserve(&joined, strlen(text) + sizeof("; "));

		joined.count = (size_t)(stpcpy(stpcpy(end, i ? "; " : ""), text) - joined.items);
	}
	if (table->object)
		table_json(table, "marks", json_incref(interval->marks) ?: json_array());
	else
		table_text(table, "marks", timeline->marked ? "Marks" : NULL, joined.items ?: "");
}

static void put_interval(struct table *table, const void *row)
{
	const struct timeline *timeline = table->context;
	struct profile *profile = timeline->profile;
	const struct interval *interval = row;
	double amount = (double)interval->amount;
	size_t bar = (size_t)ceil(amount / (double)(timeline->most ?: 1) * strlen(BAR));
	double share = histogram_percent(interval->top_amount, interval->amount);
	bool exact = table->view->format != VIEW_TEXT || timeline->step % NSEC_PER_MSEC;
	double length = (double)(interval->end - interval->start);
	double collected = length - interval->paused * 1e9;
	char __autofree *top = function_label(profile, interval->top);

	table_real(table, "start", "Seconds", (double)interval->start / 1e9, exact ? 6 : 3, "");
	table_real(table, "end", NULL, (double)interval->end / 1e9, 6, "");
	table_amount(table, "samples", profile_event_name(profile), interval->amount);
	table_count(table, "idle", NULL, interval->idle);
	table_real(table, "busy",
		   isnan(timeline->ns_each) ? NULL : table->view->histogram->timed ? "Threads" : "CPUs",
		   amount * timeline->ns_each / (collected >= 1000 ? collected : length), 2, "");
	table_real(table, "paused", timeline->paused ? "Paused" : NULL, interval->paused, 3, " s");
	table_text(table, NULL, "", &BAR[strlen(BAR) - MIN(bar, strlen(BAR))]);
	put_marks(table, interval);
	table_percent(table, "share", "Share", interval->amount ? share : NAN);
	table_text(table, "module", NULL,
		   interval->amount ? profile_function_module(profile, interval->top) : "");
	table_text(table, "function", NULL,
		   interval->amount ? profile_function_name(profile, interval->top) : "");
	table_name(table, NULL, "Top function", interval->amount ? top : "",
		   profile_is_script(profile, interval->top));
}

static void write_intervals(struct timeline *timeline, struct view *view)
{
	const struct profile *profile = view->profile;
	json_t *head = table_head(view);

	timeline->ns_each = view->histogram->timed ? 1 : NAN;
	if (profile->events.count &&
	    profile->events.items[profile->main_event].kind == SEP_EVENT_CLOCK)
		timeline->ns_each =
			(double)counts_estimate(&profile->events.items[profile->main_event], 1, 1);
	array_for_each(pause, &view->gaps.pauses)
		add_pause(timeline, pause);
	json_object_set_new(head, "interval", json_real((double)timeline->step / 1e9));
	json_object_set_new(head, "marks", add_marks(timeline));
	table_write(&(struct table){
		.view = view, TABLE_ROWS(timeline->intervals), .put = put_interval,
		.context = timeline, .head = head, .whole = true,
	});
}

int timeline_write(struct view *view, struct error *err)
{
	struct timeline timeline = { .profile = view->profile };
	int failed = divide(&timeline, view, err) ?:
		     profile_each_sample(view->profile, add_samples, &timeline, err);

	if (!failed)
		write_intervals(&timeline, view);
	array_for_each(interval, &timeline.intervals)
		json_decref(interval->marks);
	free(timeline.intervals.items);
	free(timeline.amounts.items);
	idmap_free(&timeline.cells);
	return failed;
}

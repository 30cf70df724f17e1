// SPDX-License-Identifier: GPL-2.0
/* The report tasks: the samples and the time in each ITT task, frame and region. */
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/filter.h"
#include "profile/stack.h"
#include "profile/tasks.h"
#include "report/kinds.h"
#include "report/table.h"

struct amounts {
	uint64_t main;		/* of the main event */
	uint64_t cpu_ns;
};

/* All the tasks of one kind, domain and name. The first stands for none. */
struct task_row {
	const struct tb7_task *task;
	struct amounts total;
	uint64_t self;
	struct tb7_task_time time;	/* the sums alone */
	size_t visitor;			/* the row of tasks that was last added to @total */
	bool is_shown;
};

struct tally {
	struct profile *profile;
	int clock_event;		/* what gives the CPU time, or -1 */
	struct amounts *amounts;	/* by row of tasks */
	uint32_t *groups;		/* likewise: an index into @rows */
	bool has_unfinished, has_frames;

	ARRAY(struct task_row) rows;
};

/* On-CPU intervals are measured, so they come before a clock's samples. */
static int find_clock_event(const struct profile *profile)
{
	int found = -1;

	for (size_t i = 0; i < profile->events.count; i++) {
		const struct tb7_event *event = &profile->events.items[i];

		if (!filter_has_event(profile, i) || !event->period)
			continue;
		if (event->kind == TB7_EVENT_RUNNING ||
		    (event->kind == SEP_EVENT_CLOCK && found < 0))
			found = (int)i;
	}
	return found;
}

static int compare_tasks(const struct tb7_task *a, const struct tb7_task *b)
{
	return strcmp(a->name, b->name) ?: strcmp(a->domain, b->domain) ?:
	       compare_u64(a->kind, b->kind);
}

static int compare_numbers(const void *a, const void *b, void *tasks)
{
	return compare_tasks((struct tb7_task *)tasks + *(const uint32_t *)a,
			     (struct tb7_task *)tasks + *(const uint32_t *)b);
}

static void find_groups(struct tally *tally)
{
	const struct profile *profile = tally->profile;
	const bool *named = profile->filter ? profile->filter->named_tasks : NULL;
	size_t count = profile->tasks.count - 1;
	uint32_t __autofree *order = xcalloc(count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_r(order, count, sizeof(*order), compare_numbers, profile->tasks.items);
	*array_push(&tally->rows) = (struct task_row){ .is_shown = count && !named };
	for (size_t i = 0; i < count; i++) {
		const struct tb7_task *task = &profile->tasks.items[order[i]];

		if (!i || compare_tasks(task, &profile->tasks.items[order[i - 1]]))
			*array_push(&tally->rows) = (struct task_row){
				.task = task, .is_shown = !named || named[order[i]] };
		tally->groups[order[i]] = (uint32_t)tally->rows.count - 1;
	}
}

static void count_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct tally *tally = context;
	const struct profile *profile = tally->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		struct amounts *amounts = &tally->amounts[sample->task];

		if (sample->flags & TB7_SAMPLE_IDLE)
			continue;
		if (sample_is_main(profile, sample))
			amounts->main += sample_amount(profile, sample);
		if ((int)sample->event == tally->clock_event)
			amounts->cpu_ns += sample_period(&profile->events.items[sample->event],
							 sample);
	}
}

/* A sample counts once for a task, however often that is nested in itself. */
static void add_amounts(struct tally *tally, size_t innermost)
{
	const struct amounts *amounts = &tally->amounts[innermost];
	size_t number = innermost;

	tally->rows.items[tally->groups[number]].self += amounts->main;
	do {
		struct task_row *row = &tally->rows.items[tally->groups[number]];

		if (row->visitor != innermost + 1) {
			row->total.main += amounts->main;
			row->total.cpu_ns += amounts->cpu_ns;
		}
		row->visitor = innermost + 1;
		number = tally->profile->tasks.items[number].outer;
	} while (number);
}

static void add_time(struct tally *tally, const struct tb7_task_time *time)
{
	const struct filter *filter = tally->profile->filter;
	struct tb7_task_time *sum = &tally->rows.items[tally->groups[time->task]].time;

	if (!time->task || (filter && filter->threads && !filter->threads[time->thread]))
		return;
	if (!filter) {
		task_time_add(sum, time);
		return;
	}
	for (size_t i = partition_point(j, filter->spans.count,
					filter->spans.items[j].end <= time->start);
	     i < filter->spans.count && filter->spans.items[i].start <= time->end; i++) {
		struct tb7_task_time part = *time;

		if (task_time_trim(&part, filter->spans.items[i].start, filter->spans.items[i].end))
			task_time_add(sum, &part);
	}
}

static int compare_by_total(const void *left, const void *right)
{
	const struct task_row *a = left, *b = right;

	if (!a->task || !b->task)
		return !a->task - !b->task;
	return compare_u64(b->total.main, a->total.main) ?:
	       compare_u64(b->time.elapsed, a->time.elapsed) ?: compare_tasks(a->task, b->task);
}

static void keep_shown(struct tally *tally)
{
	size_t kept = 0;

	array_for_each(row, &tally->rows) {
		if (!row->is_shown || !(row->total.main || row->total.cpu_ns || row->time.count ||
					row->time.elapsed))
			continue;
		tally->has_unfinished |= !!row->time.unfinished;
		tally->has_frames |= row->task && row->task->kind != TB7_TASK;
		tally->rows.items[kept++] = *row;
	}
	tally->rows.count = kept;
	array_sort(tally->rows.items, kept, sizeof(*tally->rows.items), compare_by_total);
}

/* Seconds. A task may take nanoseconds or minutes, so text has the unit that suits it. */
static void put_time(struct table *table, const char *key, const char *title, double ns)
{
	if (table->view->format != VIEW_TEXT)
		table_real(table, key, title, ns / 1e9, 9, "");
	else if (ns >= 1e9)
		table_real(table, key, title, ns / 1e9, 3, " s ");
	else if (ns >= 1e6)
		table_real(table, key, title, ns / 1e6, 3, " ms");
	else
		table_real(table, key, title, ns / 1e3, 3, " us");
}

static void put_samples(struct table *table, const struct task_row *row)
{
	const struct tally *tally = table->context;
	const struct view *view = table->view;
	bool is_known = !row->task || row->task->kind != TB7_TASK_SUBMITTED;
	bool in_text = !counts_only(view->profile);

	if (is_known && in_text) {
		table_percent(table, "total_percent", "Total",
			      histogram_percent(row->total.main, view->histogram->whole));
		table_percent(table, "self_percent", "Self",
			      histogram_percent(row->self, view->histogram->whole));
		table_amount(table, "total", profile_event_name(view->profile), row->total.main);
		table_amount(table, "self", NULL, row->self);
	} else {
		table_real(table, "total_percent", in_text ? "Total" : NULL, NAN, 0, "");
		table_real(table, "self_percent", in_text ? "Self" : NULL, NAN, 0, "");
		table_real(table, "total", in_text ? profile_event_name(view->profile) : NULL, NAN,
			   0, "");
		table_real(table, "self", NULL, NAN, 0, "");
	}
	put_time(table, "cpu_time", tally->clock_event < 0 ? NULL : "CPU time",
		 is_known && tally->clock_event >= 0 ? (double)row->total.cpu_ns : NAN);
}

static const char *kind_name(const struct tb7_task *task)
{
	if (!task)
		return "";
	if (task->kind == TB7_TASK_FRAME || task->kind == TB7_TASK_SUBMITTED)
		return "frame";
	return task->kind == TB7_TASK_REGION ? "region" : "task";
}

/* A frame's name is its domain, which text does not repeat. */
static const char *domain_of(const struct table *table, const struct tb7_task *task)
{
	if (!task || (table->view->format == VIEW_TEXT && !strcmp(kind_name(task), "frame")))
		return "";
	return task->domain;
}

static void put_task(struct table *table, const void *item)
{
	const struct tally *tally = table->context;
	const struct task_row *row = item;
	const struct tb7_task_time *time = &row->time;
	bool is_wide = !table_is_narrow(table);

	put_samples(table, row);
	if (row->task)
		table_count(table, "count", "Count", time->count);
	else
		table_real(table, "count", "Count", NAN, 0, "");
	if (row->task)
		table_count(table, "unfinished", tally->has_unfinished ? "Unfinished" : NULL,
			    time->unfinished);
	else
		table_real(table, "unfinished", tally->has_unfinished ? "Unfinished" : NULL, NAN, 0,
			   "");
	put_time(table, "elapsed", "Elapsed", row->task ? (double)time->elapsed : NAN);
	put_time(table, "mean", "Mean",
		 time->count ? (double)time->elapsed / (double)time->count : NAN);
	put_time(table, "shortest", NULL, time->count ? (double)time->shortest : NAN);
	put_time(table, "longest", is_wide ? "Longest" : NULL,
		 time->count ? (double)time->longest : NAN);
	table_text(table, "kind", tally->has_frames ? "Kind" : NULL, kind_name(row->task));
	table_text(table, "domain", is_wide ? "Domain" : NULL, domain_of(table, row->task));
	table_text(table, "task", "Task", row->task ? task_name(row->task) : "[no task]");
}

int tasks_write(struct view *view, struct error *err)
{
	struct profile *profile = view->profile;
	struct amounts __autofree *amounts = xcalloc(profile->tasks.count, sizeof(*amounts));
	uint32_t __autofree *groups = xcalloc(profile->tasks.count, sizeof(*groups));
	struct tally tally = { profile, find_clock_event(profile), amounts, .groups = groups };

	if (profile_each_sample(profile, count_samples, &tally, err))
		return -1;
	find_groups(&tally);
	for (size_t i = 0; i < profile->tasks.count; i++)
		if (amounts[i].main || amounts[i].cpu_ns)
			add_amounts(&tally, i);
	array_for_each(time, &profile->task_times)
		add_time(&tally, time);
	keep_shown(&tally);
	if (profile->tasks.count == 1)
		view_warn(view, "no_tasks", "there are no ITT tasks or frames. " TASKS_REMEDY);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(tally.rows), .put = put_task, .context = &tally,
		.head = table_head(view),
	});
	free(tally.rows.items);
	return 0;
}

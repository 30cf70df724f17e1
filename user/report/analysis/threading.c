// SPDX-License-Identifier: GPL-2.0
/* The report threading: how each thread spent its lifetime, and how many CPUs were busy. */
#include <math.h>
#include <sys/param.h>

#include "profile/filter.h"
#include "report/analysis/analysis.h"
#include "report/analysis/offcpu_findings.h"
#include "report/kinds.h"
#include "report/table.h"

#define NAME		"threading"
#define USUAL_INTERVALS	25
#define MAX_INTERVALS	1000000
#define BAR_WIDTH	30

struct busy_level {
	uint64_t cpus, time;
};

struct busy_interval {
	uint64_t start, length;
	double busy;		/* the on-CPU time within it */
};

struct threading {
	struct offcpu_totals totals;
	size_t nr_cpus;
	uint64_t collected;	/* the part of the totals' span that was not paused */

	ARRAY(struct busy_level) levels;
	ARRAY(struct busy_interval) timeline;
};

static void add_busy(struct threading *threading, uint64_t from, uint64_t to, size_t cpus)
{
	struct busy_interval *first = threading->timeline.items;

	/* Ends are rounded to ticks, so intervals on one CPU can overlap a little. */
	cpus = MIN(cpus, threading->nr_cpus);
	while (threading->levels.count <= cpus) {
		size_t level = threading->levels.count;

		*array_push(&threading->levels) = (struct busy_level){ .cpus = level };
	}
	threading->levels.items[cpus].time += to - from;
	while (cpus && from < to) {
		struct busy_interval *interval = first + (from - first->start) / first->length;
		uint64_t until = MIN(to, interval->start + interval->length);

		interval->busy += (double)(until - from) * (double)cpus;
		from = until;
	}
}

/* At least 1. */
static uint64_t collected_within(const struct view *view, uint64_t start, uint64_t end)
{
	double paused = gaps_paused_within(&view->gaps, profile_seconds(view->profile, start),
					   profile_seconds(view->profile, end));

	return MAX(end - start - MIN(gap_nanoseconds(paused), end - start), 1);
}

static int find_busy(struct threading *threading, const struct view *view, struct error *err)
{
	const struct offcpu_totals *totals = &threading->totals;
	uint64_t span = totals->end - totals->start, at = totals->start;
	uint64_t step = view->interval ?: round_interval(span / (USUAL_INTERVALS + 1) + 1);
	uint64_t *idle;
	long busy = 0;

	if (span / step >= MAX_INTERVALS)
		return error_set(err, STATUS_USAGE,
				 "that -interval makes more than %d rows. Give a longer one, or choose a part with -from and -to.",
				 MAX_INTERVALS);
	for (uint64_t left = span; left; left -= MIN(step, left))
		*array_push(&threading->timeline) =
			(struct busy_interval){ totals->end - left, MIN(step, left), 0 };
	array_for_each(edge, &totals->edges) {
		add_busy(threading, at, edge->time, (size_t)busy);
		at = edge->time;
		busy += edge->change;
	}
	add_busy(threading, at, totals->end, 0);
	threading->collected = collected_within(view, totals->start, totals->end);
	idle = &threading->levels.items[0].time;
	*idle -= MIN(*idle, span - MIN(span, threading->collected));
	return 0;
}

static void threading_free(struct threading *threading)
{
	offcpu_totals_free(&threading->totals);
	free(threading->levels.items);
	free(threading->timeline.items);
}

static int threading_find(struct threading *threading, struct view *view, struct error *err)
{
	const struct profile *profile = view->profile;

	/* A merge has one row for CPU 0 of all its hosts, and so on. */
	threading->nr_cpus = (filter_count_cpus(profile) ?: TB7_MAX_CPU) *
			     profile_count_hosts(profile);
	return offcpu_totals_find(&threading->totals, view->profile, err) ?:
	       find_busy(threading, view, err);
}

static double mean_busy(const struct threading *threading)
{
	const struct offcpu_totals *totals = &threading->totals;

	if (totals->end == totals->start)
		return NAN;
	return (double)totals->all.on_cpu / (double)threading->collected;
}

/* Text shows a percentage of the lifetime; CSV and JSON show seconds. */
static void put_part(struct table *table, const char *key, const char *title, uint64_t part,
		     uint64_t lifetime)
{
	if (table->object)
		table_seconds(table, key, title, part);
	else
		table_real(table, key, title, histogram_percent(part, lifetime), 1, "%");
}

static void put_times(struct table *table, const struct thread_time *time)
{
	const struct threading *threading = table->context;

	table_seconds(table, "lifetime", "Life", time->lifetime);
	put_part(table, "on_cpu", "On CPU", time->on_cpu, time->lifetime);
	put_part(table, "off_cpu", NULL, thread_time_off(time), time->lifetime);
	for (int reason = 0; reason < NR_REASONS; reason++) {
		const char *key = reason_names[reason].key, *title = reason_names[reason].title;

		table_spread(table);
		if (reason == REASON_RUN_QUEUE && !threading->totals.queue_known)
			table_real(table, key, title, NAN, 1, "");
		else
			put_part(table, key, title, time->off[reason], time->lifetime);
	}
	table_count(table, "waits", NULL, time->nr_intervals);
	table_seconds(table, "active", NULL, thread_time_active(time));
	table_seconds(table, "guessed", NULL, time->guessed);
	table_seconds(table, "no_stack", NULL, time->stackless);
}

static void put_run(struct table *table, const void *row)
{
	const struct threading *threading = table->context;

	put_times(table, row);
	table_real(table, "busy_cpus", "Busy CPUs", mean_busy(threading), 2, "");
}

static void put_thread(struct table *table, const void *row)
{
	const struct thread_time *time = row;
	const struct profile *profile = table->view->profile;
	const struct profile_thread *thread = &profile->threads.items[time->thread];
	const struct tb7_process *process = &profile->processes.items[thread->process];

	put_times(table, time);
	table_flag(table, "is_idle", thread_is_idle(time));
	table_number(table, "pid", NULL, process->pid);
	table_number(table, "tid", "TID", thread->tid);
	table_text(table, "process", NULL, or_unknown(process->name));
	table_text(table, "comm", "Thread", or_unknown(thread->last_name));
}

static void put_bar(struct table *table, double share)
{
	char bar[BAR_WIDTH + 1] = "";

	if (share > 0)
		memset(bar, '#', (size_t)lround(MIN(share, 1) * BAR_WIDTH));
	table_text(table, NULL, "", bar);
}

static void put_level(struct table *table, const void *row)
{
	const struct threading *threading = table->context;
	const struct busy_level *level = row;
	double percent = histogram_percent(level->time, threading->collected);

	table_number(table, "busy_cpus", "Busy CPUs", level->cpus);
	table_seconds(table, "seconds", "Time", level->time);
	table_real(table, "percent", "Percent", percent, 2, "%");
	put_bar(table, percent / 100);
}

static void put_interval(struct table *table, const void *row)
{
	const struct threading *threading = table->context;
	const struct busy_interval *interval = row;
	double busy = interval->busy / (double)collected_within(table->view, interval->start,
								interval->start + interval->length);

	table_real(table, "start", "From", profile_seconds(table->view->profile, interval->start),
		   table->object ? 6 : 3, " s");
	table_seconds(table, "seconds", NULL, interval->length);
	table_real(table, "busy_cpus", "Busy CPUs", busy, 2, "");
	put_bar(table, busy / (double)MAX(threading->levels.count - 1, 1));
}

static struct section run_section(struct threading *threading)
{
	return (struct section){ "run", "All threads", {
		TABLE_ROW(threading->totals.all), .put = put_run, .context = threading,
		.whole = true,
	} };
}

/* With -reason, only those that have waited for it. They are sorted by that time. */
static size_t count_listed(const struct view *view, const struct offcpu_totals *totals)
{
	if (!view->profile->filter || !view->profile->filter->reasons)
		return totals->threads.count;
	return partition_point(i, totals->threads.count, totals->threads.items[i].chosen);
}

static struct thread_time without_idle(const struct thread_time *all)
{
	struct thread_time active = *all;

	active.lifetime = thread_time_active(all);
	for (int reason = 0; reason < NR_REASONS; reason++)
		active.off[reason] -= all->resting[reason];
	return active;
}

/* Text sets the idle threads apart in a table of their own. CSV and JSON have a flag. */
static void write_threading(struct view *view, struct threading *threading)
{
	const struct thread_time *threads = threading->totals.threads.items;
	struct thread_time active = without_idle(&threading->totals.all);
	size_t count = count_listed(view, &threading->totals), nr_idle = 0;
	bool is_text = view->format == VIEW_TEXT;
	struct table by_thread = {
		.rows = threads, .row_size = sizeof(*threads), .put = put_thread,
		.context = threading,
	};
	struct section sections[6];
	size_t nr_sections = 0;

	while (is_text && nr_idle < count && thread_is_idle(&threads[count - nr_idle - 1]))
		nr_idle++;
	sections[nr_sections++] = run_section(threading);
	if (is_text && thread_time_idle(&threading->totals.all))
		sections[nr_sections++] = (struct section){ "active", "Without the idle time", {
			TABLE_ROW(active), .put = put_run, .context = threading, .whole = true } };
	by_thread.count = count - nr_idle;
	if (by_thread.count || !nr_idle)
		sections[nr_sections++] = (struct section){ "threads", "By thread", by_thread };
	if (nr_idle) {
		by_thread.rows = threads + count - nr_idle;
		by_thread.count = nr_idle;
		sections[nr_sections++] = (struct section){ "idle", "Idle threads", by_thread };
	}
	sections[nr_sections++] = (struct section){ "concurrency", "Time with so many CPUs busy", {
		TABLE_ROWS(threading->levels), .put = put_level, .context = threading,
		.whole = true } };
	sections[nr_sections++] = (struct section){ "timeline", "Busy CPUs over time", {
		TABLE_ROWS(threading->timeline), .put = put_interval, .context = threading,
		.whole = true } };
	sections_write(view, sections, nr_sections);
	if (is_text && threading->totals.all.guessed)
		fprintf(view->out, "\nThe reason for %.3f s is a guess. '-report waits' marks each with ?.\n",
			(double)threading->totals.all.guessed / 1e9);
}

int threading_write(struct view *view, struct error *err)
{
	struct threading __cleanup(threading_free) threading = {};

	if (!offcpu_recorded(view->profile))
		return findings_refuse(view, "waits", NAME, err);
	if (threading_find(&threading, view, err))
		return -1;
	write_threading(view, &threading);
	return 0;
}

int threading_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct threading __cleanup(threading_free) threading = {};

	if (threading_find(&threading, view, err))
		return -1;
	if (threading.totals.end > threading.totals.start)
		offcpu_findings(view, findings, &threading.totals, mean_busy(&threading),
				threading.nr_cpus);
	else
		findings_add(findings->missing, "no_waits",
			     "There are no runs or waits: the %s engine saw no thread come on a CPU or leave one.",
			     or_unknown(view->profile->run.engine));
	findings->run = table_rows_json(view, run_section(&threading).table);
	return 0;
}
